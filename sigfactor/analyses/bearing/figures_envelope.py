"""The envelope spectrum of the best band, under a ruler of the rates that faults would give."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sigfactor.analyses.bearing.kinematics import FaultType
from sigfactor.analyses.bearing.report import Evidence
from sigfactor.analyses.bearing.spec import BearingResult, BearingSpec
from sigfactor.analyses.bearing.wording import part_name
from sigfactor.reports.document import Arrays, Picture
from sigfactor.reports.peaks import span, thin
from sigfactor.reports.sheet import Key, Style, beside, legend, panels
from sigfactor.reports.style import BLUE, GREEN, GREY, INK, PALE, RED, SMALL
from sigfactor.reports.words import number, sentences, short

_RATES = {"outer": "Outer race, BPFO", "inner": "Inner race, BPFI", "ball": "Ball, 2×BSF",
          "cage": "Cage, FTF"}  # fmt: skip
MULTIPLES = np.arange(1, 6)
_OTHER_SPEED = 0.01
_MOST_RATES = 12
_LEAST_TOP = 10  # times the noise floor, so that noise never fills the panel
_HARMONIC: Style = {"color": RED, "marker": "v", "linestyle": "", "markersize": 5}
_SIDEBAND: Style = {"color": GREEN, "marker": "o", "linestyle": "", "markerfacecolor": "none"}
_GUIDE: Style = {"color": RED, "linestyle": ":", "linewidth": 0.8}


def main_rate(result: BearingResult) -> float | None:
    """That of the verdict or, without one, the strongest."""
    rates = [found.hz for found in result.evidence] + [found.hz for found in result.repetitions]
    return rates[0] if rates else None


def envelope_picture(spec: BearingSpec, result: BearingResult, arrays: Arrays) -> Picture:
    low_hz, high_hz = arrays["envelope_band_hz"]
    caption = sentences(
        "A damaged part strikes at its own rate, which gives a comb of lines here. Noise stays "
        "below about 3.",
        result.shaft_hz
        and "The ruler above marks the first five multiples of each nominal rate at "
        f"{number(60 * result.shaft_hz, 4)} rpm.",
        result.shaft_hz
        and (stated_hz := spec.stated_hz)
        and abs(result.shaft_hz / stated_hz - 1) > _OTHER_SPEED
        and f"That speed was measured: {number(60 * stated_hz, 4)} rpm was stated.",
    )
    title = f"Envelope spectrum of the band {number(low_hz)}–{number(high_hz)} Hz"
    return Picture("envelope", title, caption, partial(_envelope, spec, result, arrays))


def _envelope(spec: BearingSpec, result: BearingResult, arrays: Arrays) -> Figure:
    found = next((e for e in result.evidence[:1] if e.channel == result.channel), None)
    rates = _nominal_rates(spec, result)
    figure, (ruler, ax) = panels(
        [0.15 * len(rates) + 0.01, 2.3], left=1.35, right=0.7, top=0.35, down=0.08
    )
    # Bursts show in the whitened witness, and a comb in the plain one.
    power = arrays["envelope"][int(bool(found and found.pattern == "bursts"))]
    hertz, amplitudes = thin(arrays["envelope_hz"], np.sqrt(power), 1024)
    ax.plot(hertz, amplitudes, color=BLUE, linewidth=0.7)
    ax.set(
        xlabel="Repetition rate (Hz)",
        ylabel="Amplitude (times the noise floor)",
        xlim=span(hertz, 0),
        ylim=(0, max(1.2 * span(amplitudes)[1], _LEAST_TOP)),
    )
    _draw_ruler(ruler, rates, ax.get_xlim())
    keys: list[Key] = []
    if rate_hz := main_rate(result):
        ax.vlines(rate_hz * MULTIPLES, *ax.get_ylim(), zorder=0, **_GUIDE)
        whose = f" ({short(part_name(found.type, found.bearing), 32)})" if found else ""
        keys.append((f"Multiples of {number(rate_hz, 4)} Hz{whose}", _GUIDE))
    legend(figure, keys + (_mark_lines(ax, found) if found else []))
    return figure


def _nominal_rates(spec: BearingSpec, result: BearingResult) -> list[tuple[str, float, bool]]:
    """Each rate's name and frequency, and whether it was found. Found bearings come first."""
    if not (shaft_hz := result.shaft_hz):
        return []
    found = {(e.bearing, e.type) for e in result.evidence}
    targets = sorted(spec.targets(), key=lambda t: all(t.bearing != name for name, _ in found))
    return [("Shaft", shaft_hz, False)] + [
        (
            f"{short(t.bearing, 13)}, {_RATES[t.type].split()[-1]}"
            if t.bearing
            else _RATES[t.type],
            t.order * t.ratio * shaft_hz,
            (t.bearing, t.type) in found,
        )
        for t in targets[:_MOST_RATES]
    ]


def _draw_ruler(ax: Axes, rates: list[tuple[str, float, bool]], ends: tuple[float, float]) -> None:
    ax.set_axis_off()
    ax.set(xlim=ends, ylim=(len(rates) - 0.5, -0.501))
    for row, (name, hz, found) in enumerate(rates):
        colour = RED if found else INK
        ax.axhline(row, color=PALE, linewidth=0.6)
        ax.vlines(hz * MULTIPLES, row - 0.35, row + 0.35, color=colour, lw=2 if found else 0.9)
        beside(ax, row, name, color=colour)
        beside(ax, row, f"{number(hz, 4)} Hz", right=True, color=RED if found else GREY)


def _multiple(harmonic: int, part: FaultType) -> str:
    """Spelt out, since a bare 2x is twice the shaft's speed to an analyst."""
    times = harmonic * (2 if part == "ball" else 1)
    return f"{times}×" * (times > 1) + _RATES[part].split()[-1].removeprefix("2×")


def _mark_lines(ax: Axes, found: Evidence) -> list[Key]:
    lift, keys = 0.03 * ax.get_ylim()[1], []
    spacing = f"Sideband, {number(found.sideband_spacing_hz)} Hz apart"
    for text, style, beside_it in (("Harmonic", _HARMONIC, False), (spacing, _SIDEBAND, True)):
        lines = [line for line in found.lines if bool(line.sideband) == beside_it]
        heights = [10 ** (line.snr_db / 20) + lift for line in lines]
        ax.plot([line.hz for line in lines], heights, **style)
        keys += [(text, style)] if lines else []
        for line, height in zip(lines, heights, strict=True) if not beside_it else ():
            label = f" {_multiple(line.harmonic, found.type)}"
            ax.text(line.hz, height + lift, label, size=SMALL, color=RED, clip_on=True)
    return keys
