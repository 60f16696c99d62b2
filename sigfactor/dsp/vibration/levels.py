"""Overall measures of a vibration signal."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from sigfactor.dsp.spectrogram import hann


@dataclass(frozen=True, slots=True)
class Standardised:
    x: np.ndarray  # float32, with zero mean and unit variance
    rms: float  # about the mean, in the signal's unit


def standardise(x: np.ndarray) -> Standardised:
    """`x` is finite and not constant, at any scale and offset."""
    low, high = float(x.min()), float(x.max())
    middle, scale = low / 2 + high / 2, high / 2 - low / 2
    y = np.subtract(x, middle, dtype=np.float64)
    y /= scale
    y -= y.mean()
    spread = float(np.sqrt(y @ y / len(y)))
    y /= spread
    return Standardised(y.astype(np.float32), scale * spread)


def band_rms(
    x: np.ndarray, rate_hz: float, low_hz: float, high_hz: float, *, integrate: bool
) -> float:
    """The RMS between two frequencies, of the signal or of its integral over time."""
    size = fft.prev_fast_len(len(x), real=True)
    window = hann(size)  # or a strong line below the band would leak into it
    first, stop = int(np.ceil(low_hz * size / rate_hz)), int(high_hz * size / rate_hz) + 1
    amplitude = np.abs(fft.rfft(x[:size] * window)[first:stop]).astype(np.float64)
    if integrate:
        amplitude /= 2 * np.pi * rate_hz / size * (first + np.arange(len(amplitude)))
    return float(np.sqrt(2 * (amplitude @ amplitude) / size / float(window @ window)))
