"""A figure as wide as the page, with its panels placed in inches.

Matplotlib's own layout engines draw a figure twice, and collapse under long names.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from sigfactor.reports.style import SMALL
from sigfactor.reports.words import LETTERS, short

WIDTH = 7.2
TALLEST = 8.6  # leaves room on a page for the heading and the caption

Style = dict[str, Any]
Key = tuple[str, Style]  # a legend's text, and how its mark is drawn


def room_for(names: Iterable[str], most: int = LETTERS) -> float:
    """The margin that these names need, cut to at most so many letters."""
    font, ruler = FontProperties(size=SMALL), text_to_path.get_text_width_height_descent
    return 0.2 + max((ruler(short(name, most), font, False)[0] for name in names), default=0) / 72


def panels(
    heights: Sequence[float],
    widths: Sequence[float] = (1,),
    *,
    left: float = 0.7,
    right: float = 0.2,
    top: float = 0.3,
    bottom: float = 0.45,
    across: float = 0.7,
    down: float = 0.7,
    count: int | None = None,
) -> tuple[Figure, list[Axes]]:
    """A grid, row by row. `widths` are shares; `across` and `down` lie between the panels."""
    around = top + bottom + down * (len(heights) - 1)
    tall = np.array(heights) * min(1, max(TALLEST - around, 1) / sum(heights))
    wide = np.array(widths) / sum(widths) * (WIDTH - left - right - across * (len(widths) - 1))
    height = around + tall.sum()
    figure = Figure(figsize=(WIDTH, height))
    lefts = left + np.cumsum(wide + across) - wide - across
    bottoms = height - top - np.cumsum(tall + down) + down
    axes = []
    for y, h, x, w in [
        (*row, *column)
        for row in zip(bottoms, tall, strict=True)
        for column in zip(lefts, wide, strict=True)
    ][:count]:
        ax = figure.add_axes((x / WIDTH, y / height, w / WIDTH, h / height))
        for axis, inches in ((ax.xaxis, w / 0.55), (ax.yaxis, h / 0.26)):
            axis.set_major_locator(MaxNLocator(max(2, int(inches)), steps=[1, 2, 5, 10]))
        axes.append(ax)
    return figure, axes


def size_of(ax: Axes) -> tuple[float, float]:
    """Its width and height in inches."""
    dpi = ax.figure.dpi
    return ax.bbox.width / dpi, ax.bbox.height / dpi


def whole_ticks(ax: Axes, axis: str = "x") -> None:
    (ax.xaxis if axis == "x" else ax.yaxis).set_major_locator(
        MaxNLocator("auto", integer=True, min_n_ticks=1)
    )


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Names down the left, at 0, 1, ... from the top. Of too many, every so many is shown."""
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)
    step = -(-len(names) // max(int(size_of(ax)[1] / 0.105), 1)) or 1
    ax.set_yticks([])
    for y in range(0, len(names), step):
        beside(ax, y, short(names[y]))


def name_columns(ax: Axes, names: Sequence[str]) -> None:
    """Names along the bottom, at 0, 1, ..."""
    step = -(-len(names) // max(int(size_of(ax)[0] / 0.105), 1)) or 1
    ax.set_xlim(-0.6, len(names) - 0.4)
    ax.set_xticks([])
    where, below = ax.get_xaxis_transform(), -0.05 / size_of(ax)[1]
    upright = step == 1 and (room_for(names) - 0.14) * len(names) <= size_of(ax)[0]
    for x in range(0, len(names), step):
        ax.text(
            x, below, short(names[x]), transform=where, ha="center", va="top", size=SMALL,
            rotation=0 if upright else 90,
        )  # fmt: skip


def beside(
    ax: Axes, y: float, text: str, *, right: bool = False, gap: float = 0.06, **style: Any
) -> None:
    """Text in the margin. It costs a fraction of what a tick does."""
    gap /= size_of(ax)[0]
    ax.text(
        1 + gap if right else -gap,
        y,
        text,
        transform=ax.get_yaxis_transform(),
        ha="left" if right else "right",
        **{"size": SMALL, "va": "center", **style},
    )


def legend(figure: Figure, keys: Sequence[Key], columns: int = 4) -> None:
    """Along the top, where it hides no data. A key with a `facecolor` is a patch."""
    if keys:
        marks = [Patch(**how) if "facecolor" in how else Line2D([], [], **how) for _, how in keys]
        texts = [text for text, _ in keys]
        figure.legend(
            marks, texts, loc="upper center", ncols=columns, borderaxespad=0.1, columnspacing=1.4
        )


def colour_bar(ax: Axes, image: ScalarMappable, label: str) -> None:
    """To the right of a panel, which needs 0.8 inches there."""
    width, height = size_of(ax)
    tall = min(1, 2 / height)
    place = ax.inset_axes((1 + 0.08 / width, (1 - tall) / 2, 0.1 / width, tall))
    bar = ax.figure.colorbar(image, cax=place, label=label, ticks=MaxNLocator(4))
    bar.outline.set_visible(False)


def say(ax: Axes, text: str) -> None:
    """In place of a panel that has nothing to show."""
    ax.set_axis_off()
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center")
