"""Overall measures of a vibration signal."""

import numpy as np
from scipy import fft

from sigfactor.dsp.spectrogram import hann

_HANN_POWER = 3 / 8


def band_rms(
    x: np.ndarray, rate_hz: float, low_hz: float, high_hz: float, *, integrate: bool
) -> float:
    """The RMS between two frequencies, of the signal or of its integral over time."""
    phases = max(int(rate_hz / high_hz / 2), 1)
    size = phases * fft.prev_fast_len(len(x) // phases, real=True)
    window = hann(size)  # or a strong line below the band would leak into it
    first, stop = int(np.ceil(low_hz * size / rate_hz)), int(high_hz * size / rate_hz) + 1
    lines = np.arange(first, stop)
    # Only the lowest lines are wanted, and short FFTs of the interleaved phases give those.
    parts = fft.rfft((x[:size] * window).reshape(-1, phases).T)[:, first:stop]
    delay = np.exp(-2j * np.pi / size * lines)
    amplitude = np.abs(np.polynomial.polynomial.polyval(delay, parts, tensor=False))
    if integrate:
        amplitude /= 2 * np.pi * rate_hz / size * lines
    return float(np.sqrt(2 * np.square(amplitude).sum() / size / (_HANN_POWER * size)))
