"""Self-attention over windows that lie end to end."""

import math

import numpy as np

from ..compiled import vector_kernel
from .simd import TILE_COLUMNS, TILE_ROWS, exp2, extremes, multiply_tile
from .states import Sums, read_sums

_LOG2_E = math.log2(math.e)


@vector_kernel
def attend(
    start: int,
    stop: int,
    queries: Sums,
    keys: Sums,
    values: Sums,
    lengths: np.ndarray,
    scaling: float,
    slots: np.ndarray,
    n_slots: int,
    kept: np.ndarray,
    mixed: np.ndarray,
) -> None:
    """The work is numbered `head * windows + window`, so that threads get like shares.

    slots: (heads,), where among a window's `n_slots` kept heads each goes, or -1.
    kept: flat, with room for each window's (n_slots, length, length) weights in turn.
    mixed: (pieces, heads * size), for the weighted values. If it is empty, `values` is not read.
    """
    size, longest = queries[2].shape[1] // len(slots), 0
    for length in lengths:
        longest = max(longest, _in_whole_tiles(length))
    rows = np.zeros((longest, _in_whole_tiles(size)), np.float32)
    query_rows, value_rows = rows, np.zeros_like(rows)
    key_columns, key = np.zeros((size, longest + TILE_COLUMNS), np.float32), np.empty_like(rows[0])
    weights = np.zeros((TILE_ROWS, longest), np.float32)
    tile = np.empty((TILE_ROWS, rows.shape[1]), np.float32)
    first = stored = 0
    for window, length in enumerate(lengths):
        for head in range(len(slots)):
            if not start <= head * len(lengths) + window < stop:
                continue
            for piece in range(length):
                read_sums(queries, first + piece, head * size, query_rows[piece, :size])
                read_sums(keys, first + piece, head * size, key[:size])
                for index in range(size):
                    key_columns[index, piece] = key[index]
                if len(mixed):
                    read_sums(values, first + piece, head * size, value_rows[piece, :size])
            for top in range(0, length, TILE_ROWS):
                count = min(TILE_ROWS, length - top)
                for column in range(0, length, TILE_COLUMNS):
                    multiply_tile(query_rows, top, key_columns, column, size, weights)
                for row in range(count):
                    _softmax(weights[row], length, np.float32(scaling * _LOG2_E))
                    if slots[head] >= 0:
                        place = stored + (slots[head] * length + top + row) * length
                        _copy(weights[row], kept[place:], length)
                if len(mixed):
                    for column in range(0, size, TILE_COLUMNS):
                        multiply_tile(weights, 0, value_rows, column, length, tile)
                    for row in range(count):
                        _copy(tile[row], mixed[first + top + row, head * size :], size)
        first += length
        stored += n_slots * length * length


@vector_kernel
def _in_whole_tiles(columns: int) -> int:
    return -(-columns // TILE_COLUMNS) * TILE_COLUMNS


@vector_kernel
def _softmax(scores: np.ndarray, length: int, scale: np.float32) -> None:
    """In base 2. It runs on to the end of the last tile, since whole vectors are quicker."""
    padded = scores[: _in_whole_tiles(length)]
    for index in range(length, len(padded)):
        padded[index] = padded[0]
    greatest, total = extremes(padded)[1], np.float32(0)
    for index in range(len(padded)):
        weight = exp2((padded[index] - greatest) * scale)
        padded[index] = weight
        total += weight if index < length else np.float32(0)
    inverse = np.float32(1) / total
    for index in range(len(padded)):
        padded[index] *= inverse


@vector_kernel
def _copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    """Numba's own assignment of slices is far slower."""
    for index in range(count):
        target[index] = source[index]
