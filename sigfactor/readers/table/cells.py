"""What one cell holds: a number as people write it, a time stamp, nothing, or text."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import islice, zip_longest
from typing import Literal

from sigfactor.errors import InputError

Row = list[str]
Kind = Literal["number", "stamp", "missing", "text"]

_DAY = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}"
    r"|[A-Za-z]{3,9} \d\d?\.? \d{4}|20\d{6}"
)
STAMP = re.compile(
    rf"['\[]?(?:(?P<date>{_DAY})(?:[T_]|\.? +))?"
    r"(?:(?P<days>\d{1,4}) days? )?(?:(?P<hours>\d{1,3}):)?(?P<minutes>\d\d?):(?P<seconds>\d\d)"
    r"(?:[.:](?P<fraction>\d+))?(?: ?(?P<half>[AaPp])[Mm])?"
    r"(?: ?(?:Z|UTC)|(?P<zone> ?[-+]\d\d:?\d\d|[-+]\d\d)(?![\d.]))?['\]]?"
    r"|(?P<elapsed>-?\d{1,12}(?:\.\d+)?(?:e[-+]?\d\d?)?) sec"  # MATLAB's timetables
)
_SECONDS_ON = re.compile(r"(\d\d)(\.\d+)?([^\d.:].*|)")
_DAY_FORMS = (
    "%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%Y%m%d",
    "%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y", "%B %d %Y",
)  # fmt: skip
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
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_HUNDREDS = re.compile(r"[-+]?[1-9]\d\d")
_ZERO_PADDED = re.compile(r"-?0\d+")


def kind_of(cell: str) -> Kind:
    if cell.removeprefix("-").replace(".", "", 1).isdecimal():  # the usual cell, judged sooner
        return "number"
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
    if "," not in "".join(cells) and all(cell.count(".") < 2 for cell in cells):
        return "." if any("." in cell and kind_of(cell) == "number" for cell in cells) else None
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
    raise _ambiguous(
        f"In {with_comma[0][:40]!r} the comma may mark decimals or thousands, or the file uses "
        "both marks"
    )


def check_marks(rows: Sequence[Row], separator: str) -> None:
    """Refuse rows that only pass for plain numbers, as their columns show."""
    columns = list(zip_longest(*(row[:64] for row in rows), fillvalue=""))
    marked = (cell for column in columns for cell in column if "." in cell or "," in cell)
    if not all(_GROUPED.fullmatch(cell) for cell in marked if kind_of(cell) == "number"):
        return
    groups = [next(filter(_GROUPED.fullmatch, column), None) for column in columns]
    for grouped, column in zip(groups, columns, strict=True):
        if grouped and sum(bool(_HUNDREDS.fullmatch(cell)) for cell in column) > 2:
            raise _ambiguous(f"In {grouped!r} the mark may stand for decimals or thousands")
    padded = [any(map(_ZERO_PADDED.fullmatch, column)) for column in columns]
    if (
        separator == ","
        and not (any(groups) or len(columns) % 2 or any(padded[::2]))
        and sum(padded[1::2]) > 1
        and all(cell.isdecimal() for column in columns[1::2] for cell in column if cell)
    ):
        raise InputError(
            "ambiguous_decimal",
            "Commas seem both to part the cells and to mark decimals. Export with another "
            'separator, or set the reading option decimal to "." if these are whole numbers.',
        )


def _ambiguous(cause: str) -> InputError:
    return InputError(
        "ambiguous_decimal", f'{cause}. Settle it with the reading option decimal, "," or ".".'
    )


class StampReader:
    """Turns a column of time stamps into seconds: since the first where they carry a date, else
    since midnight."""

    def __init__(self) -> None:
        self._origin: tuple[float, float] | None = None
        self._date = ""
        self._passed_s = 0  # in whole days, or hours for a clock that shows none
        self._last = 0
        # What stood before and after the last stamp's seconds, and the start of that minute.
        self._minute: tuple[str, str, int] | None = None

    def __call__(self, cell: str) -> float | None:
        cell = cell.replace(",", ".")
        if self._minute and cell.startswith(self._minute[0]):  # most do, and are read far sooner
            before, after, minute_s = self._minute
            if (rest := _SECONDS_ON.fullmatch(cell, len(before))) and rest[3] == after:
                return self._since_origin(minute_s + int(rest[1]), float(rest[2] or 0))
        self._minute = None
        # Many programs leave out a time of midnight.
        stamp = STAMP.fullmatch(cell) or STAMP.fullmatch(f"{cell} 0:00")
        if stamp is None:
            return None
        if stamp["elapsed"]:
            return float(stamp["elapsed"])
        whole = _clock_s(stamp)
        if date := stamp["date"]:
            if self._date not in ("", date):
                self._passed_s += 86_400 * _days_between(self._date, date)
            self._date = date
        elif not stamp["days"]:
            turn_s = 86_400 if stamp["hours"] or stamp["half"] else 3600
            self._passed_s += turn_s * (whole < self._last - turn_s / 2)
            self._last = whole
        whole += self._passed_s
        fraction = float(f"0.{stamp['fraction'] or 0}")
        if self._origin is None:
            self._origin = (whole, fraction) if date else (0.0, 0.0)
        if stamp["hours"] and (rest := _SECONDS_ON.fullmatch(cell, stamp.start("seconds"))):
            self._minute = cell[: rest.start()], rest[3], whole - int(rest[1])
        return self._since_origin(whole, fraction)

    def _since_origin(self, whole: int, fraction: float) -> float:
        origin, origin_fraction = self._origin or (0, 0)
        return (whole - origin) + (fraction - origin_fraction)


def _clock_s(stamp: re.Match[str]) -> int:
    hours, minutes, seconds = int(stamp["hours"] or 0), int(stamp["minutes"]), int(stamp["seconds"])
    if not (stamp["hours"] or stamp["fraction"]) and (stamp["date"] or stamp["half"]):
        hours, minutes, seconds = minutes, seconds, 0
    if stamp["half"]:
        hours = hours % 12 + 12 * (stamp["half"] in "Pp")
    if zone := (stamp["zone"] or "").strip().replace(":", ""):
        hours, minutes = hours - int(zone[:3]), minutes - int(zone[0] + (zone[3:] or "0"))
    return ((int(stamp["days"] or 0) * 24 + hours) * 60 + minutes) * 60 + seconds


@lru_cache(1024)
def _days_between(earlier: str, later: str) -> int:
    """Whichever order of day and month puts the two dates nearest. A day, if none reads them."""
    dates = [" ".join(re.findall(r"\w+", date)) for date in (earlier, later)]
    spans = []
    for form in _DAY_FORMS:
        with suppress(ValueError):
            first, second = (datetime.strptime(date, form) for date in dates)
            spans.append((second - first).days)
            if form.startswith("%Y"):
                break
    return min(spans, key=abs, default=1)
