"""A table of events: one row for each, or one row for each cycle and a column for each phase."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest

from sigfactor.errors import InputError, Notice, listing
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.sides import side_of
from sigfactor.readers.table import labels
from sigfactor.readers.table.cells import STAMP, Row, StampReader, find_decimal, kind_of, to_number
from sigfactor.readers.table.outline import padded
from sigfactor.recording import Event

_ONSET = re.compile(r"(?:event |stim |stimulus )?(?:onsets?|latency|start|begin|time)(?: time)?")
_DURATION = re.compile(r"(?:\w+ )?(?:durations?|dur|dauer|length)")
_SIDE = re.compile(r"side|context|foot|leg|limb|seite|侧别?")
# In order of preference, for a table that has several.
_LABELS = (
    "label", "trial type", "condition", "event", "event type", "event name", "name", "type",
    "description", "marker", "stimulus", "value",
)  # fmt: skip
_PHASE = re.compile(
    r"strike|contact|off\b|touch|lift|heel|toe|stance|swing|\b[lr]?(?:hs|to|fs|fo|ic|td)\b"
)
_NUMBERED = re.compile(r"(?:v|x|var|col|column|unnamed:)? ?\d*")
_SPOILT_NUMBER = re.compile(r"^[-+]?\d\S*$|^#[A-Z]|(?<![\d.])\d{1,9}[.,]\d+$")
_END = re.compile(r"(?:offset|end|stop)(?: time)?")
_USUAL_PHASES = ("Foot Strike", "Foot Off")
_UNLABELLED = "event"
_MOST_COLUMNS = 1_000

Line = tuple[int, Row]


@dataclass(frozen=True, slots=True)
class _Column:
    name: str
    words: str  # the name in plain words, without its unit
    unit: str | None
    cells: list[str]

    @property
    def numeric(self) -> bool:
        kinds = [kind_of(cell) for cell in self.cells[:200]]
        return kinds.count("number") + kinds.count("stamp") >= max(kinds.count("text"), 1)


@dataclass(frozen=True, slots=True)
class _Table:
    columns: list[_Column]
    lines: list[int]
    decimal: str
    unit: str | None  # as the caller states it
    end_s: float  # of the recording

    def seconds(self, column: _Column, unit_s: float = 1.0) -> list[float]:
        """The column's times, NaN where it has none."""
        if re.search(r"\b(?:frames?|samples?)\b", labels.words(f"{column.name} {column.unit}")):
            raise _invalid(f"column {column.name[:80]!r} counts frames or samples, not seconds")
        unit_s = self.unit_s(column) or unit_s
        clock, times = StampReader(), []
        for line, cell in zip(self.lines, column.cells, strict=True):
            if stamp := STAMP.fullmatch(cell.replace(",", ".")):
                if stamp["date"]:
                    raise _invalid(f"line {line} gives a date, which the recording's clock lacks")
                times.append(clock(cell) or 0.0)
            elif (value := to_number(cell, self.decimal)) is None or abs(value) > 1e100:
                raise InputError(
                    "text_in_numbers",
                    f"Line {line}, column {column.name[:80] or 'without a name'}: {cell[:40]!r} "
                    "is not a time. Correct it, or remove the row.",
                )
            else:
                times.append(float(f"{value * unit_s:.15g}"))
        if unit_s == 1 and not self.unit_s(column) and _count_samples(column, times, self.end_s):
            raise InputError(
                "invalid_events",
                f"The events' times are whole numbers with no unit, far past the recording's end "
                f"at {self.end_s:g} s. They seem to count samples, as in an events file of MNE, "
                "or milliseconds. Give seconds, under the header time_s,label, or state their "
                "unit as the reading option unit.",
            )
        return times

    def unit_s(self, column: _Column) -> float | None:
        return labels.seconds_per_unit(column.name, self.unit or column.unit)


def _count_samples(column: _Column, times: Sequence[float], end_s: float) -> bool:
    """Whether these are whole numbers, which as seconds would lie far past the recording."""
    given = [time for time in times if not math.isnan(time)]
    whole = all(time.is_integer() for time in given) and not any(":" in c for c in column.cells)
    beyond = 2 * sum(time > end_s for time in given) > len(given)
    return whole and beyond and max(given) > 10 * end_s


def events_from_rows(
    rows: Sequence[Row], separator: str, options: ReadOptions, end_s: float
) -> tuple[tuple[Event, ...], tuple[Notice, ...]]:
    """The events in time order, and what had to be assumed."""
    table = _table(rows, separator, options, end_s)
    timed = [c for at, c in enumerate(table.columns) if c.numeric and not _is_index(c, at, table)]
    onsets = [c for c in table.columns if _names_onset(c.name) and not _is_blank(c)]
    if not timed and not onsets:
        raise _invalid("no column holds times")
    label = _label_column(table, onsets)
    duration = next((c for c in timed if _DURATION.fullmatch(c.words)), None)
    times = [c for c in timed if c is not label and not _DURATION.fullmatch(c.words)]
    if not onsets and len(times) > 1 and _holds_durations(table, times[1]):
        if _holds_ends(table, *times[:2]):
            table.columns.append(replace(times[1], words="end"))
        else:
            duration = times[1]
        times = times[:1]
    label = None if label and label.words not in _LABELS and _names_phases(times) else label
    if onsets and (label or duration or not times or onsets[0].words == "onset"):
        events, notices = _one_per_row(table, onsets[0], duration, label)
    elif len(times) == 1 and (label or duration) and not _names_phases(times):
        events, notices = _one_per_row(table, times[0], duration, label)
    else:
        events, notices = _one_per_cell(table, times)
    if not events:
        raise _invalid("no row holds a time")
    return tuple(sorted(events, key=lambda event: event.time_s)), notices


def _names_phases(columns: Sequence[_Column]) -> bool:
    return any(_PHASE.search(column.words) or side_of(column.name) for column in columns)


def _plain(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).replace("\0", "").split())


def _invalid(cause: str) -> InputError:
    return InputError(
        "invalid_events",
        f"The events cannot be read: {cause}. Give a table of time_s,label,side, or of "
        "onset,duration,trial_type, or with a row for each cycle and a column for each phase.",
    )


def _table(rows: Sequence[Row], separator: str, options: ReadOptions, end_s: float) -> _Table:
    lines = [(number, [*map(_plain, row)]) for number, row in enumerate(rows, 1) if any(row)]
    if lines and (options.layout == "channels_first" or (not options.layout and _in_rows(lines))):
        across = [row for _, row in lines if sum(map(bool, row)) > 1]
        lines = list(enumerate(map(list, zip_longest(*across, fillvalue="")), 1))
    if lines and lines[0][1][:3] == ["", "0", "1"]:  # pandas over unnamed columns
        lines[0] = (1, ["index", *(f"V{cell}" for cell in lines[0][1][1:])])
    names, units, body = _parts(lines)
    width = len(names) or max(len(row) for _, row in body)
    if width > _MOST_COLUMNS or width * len(body) > 2**22:
        raise _invalid(f"a table of {len(body):,} rows by {width:,} columns is a recording's size")
    if names and all(
        len(row) == width + 1 and row[0] == str(n) for n, (_, row) in enumerate(body, 1)
    ):
        names, units, width = ["", *names], ["", *units], width + 1  # R's row names
    cells = [_fitted(line, row, names, width, separator) for line, row in body]
    columns = []
    for at, (name, unit) in enumerate(zip(padded(names, width), padded(units, width), strict=True)):
        stated = labels.plain_unit(unit) or labels.split_unit(name)[1]
        columns.append(_Column(name, _words(name), stated, [row[at] for row in cells]))
    numbers = (cell for row in cells[:200] for cell in row)
    # Nobody groups the thousands of a time in seconds, so there a comma is decimal.
    small_unit = any((labels.seconds_per_unit(c.name, c.unit) or 1) < 1 for c in columns)
    decimal = options.decimal or find_decimal(numbers, separator if small_unit else ";") or "."
    return _Table(columns, [line for line, _ in body], decimal, options.unit, end_s)


def _in_rows(lines: Sequence[Line]) -> bool:
    """Whether the names run down the first column."""
    rows = [[cell for cell in row if cell] for _, row in lines[:50]]
    rows = [row for row in rows if len(row) > 1]
    timed = [row for row in rows if all(kind_of(cell) == "number" for cell in row[1:50])]
    return (
        bool(timed)
        and all(kind_of(row[0]) == "text" for row in rows)
        and not any(_names_onset(cell) for row in rows for cell in row[1:50])
        and (_names_onset(timed[0][0]) or len(timed[0]) > 3)
        and rows[0] in timed
    )


def _parts(lines: Sequence[Line]) -> tuple[Row, Row, list[Line]]:
    """The names, the units and the rows of events, without titles or a footer."""
    kinds = [[kind_of(cell) for cell in row[:64]] for _, row in lines]
    valued = [at for at, row in enumerate(kinds) if "number" in row or "stamp" in row]
    if not valued:
        raise _invalid("no row holds a time")
    # The first column with numbers in most such rows tells an event from a title or a footer.
    counts = [
        sum(kinds[at][column : column + 1] in (["number"], ["stamp"]) for at in valued)
        for column in range(max(map(len, kinds)))
    ]
    key = next(column for column, count in enumerate(counts) if 2 * count >= max(counts))
    body = [at for at in valued if kinds[at][key : key + 1] != ["text"]]
    heads = [
        at
        for at in range(min(body[-1], 200))
        if "number" not in kinds[at] and any(map(_names_onset, lines[at][1][:64]))
    ]
    first = body[0]
    if heads:  # whatever stands under the names is an event, or their units
        first = heads[0] + 1 + (heads[0] + 1 < body[-1] and _is_units(lines[heads[0] + 1][1]))
    last = max(
        at for at in range(first, len(lines)) if at <= body[-1] or _is_typo(lines[at][1], key)
    )
    while first and not heads and _is_typo(lines[first - 1][1], key):
        first -= 1
    above = [row for _, row in lines[:first]]
    is_units = len(above) > 1 and _is_units(above[-1])
    units = above.pop() if is_units else []
    names = lines[heads[0]][1] if heads else above[-1] if above else []
    filled = sum(map(bool, lines[first][1]))
    if not heads and (kinds[first - 1 - is_units].count("number") or sum(map(bool, names)) == 1):
        names = names if filled == 1 or not names[:1] or not names[0] else []  # else a title
    events = lines[first : last + 1]
    return names, units, [line for line in events if line[1] != names]


def _is_units(row: Row) -> bool:
    return all(labels.is_unit(cell) for cell in row if cell)


def _is_typo(row: Row, key: int) -> bool:
    """Whether the row's time is a number gone wrong, rather than a title or a footer."""
    return sum(map(bool, row)) > 1 and bool(_SPOILT_NUMBER.search("".join(row[key : key + 1])))


def _fitted(line: int, row: Row, names: Row, width: int, separator: str) -> Row:
    spare = len(row) - width
    if spare > 0 and separator == " ":  # a label with spaces in it
        at = next((at for at, name in enumerate(names) if _words(name) in _LABELS), None)
        if at is not None:
            return [*row[:at], " ".join(row[at : at + spare + 1]), *row[at + spare + 1 :]]
    if any(row[width:]):
        raise InputError(
            "ragged_table",
            f"Line {line} has more cells than the header's {width} names. Name every column; if "
            "commas also mark decimals, export with another separator.",
        )
    return padded(row, width)


def _words(name: str) -> str:
    return labels.without_time_unit(labels.split_unit(name)[0])


def _names_onset(name: str) -> bool:
    return labels.names_time(name) or bool(_ONSET.fullmatch(_words(name))) or name == "t"


def _is_blank(column: _Column) -> bool:
    return all(kind_of(cell) == "missing" for cell in column.cells)


def _is_index(column: _Column, at: int, table: _Table) -> bool:
    if labels.names_counter(column.name) or column.words in ("step", "subject", "patient"):
        return True
    saved = at == 0 and labels.is_nameless(column.name) and any(c.name for c in table.columns)
    return saved and all(cell.isdecimal() for cell in column.cells)


def _holds_sides(column: _Column) -> bool:
    texts = {cell.casefold() for cell in column.cells if kind_of(cell) != "missing"}
    sides = {"l", "r", "left", "right", "general", "links", "rechts", "左", "右"}
    return bool(_SIDE.fullmatch(column.words)) or (bool(texts) and texts <= sides)


def _label_column(table: _Table, onsets: Sequence[_Column]) -> _Column | None:
    by_name = {c.words: c for c in reversed(table.columns) if not _is_blank(c)}
    texts = (
        c
        for c in table.columns
        if not (c.numeric or _is_blank(c) or _holds_sides(c) or any(c is o for o in onsets))
        if c.words not in ("subject", "patient", "id", "stim file")
    )
    return next((by_name[name] for name in _LABELS if name in by_name), next(texts, None))


def _holds_durations(table: _Table, column: _Column) -> bool:
    """FSL's files are onset, duration and weight, with no names. A phase's times would rise."""
    if column.name:
        return False
    times = [time for time in table.seconds(column) if not math.isnan(time)]
    texts = any(not c.numeric and not _is_blank(c) and not _holds_sides(c) for c in table.columns)
    return texts or len(set(times)) < len(times) or 3 * _falls(times) > len(times)


def _holds_ends(table: _Table, onsets: _Column, column: _Column) -> bool:
    """Audacity's labels are start, end and text, with no names. Durations would not keep pace."""
    starts, ends = table.seconds(onsets), table.seconds(column)
    rising = len(ends) > 1 and all(earlier < later for earlier, later in pairwise(ends))
    return rising and all(start <= end for start, end in zip(starts, ends, strict=True))


def _falls(times: Sequence[float]) -> int:
    return sum(later < earlier for earlier, later in pairwise(times))


def _side_cells(table: _Table, label: _Column | None) -> list[str]:
    column = next((c for c in table.columns if c is not label and _holds_sides(c)), None)
    return column.cells if column else [""] * len(table.lines)


def _one_per_row(
    table: _Table, onset: _Column, duration: _Column | None, label: _Column | None
) -> tuple[list[Event], tuple[Notice, ...]]:
    count = len(table.lines)
    times, unit_s = table.seconds(onset), table.unit_s(onset) or 1
    lengths = table.seconds(duration, unit_s) if duration else [0.0] * count
    if not duration and (end := next((c for c in table.columns if _END.fullmatch(c.words)), None)):
        lengths = [round(b - a, 9) for a, b in zip(times, table.seconds(end, unit_s), strict=True)]
    texts = label.cells if label else [""] * count
    events = []
    for line, time_s, length, text, side in zip(
        table.lines, times, lengths, texts, _side_cells(table, label), strict=True
    ):
        if length < 0:
            raise _invalid(f"the duration in line {line} is negative")
        if not math.isnan(time_s):
            name = text if text.casefold() not in ("", "n/a") else _UNLABELLED
            duration_s = 0.0 if math.isnan(length) else length
            events.append(Event(time_s, name, side_of(side) or side_of(name), duration_s))
    timeless = [line for line, time_s in zip(table.lines, times, strict=True) if math.isnan(time_s)]
    detail = f"These lines give no time, and were left out: {listing(timeless, most=10)}."
    return events, (Notice("timeless_events", detail),) if timeless else ()


def _one_per_cell(
    table: _Table, phases: Sequence[_Column]
) -> tuple[list[Event], tuple[Notice, ...]]:
    if all(re.fullmatch(r"[VX]\d", column.name) for column in phases):
        phases = sorted(phases, key=lambda column: column.name)
    names = [labels.split_unit(column.name)[0] for column in phases]
    names = [re.sub(r"(?i)[ _](?:m?s|sec)$", "", name) for name in names]
    notices: tuple[Notice, ...] = ()
    if not _names_phases(phases):
        if unknown := [n for n in names[:2] if not _NUMBERED.fullmatch(n.casefold())]:
            taken = " and ".join(_USUAL_PHASES[: len(unknown)])
            detail = f"The times under {listing(unknown)} were taken for {taken}."
            notices = (Notice("events_assumed", detail),)
        names[:2] = _USUAL_PHASES[: len(names)]
    sides = _side_cells(table, None)
    return [
        Event(time_s, name or f"Column {at + 1}", side_of(name) or side_of(side))
        for at, (name, column) in enumerate(zip(names, phases, strict=True))
        for time_s, side in zip(table.seconds(column), sides, strict=True)
        if not math.isnan(time_s)
    ], notices
