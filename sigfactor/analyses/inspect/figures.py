"""The figure of `inspect`."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from sigfactor.analyses.inspect.spec import InspectResult, InspectSpec
from sigfactor.reports.document import Arrays, Picture
from sigfactor.reports.factors import first_of, lane_height
from sigfactor.reports.lanes import Lanes
from sigfactor.reports.peaks import span
from sigfactor.reports.sheet import Key, Style, legend, panels, room_for
from sigfactor.reports.style import GREY, RED
from sigfactor.reports.words import number, sentences, short

_MOST_MARKS = 200
_EVENT: Style = {"zorder": 0, "color": GREY, "linewidth": 0.6}
_GAP: Style = {"color": RED, "linewidth": 0.9, "linestyle": "--"}


def pictures(spec: InspectSpec, result: InspectResult, arrays: Arrays) -> list[Picture]:
    if result.image:
        return []
    caption = sentences(
        "Each channel on its own scale, with its range on the right. Every peak is kept.",
        first_of(result.channel_count, "channels"),
        len(result.events) > _MOST_MARKS and f"The first {_MOST_MARKS} events are marked.",
    )
    return [Picture("channels", "Channels", caption, partial(_channels, result, arrays))]


def _channels(result: InspectResult, arrays: Arrays) -> Figure:
    traces = arrays["traces"]
    channels, timed = result.channels[: len(traces)], result.duration_s is not None
    names, ranges = [channel.name for channel in channels], [span(trace[1:]) for trace in traces]
    notes = [
        f"{number(c.minimum)} to {number(c.maximum)} {short(c.unit or '', 8)}" for c in channels
    ]
    figure, (ax,) = panels(
        [lane_height(len(names), 0.4)], left=room_for(names), right=room_for(notes, 40)
    )
    lanes = Lanes(ax, ranges, span(traces[:, 0]))
    for lane, trace in enumerate(traces):
        lanes.band(lane, *trace[:, np.isfinite(trace[0])], linewidth=0.6)
    lanes.name(names)
    lanes.notes(notes)
    ax.set_xlabel("Time (s)" if timed else "Sample")
    keys: list[Key] = []
    for label, marks, style in (
        ("Event", result.events[:_MOST_MARKS], _EVENT),
        ("Gap", result.gaps, _GAP),
    ):
        if timed and (at := [mark.time_s for mark in marks if mark.time_s is not None]):
            ax.vlines(at, -0.5, len(names) - 0.5, **style)
            keys.append((label, style))
    legend(figure, keys)
    return figure
