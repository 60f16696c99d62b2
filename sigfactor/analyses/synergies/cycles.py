"""Screens a group's cycles, and stretches each to the same number of points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from scipy.ndimage import median_filter

from sigfactor.analyses.synergies.channels import FEWEST_MUSCLES
from sigfactor.analyses.synergies.envelopes import Envelopes
from sigfactor.analyses.synergies.events import Span
from sigfactor.analyses.synergies.findings import POINTS, Cut, Exclusion, Fault, LeftOutCycle
from sigfactor.analyses.synergies.grouping import Members
from sigfactor.analyses.synergies.spans import Spans
from sigfactor.analyses.synergies.spec import SynergiesSpec
from sigfactor.errors import InputError
from sigfactor.threads import parallel_map

_MOST_CYCLES = 10_000
_MOST_MUSCLE_CYCLES = 200_000
_FEWEST_TO_JUDGE = 3  # cycles; fewer have no typical one
_NEIGHBOURS = 9  # cycles that show what is typical, so that a change of pace is no fault
_PEAK_RATIO = 2.0  # clean walks reach 1.7
_REGULAR_PEAKS = 1.5  # the upper quartile over the lower, in a task that repeats itself
_LENGTH_RATIO = 1.6  # a missed strike doubles a stride, and an extra one halves it
_CLIPPED_SHARE = 0.02
_REST_SHARE = 0.75


@dataclass(frozen=True, slots=True)
class Cycle:
    trial: int
    bounds_s: tuple[float, ...]
    columns: slice  # of its trial's envelopes, with one beyond each end to interpolate from
    fault: Fault | None

    @property
    def length_s(self) -> float:
        return self.bounds_s[-1] - self.bounds_s[0]


@dataclass(frozen=True, slots=True)
class Screened:
    members: Members
    kept: list[Cycle]
    left_out: list[LeftOutCycle]
    excluded: list[Exclusion]


def screen_cycles(
    members: Members, trials: Sequence[Envelopes], spans: Spans, spec: SynergiesSpec
) -> Screened:
    _require_size(sum(map(len, spans.by_trial)), len(members.rows))
    cycles = [
        Cycle(index, span.bounds_s, columns, span.fault)
        for index, each in enumerate(spans.by_trial)
        for span, columns in zip(each, _columns(trials[index], each, spans.cut), strict=True)
    ]
    if not cycles:
        return Screened(members, [], [], [])
    if spec.remove_bad_cycles and spans.cut == "strides":
        cycles = _with_odd_strides(cycles, trials)
    faults = _muscle_faults(members.rows, cycles, trials, spans.cut, spec)

    # One bad electrode should cost its muscle, and not most of the walk. One knock at a foot
    # strike spoils two cycles.
    spoilt = np.any(list(faults.values()), axis=0)
    sound = spoilt.sum(axis=0) <= max(2, len(cycles) / 2)
    if sound.sum() < max(FEWEST_MUSCLES, len(sound) / 2):
        sound[:] = True
    excluded = [
        Exclusion(
            channel=members.muscles[i],
            reason="spoils_cycles",
            detail=f"it is faulty in {spoilt[:, i].sum()} of {len(cycles)} cycles",
        )
        for i in np.flatnonzero(~sound)
    ]

    kept, left_out = [], []
    faulty = (spoilt & sound).any(axis=1).tolist()
    for index, cycle in enumerate(cycles):
        if not (cycle.fault or faulty[index]):
            kept.append(cycle)
            continue
        shown = {
            why: np.flatnonzero(where[index] & sound).tolist() for why, where in faults.items()
        }
        reason = cycle.fault or next(why for why in shown if shown[why])
        left_out.append(
            LeftOutCycle(
                trial=cycle.trial,
                start_s=round(cycle.bounds_s[0], 4),
                end_s=round(cycle.bounds_s[-1], 4),
                reason=reason,
                muscles=[members.muscles[i] for i in shown.get(reason, [])[:5]],
            )
        )
    # Part of one stride looks simpler than the whole.
    too_brief = spans.cut == "strides" and sum(c.length_s for c in kept) < spec.min_duration_s
    if not kept or too_brief:
        return Screened(members, [], left_out, [])
    return Screened(members.only(np.flatnonzero(sound).tolist()), kept, left_out, excluded)


def phase_points_of(spec: SynergiesSpec) -> list[int] | None:
    """None stretches a cycle evenly."""
    if spec.phase_points or not (spec.segments and spec.segments.phases):
        return spec.phase_points if len(spec.phase_points or ()) > 1 else None
    edges = np.linspace(0, POINTS, len(spec.segments.phases) + 2).round().astype(int)
    return list(np.diff(edges).tolist())


def point_times(cycles: Sequence[Cycle], phase_points: list[int] | None) -> np.ndarray:
    """When each cycle passes each of its points. Its end is the first point of the next."""
    bounds = np.array(
        [c.bounds_s if phase_points else (c.bounds_s[0], c.bounds_s[-1]) for c in cycles]
    )
    phases = zip(bounds.T[:-1], bounds.T[1:], phase_points or [POINTS], strict=True)
    return np.hstack([np.linspace(*phase, endpoint=False, axis=1) for phase in phases])


def extents_by_trial(cycles: Sequence[Cycle]) -> dict[int, np.ndarray]:
    """The first column and the stop of each cycle, (cycles, 2), for each trial that has any."""
    return {
        trial: np.array([(cycle.columns.start, cycle.columns.stop) for cycle in own])
        for trial, own in groupby(cycles, lambda cycle: cycle.trial)
    }


def over_cycles(
    reduction: np.ufunc,
    of: Callable[[Envelopes], np.ndarray],
    rows: list[int],
    cycles: Sequence[Cycle],
    trials: Sequence[Envelopes],
) -> np.ndarray:
    """Reduce one of the trials' arrays within each cycle: (cycles, muscles)."""
    parts = [(of(trials[trial]), at.ravel()) for trial, at in extents_by_trial(cycles).items()]

    def reduced(row: int) -> np.ndarray:
        # Every other result is for what lies between two cycles. The last stop needs a column.
        return np.concatenate(
            [reduction.reduceat(np.append(x[row], 0), at)[::2] for x, at in parts]
        )

    return np.column_stack(parallel_map(reduced, rows))


def clock_of(trial: Envelopes, cut: Cut) -> np.ndarray:
    by_row = cut == "rows" or trial.times_s is None
    return np.arange(trial.values.shape[1], dtype=float) if by_row else np.asarray(trial.times_s)


def _require_size(cycles: int, muscles: int) -> None:
    if cycles > (most := min(_MOST_CYCLES, _MOST_MUSCLE_CYCLES // muscles)):
        raise InputError(
            "too_many_cycles",
            f"There are {cycles} cycles, and a group of {muscles} muscles takes {most} at most. "
            "Check the events, choose a part with start_s and end_s, or set cycles to none.",
        )


def _columns(trial: Envelopes, spans: Sequence[Span], cut: Cut) -> list[slice]:
    starts, ends = np.reshape([(s.bounds_s[0], s.bounds_s[-1]) for s in spans], (-1, 2)).T
    if cut == "rows":
        firsts, stops = starts.astype(int), ends.astype(int)
    else:
        clock = clock_of(trial, cut)
        firsts = np.maximum(np.searchsorted(clock, starts, "right") - 1, 0)
        stops = np.minimum(np.searchsorted(clock, ends) + 1, len(clock))
    return list(map(slice, firsts.tolist(), stops.tolist()))


def _with_odd_strides(cycles: list[Cycle], trials: Sequence[Envelopes]) -> list[Cycle]:
    sound = [index for index, cycle in enumerate(cycles) if cycle.fault is None]
    lengths = np.array([[cycles[index].length_s] for index in sound])
    ratios = _over_typical(lengths, np.array([cycles[index].trial for index in sound]))
    judged = list(cycles)
    for index, ratio in zip(sound, ratios.ravel(), strict=True):
        cycle = cycles[index]
        if trials[cycle.trial].rest[cycle.columns].mean() > _REST_SHARE:
            judged[index] = replace(cycle, fault="rest")
        elif len(sound) >= _FEWEST_TO_JUDGE and not 1 / _LENGTH_RATIO < ratio < _LENGTH_RATIO:
            judged[index] = replace(cycle, fault="irregular")
    return judged


def _muscle_faults(
    rows: list[int], cycles: list[Cycle], trials: Sequence[Envelopes], cut: Cut, spec: SynergiesSpec
) -> dict[Fault, np.ndarray]:
    """For each kind of fault, where it is: (cycles, muscles)."""
    lost = np.isnan(over_cycles(np.add, lambda trial: trial.values, rows, cycles, trials))
    if not spec.remove_bad_cycles or cut == "rows":
        return {"dropout": lost}
    clipped = over_cycles(np.add, lambda trial: trial.clipped, rows, cycles, trials)
    clipped /= [[cycle.columns.stop - cycle.columns.start] for cycle in cycles]
    # Leaving cycles out cannot help a muscle that clips a little in all of them.
    usual = np.median(clipped, axis=0) if len(cycles) >= _FEWEST_TO_JUDGE else 0
    artefacts = over_cycles(np.add, lambda trial: trial.artefacts, rows, cycles, trials) > 0
    if spec.remove_artefacts:
        artefacts |= _towering(rows, cycles, trials, cut)
    return {
        "dropout": lost,
        "clipping": clipped > np.maximum(_CLIPPED_SHARE, 2 * usual),
        "artefact": artefacts,
    }


def _towering(
    rows: list[int], cycles: list[Cycle], trials: Sequence[Envelopes], cut: Cut
) -> np.ndarray:
    """Where a muscle's peak is far above its peak in the typical cycle."""
    found = np.zeros((len(cycles), len(rows)), dtype=bool)
    sound = [index for index, cycle in enumerate(cycles) if cycle.fault is None]
    if len(sound) < 2:
        return found
    owners = np.array([cycles[index].trial for index in sound])
    judged = [cycles[index] for index in sound]
    peaks = over_cycles(np.maximum, lambda trial: trial.smooth, rows, judged, trials)
    if owners[0] != owners[-1]:
        # Short trials are judged together, so take out each one's effort, which no knock changes.
        parts = (trials[cycle.trial].smooth[rows, cycle.columns] for cycle in judged)
        levels = np.array([np.sort(part)[:, part.shape[1] * 2 // 3] for part in parts])
        efforts = np.median(_ratio(levels, np.median(levels, axis=0)), axis=1)
        for trial in np.unique(owners):
            peaks[owners == trial] /= np.median(efforts[owners == trial]) or 1
    if cut == "segments":
        lower, upper = np.quantile(peaks, (0.25, 0.75), axis=0)
        if len(sound) < _FEWEST_TO_JUDGE or np.median(_ratio(upper, lower)) > _REGULAR_PEAKS:
            return found  # as in reaches to several targets
    if len(sound) < _FEWEST_TO_JUDGE:
        found[sound] = peaks > 1.5 * _PEAK_RATIO * peaks[::-1]
    else:
        found[sound] = _over_typical(peaks, owners) > _PEAK_RATIO
    return found


def _over_typical(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Each cycle's values over those of its neighbours or, in a short trial, of all cycles."""
    if not len(values):
        return values
    typical = np.broadcast_to(np.median(values, axis=0), values.shape).copy()
    for trial in np.unique(owners):
        own = values[owners == trial]
        if len(own) > _NEIGHBOURS:
            typical[owners == trial] = median_filter(own, (_NEIGHBOURS, 1), mode="mirror")
        elif len(own) >= _FEWEST_TO_JUDGE:
            typical[owners == trial] = np.median(own, axis=0)
    return _ratio(values, typical)


def _ratio(values: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """1 where there is nothing typical to divide by."""
    return np.asarray(np.divide(values, typical, out=np.ones_like(values), where=typical > 0))
