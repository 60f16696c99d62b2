"""Arrays and tables as files. Users' text stays text in each of them."""

import csv
import io
import math
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from sigfactor.errors import InputError

Cell = str | float | int | None

# What a spreadsheet would run, behind any apostrophes that it had of its own.
_FORMULA = re.compile(r"'* *[=+\-@\t\r\n]")
_MAX_MAT_BYTES = 2**31 - 2**20
_MAX_SHEET = (1_048_576, 16_384)


@dataclass(frozen=True, slots=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True, slots=True)
class File:
    """A file that is written only if somebody keeps it, to a stream that cannot seek."""

    media_type: str
    write: Callable[[IO[bytes]], object]


def write_csv(table: Table, file: IO[bytes]) -> None:
    text = io.StringIO()
    # Quotes tell a channel named 1 from a number, and hold where the separator is a semicolon.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(
        [cell if type(cell) is float and cell == cell else _inert(cell) for cell in row]
        for row in (table.header, *table.rows)
    )
    # Excel reads UTF-8 only behind a byte order mark.
    file.write(text.getvalue().encode("utf-8-sig", "replace"))


def _inert(cell: Cell) -> Cell:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, float | np.floating) and math.isnan(cell):
        return None
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def read_csv(content: bytes) -> Table:
    """The table that `write_csv` wrote."""
    lines = io.StringIO(content.decode("utf-8-sig"), newline="")
    header, *rows = (
        [_as_written(cell) for cell in row]
        for row in csv.reader(lines, quoting=csv.QUOTE_NONNUMERIC)
    )
    return Table([str(name or "") for name in header], rows)


def _as_written(cell: str | float) -> Cell:
    if not isinstance(cell, str):
        return cell
    return (cell[1:] if _FORMULA.match(cell) else cell) or None


def write_xlsx(tables: Mapping[str, Table], file: IO[bytes]) -> None:
    """One sheet per table."""
    import xlsxwriter  # few jobs need it

    plain_text = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with xlsxwriter.Workbook(file, plain_text) as book:
        bold = book.add_format({"bold": True})
        for name, table in tables.items():
            if len(table.rows) >= _MAX_SHEET[0] or len(table.header) > _MAX_SHEET[1]:
                raise InputError(
                    "export_too_large", f"The table {name} is too large for Excel. Use its CSV."
                )
            sheet = book.add_worksheet(name[:31])
            sheet.freeze_panes(1, 0)
            for column, title in enumerate(table.header):
                _write_text(sheet, 0, column, title, bold)
            for row, cells in enumerate(table.rows, 1):
                for column, cell in enumerate(cells):
                    if isinstance(cell, str):
                        _write_text(sheet, row, column, cell)
                    elif cell is not None and math.isfinite(cell):
                        sheet.write_number(row, column, cell)


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> None:
    text = text.encode(errors="replace").decode()
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own XML
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)


def write_npz(arrays: Mapping[str, np.ndarray], file: IO[bytes]) -> None:
    np.savez(file, allow_pickle=False, **arrays)


def write_mat(arrays: Mapping[str, np.ndarray], file: IO[bytes]) -> None:
    """Names become cell arrays, since a matrix of characters would pad them."""
    from scipy.io import savemat  # few jobs need it

    variables = {name: a.astype(object) if a.dtype.kind == "U" else a for name, a in arrays.items()}
    for name, array in variables.items():
        if array.nbytes > _MAX_MAT_BYTES:
            raise InputError(
                "export_too_large", f"{name} passes the 2 GB of a .mat variable. Use factors.npz."
            )
    with tempfile.SpooledTemporaryFile(2**26) as seekable:
        savemat(seekable, variables, oned_as="column")
        seekable.seek(0)
        shutil.copyfileobj(seekable, file)
