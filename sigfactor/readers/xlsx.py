"""Excel workbooks. A sheet goes through the same table step as text."""

import re
import zipfile
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from sigfactor.errors import InputError, listing
from sigfactor.readers import limits
from sigfactor.readers.damage import reading
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.table import vicon
from sigfactor.readers.table.assemble import Block, Table, assemble
from sigfactor.readers.table.cells import Row, find_decimal, kind_of
from sigfactor.readers.table.outline import Outline, find_outline
from sigfactor.readers.text.block import BlockReader
from sigfactor.recording import Recording

Sheet = list[list[Any]]

_OPENING_ROWS = 48
_PIECE_CELLS = 2**15
_WIDE_COLUMN = re.compile(rb'c r="([A-Z]{2,3})')
_ROW = re.compile(rb'c r="[A-Z]+(\d{1,9})"')
_BLOCK_BYTES = 2**18


def read(path: Path, options: ReadOptions) -> Recording:
    return assemble(read_table(path, options), options)


def read_cells(path: Path, options: ReadOptions) -> tuple[list[Row], str]:
    """Every cell, and the separator of a text table that would mean the same by them."""
    with _sheet(path, options) as (sheet, _):
        limits.check_companion_size(8 * len(sheet) * len(sheet[0]))
        return [[_text(cell) for cell in row] for row in sheet], ";"


def read_table(path: Path, options: ReadOptions) -> Table:
    with _sheet(path, options) as (sheet, others):
        rows = _opening(sheet)
        section = vicon.find_section(rows)
        outline = section.outline if section else find_outline(rows)
        block = None if section else _plain_block(sheet, outline)
        if block is None:
            names = [column.name for column in section.columns] if section else outline.names
            block = _mixed_block(sheet, outline, names, options)
    skipped = [*block.skipped, *([f"other sheets: {listing(others)}"] if others else [])]
    return Table("xlsx", outline, section, replace(block, skipped=skipped))


@contextmanager
def _sheet(path: Path, options: ReadOptions) -> Iterator[tuple[Sheet, list[str]]]:
    """The cells of the sheet that is meant, and the names of the others."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    with reading("an Excel workbook"), path.open("rb") as file:
        _check_size(path)
        book = CalamineWorkbook.from_filelike(file)
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        wanted = (options.variable or "").strip().casefold()
        chosen = [name for name in names if not wanted or name.strip().casefold() == wanted]
        if not chosen:
            raise InputError(
                "variable_not_found",
                f"variable: there is no sheet {options.variable!r}. The workbook holds "
                f"{listing(names)}.",
            )
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in chosen
        }
    name = _with_numbers(sheets)
    yield sheets[name], [other for other in names if other != name]


def _check_size(path: Path) -> None:
    """The library lays a sheet out in full, however few cells it has, and cannot fail softly."""
    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
        limits.check_part_count(len(entries), "files")
        limits.check_declared_size(sum(e.file_size for e in entries), path.stat().st_size)
        sheets = (entry for entry in entries if "worksheets/" in entry.filename)
        limits.check_cell_count(sum(_span(archive.open(entry)) for entry in sheets))


def _span(sheet: IO[bytes]) -> int:
    """The rows times the columns that its cells reach, counting at least columns A to Z."""
    height, width, tail = 0, 26, b""
    with sheet:
        while block := sheet.read(_BLOCK_BYTES):
            xml, tail = tail + block, block[-32:]
            width = max([width, *map(_column_number, set(_WIDE_COLUMN.findall(xml)))])
            last_rows = _ROW.findall(xml, max(xml.rfind(b'c r="') - 1024, 0))
            height = max([height, *map(int, last_rows)])
    return height * width


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * int(26**place) for place, letter in enumerate(reversed(letters)))


def _with_numbers(sheets: dict[str, Sheet]) -> str:
    """The one sheet with a block of numbers. Notes beside it hold a few numbers too."""
    counts = {
        name: sum(kind_of(cell) == "number" for row in _opening(sheet) for cell in row[:64])
        for name, sheet in sheets.items()
    }
    most = max(counts.values())
    if not most:
        raise InputError(
            "not_a_table", "No sheet holds numbers. If they are formulas, save the file in Excel."
        )
    tables = [name for name, count in counts.items() if count >= min(most / 2, _OPENING_ROWS)]
    if len(tables) > 1:
        held = listing(f"{name} ({len(sheets[name]):,} rows)" for name in tables)
        raise InputError(
            "variable_required",
            f"Several sheets hold numbers: {held}. Choose one with the reading option variable.",
        )
    return tables[0]


def _opening(sheet: Sheet) -> list[Row]:
    """The rows above the numbers, and some dozens of those."""
    rows: list[Row] = []
    numeric = 0
    for row in sheet[: limits.MAX_HEADER_LINES + _OPENING_ROWS]:
        rows.append([_text(cell) for cell in row])
        kinds = [kind_of(cell) for cell in rows[-1][:16]]
        numeric += kinds.count("number") >= max(kinds.count("text"), 1)
        if numeric == _OPENING_ROWS:
            break
    return rows


def _plain_block(sheet: Sheet, outline: Outline) -> Block | None:
    """The usual sheet, with a number in every cell, needs no judging."""
    first = outline.first_row
    if len(sheet[0]) == outline.width and all(isinstance(c, float) for c in sheet[first]):
        with suppress(TypeError):  # unlike NumPy, `array` takes no text for a number
            cells = array("d", chain.from_iterable(sheet[first:]))
            values = np.frombuffer(cells).reshape(-1, outline.width)
            return Block(values, lambda row: first + row + 1, frozenset(), (), 0, (), ())
    return None


def _mixed_block(sheet: Sheet, outline: Outline, names: list[str], options: ReadOptions) -> Block:
    body = sheet[outline.first_row :]
    texts = [c.strip() for row in body[:_OPENING_ROWS] for c in row[:64] if isinstance(c, str)]
    decimal = options.decimal or find_decimal(texts, ";") or "."
    reader = BlockReader(outline, names, "\t", decimal)
    step = max(_PIECE_CELLS // outline.width, 1)
    lines = ("\t".join([_text(cell, decimal) for cell in row]) + "\n" for row in body)
    reader.feed(iter(lambda: "".join(islice(lines, step)).encode(), b""), expected_size=lambda: 0)
    return reader.finish()


def _text(cell: object, decimal: str = ".") -> str:
    """A cell as a text table would have it."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, bool):
        return str(int(cell))
    if isinstance(cell, timedelta):
        return _text(cell.total_seconds(), decimal)
    if isinstance(cell, datetime | time):
        return cell.isoformat()
    return " ".join(str(cell).split())
