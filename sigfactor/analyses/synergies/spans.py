"""Decides which events cut which group of muscles, and refuses events that cannot be right."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.synergies.envelopes import Envelopes
from sigfactor.analyses.synergies.events import (
    Mark,
    Span,
    marks_of,
    repetitions,
    starts_among,
    strides,
)
from sigfactor.analyses.synergies.findings import Cut
from sigfactor.analyses.synergies.grouping import Members
from sigfactor.analyses.synergies.notices import about, errors_about
from sigfactor.analyses.synergies.sides import key_of
from sigfactor.analyses.synergies.spec import SynergiesSpec
from sigfactor.analyses.synergies.trials import Trials
from sigfactor.dsp.quantiles import quantiles
from sigfactor.errors import InputError, Notice, listing
from sigfactor.recording import Side

_ALTERNATION = 0.3  # of correlation; strides that are two apart are no more alike than neighbours
_LONGEST_USUAL_STEP_S = 0.8


@dataclass(frozen=True, slots=True)
class Spans:
    cut: Cut
    by_trial: list[list[Span]]
    warnings: list[Notice]


def spans_for(members: Members, trials: Trials, spec: SynergiesSpec, *, alone: bool) -> Spans:
    """The cycles that lie within each trial. `alone` says that the job has no other group."""
    if spec.cycle_samples:
        rows = [_rows(trial, spec.cycle_samples) for trial in trials.envelopes]
        return Spans("rows", rows, [])
    if spec.cycles == "none":
        return Spans("record", [], [])
    _require_named_events(trials, spec)

    by_trial, warnings = [], []
    for index, (trial, events) in enumerate(zip(trials.envelopes, trials.events, strict=True)):
        where = f"Trial {index}" if len(trials.events) > 1 else None
        with errors_about(where):
            spans, notices = _in_trial(members, trial, marks_of(events), spec, alone=alone)
        by_trial.append(spans)
        warnings += about(where, notices)
    return Spans("segments" if spec.segments else "strides", by_trial, warnings)


def _in_trial(
    members: Members, trial: Envelopes, marks: list[Mark], spec: SynergiesSpec, *, alone: bool
) -> tuple[list[Span], list[Notice]]:
    if not (starts := starts_among(marks, spec.segments)):
        return [], []
    first_s, last_s = _extent(trial, starts)
    sides = {mark.side for mark in starts}
    side = _side_of(members, sides, spec)
    if side is None and {"left", "right"} <= sides:
        detail = (
            "The events are of both sides, and the muscles' names do not say whose they are. To "
            "cut cycles, give sides or cycle_side."
        )
        return [], [Notice("sides_unclear", detail)]

    if side not in sides and spec.cycle_side not in (None, "both", side):
        return [], []
    if spec.segments:
        spans = repetitions(marks, side, spec.segments)
    elif side is not None and (side in sides or None not in sides):
        spans = strides(marks, side, phased=len(spec.phase_points or ()) > 1)
    elif not alone and spec.cycle_side is None:
        if sides != {None}:  # what has no side beside one side's strikes is a general mark
            return [], []
        raise InputError(
            "events_without_side",
            "The muscles are of both sides, but the foot strikes name none. Add a side to the "
            "events, say whose they are with cycle_side, or set cycles to none.",
        )
    else:
        spans = strides(marks, None, phased=len(spec.phase_points or ()) > 1)
        _require_one_foot(trial, members, spans)

    inside = [s for s in spans if first_s <= s.bounds_s[0] and s.bounds_s[-1] <= last_s]
    if len(inside) == len(spans):
        return inside, []
    detail = (
        f"{len(spans) - len(inside)} of the {len(spans)} cycles reach outside the recording, "
        f"which runs from {first_s:.2f} to {last_s:.2f} s, and are not used."
    )
    return inside, [Notice("events_outside", detail)]


def _side_of(members: Members, sides: set[Side | None], spec: SynergiesSpec) -> Side | None:
    """The side whose events cut this group."""
    if members.name != "all":
        return members.name
    if spec.cycle_side in ("left", "right"):
        return spec.cycle_side
    named = [side for side in sides if side]
    return named[0] if len(named) == 1 else None


def _extent(trial: Envelopes, starts: Sequence[Mark]) -> tuple[float, float]:
    """The time that the trial covers, which some of the events must fall in."""
    if trial.times_s is None:
        raise InputError(
            "rate_required",
            "Events are in seconds, and the file states no sampling rate. Give it as the reading "
            "option rate_hz or, if the cycles are already time-normalised, set cycle_samples.",
        )
    column_s = 1 / (trial.processing.envelope_rate_hz or np.inf)
    first_s, last_s = trial.times_s[0] - column_s, trial.times_s[-1] + 1.5 * column_s
    if not any(first_s <= mark.time_s <= last_s for mark in starts):
        raise InputError(
            "events_outside_recording",
            f"The events run from {starts[0].time_s:g} to {starts[-1].time_s:g} s, and the "
            f"recording from {trial.times_s[0]:.2f} to {trial.times_s[-1]:.2f} s. Give them in "
            "seconds on the file's clock, or set cycles to none.",
        )
    return first_s, last_s


def _require_named_events(trials: Trials, spec: SynergiesSpec) -> None:
    if spec.segments is None:
        return
    events = [event for each in trials.events for event in each]
    known = {key for mark in marks_of(events) for key in mark.keys}
    for label in (spec.segments.start, *spec.segments.phases, spec.segments.end):
        if label and key_of(label) not in known:
            labels = listing(dict.fromkeys(event.label for event in events))
            found = f"The labels are {labels}." if events else "Add an input with the role events."
            raise InputError("event_not_found", f"segments: no event is labelled {label}. {found}")


def _require_one_foot(trial: Envelopes, members: Members, spans: Sequence[Span]) -> None:
    """The strikes of both feet in one list cut steps, which are alike only every other time."""
    if len(spans) < 3 or trial.times_s is None:
        return
    bounds = np.array([(span.bounds_s[0], span.bounds_s[-1]) for span in spans])
    # Of three strides, a fault in the middle one would pass for the other foot.
    if len(spans) == 3 and np.median(np.diff(bounds)) > _LONGEST_USUAL_STEP_S:
        return
    times = np.linspace(bounds[:, 0], bounds[:, 1], 25, axis=1)
    levels = (trial.smooth[row] for row in members.rows)
    shapes = np.hstack([np.interp(times, trial.times_s, x / (x.mean() or 1)) for x in levels])
    shapes -= shapes.mean(axis=1, keepdims=True)
    shapes /= np.maximum(np.linalg.norm(shapes, axis=1, keepdims=True), 1e-12)
    next_to, two_apart = ((shapes[n:] * shapes[:-n]).sum(axis=1) for n in (1, 2))
    if np.median(two_apart) - quantiles(next_to, 0.75)[0] > _ALTERNATION:
        raise InputError(
            "events_without_side",
            "The cycles between these foot strikes are alike only every other time, so the events "
            "seem to be of both feet. Add a side to them, or give those of one foot.",
        )


def _rows(trial: Envelopes, cycle_samples: int) -> list[Span]:
    columns = trial.values.shape[1]
    if trial.processing.analysed_s is not None or columns % cycle_samples:
        raise InputError(
            "invalid_cycle_samples",
            f"cycle_samples is for envelopes with no rate whose length is a multiple of it "
            f"({cycle_samples}). This is {trial.processing.input_kind} data of "
            f"{trial.tracks[0].stream.samples} samples. Give events, or set input_kind to "
            "finished.",
        )
    starts = range(0, columns, cycle_samples)
    return [Span((float(start), float(start + cycle_samples))) for start in starts]
