"""Kernels that take a product's output, add its bias, and normalise, activate or quantise it.

Sums: a product's output, as (raw, ranges, columns, first). Output j of piece i is
    `raw[i, first + j] * ranges[i, 0] + ranges[i, 1] * columns[0, j] + columns[1, j]`.
Codes: an int8 product's input, as (bytes, ranges, smoothing). Input k of piece i, less
    `smoothing[0, k]` and times `smoothing[1, k]`, is `bytes[i, k] * ranges[i, 0] + ranges[i, 1]`.
"""

import numpy as np

from ....core.compiled import kernel_part, vector_kernel
from .arithmetic import extremes, gelu_of, zeros
from .lanes import LANES, load, spread, store

Sums = tuple[np.ndarray, np.ndarray, np.ndarray, int]
Codes = tuple[np.ndarray, np.ndarray, np.ndarray]

# For a product that takes floats.
NO_CODES = np.empty((0, 0), np.uint8), np.empty((0, 2), np.float32), np.empty((2, 0), np.float32)

_ZERO, _TOP_BYTE, _LEAST_STEP = np.array([0, 255, 1e-20], np.float32)


@vector_kernel
def encode(start: int, stop: int, states: np.ndarray, codes: Codes) -> None:
    scratch = np.empty(states.shape[1], np.float32)
    for piece in range(start, stop):
        state = states[piece]
        for index in range(len(scratch)):
            scratch[index] = state[index]
        _encode_piece(scratch, codes, piece)


@vector_kernel
def add_and_normalise(
    start: int,
    stop: int,
    sums: Sums,
    states: np.ndarray,
    gains: np.ndarray,
    biases: np.ndarray,
    epsilon: float,
    codes: Codes,
) -> None:
    """`states = LayerNorm(states + sums)`, also as codes if there is room for them."""
    width = states.shape[1]
    scratch = np.empty(width, np.float32)
    for piece in range(start, stop):
        state, total, squares = states[piece], _ZERO, _ZERO
        _read_piece(sums, piece, scratch)
        for index in range(width):
            scratch[index] += state[index]
            total += scratch[index]
        mean = np.float32(total / width)
        for index in range(width):
            scratch[index] -= mean
            squares += scratch[index] * scratch[index]
        scale = np.float32(1 / np.sqrt(squares / width + epsilon))
        for index in range(width):
            state[index] = scratch[index] = scratch[index] * scale * gains[index] + biases[index]
        if len(codes[0]):
            _encode_piece(scratch, codes, piece)


@vector_kernel
def gelu(start: int, stop: int, sums: Sums, codes: Codes) -> None:
    """Apply GELU, and write it as codes if there is room for them, or else over the raw sums."""
    raw, ranges, columns, _ = sums
    width = raw.shape[1]
    padded, whole = zeros(1, width), width - width % LANES
    values = padded[0, :width]
    for piece in range(start, stop):
        step, low = ranges[piece, 0], ranges[piece, 1]
        out, row = (padded, 0) if len(codes[0]) else (raw, piece)
        for column in range(0, whole, LANES):
            rest = spread(low) * load(columns, 0, column) + load(columns, 1, column)
            store(out, row, column, gelu_of(load(raw, piece, column) * spread(step) + rest))
        if whole < width:
            for column in range(whole, width):
                shift = low * columns[0, column] + columns[1, column]
                values[column] = raw[piece, column] * step + shift
            store(padded, 0, whole, gelu_of(load(padded, 0, whole)))
            for column in range(whole, width):
                out[row, column] = values[column]
        if len(codes[0]):
            _encode_piece(values, codes, piece)


@kernel_part
def _encode_piece(values: np.ndarray, codes: Codes, piece: int) -> None:
    """Quantise one piece's values to bytes, the least to 0 and the greatest to 255.

    This overwrites the values.
    """
    out, ranges, centres, factors = codes[0][piece], codes[1], codes[2][0], codes[2][1]
    for index in range(len(values)):
        values[index] = (values[index] - centres[index]) * factors[index]
    low, high = extremes(values)
    step = (high - low) / _TOP_BYTE + _LEAST_STEP
    ranges[piece, 0], ranges[piece, 1] = step, low
    inverse = np.float32(1) / step
    for index in range(len(values)):
        out[index] = np.int32((values[index] - low) * inverse + np.float32(0.5))


@kernel_part
def _read_piece(sums: Sums, piece: int, out: np.ndarray) -> None:
    raw, ranges, columns, first = sums
    row, step, low = raw[piece, first:], ranges[piece, 0], ranges[piece, 1]
    for index in range(len(out)):
        out[index] = row[index] * step + (low * columns[0, index] + columns[1, index])
