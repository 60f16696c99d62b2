"""Text tables, plain or gzipped: CSV, TSV, aligned columns, and vendors' exports."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from sigfactor.errors import InputError, Notice
from sigfactor.readers.choose import columns_needed
from sigfactor.readers.limits import MAX_HEADER_LINES, check_companion_size
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.table import vicon
from sigfactor.readers.table.assemble import Table, assemble
from sigfactor.readers.table.cells import Row, check_marks, find_decimal, kind_of
from sigfactor.readers.table.outline import find_outline
from sigfactor.readers.text.block import BlockReader
from sigfactor.readers.text.decode import LINE_END, Text
from sigfactor.readers.text.dialect import find_separator, looks_numeric, split_rows
from sigfactor.recording import Recording

# The header is judged against this many rows of numbers, or fewer if they are very long.
_OPENING_ROWS = 48
_OPENING_CHARS = 2**20
_CLOSING_ROWS = 20  # a last line that may be cut off is judged against these
_DECIMAL = r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?"
_DECIMAL_COMMA = re.compile(_DECIMAL)
_BESIDE_WORD = re.compile(rf"[^\W\d]+ +{_DECIMAL}|{_DECIMAL} +[^\W\d]+")
_NUMBER_CELL = re.compile(r'(?:^|[\s,;|"])[-+]?\.?\d')
_ALIGNED_TIME = re.compile(r" *\d+,\d+ +[^\W\d][^,;|\t]*$")  # `1,5  Foot Off`
_LETTERS = re.compile(r'[\s"#*]*[^\W\d]')
_WHOLE_PART = "+-0123456789"


def read(path: Path, options: ReadOptions) -> Recording:
    return assemble(read_table(path, options), options)


def read_cells(path: Path, options: ReadOptions) -> tuple[list[Row], str]:
    """Every cell of a small table, with a row for each line, and its separator."""
    lines: list[str] = []
    size = 0
    with path.open("rb") as file:
        for piece in Text(file).pieces():
            check_companion_size(size := size + len(piece))
            lines += map(bytes.decode, piece.splitlines())
    if not any(line.strip() for line in lines):
        raise _no_text()
    timed = [line for line in lines[:_OPENING_ROWS] if _NUMBER_CELL.search(line)]
    aligned = 2 * sum(bool(_ALIGNED_TIME.match(line)) for line in timed) >= len(timed) > 0
    separator = " " if aligned else _separator(lines[:_OPENING_ROWS], timed, options)
    return split_rows(lines, separator), separator


def read_table(path: Path, options: ReadOptions) -> Table:
    with path.open("rb") as file:
        text = Text(file)
        pieces = text.pieces()
        lines, numeric, rest = _opening(pieces)
        separator = _separator(lines, numeric, options)
        rows = split_rows(lines, separator)
        if not rest and not lines[-1].endswith("\n") and len(numeric) > 2:
            rows.pop()  # it may be cut off
        section = vicon.find_section(rows)
        outline = section.outline if section else find_outline(rows, spaced=separator == " ")
        cells = (cell for row in rows[outline.first_row :] for cell in row[:64])
        decimal = options.decimal or find_decimal(cells, separator)
        if not options.decimal:
            check_marks(rows[outline.first_row :], "" if outline.names else separator)
        names = [column.name for column in section.columns] if section else outline.names

        in_columns = not (section or outline.stamp_columns - {0, 1} or options.layout)
        kept = columns_needed(names, options) if in_columns and len(names) == outline.width else ()
        reader = BlockReader(outline, names, separator, decimal, kept)
        body = chain(["".join(lines[outline.first_row :]).encode() + rest], pieces)
        cut = _feed(reader, body, separator, text)
    block = reader.finish()
    if cut:
        detail = (
            f"The file is cut off after line {block.line_of(-1)}. What came before was read; "
            "upload it again if there should be more."
        )
        block = replace(block, warnings=[Notice("short_file", detail), *block.warnings])
    return Table("text", outline, section, block)


def _separator(lines: Sequence[str], numeric: Sequence[str], options: ReadOptions) -> str:
    separator = find_separator(lines, numeric)
    if separator == ",":
        for form, instead in (_DECIMAL_COMMA, ";"), (_BESIDE_WORD, " "):
            if _is_one_number(form, lines, numeric, options):
                return instead
    return separator


def _no_text() -> InputError:
    return InputError("empty_file", "The file holds no text. Export or upload it again.")


def _opening(pieces: Iterator[bytes]) -> tuple[list[str], list[str], bytes]:
    """The first lines, those of them that look like samples, and the rest of their last piece."""
    lines: list[str] = []
    numeric: list[str] = []
    size = 0
    for piece in pieces:
        start = 0
        while start < len(piece):
            enough = len(numeric) >= (_OPENING_ROWS if size < _OPENING_CHARS else 3)
            if (
                enough
                or len(lines) >= MAX_HEADER_LINES + _OPENING_ROWS
                or size > 64 * _OPENING_CHARS
            ):
                return lines, numeric, piece[start:]
            found = LINE_END.search(piece, start)
            stop, end = found.span() if found else (len(piece), len(piece))
            lines.append(piece[start:stop].decode() + "\n" * bool(found))
            if looks_numeric(lines[-1]):
                numeric.append(lines[-1].rstrip("\n"))
            size += end - start
            start = end
    if not any(line.strip() for line in lines):
        raise _no_text()
    return lines, numeric, b""


def _is_one_number(
    form: re.Pattern[str], lines: Sequence[str], numeric: Sequence[str], options: ReadOptions
) -> bool:
    """`1,5` on every line is one column with decimal commas, or two of whole numbers."""
    rows = [line.strip() for line in numeric if "," in line or _NUMBER_CELL.search(line)]  # not NaN
    rows = rows[1:] if rows and not form.fullmatch(rows[0]) else rows
    if not rows or sum(bool(form.fullmatch(row)) for row in rows) < 0.9 * len(rows):
        return False
    if options.decimal:
        return options.decimal == ","
    above = [line for line in lines[: [*map(str.strip, lines)].index(rows[0])] if line.strip()]
    if above:
        return len(split_rows(above[-1:], ",")[0]) == 1
    raise InputError(
        "ambiguous_decimal",
        f"A line such as {rows[0][:40]!r} may be one number with a decimal comma, or two whole "
        'numbers. Set the reading option decimal to "," for one, or "." for two.',
    )


def _feed(reader: BlockReader, pieces: Iterator[bytes], separator: str, text: Text) -> bool:
    """Pass on every whole line. Returns whether the file was cut off."""
    whole = unended = b""

    def whole_lines() -> Iterator[bytes]:
        nonlocal whole, unended
        for piece in pieces:
            end = piece.rfind(b"\n") + 1
            end = piece.rfind(b"\r", end) + 1 or end
            unended = piece[end:]
            if end:
                yield (whole := piece[:end])

    reader.feed(whole_lines(), text.expected_size)
    if reader.finished:
        return False
    if last := unended.rstrip(b"\0\x1a"):
        before = [line.decode() for line in whole.splitlines()[-_CLOSING_ROWS:] if line.strip()]
        if text.cut_off or (before and _is_cut(last.decode(), before, separator)):
            return True
        reader.feed(iter([last + b"\n"]), text.expected_size)
    return text.cut_off


def _is_cut(line: str, before: Sequence[str], separator: str) -> bool:
    """Whether a last line that lacks its newline is less than the lines before it."""
    if not line.strip() or (_LETTERS.match(line) and not all(map(_LETTERS.match, before))):
        return False  # a footer
    last = split_rows([line], separator)[0]
    rows = [row for row in split_rows(before, separator) if row]
    if not rows or len(last) != len(rows[-1]):
        return bool(rows) and len(last) < len(rows[-1])
    ends = [row[-1] for row in rows if kind_of(row[-1]) == "number"]
    if len(ends) < len(rows) - 1 or not ends or last[-1].isalpha():
        return False
    if line.count('"') % 2 or not last[-1][-1:].isdigit():
        return True
    # Where every number has as many decimals, one with fewer has lost some.
    tails = {len(cell.lstrip(_WHOLE_PART)) for cell in ends}
    return len(ends) >= 8 and len(tails) == 1 and len(last[-1].lstrip(_WHOLE_PART)) < tails.pop()
