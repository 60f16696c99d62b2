"""The hot loop: lines of text to numbers, in one pass over the bytes.

It knows plain numbers, empty cells, NaN and NA. Any other cell it points out for Python to judge.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sigfactor.jit import kernel
from sigfactor.readers.text.numbers import TEXT, inlined, number_at, short_number_at

_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE, _HASH = b'\t\n\r "#'
_index = np.uint64  # unsigned, which spares each lookup Numba's test for a negative index

_LINE, _CELLS, _NUMBERS = range(3)


@dataclass(frozen=True, slots=True)
class Scan:
    """The lines that hold anything, one row each."""

    text: bytes
    decimal: str | None  # the mark that it was read with
    values: np.ndarray  # (rows, width), NaN where a cell is not a plain number
    lines: np.ndarray  # each row's line, from 0
    cells: np.ndarray  # how many cells each row has
    numbers: np.ndarray  # how many of them are plain numbers or NaN
    others: np.ndarray  # row, column, first byte and end of each other cell that is not empty
    hollow_lines: np.ndarray  # the lines of nothing but separators
    line_count: int
    whole: bool  # false if it gave up on lines that are far too short for the table


def scan(text: bytes, width: int, separator: str, decimal: str | None) -> Scan:
    """Read lines that each end in LF, CR or both."""
    buffer = np.frombuffer(text, np.uint8)
    most_lines = _count_line_ends(buffer)
    most_rows = min(most_lines, 8 * len(text) // width + 64)
    values = np.empty((most_rows, width))
    facts = np.empty((3, most_rows), np.int64)
    others = np.empty((2 * most_lines, 4), np.int32)
    hollow = np.zeros(most_lines, np.bool_)
    mark = ord(decimal) if decimal else -1
    fill = partial(_scan, buffer, ord(separator), mark, values, facts, hollow)
    line_count, rows, count = fill(others)
    if count > len(others):
        fill(others := np.empty((count, 4), np.int32))
    lines, cells, numbers = facts[:, :rows]
    return Scan(
        text,
        decimal,
        values[:rows],
        lines,
        cells,
        numbers,
        others[:count],
        np.flatnonzero(hollow),
        line_count,
        whole=line_count >= 0,
    )


@inlined
def _ends_line(byte: int) -> bool:
    return (byte == _NEWLINE) | (byte == _RETURN)


@kernel(f"int64({TEXT})")
def _count_line_ends(text: np.ndarray) -> int:
    count = np.uint32(0)  # narrow, so that more bytes fit a vector
    for at in range(len(text)):
        count = np.uint32(count + _ends_line(text[at]))
    return count  # type: ignore[return-value]


@kernel(
    f"UniTuple(int64, 3)({TEXT}, int64, int64, float64[:, ::1], int64[:, ::1], boolean[::1], "
    "int32[:, ::1])",
    fastmath=False,
)
def _scan(  # noqa: C901 - its parts share too much state to stand apart
    text: np.ndarray,
    separator: int,
    mark: int,
    values: np.ndarray,
    facts: np.ndarray,
    hollow: np.ndarray,
    others: np.ndarray,
) -> tuple[int, int, int]:
    spaced = separator == _SPACE
    tab = _SPACE if separator == _TAB else _TAB  # a tab is padding unless it separates
    bare_mark = -1 if mark == separator else mark
    width = values.shape[1]
    at = line = row = count = 0
    while at < len(text):
        column = numbers = 0
        count_before = count
        quoted = False
        room = width if row < len(values) else 0
        comment = text[_index(at)] == _HASH and text[_index(at + 1)] == _SPACE  # unlike `#N/A`
        while comment and not _ends_line(text[_index(at)]):
            at += 1
        while not comment:
            while text[_index(at)] == _SPACE or text[_index(at)] == tab:
                at += 1
            if spaced and _ends_line(text[_index(at)]):
                break
            start = at
            while column < room:  # a run of the usual cells
                value, end = short_number_at(text, at, bare_mark)
                after = text[_index(end)]
                if not end or (after != separator and not _ends_line(after)):
                    break
                values[_index(row), _index(column)] = value
                at = end + 1
                column += 1
                numbers += 1
                if after != separator:
                    break
            if at > start:
                if text[_index(at - 1)] == separator:
                    continue
                at -= 1  # back to the line end
                break
            quoted = text[_index(at)] == _QUOTE
            at += quoted
            body = at
            value, at, plain = number_at(text, at, mark if quoted else bare_mark)
            empty = at == body

            closed = not quoted or text[_index(at)] == _QUOTE
            at += quoted and closed
            while not spaced and (text[_index(at)] == _SPACE or text[_index(at)] == tab):
                at += 1
            after = text[_index(at)]
            ended = (after == separator) | (after == tab) | _ends_line(after)
            if not (closed and ended and (empty or (plain and column < width))):
                value = np.nan
                while not _ends_line(text[_index(at)]) and not (
                    closed
                    and (text[_index(at)] == separator or (spaced and text[_index(at)] == tab))
                ):
                    closed ^= quoted and text[_index(at)] == _QUOTE
                    at += 1
                if count < len(others):
                    others[count, 0], others[count, 1] = row, column
                    others[count, 2], others[count, 3] = start, at
                count += 1
            elif plain:
                numbers += 1
            if column < room:
                values[row, column] = value
            column += 1
            if _ends_line(text[_index(at)]):
                break
            at += 1
        at += 1
        if text[_index(at - 1)] == _RETURN and at < len(text) and text[_index(at)] == _NEWLINE:
            at += 1

        # A lone "" is how a missing sample is written in a table of one column.
        if numbers or count > count_before or (quoted and column == 1):
            if not room:
                return -1, 0, 0
            for missing in range(column, width):
                values[row, missing] = np.nan
            facts[_LINE, row], facts[_CELLS, row] = line, column
            facts[_NUMBERS, row] = numbers + (count == count_before and numbers == 0)
            row += 1
        else:
            hollow[line] = column > 1
        line += 1
    return line, row, count
