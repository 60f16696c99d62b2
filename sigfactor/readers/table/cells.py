"""What one cell holds: a number as people write it, a time stamp, nothing, or text."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice
from typing import Literal

from sigfactor.errors import InputError

Row = list[str]
Kind = Literal["number", "stamp", "missing", "text"]

STAMP = re.compile(
    r"(?:(?P<date>\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4})[T ])?"
    r"(?:0 days )?(?:(?P<hours>\d{1,3}):)?(?P<minutes>\d\d?):(?P<seconds>\d\d(?:\.\d+)?)"
    r"(?: ?(?P<half>[AaPp])[Mm])?(?P<zone> ?(?:Z|UTC|[-+]\d\d:?\d\d))?"
)
_MISSING = frozenset(
    ("", "nan", "-nan", "na", "n/a", "#n/a", "#nv", "<na>", "null", "none", "-", "--", ".", "?")
)
_VOTERS = 100
_GROUP_SPACES = " '\u00a0\u202f\u2019"
_LOOSE_NUMBER = re.compile(
    rf"[-+\u2212]?(?:[.,]?\d[\d.,{_GROUP_SPACES}]*(?:e[-+\u2212]?\d+)?|inf(?:inity)?)",
    re.IGNORECASE,
)
_NUMBER_WITH = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d*|[1-9]\d{{0,2}}(?:[{other}{_GROUP_SPACES}]\d{{3}})+)(?:[{mark}]\d*)?"
        r"(?:e[-+]?\d+)?|inf(?:inity)?)",
        re.IGNORECASE,
    )
    for mark, other in (".,", ",.")
}
_PLAIN_WITH = {
    mark: str.maketrans({mark: "."} | dict.fromkeys(other + _GROUP_SPACES))
    for mark, other in (".,", ",.")
}
_ACCOUNTING = re.compile(r"\(\d+[.,]\d+\)|\d+[.,]\d+-")  # not read, but no name either
_DATE = re.compile(r"\d\d?\.\d\d?\.\d{2}(?:\d\d)?")
_YEAR_FIRST = re.compile(r"(\d{4})\D(\d+)\D(\d+)")


def kind_of(cell: str) -> Kind:
    if _LOOSE_NUMBER.fullmatch(cell):
        return "text" if _DATE.fullmatch(cell) else "number"
    if cell.casefold() in _MISSING:
        return "missing"
    if _ACCOUNTING.fullmatch(cell):
        return "number"
    return "stamp" if STAMP.fullmatch(cell.replace(",", ".")) else "text"


def to_number(cell: str, decimal: str) -> float | None:
    """The cell's value, NaN if it is missing, or None if it is text."""
    if cell.casefold() in _MISSING:
        return math.nan
    cell = cell.replace("\u2212", "-")
    if not _NUMBER_WITH[decimal].fullmatch(cell):
        return None
    try:
        return float(cell.translate(_PLAIN_WITH[decimal]))
    except ValueError:  # a sign or a mark with no digits
        return None


def find_decimal(cells: Iterable[str], separator: str) -> str | None:
    """The decimal mark that these cells use, or None if none of them has one."""
    cells = list(cells)
    marked = [
        cell
        for mark in ".,"
        for cell in islice((c for c in cells if mark in c and kind_of(c) == "number"), _VOTERS)
    ]
    fits = {mark: sum(to_number(cell, mark) is not None for cell in marked) for mark in ".,"}
    if fits["."] != fits[","]:
        return max(fits, key=fits.__getitem__)
    with_comma = [cell for cell in marked if "," in cell]
    if not with_comma:
        return "." if marked else None
    if len(with_comma) == len(marked) and (
        separator == ";"  # the reason for semicolons
        or any("," in c and to_number(c, ".") is None and kind_of(c) == "number" for c in cells)
    ):
        return ","
    raise InputError(
        "ambiguous_decimal",
        f"In {with_comma[0][:40]!r} the comma may mark decimals or thousands, or the file uses "
        'both marks. Settle it with the reading option decimal, "," or ".".',
    )


class StampReader:
    """Turns a column of time stamps into seconds: since the first where they carry a date, else
    since midnight. Only year-first dates are read, so day and month are never mistaken."""

    def __init__(self) -> None:
        self._origin: tuple[float, float] | None = None
        self._days = 0
        self._last = 0.0

    def __call__(self, cell: str) -> float | None:
        stamp = STAMP.fullmatch(cell.replace(",", "."))
        if stamp is None:
            return None
        hours = int(stamp["hours"] or 0)
        if stamp["half"]:
            hours = hours % 12 + 12 * (stamp["half"] in "Pp")
        whole = hours * 3600.0 + int(stamp["minutes"]) * 60
        if date := _YEAR_FIRST.fullmatch(stamp["date"] or ""):
            try:
                whole += datetime(int(date[1]), int(date[2]), int(date[3]), tzinfo=UTC).timestamp()
            except ValueError:
                return None
            if (zone := (stamp["zone"] or "").strip()).startswith(("+", "-")):
                whole -= int(zone[:3]) * 3600 + int(zone[0] + zone[-2:]) * 60
        else:
            self._days += whole < self._last - 12 * 3600  # past midnight
            self._last = whole
            whole += self._days * 86_400
        seconds = float(stamp["seconds"])
        if self._origin is None:
            self._origin = (whole, seconds) if stamp["date"] else (0.0, 0.0)
        return (whole - self._origin[0]) + (seconds - self._origin[1])
