"""What EEG formats mark in the same way: trigger channels, and places where time was cut out."""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from sigfactor.recording import Event, Gap

_TRIGGER = re.compile(r"status|triggers?|sti ?\d+", re.IGNORECASE)
_BOUNDARY = re.compile(r"(?:bad |edge )?boundary|new segment.*", re.IGNORECASE)


def is_trigger(name: str) -> bool:
    return bool(_TRIGGER.fullmatch(name))


def boundary_gaps(
    marks: Sequence[Event], rate_hz: float, samples: int
) -> tuple[tuple[Gap, ...], tuple[Event, ...]]:
    """The gaps at boundary marks, and all the marks, sorted, on the clock that skips those gaps.

    The marks count time from the first sample as if nothing were cut. A boundary's duration is
    what was cut; where it has none, the gap has no known length.
    """
    lost: dict[int, int] = {}
    for mark in marks:
        at = math.ceil(mark.time_s * rate_hz - 0.25)  # EEGLAB puts it between two samples
        if 0 < at < samples and _BOUNDARY.fullmatch(mark.label):
            length = round(mark.duration_s * rate_hz)
            lost[at] = max(lost.get(at, 0), length if length > 1 else 0)
    gaps = tuple(Gap(at, lost[at]) for at in sorted(lost))
    edges_s = [(gap.before_sample - 0.25) / rate_hz for gap in gaps]
    shifts_s = [0.0, *accumulate(gap.lost_samples / rate_hz for gap in gaps)]
    events = (
        replace(m, time_s=m.time_s + shifts_s[bisect_right(edges_s, m.time_s)]) for m in marks
    )
    return gaps, tuple(sorted(events, key=lambda event: event.time_s))
