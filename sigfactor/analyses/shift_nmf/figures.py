"""The figures of `shift_nmf`, and those of the shifts that `synergies` shares."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from sigfactor.analyses.nmf.figures import factors_picture, fit_picture
from sigfactor.analyses.shift_nmf.spec import ShiftFindings, ShiftNmfResult, ShiftNmfSpec
from sigfactor.analyses.shift_nmf.wording import UNITS, bound_of
from sigfactor.reports.document import Arrays, Picture
from sigfactor.reports.factors import (
    MOST_BARS,
    MOST_LANES,
    convergence_figure,
    first_of,
    lane_height,
    name_channels,
    room_below,
)
from sigfactor.reports.lanes import Lanes
from sigfactor.reports.peaks import span
from sigfactor.reports.sheet import Style, legend, panels, say, whole_ticks
from sigfactor.reports.style import BLUE, GREY, RED
from sigfactor.reports.words import sentences

_BOUND: Style = {"color": RED, "linestyle": ":"}


def pictures(spec: ShiftNmfSpec, result: ShiftNmfResult, arrays: Arrays) -> list[Picture]:
    def shifts() -> Figure:
        centred = arrays[f"shifts_{result.histogram.unit}"]
        return shifts_figure(result, centred, arrays["channels"].tolist(), "Trial")

    return [
        Picture("shifts", "Shifts", shifts_caption(result), shifts),
        factors_picture(result.rank, arrays, "Synergy", *_clock(result)),
        fit_picture(spec, arrays),
        Picture(
            "convergence",
            "Convergence",
            "The first point is the fit without shifts. Of a long run, 100 points are shown.",
            partial(
                convergence_figure,
                100 * np.array(result.convergence),
                "Step",
                "Loss (% of sum of squares)",
            ),
        ),
    ]


def _clock(result: ShiftNmfResult) -> tuple[float, str]:
    """The length of a sample, and the label of an axis in that unit."""
    step, unit = bound_of(result) / result.max_shift_samples, result.histogram.unit
    joined = ", trials joined" * (result.model == "channel" and result.trials > 1)
    if unit == "ms":
        return step / 1000, f"Time from the start{joined} (s)"
    return step, f"Cycle{joined} (%)" if unit == "pct" else f"Sample{joined}"


def shifts_caption(found: ShiftFindings) -> str:
    return sentences(
        "Shifts are measured from the synergy's mean, so one can lie past the bound; above zero is "
        "later. A shift is left out where the weight is too small to tell.",
        found.shifts_needed is False
        and "Shifts were not needed, so they are grey: do not read them as differences in timing.",
        first_of(len(found.histogram.counts), "synergies"),
    )


def shifts_figure(
    found: ShiftFindings, shifts: np.ndarray | None, channels: Sequence[str], trial: str
) -> Figure:
    """Each synergy's histogram, beside its column of `shifts`, which are in the same unit."""
    edges, counts = np.array(found.histogram.edges), np.array(found.histogram.counts)[:MOST_LANES]
    colour = GREY if found.shifts_needed is False else BLUE
    label = f"Shift ({UNITS[found.histogram.unit]})"
    by_channel = found.model == "channel"
    figure, (left, right) = panels(
        [lane_height(len(counts))], (2, 3), left=1.1, top=0.5, across=0.55,
        bottom=room_below(channels if by_channel else ()),
    )  # fmt: skip
    lanes = Lanes(left, [span(counts, 0)] * len(counts), span(edges))
    for k, row in enumerate(counts):
        lanes.bars(k, (edges[1:] + edges[:-1]) / 2, row, 0.9 * np.diff(edges)[0], facecolor=colour)
    lanes.rule()
    lanes.scale()
    lanes.label([f"Synergy {k}" for k in range(len(counts))])
    for side in (-1, 1):
        left.axvline(side * bound_of(found), **_BOUND)
    left.set(title=f"Number of {'channel' if by_channel else trial.lower()}s", xlabel=label)
    legend(figure, [("The bound of the search", _BOUND)])
    if shifts is None:
        say(right, "There are too many shifts to show one by one.")
        return figure

    reach = span(np.abs(shifts), bound_of(found), 0)[1]
    lanes = Lanes(right, [(-reach, reach)] * len(counts), (-0.6, len(shifts) - 0.4))
    for k in range(len(counts)):
        x = np.arange(len(shifts))
        if len(shifts) <= MOST_BARS:
            lanes.bars(k, x, shifts[:, k], 0.25, facecolor=colour)
        lanes.line(k, x, shifts[:, k], color=colour, linestyle="", marker=".")
    lanes.rule()
    lanes.scale()
    right.set_title(label)
    if by_channel:
        name_channels(right, channels)
    else:
        right.set_xlabel(trial)
        whole_ticks(right)
    return figure
