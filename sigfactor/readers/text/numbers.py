"""One number from the bytes of a table, rounded as Python's `float` rounds it."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, register_jitable

from sigfactor.jit import Function

TEXT = "Array(uint8, 1, 'C', readonly=True)"

_PLUS, _MINUS, _ZERO, _NINE, _A, _E, _N = b"+-09aen"
_LOWER_CASE = 0x20
_u64 = np.uint64  # as an index, it spares each lookup Numba's test for a negative one
_ROOM_FOR_ONE, _ROOM_FOR_EIGHT = _u64(10**18), _u64(10**11)  # more digits, in 64 bits
_EXACT = _u64(2**53)
_LOW_BITS = _u64(2**11 - 1)
_TENS = 10 ** np.arange(9, dtype=_u64)
_LAST_DIGITS = np.array([0x0F0F0F0F0F0F0F0F >> 8 * n << 8 * n for n in range(8, -1, -1)], _u64)
_SIGNS = np.array([1.0, -1.0])
_WINDOW = 32  # bytes
_MOST_POWER = 250


def inlined(function: Function) -> Function:
    """A part of a kernel, which counts no references to its arrays."""
    compile_with_caller = register_jitable(_nrt=False, forceinline=True, error_model="numpy")
    return cast(Function, compile_with_caller(function))


def _as_two_doubles(power: int) -> tuple[float, float]:
    """10**power, rounded, and what the rounding lost."""
    top, bottom = 10 ** max(power, 0), 10 ** max(-power, 0)
    high_top, high_bottom = (top / bottom).as_integer_ratio()
    return top / bottom, (top * high_bottom - high_top * bottom) / (bottom * high_bottom)


_POWERS = np.array([_as_two_doubles(power) for power in range(-_MOST_POWER, _MOST_POWER + 1)])


def _instruction(typer: Callable[..., Any]) -> Any:
    """`typer` takes the arguments' types, and returns the signature and a code generator."""
    return intrinsic(typer)


def _load(context: Any, builder: Any, signature: Any, args: Any, kind: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.load(builder.bitcast(builder.gep(start, [args[1]]), kind.as_pointer()), align=1)


@_instruction
def _word_at(typing: Any, text: Any, at: Any) -> Any:
    """Eight bytes as one integer, the first of them lowest."""
    return types.uint64(text, at), partial(_load, kind=ir.IntType(64))


@_instruction
def _non_digits_at(typing: Any, text: Any, at: Any) -> Any:
    """A bit for each of `_WINDOW` bytes, set unless it is a digit. The bits above are set too."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        window = ir.VectorType(ir.IntType(8), _WINDOW)
        values = builder.sub(_load(context, builder, signature, args, window), window(_ZERO))
        bits = builder.bitcast(builder.icmp_unsigned("<", values, window(10)), ir.IntType(_WINDOW))
        return builder.not_(builder.zext(bits, ir.IntType(64)))

    return types.int64(text, at), generate


@inlined
def _digits_before(text: np.ndarray, end: int, count: int) -> np.uint64:
    """The value of up to eight digits: neighbours are joined, then pairs, then fours."""
    word = _word_at(text, end - 8) & _LAST_DIGITS[_u64(count)]
    word = (word * _u64(10 << 8 | 1) >> _u64(8)) & _u64(0x00FF00FF00FF00FF)
    word = (word * _u64(100 << 16 | 1) >> _u64(16)) & _u64(0x0000FFFF0000FFFF)
    return _u64(word * _u64(10_000 << 32 | 1) >> _u64(32))


@inlined
def _times_ten_to(digits: np.uint64, power: int) -> float:
    """digits * 10**power in twice the precision (Dekker's product), then rounded once."""
    low = float(np.int64(digits & _LOW_BITS)) * (digits > _EXACT)
    high = float(digits - _u64(low))
    scale, scale_low = _POWERS[_u64(_MOST_POWER + power), 0], _POWERS[_u64(_MOST_POWER + power), 1]
    product = high * scale
    split = 134217729.0 * high
    high_top = split - (split - high)
    split = 134217729.0 * scale
    scale_top = split - (split - scale)
    high_rest, scale_rest = high - high_top, scale - scale_top
    error = high_top * scale_top - product + high_top * scale_rest + high_rest * scale_top
    error += high_rest * scale_rest
    return float(product + (error + ((high + low) * scale_low + low * scale)))


@inlined
def _value(digits: np.uint64, power: int, negative: bool) -> float:
    if -22 <= power <= 0 and digits <= _EXACT:  # both are exact as doubles
        size = float(np.int64(digits)) / _POWERS[_u64(_MOST_POWER - power), 0]
    else:
        size = _times_ten_to(digits, power)
    return float(size * _SIGNS[_u64(negative)])


@inlined
def short_number_at(text: np.ndarray, at: int, mark: int) -> tuple[float, int]:
    """The value of a number of the usual lengths, and its end. For anything else, the end is 0.

    One look at the bytes finds where each part ends. A branch on each digit, or on the sign,
    would be mispredicted about once a number, which costs more than all the rest.
    """
    if at < 8 or at + _WINDOW + 2 >= len(text):
        return 0.0, 0
    negative = text[_u64(at)] == _MINUS
    signed = negative | (text[_u64(at)] == _PLUS)
    stops = _non_digits_at(text, at) & ~np.int64(signed)
    end = at + trailing_zeros(stops)
    count = end - at - signed
    if not 0 < count <= 8:
        return 0.0, 0
    digits, power = _digits_before(text, end, count), 0
    if text[_u64(end)] == mark:
        stops &= stops - 1
        point, end = end, at + trailing_zeros(stops)
        power = point + 1 - end
        count = -power if power >= -8 else (-power - 1) % 8 + 1
        done = point + 1 + count
        digits = digits * _TENS[_u64(count)] + _digits_before(text, done, count)
        while done < end:
            if digits >= _ROOM_FOR_EIGHT:
                return 0.0, 0
            done += 8
            digits = digits * _TENS[8] + _digits_before(text, done, 8)
    if text[_u64(end)] | _LOWER_CASE == _E:
        small = text[_u64(end + 1)] == _MINUS
        if not (small | (text[_u64(end + 1)] == _PLUS)):
            return 0.0, 0
        stops &= stops - 1
        sign, end = end + 1, at + trailing_zeros(stops & (stops - 1))
        if not 0 < end - sign - 1 <= 8:
            return 0.0, 0
        power += (1 - 2 * small) * np.int64(_digits_before(text, end, end - sign - 1))
        if abs(power) > _MOST_POWER:
            return 0.0, 0
    return _value(digits, power, negative), end


@inlined
def number_at(text: np.ndarray, at: int, mark: int) -> tuple[float, int, bool]:
    """The value, where reading stopped, and whether that was a number, NaN or NA."""
    negative = text[_u64(at)] == _MINUS
    first = at = at + (negative | (text[_u64(at)] == _PLUS))
    digits, power, marked = _u64(0), 0, False
    while _ZERO <= text[_u64(at)] <= _NINE or (text[_u64(at)] == mark and not marked):
        if text[_u64(at)] == mark:
            marked = True
        elif digits < _ROOM_FOR_ONE:
            digits = digits * _u64(10) + _u64(text[_u64(at)] - _ZERO)
            power -= marked
        else:
            power += not marked
        at += 1
    if (
        at == first
        and text[_u64(at)] | _LOWER_CASE == _N
        and text[_u64(at + 1)] | _LOWER_CASE == _A
    ):
        return np.nan, at + 2 + (text[_u64(at + 2)] | _LOWER_CASE == _N), True
    plain = at > first + marked
    if plain and text[_u64(at)] | _LOWER_CASE == _E:
        small = text[_u64(at + 1)] == _MINUS
        first = at = at + 1 + (small | (text[_u64(at + 1)] == _PLUS))
        exponent = 0
        while _ZERO <= text[_u64(at)] <= _NINE and exponent < 10_000:
            exponent = exponent * 10 + (text[_u64(at)] - _ZERO)
            at += 1
        plain = at > first
        power += (1 - 2 * small) * exponent
    if plain and abs(power) <= _MOST_POWER:
        return _value(digits, power, negative), at, True
    return np.nan, at, False
