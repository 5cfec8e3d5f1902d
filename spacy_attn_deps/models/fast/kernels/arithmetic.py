"""Arithmetic in forms that the compiler turns into vector instructions."""

from typing import Any

import numpy as np

from ....core.compiled import kernel_part
from .lanes import LANES, greater, low_bits_as_exponent, spread

# Minimax fits. One is of 2**x from -0.5 to 0.5, to within 1e-7 of its value. The other is of
# log2 of the normal distribution's tail from 0 to 6, and gives GELU to within 2e-7.
_EXP2 = 0.00132647461, 0.00967152039, 0.0555073377, 0.24022242, 0.693146978, 1.0
_TAIL = 2.79812821e-5, -7.22888051e-4, 7.92236222e-3, -0.0531561412, -0.458971017, -1.1511338, -1.0
_TAIL_END = 6.0
_LOWEST_POWER = -100.0  # well above the subnormal numbers, which are slow
_ROUNDER = 2.0**23 + 127  # adding it rounds, and leaves a biased exponent in the low bits


@kernel_part
def exp2(power: Any) -> Any:
    """Two to the power of each lane, for lanes that are at most zero."""
    power = greater(spread(_LOWEST_POWER), power)
    rounded = power + spread(_ROUNDER)
    rest = power - (rounded - spread(_ROUNDER))
    return _polynomial(_EXP2, rest) * low_bits_as_exponent(rounded)


@kernel_part
def gelu_of(lanes: Any) -> Any:
    zero = spread(0.0)
    size = zero - greater(spread(-_TAIL_END), zero - greater(lanes, zero - lanes))
    return greater(zero, lanes) - size * exp2(_polynomial(_TAIL, size))


@kernel_part
def _polynomial(coefficients: tuple[float, ...], lanes: Any) -> Any:
    value = spread(coefficients[0])
    for index in range(1, len(coefficients)):
        value = value * lanes + spread(coefficients[index])
    return value


@kernel_part
def zeros(rows: int, columns: int) -> np.ndarray:
    """A matrix of zeros with room for whole lanes in each row, aligned to cache lines."""
    columns += -columns % LANES
    room = np.empty(rows * columns + LANES, np.float32)
    for index in range(len(room)):
        room[index] = 0
    skipped = -(np.int64(room.ctypes.data) // room.itemsize) % LANES
    return room[skipped : skipped + rows * columns].reshape(rows, columns)


@kernel_part
def extremes(values: np.ndarray) -> tuple[np.float32, np.float32]:
    """The least and the greatest value. They are compared as integers, so a NaN is one of them."""
    least, greatest = np.int32(2**31 - 1), np.int32(-(2**31))
    for index in range(len(values)):
        rank = _flip_negative(np.float32(values[index]).view(np.int32))
        least, greatest = min(least, rank), max(greatest, rank)
    return (
        np.int32(_flip_negative(least)).view(np.float32),
        np.int32(_flip_negative(greatest)).view(np.float32),
    )


@kernel_part
def _flip_negative(bits: np.int32) -> np.int32:
    """Turns a float's bits into an integer that sorts as the float does, and back."""
    return np.int32(bits ^ (bits >> 31 & 0x7FFFFFFF))
