"""The figures of `robust_nmf`."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from sigfactor.analyses.nmf.figures import factors_picture
from sigfactor.analyses.robust_nmf.spec import RobustNmfResult, RobustNmfSpec
from sigfactor.analyses.robust_nmf.wording import deepest_band, frequency_unit
from sigfactor.reports.document import Arrays, Picture
from sigfactor.reports.factors import first_of
from sigfactor.reports.sheet import panels, whole_ticks
from sigfactor.reports.spectra import Traces, bands_figure, spectrogram_figure
from sigfactor.reports.style import BLUE
from sigfactor.reports.words import number, sentences

_DIVERGENCES = ("Itakura-Saito", "Kullback-Leibler", "Half the squared error")


def pictures(spec: RobustNmfSpec, result: RobustNmfResult, arrays: Arrays) -> list[Picture]:
    convergence = Picture(
        "convergence",
        "Convergence",
        "The mean divergence per entry, with the data scaled to a mean of 1. It may rise while "
        "the bands are being parted.",
        partial(_convergence, arrays),
    )
    if result.source == "matrix":
        matrix = Picture("matrix", "The matrix", "What was factorised.", partial(_matrix, arrays))
        return [factors_picture(result.rank, arrays, "Band"), matrix, convergence]

    unit, best = frequency_unit(spec, result), deepest_band(result)
    frequency, time = f"Frequency ({unit})", "Time (s)" if unit == "Hz" else "Sample"
    names = [f"Band {k}: {number(band.peak_hz)}" for k, band in enumerate(result.bands)]
    lines = [f"line at {number(b.lines[0].hz)}" if b.lines else "" for b in result.bands]
    rows = sentences(
        f"Each band is named with its peak in {unit}.",
        best is not None and f"Band {best}, in orange, has the deepest line.",
        first_of(result.rank, "bands"),
    )

    def bands(x: str, values: str, label: str, title: str, notes: list[str]) -> Figure:
        spectra = Traces(arrays["row_hz"], arrays["W"].T, frequency, "Band (W)")
        beside = Traces(arrays[x], arrays[values], label, title, one_scale=bool(notes))
        return bands_figure(spectra, beside, names, notes, best)[0]

    rate = f"Repetition rate ({unit})"
    return [
        Picture(
            "envelopes",
            "Every band and its envelope spectrum",
            f"A line is a rate at which the band swells, as it does under repeated impacts. {rows}",
            partial(bands, "envelope_hz", "envelope_spectra", rate, "Depth of modulation", lines),
        ),
        Picture(
            "bands",
            "When each band sounds",
            f"Each row has its own scale. {rows}",
            partial(bands, "frame_s", "H", time, "Level (H)", []),
        ),
        Picture(
            "spectrogram",
            "Spectrogram",
            "What was factorised. Impacts show as upright strokes, and tones as level lines.",
            lambda: spectrogram_figure(
                arrays["preview"], arrays["frame_s"], arrays["row_hz"], time, frequency
            ),
        ),
        convergence,
    ]


def _matrix(arrays: Arrays) -> Figure:
    x, y = (np.array([0, size]) - 0.5 for size in (arrays["H"].shape[1], len(arrays["W"])))
    return spectrogram_figure(arrays["preview"], x, y, "Sample", "Channel (position from 0)")


def _convergence(arrays: Arrays) -> Figure:
    figure, axes = panels([1.2], (1, 1, 1), left=0.8)
    for ax, title, history in zip(axes, _DIVERGENCES, arrays["history"].T, strict=True):
        ax.plot(np.arange(len(history)) + 1, history, color=BLUE, marker="." * (len(history) < 20))
        ax.set(title=title, xlabel="Iteration")
        whole_ticks(ax)
    axes[0].set_ylabel("Divergence")
    return figure
