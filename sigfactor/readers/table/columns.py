"""Named columns of numbers become streams, each on the clock that its time column keeps."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from sigfactor.errors import InputError, Notice
from sigfactor.readers.table import labels
from sigfactor.readers.table.clock import Ticks, fit_ticks
from sigfactor.readers.table.roles import Role, find_roles, is_whole, rises
from sigfactor.recording import Channel, ChannelKind, Gap, Recording, Stream

_READ_AS = {"time": "read as time", "counter": "read as a counter", "identifier": "an identifier"}


@dataclass(frozen=True, slots=True)
class Column:
    name: str = ""
    unit: str | None = None
    kind: ChannelKind | None = None
    rate_hz: float | None = None  # as the header states it
    declared_samples: int | None = None
    stamped: bool = False  # known to hold time, in seconds


@dataclass(frozen=True, slots=True)
class _Clock:
    samples: int
    rate_hz: float | None = None
    start_s: float = 0.0
    gaps: tuple[Gap, ...] = ()


@dataclass(slots=True)
class _Table:
    data: np.ndarray
    columns: Sequence[Column]
    place: Callable[[int], str]
    warnings: list[Notice] = field(default_factory=list)

    def title(self, at: int) -> str:
        return repr(self.columns[at].name[:80]) if self.columns[at].name else f"number {at + 1}"


def recording_from_columns(
    form: str,
    data: np.ndarray,
    columns: Sequence[Column],
    *,
    place: Callable[[int], str] = "sample {}".format,
    ignored: frozenset[int] = frozenset(),
) -> Recording:
    """`data` is (columns, samples), and `place` says where in the file a sample stands."""
    table = _Table(data, columns, place)
    with np.errstate(all="ignore"):  # infinities are refused later, by name
        roles = _roles(table, ignored)
        if "channel" not in roles.values():
            raise InputError(
                "no_channels",
                "The table holds only time, counters, identifiers or text. Export it with its "
                "channels.",
            )
        streams = _streams(table, roles)
        _warn_of_doubtful_roles(table, roles)
    skipped = tuple(
        f"column {table.title(at)}, {_READ_AS[role]}"
        for at, role in roles.items()
        if role != "channel"
    )
    warnings = tuple(dict.fromkeys(table.warnings))[:20]
    return Recording(form, streams, warnings=warnings, skipped=tuple(dict.fromkeys(skipped)))


def _roles(table: _Table, ignored: frozenset[int]) -> dict[int, Role]:
    columns = table.columns
    kept = [at for at in range(len(columns)) if at not in ignored]
    guessed = find_roles(
        [table.data[at] for at in kept],
        ["time" if columns[at].stamped else columns[at].name for at in kept],
        [columns[at].unit for at in kept],
    )
    return dict(zip(kept, guessed, strict=True))


def _streams(table: _Table, roles: dict[int, Role]) -> tuple[Stream, ...]:
    """A time column serves the channels to its right; the first serves those to its left too."""
    groups: list[tuple[list[int], list[int]]] = [([], [])]  # time columns, channels
    for at, role in roles.items():
        if role == "channel":
            groups[-1][1].append(at)
        elif role == "time" and not np.isnan(table.data[at]).all():
            if all(groups[-1]):
                groups.append(([], []))
            groups[-1][0].append(at)
    counters = [at for at, role in roles.items() if role == "counter"]
    members: dict[_Clock, list[int]] = {}
    for times, channels in groups:
        by_rate: dict[float | None, list[int]] = {}
        for at in channels:
            by_rate.setdefault(table.columns[at].rate_hz, []).append(at)
        for stated_hz, ats in by_rate.items():
            if len(by_rate) > 1 and stated_hz != max(by_rate, key=lambda rate: rate or 0):
                # Slower channels beside faster ones end early, with no time column of their own.
                clock = _Clock(max(_length(table.data[at]) for at in ats) or 1, stated_hz)
            elif times:
                clock = _timed(table, times, ats, stated_hz)
            else:
                clock = _counted(table, counters, stated_hz)
            members.setdefault(clock, []).extend(ats)
    return tuple(_stream(table, clock, ats) for clock, ats in members.items())


def _stream(table: _Table, clock: _Clock, ats: list[int]) -> Stream:
    columns = [table.columns[at] for at in ats]
    declared = max(column.declared_samples or 0 for column in columns)
    if declared > clock.samples:
        detail = f"The header declares {declared:,} samples and the file holds {clock.samples:,}."
        table.warnings.append(Notice("short_file", detail))
    span = range(ats[0], ats[-1] + 1, ats[1] - ats[0] if len(ats) > 1 else 1)
    rows = slice(span.start, span.stop, span.step) if list(span) == ats else ats  # a view if it can
    channels = tuple(Channel(column.name, column.unit, column.kind) for column in columns)
    data = table.data[rows, : clock.samples]
    return Stream(data, channels, clock.rate_hz, clock.start_s, clock.gaps)


def _length(values: np.ndarray) -> int:
    """How many samples there are before the trailing empty ones."""
    if not len(values) or not np.isnan(values[-1]):
        return len(values)
    present = ~np.isnan(values[::-1])
    return len(values) - int(present.argmax()) if present.any() else 0


def _counted(table: _Table, counters: list[int], stated_hz: float | None) -> _Clock:
    """A counter gives no rate, but one that skips shows a gap."""
    samples = table.data.shape[1]
    for at in counters:
        counts = table.data[at].astype(float)
        if (np.diff(counts) > 0).all() and (ticks := fit_ticks(counts)) and ticks.even:
            return _Clock(samples, stated_hz, gaps=ticks.gaps)
    return _Clock(samples, stated_hz)


def _timed(table: _Table, times: list[int], channels: list[int], stated_hz: float | None) -> _Clock:
    at = times[0] if len(times) == 1 else min(times, key=lambda at: _flaws(table, at))
    samples = _length(table.data[at])
    values = table.data[at, :samples].astype(float)
    timeless = np.flatnonzero(~np.isfinite(values))
    if timeless.size or any(_length(table.data[c, samples:]) for c in channels):
        raise InputError(
            "missing_time",
            f"At {table.place(int(timeless[0]) if timeless.size else samples)}, column "
            f"{table.title(at)} gives no time. Fill it in, or remove the row.",
        )
    unit_s = _unit_s(table.columns[at])
    counts = unit_s is None and is_whole(values)
    if (falls := values[1:] < values[:-1]).any():
        if counts or (unit_s is None and values.min() in (0, 1) and values.max() == 100):
            return _Clock(samples, stated_hz)  # points or percent of each cycle
        back = int(np.argmax(falls))
        raise InputError(
            "time_backwards",
            f"At {table.place(back + 1)}, time runs backwards in column {table.title(at)}, from "
            f"{values[back]:.12g} to {values[back + 1]:.12g}. Give each trial a file of its own, "
            "or sort the rows by time.",
        )
    ticks = fit_ticks(values)
    if ticks is None:
        return _Clock(samples, stated_hz)
    if unit_s is None and stated_hz:
        fitting = (u for u in (1, 1e-3, 1e-6) if _agree(ticks.rate(u), stated_hz, ticks))
        unit_s = next(fitting, None)
    unit_s = unit_s or _epoch_unit_s(values[0], ticks)
    percent = (table.columns[at].unit or "").startswith("%")
    if unit_s is None and (counts or percent or values[0] > 1e11 or _may_be_days(values, ticks)):
        return _Clock(samples, stated_hz, gaps=ticks.gaps)
    unit_s = unit_s or 1.0
    rate_hz = _checked_rate(table, at, ticks, unit_s, stated_hz)
    return _Clock(samples, rate_hz, float(f"{values[0] * unit_s:.15g}"), ticks.gaps)


def _flaws(table: _Table, at: int) -> tuple[bool, ...]:
    """Of several time columns, one may count within each second, and stamps are often coarse."""
    column = table.columns[at]
    steps = np.diff(table.data[at])
    falls, repeats = bool((steps < 0).any()), bool((steps == 0).any())
    return falls, repeats, _unit_s(column) is None, column.stamped


def _epoch_unit_s(first: float, ticks: Ticks) -> float | None:
    """Time since 1970 shows its unit by its size."""
    units = (u for u in (1e-3, 1e-6, 1e-9) if 1e9 < first * u < 2.5e9 and ticks.step * u < 0.9)
    return next(units, None)


def _may_be_days(times: np.ndarray, ticks: Ticks) -> bool:
    """Excel and MATLAB keep dates and durations as days, which are also fair counts of seconds."""
    today = 36_526 < times[0] < 73_050 or 730_486 < times[0] < 767_011
    rate_hz = ticks.rate(86_400)
    round_rate = rate_hz >= 1 and math.isclose(rate_hz, float(f"{rate_hz:.2g}"), rel_tol=2e-4)
    logged = any(math.isclose(60 * rate_hz * m, 1, rel_tol=1e-3) for m in (1, 2, 5, 10, 15, 30, 60))
    return bool(round_rate or (today and (logged or times[-1] - times[0] < 1)))


def _unit_s(column: Column) -> float | None:
    return 1.0 if column.stamped else labels.seconds_per_unit(column.name, column.unit)


def _agree(rate_hz: float, stated_hz: float, ticks: Ticks) -> bool:
    return math.isclose(rate_hz, stated_hz, rel_tol=1e-3 + 2 * ticks.doubt)


def _checked_rate(
    table: _Table, at: int, ticks: Ticks, unit_s: float, stated_hz: float | None
) -> float:
    rate_hz = ticks.rate(unit_s)
    if not ticks.even:
        detail = (
            f"The times in column {table.title(at)} stray by up to "
            f"{ticks.worst_error * unit_s:.3g} s from an even {rate_hz:g} Hz. The samples were "
            "taken as evenly spaced; resample them if they are not."
        )
        table.warnings.append(Notice("uneven_time", detail))
    if stated_hz and math.isclose(rate_hz, stated_hz, rel_tol=1e-6 + 2 * ticks.doubt):
        return stated_hz
    if stated_hz and not _agree(rate_hz, stated_hz, ticks):
        detail = (
            f"The header states {stated_hz:g} Hz, but the times imply {rate_hz:g} Hz, which was "
            "used. The reading option rate_hz overrides both."
        )
        table.warnings.append(Notice("rate_mismatch", detail))
    return rate_hz


def _warn_of_doubtful_roles(table: _Table, roles: dict[int, Role]) -> None:
    first, *others = [at for at, role in roles.items() if role == "channel"]
    if (
        "time" not in roles.values()
        and table.data.shape[1] >= 16
        and rises(table.data[first])
        and np.mean(np.diff(table.data[first]) > 0) > 0.5
        and not all(rises(table.data[at]) for at in others)
    ):
        detail = (
            f"Column {table.title(first)} only rises, and was kept as a channel. If it is time, "
            "name it `time` or leave it out with the reading option channels."
        )
        table.warnings.append(Notice("rising_channel", detail))
