"""Many traces in one panel, one under another, each on its own scale.

A panel for each would take ten times as long to draw.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from sigfactor.reports.peaks import bin_starts, extremes, span, thin
from sigfactor.reports.sheet import beside, name_rows, size_of
from sigfactor.reports.style import BLUE, GREY, INK, PALE, SMALL
from sigfactor.reports.words import number, short
from sigfactor.runs import runs_of

_FILLED = 0.8  # of a lane's height
_ROOM_FOR_SCALE = 0.4  # inches of a lane
_BINS_PER_INCH = 100
_BINS_PER_PANEL = 7000


class Lanes:
    """Lane 0 is at the top. `ranges` holds the values at the bottom and the top of each.

    A `detail` below 1 thins the traces further, to keep a report of many such panels small.
    """

    def __init__(
        self,
        ax: Axes,
        ranges: Sequence[tuple[float, float]],
        x_range: tuple[float, float],
        detail: float = 1,
    ) -> None:
        self.ax, self.ranges = ax, ranges
        count, width = max(len(ranges), 1), size_of(ax)[0]
        self._bins = int(min(width * _BINS_PER_INCH, detail * _BINS_PER_PANEL / count))
        ax.set(xlim=span(*x_range), ylim=(count - 0.5, -0.5), yticks=[])
        ax.spines["left"].set_visible(False)
        ax.yaxis.set_visible(False)

    def y(self, lane: int, values: Any) -> Any:
        low, high = self.ranges[lane]
        return lane + _FILLED * (0.5 - (np.asarray(values, float) - low) / (high - low))

    def name(self, names: Sequence[str]) -> None:
        """With users' text."""
        name_rows(self.ax, names)

    def label(self, labels: Sequence[str]) -> None:
        """With our own text, further out than the `scale`."""
        for lane, label in enumerate(labels):
            beside(self.ax, lane, label, gap=0.35)

    def note(self, lane: int, text: str, colour: str = GREY) -> None:
        beside(self.ax, lane, text, right=True, color=colour, size=SMALL - 0.5)

    def notes(self, texts: Sequence[str]) -> None:
        for lane, text in enumerate(texts):
            self.note(lane, text)

    def scale(self) -> None:
        """The two ends of each lane's range, down the left, where there is room."""
        if size_of(self.ax)[1] < _ROOM_FOR_SCALE * len(self.ranges):
            return
        for lane, ends in enumerate(self.ranges):
            for value in filter(None, ends):  # a rule marks the zero
                beside(self.ax, self.y(lane, value), number(value, 2), color=GREY, size=SMALL - 1)

    def rule(self, value: float = 0) -> None:
        levels = [self.y(lane, value) for lane in range(len(self.ranges))]
        self.ax.hlines(levels, *self.ax.get_xlim(), color=PALE, linewidth=0.6, zorder=0.5)

    def line(self, lane: int, x: np.ndarray, values: np.ndarray, **style: Any) -> None:
        x, values = thin(x, values, self._bins)
        style = {"color": BLUE, "linewidth": 0.6 if len(x) > 300 else 1.1, **style}
        if len(x) == 1:
            style.setdefault("marker", "o")
        self.ax.add_line(Line2D(x, self.y(lane, values), **style))

    def band(
        self, lane: int, x: np.ndarray, low: np.ndarray, high: np.ndarray, **style: Any
    ) -> None:
        """What lies between two traces, such as the extremes of a signal that was thinned."""
        x = x[bin_starts(len(x), self._bins)]
        low, high = extremes(low, self._bins)[0], extremes(high, self._bins)[1]
        style = {"color": BLUE, "linewidth": 0.4, **style}
        tops, bottoms = (np.column_stack([x, self.y(lane, edge)]) for edge in (high, low))
        outlines = [
            np.vstack([tops[start:stop], bottoms[start:stop][::-1]])
            for start, stop in runs_of(np.isfinite(high - low))
        ]
        self.ax.add_collection(PolyCollection(outlines, **style), autolim=False)

    def bars(
        self, lane: int, x: np.ndarray, values: np.ndarray, width: float = 0.75, **style: Any
    ) -> None:
        zero, tops = self.y(lane, 0), self.y(lane, np.nan_to_num(values))
        corners = [
            [(left, zero), (left, top), (left + width, top), (left + width, zero)]
            for left, top in zip(x - width / 2, tops, strict=True)
        ]
        style = {"facecolor": BLUE, "linewidth": 0, **style}
        self.ax.add_collection(PolyCollection(corners, **style), autolim=False)

    def whiskers(self, lane: int, x: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        self.ax.vlines(x, self.y(lane, low), self.y(lane, high), color=INK, linewidth=0.7)

    def shade(self, spans: np.ndarray, lanes: Sequence[int] | None = None, **style: Any) -> None:
        """Behind these lanes, or all, from the start to the end of each row of `spans`."""
        every = range(len(self.ranges))
        rows = runs_of(np.isin(every, every if lanes is None else lanes))
        corners = [
            [(start, top), (start, bottom), (end, bottom), (end, top)]
            for top, bottom in rows - 0.5
            for start, end in spans
        ]
        style = {"linewidth": 0, "zorder": 0, **style}
        self.ax.add_collection(PolyCollection(corners, **style), autolim=False)


def range_notes(ranges: Sequence[tuple[float, float]], units: Sequence[str] = ()) -> list[str]:
    return [
        short(f"{number(low, 2)} to {number(high, 2)} {units[lane] if units else ''}".strip())
        for lane, (low, high) in enumerate(ranges)
    ]
