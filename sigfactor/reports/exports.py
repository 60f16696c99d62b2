"""Arrays and tables as files."""

import csv
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np

Cell = str | float | int | None

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


@dataclass(frozen=True, slots=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True, slots=True)
class File:
    """A file that is written only if somebody keeps it, to a stream that cannot seek."""

    media_type: str
    write: Callable[[IO[bytes]], None]


def write_csv(table: Table, file: IO[bytes]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in (table.header, *table.rows))
    # Excel reads UTF-8 only behind a byte order mark.
    file.write(text.getvalue().encode("utf-8-sig"))


def _inert(cell: Cell) -> Cell:
    """A leading apostrophe keeps a spreadsheet from running users' text as a formula."""
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell


def write_npz(arrays: Mapping[str, np.ndarray], file: IO[bytes]) -> None:
    np.savez(file, allow_pickle=False, **arrays)
