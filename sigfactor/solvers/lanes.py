"""Vectors of floats for kernels, which LLVM maps onto the registers of whatever CPU it finds.

Numba's own vectoriser keeps a running sum in memory, and spends most of a short loop on its
set-up. A `Lanes` value stays in registers and takes `+`, `-`, `*` and `/`, with another of its
kind or a number. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

PARTIALS = 8  # the lanes of a running sum in `add_dot`

Function = TypeVar("Function", bound=Callable[..., Any])

_FUSED = ("contract",)  # lets a multiply and an add fuse
_INT = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype} x {count})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def routine(function: Function) -> Function:
    """A part of a kernel. It cannot allocate, and so counts no references to its arrays."""
    compile_with_caller = register_jitable(_nrt=False, fastmath=True, error_model="numpy")
    return cast(Function, compile_with_caller(function))


def _instruction(typer: Callable[..., Any]) -> Any:
    """`typer` takes the arguments' types, and returns the signature and a code generator."""
    return intrinsic(prefer_literal=True)(typer)


def _pointer(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    """The address of `args[0][args[1]]`."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
    ]
    item = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(item, vector.as_pointer())


def _pick(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(lanes))(list(lanes)))


def _split(builder: Any, vector: Any, count: int) -> list[Any]:
    starts = range(0, vector.type.count, count)
    return [_pick(builder, vector, vector, range(start, start + count)) for start in starts]


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """A number in every lane. A vector passes as it is."""
    if kind == lanes:
        return value
    number = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(context.get_value_type(lanes)(ir.Undefined), number, _INT(0))
    return _pick(builder, first, first, [0] * lanes.count)


@_instruction
def load(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """`count` neighbours in memory, from `array[index]` on. `count` is a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = Lanes(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(lanes)
        return builder.load(_pointer(context, builder, signature, args, vector), align=4)

    return lanes(array, index, count), generate


@_instruction
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args, args[2].type), align=4)

    return (types.void(array, index, lanes), generate) if array.dtype == lanes.dtype else None


@_instruction
def zeros(typing: Any, array: Any, count: Any) -> Any:
    """`count` zeros of the array's type. `count` is a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = Lanes(array.dtype, count.literal_value)
    return lanes(array, count), lambda context, *_: context.get_value_type(lanes)(None)


@_instruction
def at_least(typing: Any, lanes: Any, floor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        low = _spread(context, builder, args[1], floor, lanes)
        return builder.select(builder.fcmp_ordered(">", args[0], low), args[0], low)

    return lanes(lanes, floor), generate


@_instruction
def replace_negatives(typing: Any, lanes: Any, stand_in: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        negative = builder.fcmp_ordered("<", args[0], args[0].type(None))
        other = _spread(context, builder, args[1], stand_in, lanes)
        return builder.select(negative, other, args[0])

    return lanes(lanes, stand_in), generate


@_instruction
def total(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        while vector.type.count > 1:
            vector = builder.fadd(*_split(builder, vector, vector.type.count // 2))
        return builder.extract_element(vector, _INT(0))

    return lanes.dtype(lanes), generate


@_instruction
def add_dot(typing: Any, partials: Any, left: Any, right: Any) -> Any:
    """Add `left * right` to a running sum of fewer lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Two chains of additions, so that neither waits long for the other.
        chains = [args[0], None]
        parts = (_split(builder, vector, partials.count) for vector in args[1:])
        for step, (a, b) in enumerate(zip(*parts, strict=True)):
            term, chain = builder.fmul(a, b, flags=_FUSED), chains[step % 2]
            chains[step % 2] = term if chain is None else builder.fadd(chain, term, flags=_FUSED)
        return builder.fadd(*chains, flags=_FUSED)

    return partials(partials, left, right), generate


@_instruction
def shrink(typing: Any, lanes: Any) -> Any:
    """Halve the size of float32 lanes by keeping the top 16 bits of each (bfloat16)."""
    half = lanes.count // 2

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = ir.VectorType(_INT, half)
        low, high = (builder.bitcast(part, words) for part in _split(builder, args[0], half))
        return builder.or_(builder.lshr(low, words(16)), builder.and_(high, words(-(2**16))))

    return Lanes(types.uint32, half)(lanes), generate


@_instruction
def expand(typing: Any, shrunk: Any) -> Any:
    """Undo `shrink`, to about two digits."""
    lanes = Lanes(types.float32, 2 * shrunk.count)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = args[0].type
        low, high = builder.shl(args[0], words(16)), builder.and_(args[0], words(-(2**16)))
        joined = _pick(builder, low, high, range(lanes.count))
        return builder.bitcast(joined, context.get_value_type(lanes))

    return lanes(shrunk), generate


def _define(operations: tuple[Any, ...], opcode: str) -> None:
    """An `overload` would compile a function for each pair of types."""

    def typer(lanes: Any, other: Any) -> Any:
        return lanes if isinstance(lanes, Lanes) else None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        right = _spread(context, builder, args[1], signature.args[1], signature.args[0])
        return getattr(builder, opcode)(args[0], right, flags=_FUSED)

    for operation in operations:
        type_callable(operation)(lambda typing: typer)
        lower_builtin(operation, Lanes, types.Any)(generate)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul,), "fmul")
_define((operator.truediv,), "fdiv")
