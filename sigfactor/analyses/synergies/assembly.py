"""Assembles the normalised matrix of one group: its cycles or, failing those, the whole record."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.synergies.cycles import (
    Cycle,
    Screened,
    clock_of,
    extents_by_trial,
    over_cycles,
    phase_points_of,
    point_times,
    screen_cycles,
)
from sigfactor.analyses.synergies.findings import (
    POINTS,
    Cut,
    Cutting,
    Exclusion,
    LeftOutCycle,
    Normalization,
)
from sigfactor.analyses.synergies.grouping import Members
from sigfactor.analyses.synergies.pieces import Pieces
from sigfactor.analyses.synergies.spans import Spans
from sigfactor.analyses.synergies.spec import SynergiesSpec
from sigfactor.analyses.synergies.trials import Trials
from sigfactor.errors import Notice, listing
from sigfactor.threads import parallel_map

_STRETCH_S = 1.5  # a stride or more, so that each stretch shows every synergy


@dataclass(frozen=True, slots=True)
class Assembled:
    members: Members
    pieces: Pieces
    scales: np.ndarray  # what each muscle was divided by
    times_s: np.ndarray | None  # of each joined column, on its trial's clock
    rate_hz: float | None  # of the columns; in cycles, its mean
    cutting: Cutting
    cycles: list[Cycle]
    left_out: list[LeftOutCycle]
    excluded: list[Exclusion]
    warnings: list[Notice]


def assemble(members: Members, trials: Trials, spans: Spans, spec: SynergiesSpec) -> Assembled:
    screened = screen_cycles(members, trials.envelopes, spans, spec)
    members, cycles = screened.members, screened.kept
    phase_points = phase_points_of(spec) if cycles else None
    if cycles:
        V, peaks, times, owners = _cycle_columns(screened, trials, spans.cut, phase_points)
        piece = np.repeat(np.arange(len(cycles)), POINTS)
        rate_hz: float | None = POINTS / float(np.mean([cycle.length_s for cycle in cycles]))
    else:
        V, peaks, times, owners = _record_columns(members, trials)
        rate_hz = trials.processing.envelope_rate_hz
        piece = _stretches(owners, rate_hz)
    timed = trials.envelopes[0].times_s is not None and spans.cut != "rows"

    scales = _scales_of(V, peaks, trials.processing.normalization)
    V /= scales[:, None]
    averaged = bool(cycles) and spec.cycles == "average"
    cut = spans.cut if cycles else "record"
    return Assembled(
        members=members,
        pieces=Pieces(V, piece, owners[np.diff(piece, prepend=-1) > 0], averaged),
        scales=scales,
        times_s=times if timed else None,
        rate_hz=rate_hz if timed else None,
        cutting=Cutting(cut=cut, averaged=averaged, phase_points=phase_points),
        cycles=cycles,
        left_out=screened.left_out,
        excluded=screened.excluded,
        warnings=[*spans.warnings, *_cycle_warnings(screened, trials, spans)],
    )


def _scales_of(values: np.ndarray, peaks: np.ndarray, normalization: Normalization) -> np.ndarray:
    """What to divide each muscle by."""
    if normalization == "none":
        return np.ones(len(values))
    scales = np.fmax.reduce(peaks, axis=1)
    scales[~(scales > 0)] = 1
    if normalization == "unit_variance":
        spread = np.nanstd(values / scales[:, None], axis=1)
        scales *= np.where(spread > 0, spread, 1)
    return np.asarray(scales)


def _cycle_columns(
    screened: Screened, trials: Trials, cut: Cut, phase_points: list[int] | None
) -> tuple[np.ndarray, ...]:
    """The values, each cycle's peaks, and the columns' times and trials."""
    rows, cycles = screened.members.rows, screened.kept
    times = point_times(cycles, phase_points)
    owners = np.array([cycle.trial for cycle in cycles])
    parts = []
    for index, extents in extents_by_trial(cycles).items():
        trial = trials.envelopes[index]
        clock = clock_of(trial, cut)
        # A cycle of rows must not reach into the next.
        within = np.minimum(times[owners == index], clock[extents[:, 1:] - 1])
        parts.append((within.ravel(), clock, trial.values))
    V = _stacked(
        lambda row: [np.interp(at, clock, x[row]) for at, clock, x in parts], rows, times.size
    )
    peaks = over_cycles(np.maximum, lambda trial: trial.peaks, rows, cycles, trials.envelopes)
    return V, peaks.T, times.ravel(), np.repeat(owners, POINTS)


def _record_columns(members: Members, trials: Trials) -> tuple[np.ndarray, ...]:
    """As `_cycle_columns`. A second has the same weight in every trial."""
    rows, parts, peaks, times = members.rows, [], [], []
    for trial in trials.envelopes:
        own_hz, common_hz = trial.processing.envelope_rate_hz, trials.processing.envelope_rate_hz
        used = trial.usable & ~np.isnan(trial.values)[rows].all(axis=0)
        peaks.append(np.fmax.reduce(trial.peaks, axis=1, where=used, initial=0)[rows])
        columns = np.flatnonzero(used)
        if own_hz and common_hz and (step := own_hz / common_hz) > 1.001:
            columns = columns[np.arange(0, len(columns) - 0.5, step).round().astype(int)]
        parts.append((trial.values, columns))
        times.append(clock_of(trial, "record")[columns])
    owners = np.repeat(np.arange(len(times)), [len(each) for each in times])
    V = _stacked(lambda row: [x[row].take(columns) for x, columns in parts], rows, len(owners))
    return V, np.transpose(peaks), np.concatenate(times), owners


def _stacked(
    parts_of: Callable[[int], list[np.ndarray]], rows: list[int], columns: int
) -> np.ndarray:
    """The parts of each row, end to end."""
    V = np.empty((len(rows), columns))
    parallel_map(lambda i: np.concatenate(parts_of(rows[i]), out=V[i]), range(len(rows)))
    return V


def _stretches(owners: np.ndarray, rate_hz: float | None) -> np.ndarray:
    """Divide each trial evenly. With no rate, nothing tells how long a movement is."""
    parts: list[np.ndarray] = []
    first = 0
    for columns in np.unique(owners, return_counts=True)[1]:
        count = max(1, int(columns / max(rate_hz * _STRETCH_S, 10))) if rate_hz else 1
        parts.append(first + np.arange(columns) * count // columns)
        first += count
    return np.concatenate(parts)


def _cycle_warnings(screened: Screened, trials: Trials, spans: Spans) -> list[Notice]:
    warnings = []
    if left_out := screened.left_out:
        total, reasons = len(left_out) + len(screened.kept), _tally(left_out)
        detail = f"{len(left_out)} of the {total} cycles were left out: {reasons}."
        warnings.append(Notice("cycles_left_out", detail))
    if spans.cut == "record":
        return warnings
    if not screened.kept and (events := [event for each in trials.events for event in each]):
        labels = listing(dict.fromkeys(event.label for event in events), most=10)
        detail = (
            f"The events give no {'sound' if left_out else 'full'} cycle, so the "
            f"whole record was analysed. Their labels are {labels}; segments cuts at any of them."
        )
        warnings.append(Notice("whole_record_used", detail))
    idle = sorted(set(range(len(trials.events))) - {cycle.trial for cycle in screened.kept})
    if screened.kept and idle:
        detail = f"Trial {listing(idle)} gives no cycle, and is not used."
        warnings.append(Notice("trials_unused", detail))
    return warnings


def _tally(left_out: Sequence[LeftOutCycle]) -> str:
    counts = Counter(cycle.reason for cycle in left_out)
    return ", ".join(f"{count} for {reason}" for reason, count in counts.items())
