"""The figure of `inspect`."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from sigfactor.analyses.inspect.spec import InspectResult, InspectSpec
from sigfactor.reports.document import Arrays, Picture
from sigfactor.reports.factors import MOST_LANES, first_of, lane_height
from sigfactor.reports.lanes import Lanes, range_notes
from sigfactor.reports.peaks import span
from sigfactor.reports.sheet import Key, Style, legend, panels, room_for
from sigfactor.reports.style import GREY, RED
from sigfactor.reports.words import sentences

_EVENT: Style = {"color": GREY, "linewidth": 0.6}
_GAP: Style = {"color": RED, "linewidth": 0.9, "linestyle": "--"}


def pictures(spec: InspectSpec, result: InspectResult, arrays: Arrays) -> list[Picture]:
    if result.image:
        return []
    caption = sentences(
        "When each channel was recorded, with its range on the right.",
        first_of(result.channel_count, "channels"),
    )
    return [Picture("channels", "Channels", caption, partial(_channels, result))]


def _channels(result: InspectResult) -> Figure:
    channels = result.channels[:MOST_LANES]
    names = [channel.name for channel in channels]
    timed = result.duration_s is not None
    times = [
        c.start_s + np.array([0, c.samples / c.rate_hz])
        if timed and c.rate_hz
        else np.array([0, c.samples])
        for c in channels
    ]
    ranges = [span(np.array([c.minimum, c.maximum], float)) for c in channels]
    figure, (ax,) = panels([lane_height(len(names), 0.3)], left=room_for(names), right=1.4)
    lanes = Lanes(ax, ranges, span(*times))
    for lane, (low, high) in enumerate(ranges):
        lanes.band(lane, times[lane], np.full(2, low), np.full(2, high))
    lanes.name(names)
    lanes.notes(range_notes(ranges, [channel.unit or "" for channel in channels]))
    ax.set_xlabel("Time (s)" if timed else "Sample")
    keys: list[Key] = []
    for label, marks, style in (("Event", result.events, _EVENT), ("Gap", result.gaps, _GAP)):
        if timed and (at := [mark.time_s for mark in marks if mark.time_s is not None]):
            ax.vlines(at, -0.5, len(names) - 0.5, **style)
            keys.append((label, style))
    legend(figure, keys)
    return figure
