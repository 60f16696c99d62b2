"""The figures of `nmf`, and the curve of fit against rank that `synergies` shares."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sigfactor.analyses.nmf.spec import CurvePoint, FitSpec, NmfResult, NmfSpec
from sigfactor.reports.clock import times_of
from sigfactor.reports.document import Arrays, Picture
from sigfactor.reports.factors import (
    channel_fit_figure,
    convergence_figure,
    factors_figure,
    first_of,
)
from sigfactor.reports.sheet import Key, Style, legend, panels, whole_ticks
from sigfactor.reports.style import BLUE, GREEN, GREY, INK, ORANGE, RED
from sigfactor.reports.words import sentences

_CURVES: dict[str, Key] = {
    "vaf": ("VAF", {"color": BLUE, "marker": "o"}),
    "r2": ("R²", {"color": GREY, "marker": "s", "linestyle": "--", "markersize": 3}),
    "lowest_channel_vaf": ("Worst {}", {"color": GREEN, "marker": "^", "linestyle": "-."}),
}
_CHOSEN: Style = {"color": ORANGE, "linewidth": 7, "alpha": 0.35}
_UNSETTLED: Style = {"color": RED, "marker": "x", "linestyle": "", "markersize": 8}


def pictures(spec: NmfSpec, result: NmfResult, arrays: Arrays) -> list[Picture]:
    shown = [factors_picture(result.rank, arrays, "Component")]
    if len(result.curve) > 1:
        shown.append(
            Picture(
                "rank",
                "Fit against rank",
                "How much of the data each number of components explains.",
                lambda: _rank(spec, result),
            )
        )
    shown.append(fit_picture(spec, arrays))
    if "convergence" in arrays:
        shown.append(
            Picture(
                "convergence",
                "Convergence",
                "The final fit to the whole matrix. That of a long matrix begins close to its "
                "end, since it starts from the winner on a sample.",
                lambda: convergence_figure(
                    100 * arrays["convergence"], "Iterations after the first", "Unexplained (%)"
                ),
            )
        )
    return shown


def factors_picture(
    rank: int, arrays: Arrays, noun: str, step: float = 1, x_label: str = "Sample"
) -> Picture:
    """Without the array `clock`, the columns of H lie `step` apart in the unit of `x_label`."""

    def draw() -> Figure:
        H, names = arrays["H"], arrays["channels"].tolist()
        samples = np.arange(H.shape[1])
        if "clock" in arrays:
            x, label = times_of(samples, arrays["clock"]), "Time (s)"
        else:
            x, label = step * samples, x_label
        return factors_figure(arrays["W"], H, names, x, label, noun)

    caption = sentences(
        "Each row shows how much each channel takes part, and when. Every row has its own scale; "
        "the range of its activation stands on the right.",
        first_of(rank, "rows"),
    )
    return Picture("factors", "Weights and activations", caption, draw)


def fit_picture(spec: FitSpec, arrays: Arrays) -> Picture:
    return Picture(
        "fit",
        "Fit of each channel",
        "The share of each channel's sum of squares that the fit explains.",
        lambda: channel_fit_figure(
            arrays["channel_vaf"], arrays["channels"].tolist(), spec.channel_vaf_floor
        ),
    )


def _rank(spec: NmfSpec, result: NmfResult) -> Figure:
    figure, (ax,) = panels([2], top=0.45)
    legend(figure, draw_rank_curve(ax, spec, result.curve, result.rank))
    ax.set_xlabel("Number of components")
    return figure


def draw_rank_curve(
    ax: Axes, spec: FitSpec, curve: Sequence[CurvePoint], rank: int, row: str = "channel"
) -> list[Key]:
    """Gives the keys for a legend."""
    ranks = [point.rank for point in curve]
    for field, (_, style) in _CURVES.items():
        ax.plot(ranks, [100 * getattr(point, field) for point in curve], **style)
    ax.axvline(rank, zorder=0, **_CHOSEN)
    keys = [*((text.format(row), style) for text, style in _CURVES.values()), ("Chosen", _CHOSEN)]
    if spec.rank_rule == "vaf" and not spec.rank:
        for what, share, colour in (
            ("overall", spec.vaf_threshold, INK),
            (f"of every {row}", spec.channel_vaf_floor, GREEN),
        ):
            if share:
                style = {"color": colour, "linestyle": ":", "linewidth": 0.9}
                ax.axhline(100 * share, **style)
                keys.append((f"{100 * share:g}% asked {what}", style))
    if unsettled := [point for point in curve if not point.converged]:
        ax.plot([p.rank for p in unsettled], [100 * p.vaf for p in unsettled], **_UNSETTLED)
        keys.append(("Not converged", _UNSETTLED))
    ax.set(ylabel="Explained (%)", ylim=(max(ax.get_ylim()[0], -2), 102))
    whole_ticks(ax)
    return keys
