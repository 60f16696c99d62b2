"""A run's conditions, and the drift terms that can be removed without removing them."""

import re
from collections.abc import Sequence

import numpy as np

from sigfactor.dsp.imaging.response import Timeline, drift_terms, unit
from sigfactor.errors import InputError, Notice
from sigfactor.recording import Event

POOLED = "all"
_REST = re.compile(r"rest(?:ing)?|baseline|fix(?:ation)?|null|off|i[st]i", re.IGNORECASE)
_MOST_CONDITIONS = 32
_BRIEFEST_S = 0.1
_MOST_LOST_TO_DRIFT = 0.5

Conditions = dict[str, np.ndarray]  # each one's spans of time, shaped (events, 2)


def condition_names(runs: Sequence[Sequence[Event]]) -> tuple[list[str], list[Notice]]:
    """The labels that are matched one by one. Rest is what they are compared with."""
    labels = list(dict.fromkeys(event.label for events in runs for event in events))
    labels = [label for label in labels if not _REST.fullmatch(label)] or labels
    if len(labels) <= _MOST_CONDITIONS:
        return labels, []
    detail = (
        f"The events have {len(labels)} trial types, and the limit is {_MOST_CONDITIONS}, so they "
        "were only matched pooled. Give trials of one kind the same trial_type."
    )
    return [], [Notice("too_many_conditions", detail)]


def conditions_of(events: Sequence[Event], labels: list[str]) -> Conditions:
    events = [e for e in events if e.label in labels or not _REST.fullmatch(e.label)]
    if not events:
        return {}
    spans = np.array([(e.time_s, e.time_s + max(e.duration_s, _BRIEFEST_S)) for e in events])
    own = np.array([event.label for event in events], object)
    conditions = {label: merged(spans[own == label]) for label in labels if label in own}
    if len(labels) != 1:
        conditions[POOLED if POOLED not in labels else f"{POOLED} (pooled)"] = merged(spans)
    return conditions


def merged(spans: np.ndarray) -> np.ndarray:
    """Overlapping events count once."""
    starts, stops = spans[np.argsort(spans[:, 0])].T
    reached = np.maximum.accumulate(stops)
    first = np.flatnonzero(np.concatenate(([True], starts[1:] > reached[:-1])))
    return np.column_stack((starts[first], np.maximum.reduceat(stops, first)))


def check_events(
    events: Sequence[Event], start_s: float, end_s: float, tr_s: float
) -> list[Notice]:
    if not events:
        return []
    causes = f"Check the TR ({tr_s:g} s), that onsets are in seconds, and that they are this run's."
    if late := [event.time_s for event in events if event.time_s > end_s + 1e-3]:
        raise InputError(
            "events_after_run",
            f"{len(late)} of {len(events)} events begin after the run ends at {end_s:g} s, the "
            f"last at {max(late):g} s. {causes}",
        )
    last_s = max(event.time_s + event.duration_s for event in events)
    if last_s < (start_s + end_s) / 2:
        detail = f"The events end at {last_s:g} s, and the run at {end_s:g} s. {causes}"
        return [Notice("events_end_early", detail)]
    return []


def drift_basis(
    timeline: Timeline, tr_s: float, conditions: Conditions, cutoff_s: float
) -> tuple[np.ndarray, float]:
    """The cosines slower than the cut-off, lengthened until each condition keeps half its variance.

    Returns that cut-off too. The slowest cosine, which is nearly a linear trend, always stays.
    """
    volumes = len(timeline.times_s)
    longest_s = 2 * volumes * tr_s
    cosines = drift_terms(volumes, min(int(longest_s / cutoff_s) + 1, volumes))
    count = cosines.shape[1]
    for spans in conditions.values():
        response = timeline.responses(spans[None], np.zeros(1))[0, 0]
        lost = np.cumsum((unit(response - response.mean()) @ cosines) ** 2)
        count = min(count, max(2, int((lost <= _MOST_LOST_TO_DRIFT).sum())))
    if count < cosines.shape[1]:
        cutoff_s = round(longest_s / (count - 1), 1)
    return cosines[:, :count], cutoff_s
