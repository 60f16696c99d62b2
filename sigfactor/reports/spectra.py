"""The figures of a spectrogram and the bands that it is split into."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sigfactor.reports.factors import MOST_LANES, lane_height
from sigfactor.reports.lanes import Lanes
from sigfactor.reports.peaks import highest, span
from sigfactor.reports.sheet import colour_bar, name_rows, panels, room_for
from sigfactor.reports.style import BLUE, RED
from sigfactor.reports.words import number

_SHOWN_DB = 60
_PIXELS = (256, 512)


def decibels(amplitudes: np.ndarray, depth: float = _SHOWN_DB) -> np.ndarray:
    """From 0 at the highest, down to `depth` below."""
    top = span(amplitudes, 0)[1]
    return np.asarray(20 * np.log10(np.maximum(amplitudes / top, 10 ** (-depth / 20))))


def spectrogram_figure(
    V: np.ndarray, x: np.ndarray, y: np.ndarray, x_label: str, y_label: str
) -> Figure:
    figure, (ax,) = panels([2], left=0.8, right=0.85, top=0.1)
    levels = decibels(highest(V, *_PIXELS))
    lowest = min(float(np.percentile(np.nan_to_num(levels), 2)), -10)
    image = ax.imshow(
        levels, "viridis", vmin=lowest, vmax=0, origin="lower", aspect="auto",
        extent=(*span(x), *span(y)), interpolation="none",
    )  # fmt: skip
    colour_bar(ax, image, "Level (dB below the highest)")
    ax.set(xlabel=x_label, ylabel=y_label)
    return figure


@dataclass(frozen=True, slots=True)
class Traces:
    """A row for each band."""

    x: np.ndarray
    rows: np.ndarray
    x_label: str
    title: str
    one_scale: bool = False


def bands_figure(
    spectra: Traces, beside: Traces, names: Sequence[str], notes: Sequence[str], best: int | None
) -> tuple[Figure, Axes]:
    """Each band's spectrum, with more of that band in the panel that is returned."""
    names = names[:MOST_LANES]
    figure, pair = panels(
        [lane_height(len(names), 0.34)], (1, 2.6), left=room_for(names), across=0.3,
        right=room_for(notes),
    )  # fmt: skip
    for ax, traces in zip(pair, (spectra, beside), strict=True):
        rows = traces.rows[: len(names)]
        ranges = [span(rows, 0)] * len(rows) if traces.one_scale else [span(r, 0) for r in rows]
        lanes = Lanes(ax, ranges, span(traces.x))
        for k, row in enumerate(rows):
            lanes.line(k, traces.x, row, color=RED if k == best else BLUE)
        scale = f" (0 to {number(ranges[0][1])})" if traces.one_scale else ""
        ax.set(title=traces.title + scale, xlabel=traces.x_label)
    name_rows(pair[0], names)
    lanes.notes(notes[: len(names)])
    return figure, pair[1]
