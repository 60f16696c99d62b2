"""The level of a vibration signal within a band."""

import numpy as np
from scipy import fft

from sigfactor.dsp.long_fft import long_rfft
from sigfactor.dsp.spectrogram import hann

_HANN_POWER = 3 / 8


def band_rms(
    x: np.ndarray, rate_hz: float, low_hz: float, high_hz: float, *, integrate: bool
) -> float:
    """The RMS between two frequencies, of the signal or of its integral over time."""
    size = fft.prev_fast_len(len(x), real=True)
    window = hann(size)  # or a strong line below the band would leak into it
    first, stop = int(np.ceil(low_hz * size / rate_hz)), int(high_hz * size / rate_hz) + 1
    amplitude = np.abs(long_rfft(x[:size] * window)[first:stop]).astype(np.float64)
    if integrate:
        amplitude /= 2 * np.pi * rate_hz / size * (first + np.arange(len(amplitude)))
    return float(np.sqrt(2 * np.square(amplitude).sum() / size / (_HANN_POWER * size)))
