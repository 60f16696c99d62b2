"""The figures that every factorisation shares."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sigfactor.reports.lanes import Lanes, range_notes
from sigfactor.reports.peaks import span
from sigfactor.reports.sheet import legend, name_columns, panels, room_for, whole_ticks
from sigfactor.reports.style import BLUE, GREY, RED

MOST_LANES = 32
MOST_BARS = 64
_MOST_NAMED = 200


def first_of(count: int, what: str, most: int = MOST_LANES) -> str:
    """A caption's sentence for a figure that cannot show them all."""
    return f"These are the first {most} of {count:,} {what}." if count > most else ""


def lane_height(count: int, each: float = 0.6) -> float:
    return max(min(each * count, 3 + 0.16 * count), 1.1)


def room_below(names: Sequence[str]) -> float:
    return max(room_for(names), 0.45) if len(names) <= _MOST_NAMED else 0.45


def weight_lanes(ax: Axes, W: np.ndarray, names: Sequence[str]) -> Lanes:
    """A lane for each column of W: bars, or a line where they would be too thin."""
    x = np.arange(len(W))
    lanes = Lanes(ax, [span(column, 0) for column in W.T], (-0.6, len(W) - 0.4))
    for k, column in enumerate(W.T):
        (lanes.bars if len(W) <= MOST_BARS else lanes.line)(k, x, column)
    lanes.rule()
    name_channels(ax, names)
    return lanes


def name_channels(ax: Axes, names: Sequence[str]) -> None:
    if len(names) <= _MOST_NAMED:
        name_columns(ax, names)
    else:
        ax.set_xlabel("Channel (position from 0)")


def factors_figure(
    W: np.ndarray, H: np.ndarray, names: Sequence[str], x: np.ndarray, x_label: str, noun: str
) -> Figure:
    """Each column of W beside its row of H."""
    W, H = W[:, :MOST_LANES], H[:MOST_LANES]
    ranges = [span(row, 0) for row in H]
    notes = range_notes(ranges)
    figure, (left, right) = panels(
        [lane_height(len(H))], (2, 3), left=0.95, right=room_for(notes), across=0.2,
        bottom=room_below(names),
    )  # fmt: skip
    weight_lanes(left, W, names).name([f"{noun} {k}" for k in range(len(H))])
    left.set_title("Weights (unit length)")
    lanes = Lanes(right, ranges, (x[0], x[-1]))
    for k, row in enumerate(H):
        lanes.line(k, x, row)
    lanes.notes(notes)
    right.set(title="Activations (unit of the data)", xlabel=x_label)
    return figure


def channel_fit_figure(vaf: np.ndarray, names: Sequence[str], floor: float | None) -> Figure:
    figure, (ax,) = panels([1.5], bottom=room_below(names))
    x, share = np.arange(len(vaf)), 100 * vaf
    if len(vaf) <= _MOST_NAMED:
        poor = share < 100 * (floor or 0)
        ax.vlines(x, 0, np.nan_to_num(share), color=GREY, linewidth=0.6)
        ax.plot(x[~poor], share[~poor], "o", color=BLUE, clip_on=False)
        ax.plot(x[poor], share[poor], "v", color=RED)
        name_columns(ax, names)
    else:
        ranked = np.sort(share[np.isfinite(share)])
        at = np.linspace(0, 100, 501)
        ax.plot(at, np.percentile(ranked, at) if len(ranked) else at * np.nan, color=BLUE)
        ax.set(xlabel="Channels, from the worst fitted to the best (%)", xlim=(0, 100))
    ax.set(ylabel="VAF (%)", ylim=(span(share, 0)[0], 100))
    if floor:
        asked = {"color": RED, "linestyle": ":"}
        ax.axhline(100 * floor, color=RED, linestyle=":")
        legend(figure, [(f"Asked of each: {100 * floor:g}%", asked)])
    return figure


def convergence_figure(history: np.ndarray, x_label: str, y_label: str) -> Figure:
    figure, (ax,) = panels([1.6], left=0.85, top=0.2)
    ax.plot(history, color=BLUE, marker="o" if len(history) < 40 else "")
    ax.set(xlabel=x_label, ylabel=y_label)
    whole_ticks(ax)
    return figure
