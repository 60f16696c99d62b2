"""The hot loop: lines of text to numbers, in one pass over the bytes.

It knows plain numbers, empty cells, NaN and NA. Any other cell it points out for Python to judge.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from sigfactor.jit import kernel

_TAB, _NEWLINE, _SPACE, _QUOTE, _HASH, _PLUS, _MINUS, _ZERO, _NINE = b'\t\n "#+-09'
_A, _E, _N = b"aen"
_LOWER_CASE = 0x20
_FULL = np.uint64(10**18)  # one more digit still fits 64 bits
_EXACT = np.uint64(2**53)
_TEN = np.uint64(10)
_LOW_BITS = np.uint64(2**11 - 1)

# Each power of ten as the sum of two doubles.
_MOST_POWER = 250
_POWERS = [Fraction(10) ** power for power in range(-_MOST_POWER, _MOST_POWER + 1)]
_POWER_HIGH = np.array([float(power) for power in _POWERS])
_POWER_LOW = np.array([float(power - Fraction(float(power))) for power in _POWERS])
_index = np.uint64  # unsigned, which spares each lookup Numba's test for a negative index

_LINE, _CELLS, _NUMBERS = range(3)


@dataclass(frozen=True, slots=True)
class Scan:
    """The lines that hold anything, one row each."""

    values: np.ndarray  # (rows, width), NaN where a cell is not a plain number
    lines: np.ndarray  # each row's line, from 0
    cells: np.ndarray  # how many cells each row has
    numbers: np.ndarray  # how many of them are plain numbers or NaN
    others: np.ndarray  # row, column, first byte and end of each other cell that is not empty
    hollow_lines: np.ndarray  # the lines of nothing but separators
    line_count: int


def scan(text: bytes, width: int, separator: str, decimal: str | None) -> Scan | None:
    """Read lines that each end in a newline. None if they are far too short for `width`."""
    buffer = np.frombuffer(text, np.uint8)
    line_count = int(np.count_nonzero(buffer == _NEWLINE))
    most_rows = min(line_count, 8 * len(text) // width + 64)
    values = np.empty((most_rows, width))
    facts = np.empty((most_rows, 3), np.int64)
    others = np.empty((len(text) // 2 + 1, 4), np.int32)
    hollow = np.zeros(line_count, np.bool_)
    mark = ord(decimal) if decimal else -1
    rows, count = _scan(buffer, ord(separator), mark, values, facts, others, hollow)
    if rows < 0:
        return None
    lines, cells, numbers = facts[:rows].T
    return Scan(
        values[:rows], lines, cells, numbers, others[:count], np.flatnonzero(hollow), line_count
    )


@kernel("float64(uint64, int64)", fastmath=False)
def _times_ten_to(digits: np.uint64, power: int) -> float:
    """digits * 10**power in twice the precision (Dekker's product), then rounded once."""
    low = float(digits & _LOW_BITS) if digits > _EXACT else 0.0
    high = float(digits - np.uint64(low))
    scale = _POWER_HIGH[_MOST_POWER + power]
    product = high * scale
    split = 134217729.0 * high
    high_top = split - (split - high)
    split = 134217729.0 * scale
    scale_top = split - (split - scale)
    high_rest, scale_rest = high - high_top, scale - scale_top
    error = high_top * scale_top - product + high_top * scale_rest + high_rest * scale_top
    error += high_rest * scale_rest
    return float(product + (error + ((high + low) * _POWER_LOW[_MOST_POWER + power] + low * scale)))


@kernel(
    "UniTuple(int64, 2)(Array(uint8, 1, 'C', readonly=True), int64, int64, float64[:, ::1], "
    "int64[:, ::1], int32[:, ::1], boolean[::1])",
    fastmath=False,
)
def _scan(  # noqa: C901 - calls that pass arrays would cost more than the parsing
    text: np.ndarray,
    separator: int,
    mark: int,
    values: np.ndarray,
    facts: np.ndarray,
    others: np.ndarray,
    hollow: np.ndarray,
) -> tuple[int, int]:
    spaced = separator == _SPACE
    tab = _SPACE if separator == _TAB else _TAB  # a tab is padding unless it separates
    width = values.shape[1]
    at = row = count = 0
    for line in range(len(hollow)):
        if text[_index(at)] == _HASH and text[_index(at + 1)] == _SPACE:  # a comment, unlike `#N/A`
            while text[_index(at)] != _NEWLINE:
                at += 1
            at += 1
            continue
        column = numbers = 0
        count_before = count
        quoted = False
        while True:
            while text[_index(at)] == _SPACE or text[_index(at)] == tab:
                at += 1
            if spaced and text[_index(at)] == _NEWLINE:
                break
            start = at
            quoted = text[_index(at)] == _QUOTE
            at += quoted
            body = at

            negative = text[_index(at)] == _MINUS
            at += negative or text[_index(at)] == _PLUS
            digits = np.uint64(0)
            power = 0
            first_digit = at
            while _ZERO <= text[_index(at)] <= _NINE:
                if digits < _FULL:
                    digits = digits * _TEN + np.uint64(text[_index(at)] - _ZERO)
                else:
                    power += 1
                at += 1
            plain = at > first_digit
            if text[_index(at)] == mark and (quoted or mark != separator):
                at += 1
                while _ZERO <= text[_index(at)] <= _NINE:
                    if digits < _FULL:
                        digits = digits * _TEN + np.uint64(text[_index(at)] - _ZERO)
                        power -= 1
                    at += 1
                plain = at > first_digit + 1
            if plain and text[_index(at)] | _LOWER_CASE == _E:
                at += 1
                sign = -1 if text[_index(at)] == _MINUS else 1
                at += text[_index(at)] == _MINUS or text[_index(at)] == _PLUS
                exponent = 0
                plain = _ZERO <= text[_index(at)] <= _NINE
                while _ZERO <= text[_index(at)] <= _NINE and exponent < 10_000:
                    exponent = exponent * 10 + (text[_index(at)] - _ZERO)
                    at += 1
                power += sign * exponent

            value = np.nan
            if plain and digits <= _EXACT and -22 <= power <= 0:  # both are exact as doubles
                value = float(digits) / _POWER_HIGH[_MOST_POWER - power]
            elif plain and abs(power) <= _MOST_POWER:
                value = _times_ten_to(digits, power)
            elif at == first_digit and text[_index(at)] | _LOWER_CASE == _N:
                plain = text[_index(at + 1)] | _LOWER_CASE == _A
                if plain:
                    at += 3 if text[_index(at + 2)] | _LOWER_CASE == _N else 2
            else:
                plain = False
            empty = at == body

            closed = not quoted or text[_index(at)] == _QUOTE
            at += quoted and closed
            while not spaced and (text[_index(at)] == _SPACE or text[_index(at)] == tab):
                at += 1
            ended = (
                text[_index(at)] == separator
                or text[_index(at)] == _NEWLINE
                or text[_index(at)] == tab
            )
            if not (closed and ended and (empty or (plain and column < width))):
                value = np.nan
                while text[_index(at)] != _NEWLINE and not (
                    closed
                    and (text[_index(at)] == separator or (spaced and text[_index(at)] == tab))
                ):
                    closed ^= quoted and text[_index(at)] == _QUOTE
                    at += 1
                others[count, 0], others[count, 1] = row, column
                others[count, 2], others[count, 3] = start, at
                count += 1
            elif plain:
                numbers += 1
            if column < width and row < len(values):
                values[row, column] = -value if negative else value
            column += 1
            if text[_index(at)] == _NEWLINE:
                break
            at += 1
        at += 1

        # A lone "" is how a missing sample is written in a table of one column.
        if numbers or count > count_before or (quoted and column == 1):
            if row == len(values):
                return -1, 0
            for missing in range(column, width):
                values[row, missing] = np.nan
            facts[row, _LINE], facts[row, _CELLS] = line, column
            facts[row, _NUMBERS] = numbers + (count == count_before and numbers == 0)
            row += 1
        else:
            hollow[line] = column > 1
    return row, count
