"""Arithmetic in forms that the compiler turns into vector instructions."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from ..compiled import vector_kernel

TILE_ROWS, TILE_COLUMNS = 4, 16

# A minimax fit of 2**x from -0.5 to 0.5, to within 1e-7 of its value.
_EXP2 = tuple(np.float32([0.00132647461, 0.00967152039, 0.0555073377, 0.24022242, 0.693146978]))
_LOWEST_POWER = np.float32(-100)  # well above the subnormal numbers, which are slow
_TO_EXPONENT = np.float32(2**23 + 127)  # adding it leaves a biased exponent in the low bits


@vector_kernel
def exp2(power: np.float32) -> np.float32:
    """For a power of at most zero."""
    power = _LOWEST_POWER if power < _LOWEST_POWER else power
    whole = np.rint(power)
    rest, value = power - whole, _EXP2[0]
    for coefficient in (_EXP2[1], _EXP2[2], _EXP2[3], _EXP2[4], np.float32(1)):
        value = value * rest + coefficient
    exponent = np.float32(whole + _TO_EXPONENT).view(np.int32)
    return value * np.int32(exponent << 23).view(np.float32)


@vector_kernel
def extremes(values: np.ndarray) -> tuple[np.float32, np.float32]:
    """The least and the greatest. Compared as integers, a NaN is one of them."""
    least, greatest = np.int32(2**31 - 1), np.int32(-(2**31))
    for index in range(len(values)):
        rank = _flip_negative(np.float32(values[index]).view(np.int32))
        least, greatest = min(least, rank), max(greatest, rank)
    return (
        np.int32(_flip_negative(least)).view(np.float32),
        np.int32(_flip_negative(greatest)).view(np.float32),
    )


@vector_kernel
def _flip_negative(bits: np.int32) -> np.int32:
    """Turns a float's bits into an integer that sorts as the float does, and back."""
    return np.int32(bits ^ (bits >> 31 & 0x7FFFFFFF))


@intrinsic
def multiply_tile(
    _context: Any, left: Any, row: Any, right: Any, column: Any, depth: Any, out: Any
) -> Any:
    """`out[:4, column:][:, :16] = left[row:][:4, :depth] @ right[:depth, column:][:, :16]`.

    All are contiguous float32 matrices. The compiler would not keep the tile in registers itself.
    """

    def build(context: Any, builder: Any, signature: Any, given: Any) -> None:
        _, first_row, _, first_column, steps, _ = given
        lanes, index = ir.VectorType(ir.FloatType(), TILE_COLUMNS), steps.type
        zeros = ir.Constant(lanes, None)
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), TILE_COLUMNS), None)

        def cell(argument: int, *where: Any) -> Any:
            kind = signature.args[argument]
            array = context.make_array(kind)(context, builder, given[argument])
            return cgutils.get_item_pointer(context, builder, kind, array, where)

        def vector(argument: int, at_row: Any) -> Any:
            return builder.bitcast(cell(argument, at_row, first_column), lanes.as_pointer())

        totals = [cgutils.alloca_once_value(builder, zeros) for _ in range(TILE_ROWS)]
        with cgutils.for_range(builder, steps) as loop:
            factors = builder.load(vector(2, loop.index), align=4)
            for offset, total in enumerate(totals):
                single = builder.load(cell(0, builder.add(first_row, index(offset)), loop.index))
                spread = builder.insert_element(zeros, single, index(0))
                spread = builder.shuffle_vector(spread, zeros, first_lane)
                term = builder.fmul(spread, factors, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for offset, total in enumerate(totals):
            builder.store(builder.load(total), vector(5, index(offset)), align=4)

    matrix = types.float32[:, ::1]
    return types.void(matrix, types.intp, matrix, types.intp, types.intp, matrix), build
