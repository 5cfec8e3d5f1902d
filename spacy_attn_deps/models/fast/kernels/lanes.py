"""Sixteen floats as one value in a kernel, for loops too short for the compiler to vectorise."""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ....core.compiled import Decorator

LANES = 16
_VECTOR, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("attn_deps.Lanes")


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_LANES = _Lanes()
# Callers leave out the first argument of each, which numba's own annotations do not tell.
_instruction: Decorator = intrinsic


def _address(context: Any, builder: Any, signature: Any, given: Any) -> Any:
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, given[0])
    first = cgutils.get_item_pointer(context, builder, kind, matrix, given[1:3])
    return builder.bitcast(first, _VECTOR.as_pointer())


@_instruction
def load(_context: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`, with no check of its bounds."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.load(_address(context, builder, signature, given), align=4)

    return _LANES(types.float32[:, ::1], types.intp, types.intp), build


@_instruction
def store(_context: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, given: Any) -> None:
        builder.store(given[3], _address(context, builder, signature, given), align=4)

    return types.void(types.float32[:, ::1], types.intp, types.intp, _LANES), build


@_instruction
def spread(_context: Any, value: Any) -> Any:
    """One number in every lane."""

    def build(_context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), given[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _INTEGERS(None))

    return _LANES(types.float32), build


def _define(operation: Any, instruction: str) -> None:
    """Give lanes an operator. A product may fuse with a sum, but sums keep their order."""

    @type_callable(operation)
    def _type(_context: Any) -> Any:
        return lambda first, second: _LANES if first == second == _LANES else None

    @lower_builtin(operation, _Lanes, _Lanes)
    def _build(_context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        return getattr(builder, instruction)(*given, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@_instruction
def greater(_context: Any, first: Any, second: Any) -> Any:
    """The greater of two values in each lane, and the second where either is NaN."""

    def build(_context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *given), *given)

    return _LANES(_LANES, _LANES), build


@_instruction
def low_bits_as_exponent(_context: Any, lanes: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        shifted = builder.shl(builder.bitcast(given[0], _INTEGERS), _INTEGERS([23] * LANES))
        return builder.bitcast(shifted, _VECTOR)

    return _LANES(_LANES), build
