"""Finds strides, or the repetitions of another task, among a trial's events."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sigfactor.analyses.synergies.findings import Fault
from sigfactor.analyses.synergies.sides import key_of, side_in_words
from sigfactor.analyses.synergies.spec import Segments
from sigfactor.recording import Event, Side

_STRIKE = re.compile(
    r"(?:foot|heel|initial)?(?:strike|contact)|touchdown|(?:foot|heel)(?:on|down)|hs|hc|fs|ic|td"
    r"|(?:足跟|脚跟|足)?(?:着地|触地)"
)
_OFF = re.compile(
    r"(?:foot|toe|lift|take)off|(?:final|terminal)contact|to|fo|lo|(?:足尖|脚尖|足)?离地"
)
_GLUED = re.compile(r"([lr])(hs|hc|fs|ic|td|on|to|fo|lo|off)")
_WITH_A_SIDE = {"on": "hs", "off": "to"}  # as in LON and ROFF; alone they could mean anything
_SAME_STRIKE_S = 0.15  # a force plate and a marker both mark one strike
_SAME_EVENT_S = 1e-3


@dataclass(frozen=True, slots=True)
class Span:
    """One cycle on the file's clock."""

    bounds_s: tuple[float, ...]  # its start, the start of each later phase, and its end
    fault: Fault | None = None


@dataclass(frozen=True, slots=True)
class Mark:
    """An event, with its side taken out of its label."""

    time_s: float
    keys: tuple[str, str]  # of the label without the side, and with it
    side: Side | None
    duration_s: float


def marks_of(events: Sequence[Event]) -> list[Mark]:
    labels = {label: _parsed(label) for label in {event.label for event in events}}
    return [
        Mark(e.time_s, labels[e.label][0], e.side or labels[e.label][1], e.duration_s)
        for e in sorted(events, key=lambda event: event.time_s)
    ]


def starts_among(marks: Sequence[Mark], segments: Segments | None) -> list[Mark]:
    if segments:
        return _named(marks, segments.start)
    return [mark for mark in marks if _STRIKE.fullmatch(mark.keys[0])]


def strides(marks: Sequence[Mark], side: Side | None, *, phased: bool) -> list[Span]:
    """From each strike of `side` to its next. If `phased`, a stride needs its foot off."""
    strikes = starts_among(marks, None)
    own = _times([mark for mark in strikes if mark.side == side], _SAME_STRIKE_S)
    other = _times([m for m in strikes if side and m.side and m.side != side], _SAME_STRIKE_S)
    offs = _times(
        [mark for mark in marks if mark.side == side and _OFF.fullmatch(mark.keys[0])],
        _SAME_STRIKE_S,
    )
    spans = []
    for start, end in pairwise(own):
        inside = _between(offs, start, end)
        if len(inside) > 1 or len(_between(other, start, end)) > 1:
            spans.append(Span((start, end), "irregular"))  # a strike was missed
        else:
            lacks_off = phased and not inside
            spans.append(Span((start, *inside, end), "missing_event" if lacks_off else None))
    return spans


def repetitions(marks: Sequence[Mark], side: Side | None, segments: Segments) -> list[Span]:
    """Events with no side serve every side."""
    marks = [mark for mark in marks if mark.side in (side, None)]
    starts = _named(marks, segments.start)
    durations = {mark.time_s: mark.duration_s for mark in starts}
    ends = _times(_named(marks, segments.end), _SAME_EVENT_S) if segments.end else None
    phases = [_times(_named(marks, label), _SAME_EVENT_S) for label in segments.phases]

    spans = []
    for start, following in pairwise([*_times(starts, _SAME_EVENT_S), np.inf]):
        if ends is None:
            end = start + durations[start] if durations[start] > 0 else following
        else:
            end = next(iter(_between(ends, start, following + _SAME_EVENT_S)), np.inf)
        if np.isinf(end):
            if np.isfinite(following):
                spans.append(Span((start, following), "missing_event"))
            continue
        if end - start > 2 * (following - start):  # its duration covers most of the next
            spans.append(Span((start, following), "irregular"))
            continue
        bounds = [start]
        for times in phases:
            bounds += _between(times, bounds[-1], end)[:1]
        whole = len(bounds) == len(phases) + 1
        spans.append(Span((*bounds, end)) if whole else Span((start, end), "missing_event"))
    return spans


def _parsed(label: str) -> tuple[tuple[str, str], Side | None]:
    read = side_in_words(label)
    key, side = key_of(read.bare), read.side
    unnumbered = key.rstrip("0123456789")  # as in HS1, HS2
    if any(form.fullmatch(unnumbered) for form in (_STRIKE, _OFF, _GLUED)):
        key = unnumbered
    if side is None and (glued := _GLUED.fullmatch(key)):
        key, side = _WITH_A_SIDE.get(glued[2], glued[2]), "left" if glued[1] == "l" else "right"
    return (key, key_of(label)), side


def _named(marks: Sequence[Mark], label: str) -> list[Mark]:
    key = key_of(label)
    return [mark for mark in marks if key in mark.keys]


def _times(marks: Sequence[Mark], apart_s: float) -> list[float]:
    """Their times, with one for an event that was marked twice."""
    times = np.array([mark.time_s for mark in marks])
    return list(times[np.diff(times, prepend=-np.inf) > apart_s].tolist())


def _between(times: list[float], start: float, end: float) -> list[float]:
    return times[bisect_right(times, start) : bisect_left(times, end)]
