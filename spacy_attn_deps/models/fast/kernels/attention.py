"""Self-attention over windows that lie end to end.

Sixteen queries go through at a time, one in each lane, so the softmax never adds across lanes.
"""

import math

import numpy as np

from ....core.compiled import kernel_part, vector_kernel
from .arithmetic import exp2, zeros
from .lanes import LANES, greater, load, spread, store
from .states import Sums

_LOG2_E = math.log2(math.e)


@vector_kernel
def attend(
    start: int,
    stop: int,
    projected: tuple[Sums, Sums, Sums],
    lengths: np.ndarray,
    scaling: float,
    slots: np.ndarray,
    n_slots: int,
    kept: np.ndarray,
    mixed: np.ndarray,
) -> None:
    """Compute self-attention for a range of heads and windows.

    The work is numbered `head * windows + window`, so that threads get like shares.

    projected: queries, keys and values.
    slots: (heads,), where among a window's `n_slots` kept heads each goes, or -1.
    kept: flat, with room for each window's (n_slots, length, length) weights in turn.
    mixed: (pieces, heads * size), for the weighted values. If it is empty, no value is read.
    """
    size, longest = projected[0][2].shape[1] // len(slots), 0
    for length in lengths:
        longest = max(longest, length)
    rows = longest + LANES
    queries, keys, values = zeros(rows, size), zeros(rows, size), zeros(rows, size)
    turned, weights, tile = zeros(size, LANES), zeros(rows, LANES), zeros(LANES, size)
    first = stored = 0
    for window in range(len(lengths)):
        length = lengths[window]
        for head in range(len(slots)):
            if not start <= head * len(lengths) + window < stop:
                continue
            for part in range(3 if len(mixed) else 2):
                out = (queries, keys, values)[part]
                _read_head(projected[part], first, length, head * size, size, out)
            for top in range(0, length, LANES):
                count = min(LANES, length - top)
                _turn(queries[top:], LANES, size, turned)
                _multiply(keys, turned, length, size, weights)
                _softmax(weights, length, scaling)
                if slots[head] >= 0:
                    place = stored + (slots[head] * length + top) * length
                    block = kept[place : place + count * length].reshape(count, length)
                    _turn(weights, length, count, block)
                if len(mixed):
                    _multiply(weights.T, values, count, length, tile)
                    _write_head(tile, first + top, count, head * size, size, mixed)
        first += length
        stored += n_slots * length * length


@kernel_part
def _read_head(sums: Sums, first: int, count: int, start: int, size: int, out: np.ndarray) -> None:
    raw, ranges, columns, offset = sums
    whole = size - size % LANES
    for row in range(count):
        step, low = ranges[first + row, 0], ranges[first + row, 1]
        for column in range(0, whole, LANES):
            totals, biases = load(columns, 0, start + column), load(columns, 1, start + column)
            found = load(raw, first + row, offset + start + column)
            store(out, row, column, found * spread(step) + (spread(low) * totals + biases))
        for column in range(start + whole, start + size):
            rest = low * columns[0, column] + columns[1, column]
            out[row, column - start] = raw[first + row, offset + column] * step + rest


@kernel_part
def _write_head(
    tile: np.ndarray, first: int, count: int, start: int, size: int, out: np.ndarray
) -> None:
    whole = size - size % LANES
    for row in range(count):
        for column in range(0, whole, LANES):
            store(out, first + row, start + column, load(tile, row, column))
        for column in range(whole, size):
            out[first + row, start + column] = tile[row, column]


@kernel_part
def _turn(matrix: np.ndarray, rows: int, columns: int, out: np.ndarray) -> None:
    for row in range(rows):
        for column in range(columns):
            out[column, row] = matrix[row, column]


@kernel_part
def _multiply(left: np.ndarray, right: np.ndarray, rows: int, depth: int, out: np.ndarray) -> None:
    """`out[:rows] = left[:rows, :depth] @ right[:depth]`, and up to three rows more."""
    for column in range(0, right.shape[1], LANES):
        for four in range((rows + 3) // 4):
            row, a = 4 * four, spread(0.0)
            b = c = d = a
            for index in range(depth):
                factors = load(right, index, column)
                a = a + spread(left[row, index]) * factors
                b = b + spread(left[row + 1, index]) * factors
                c = c + spread(left[row + 2, index]) * factors
                d = d + spread(left[row + 3, index]) * factors
            store(out, row, column, a)
            store(out, row + 1, column, b)
            store(out, row + 2, column, c)
            store(out, row + 3, column, d)


@kernel_part
def _softmax(scores: np.ndarray, keys: int, scaling: float) -> None:
    """Take the softmax down each column of (keys, LANES), in place."""
    greatest, total, scale = load(scores, 0, 0), spread(0.0), spread(scaling * _LOG2_E)
    for key in range(keys):
        greatest = greater(greatest, load(scores, key, 0))
    for key in range(keys):
        weights = exp2((load(scores, key, 0) - greatest) * scale)
        store(scores, key, 0, weights)
        total = total + weights
    inverse = spread(1.0) / total
    for key in range(keys):
        store(scores, key, 0, load(scores, key, 0) * inverse)
