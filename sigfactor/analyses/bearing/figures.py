"""The figures of `bearing`. They show the worst sensor."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sigfactor.analyses.bearing.figures_envelope import MULTIPLES, envelope_picture, main_rate
from sigfactor.analyses.bearing.figures_trend import trend_picture
from sigfactor.analyses.bearing.spec import BearingResult, BearingSpec
from sigfactor.analyses.bearing.wording import band_name
from sigfactor.reports.document import Arrays, Picture
from sigfactor.reports.peaks import span, thin
from sigfactor.reports.sheet import Style, legend, panels
from sigfactor.reports.spectra import Traces, bands_figure, spectrogram_figure
from sigfactor.reports.style import BLUE, GREY, INK, ORANGE, PALE, SMALL
from sigfactor.reports.words import fixed, number, sentences, short, with_unit

_BAND: Style = {"facecolor": ORANGE, "alpha": 0.25, "linewidth": 0}
_UNUSED: Style = {"facecolor": PALE, "linewidth": 0}
_SPECTRUM_DB = 100


def pictures(spec: BearingSpec, result: BearingResult, arrays: Arrays) -> list[Picture]:
    shown = [envelope_picture(spec, result, arrays)] if "envelope" in arrays else []
    if result.trend and result.trend.history:
        shown.append(trend_picture(result.trend, result.levels.unit))
    shown += [
        Picture(
            "waveform",
            "Waveform",
            f"The sensor {short(result.channel, 60)}, less its mean. Every peak is kept.",
            partial(_waveform, result, arrays),
        ),
        Picture(
            "spectrum",
            "Spectrum",
            "Impacts excite resonances, which show as broad humps; gears and shafts give lines.",
            partial(_spectrum, result, arrays),
        ),
    ]
    if result.speed and result.speed.tracked:
        caption = "The envelope spectra follow this speed, and show rates at its mean."
        shown.append(Picture("speed", "Speed of the shaft", caption, partial(_speed, arrays)))
    return shown + (_band_pictures(result, arrays) if result.bands else [])


def _waveform(result: BearingResult, arrays: Arrays) -> Figure:
    figure, (ax, close) = panels([1.15, 1.15], left=0.85, top=0.25, down=0.65)
    times, (low, high) = arrays["waveform_s"], arrays["waveform"]
    ax.fill_between(times, low, high, color=BLUE, linewidth=0.4)
    ax.set(xlabel="Time (s)", ylabel=with_unit("Signal", result.levels.unit), xlim=span(times))
    (start_s, end_s), (first_s, last_s) = result.analysed_s, span(times)
    if end_s - start_s < 0.97 * (last_s - first_s):
        for ends in ((first_s, start_s), (end_s, max(last_s, end_s))):
            ax.axvspan(*ends, zorder=0, **_UNUSED)
        legend(figure, [("Not used for the verdict", _UNUSED)])
    _draw_close_up(close, result, arrays["close_up_s"], arrays["close_up"])
    close.set(xlabel="Time (s)", ylabel=ax.get_ylabel())
    return figure


def _draw_close_up(ax: Axes, result: BearingResult, times: np.ndarray, x: np.ndarray) -> None:
    """Under bars as long as one turn, and as the time from one impact to the next."""
    (first_s, last_s), (low, high) = span(times), span(x)
    ax.plot(times, x, color=BLUE, linewidth=0.5)
    ax.set(title="Close-up", xlim=(first_s, last_s), ylim=(low, high + 0.3 * (high - low)))
    impact_hz = result.evidence[0].hz if result.evidence else None
    for share, hz, name in (
        (0.02, result.shaft_hz, "one turn"),
        (0.5, impact_hz, "between impacts"),
    ):
        if hz and 1 / hz < 0.45 * (last_s - first_s):
            start_s, level = first_s + share * (last_s - first_s), high + 0.15 * (high - low)
            ax.plot([start_s, start_s + 1 / hz], [level, level], color=INK, marker="|")
            text = f"  {number(1000 / hz)} ms: {name}"
            ax.text(start_s + 1 / hz, level, text, size=SMALL, va="center", clip_on=True)


def _spectrum(result: BearingResult, arrays: Arrays) -> Figure:
    figure, (ax,) = panels([1.5], left=0.85, top=0.25)
    hertz, amplitudes = thin(arrays["spectrum_hz"], arrays["spectrum"], 1024)
    least = span(amplitudes, 0)[1] * 10 ** (-_SPECTRUM_DB / 20)
    ax.plot(hertz, 20 * np.log10(np.maximum(amplitudes, least)), color=BLUE, linewidth=0.6)
    unit = short(result.levels.unit or "unit", 10)
    ax.set(xlabel="Frequency (Hz)", ylabel=f"Amplitude (dB re 1 {unit})", xlim=span(hertz, 0))
    if "envelope_band_hz" in arrays:
        ax.axvspan(*arrays["envelope_band_hz"], zorder=0, **_BAND)
        legend(figure, [("The band of the envelope spectrum", _BAND)])
    return figure


def _speed(arrays: Arrays) -> Figure:
    figure, (ax,) = panels([1.2], left=0.85, top=0.15)
    ax.plot(arrays["speed_s"], 60 * arrays["speed_hz"], color=BLUE)
    ax.set(xlabel="Time (s)", ylabel="Speed (rpm)")
    return figure


def _band_pictures(result: BearingResult, arrays: Arrays) -> list[Picture]:
    rate_hz = main_rate(result)
    return [
        Picture(
            "spectrogram",
            "Spectrogram",
            "Impacts show as upright strokes, and tones as level lines. Of a long recording only "
            "evenly spaced frames are shown, so read no rhythm from it.",
            lambda: spectrogram_figure(
                arrays["spectrogram"],
                arrays["spectrogram_s"],
                arrays["spectrogram_hz"],
                "Time (s)",
                "Frequency (Hz)",
            ),
        ),
        Picture(
            "bands",
            "Every band and its envelope spectrum",
            sentences(
                "A band is a range of frequencies that rise and fall together. Lines on the right "
                "show the rates at which it is struck.",
                rate_hz
                and f"Dotted lines mark the multiples of {number(rate_hz, 4)} Hz, which the band "
                "in orange shows most strongly. Noise has a strength of about 0.7.",
            ),
            partial(_bands, result, arrays),
        ),
    ]


def _bands(result: BearingResult, arrays: Arrays) -> Figure:
    strengths, rate_hz = [band.strength for band in result.bands], main_rate(result)
    figure, ax = bands_figure(
        Traces(arrays["spectrogram_hz"], arrays["W"].T, "Frequency (Hz)", "Band"),
        Traces(
            arrays["band_envelopes_hz"],
            np.sqrt(arrays["band_envelopes"]),
            "Repetition rate (Hz)",
            "Amplitude, in times the noise floor",
            one_scale=True,
        ),
        [band_name(band) for band in result.bands],
        ["" if strength is None else f"strength {fixed(strength)}" for strength in strengths],
        int(np.argmax([strength or 0 for strength in strengths])) if rate_hz else None,
    )
    if rate_hz:
        ax.vlines(rate_hz * MULTIPLES, *ax.get_ylim(), color=GREY, ls=":", lw=0.6, zorder=0)
    return figure
