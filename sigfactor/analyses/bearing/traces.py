"""Small arrays from which a diagnosis can be drawn. Thinning keeps every peak."""

import numpy as np

from sigfactor.analyses.bearing.examine import USUAL_SHAFT_HZ, Findings
from sigfactor.analyses.bearing.scoring import witnesses
from sigfactor.analyses.bearing.sensors import Sensor
from sigfactor.analyses.bearing.speed import Shaft
from sigfactor.analyses.bearing.views import Factors, Views
from sigfactor.dsp.vibration.envelopes import Carrier
from sigfactor.reports.peaks import thin

_POINTS = 2048
_FEW_POINTS = 1024
_CLOSE_TURNS = 6


def waveform(sensor: Sensor, rate_hz: float, start_s: float) -> dict[str, np.ndarray]:
    starts = _starts(len(sensor.x), _POINTS)
    extremes = [reduce.reduceat(sensor.x, starts) for reduce in (np.minimum, np.maximum)]
    return {
        "waveform_s": start_s + starts / rate_hz,
        "waveform": np.array(extremes, float) * sensor.rms,
    }


def close_up(
    sensor: Sensor, rate_hz: float, start_s: float, analysed: slice, shaft_hz: float | None
) -> dict[str, np.ndarray]:
    """A few turns from the middle of the analysed samples, in which single impacts show."""
    x = sensor.x[analysed]
    length = min(max(round(_CLOSE_TURNS * rate_hz / (shaft_hz or USUAL_SHAFT_HZ)), 64), len(x))
    first = (len(x) - length) // 2
    kept, values = thin(np.arange(length), x[first : first + length], _FEW_POINTS)
    return {
        "close_up_s": start_s + (first + kept) / rate_hz,
        "close_up": values.astype(float) * sensor.rms,
    }


def spectrum(carrier: Carrier, rms: float) -> dict[str, np.ndarray]:
    hertz, peaks = _thinned(np.abs(carrier.plain), 1 / carrier.seconds, _POINTS)
    return {"spectrum_hz": hertz, "spectrum": peaks.astype(float) * (rms / len(carrier.plain))}


def factors(found: Factors, views: Views, rate_hz: float, start_s: float) -> dict[str, np.ndarray]:
    hertz, bands = _thinned(
        views.lines.values[: len(views.bands)], views.lines.step_hz, _FEW_POINTS
    )
    return {
        "W": found.W,
        "H": found.H,
        "spectrogram": found.spectrogram,
        "spectrogram_hz": np.linspace(0, rate_hz / 2, len(found.spectrogram)),
        "spectrogram_s": start_s + found.times_s,
        "band_envelopes_hz": hertz,
        "band_envelopes": bands,
    }


def envelope(found: Findings, band: int) -> dict[str, np.ndarray]:
    """Power over the noise floor in one band: its plain witness, then its whitened one."""
    lines, chosen = found.views.lines, found.views.bands[band]
    hertz, pair = _thinned(witnesses(lines, band).values, lines.step_hz, 2 * _POINTS)
    return {
        "envelope_hz": hertz,
        "envelope": pair,
        "envelope_band_hz": np.array([chosen.low_hz, chosen.high_hz]),
    }


def speed(shaft: Shaft, start_s: float, seconds: float) -> dict[str, np.ndarray]:
    angle = np.array([0.0, 1.0]) if shaft.angle is None else shaft.angle
    steps = len(angle) - 1
    starts = _starts(steps, _FEW_POINTS)
    return {
        "speed_s": start_s + (starts + 0.5) / steps * seconds,
        "speed_hz": np.diff(angle)[starts] * steps * shaft.hz,
    }


def _starts(length: int, most: int) -> np.ndarray:
    return np.arange(0, length, -(-length // most))


def _thinned(values: np.ndarray, step_hz: float, most: int) -> tuple[np.ndarray, np.ndarray]:
    starts = _starts(values.shape[-1], most)
    return (starts + (starts[1] - 1) / 2) * step_hz, np.maximum.reduceat(values, starts, axis=-1)
