"""A signal's spectrogram, and the waveform and envelope spectrum of a band cut from it."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from sigfactor.dsp.runs import widened
from sigfactor.threads import parallel_map

_BLOCK_SAMPLES = 2**17  # transformed at one time, within the cache
_FLOAT32_SCALES = (1e-20, 1e20)
_CLOSED = 1e-4  # a mask passes nothing below this


def hann(size: int) -> np.ndarray:
    return np.asarray(np.sin(np.arange(size, dtype=np.float32) * np.float32(np.pi / size)) ** 2)


def spectrogram(x: np.ndarray, window: int, hop: int) -> np.ndarray:
    """The magnitude STFT of x less its mean, (window // 2 + 1, frames), under a Hann window.

    A sine reads as its amplitude. A frame that holds a NaN is NaN. x is at least one window long
    and not constant.
    """
    centred, scale = _centre(x)
    frames = np.lib.stride_tricks.sliding_window_view(centred, window)[::hop]
    taper, step = hann(window), max(_BLOCK_SAMPLES // window, 1)
    magnitude = np.empty((len(frames), window // 2 + 1), scale.dtype)

    def transform(first: int) -> None:
        block = slice(first, first + step)
        np.multiply(np.abs(fft.rfft(frames[block] * taper)), scale * 4 / window, magnitude[block])

    parallel_map(transform, range(0, len(frames), step))
    return magnitude.T


@dataclass(frozen=True, slots=True)
class EnvelopeSpectrum:
    hertz: np.ndarray
    depth: np.ndarray  # the amplitude of each line of the squared envelope, over its mean


class Bands:
    """Cuts bands from a signal. A mask holds a gain for each row of the signal's spectrogram.

    The gains are interpolated onto one long FFT, so masks that add up to 1 give waveforms that
    add up to the signal less its mean. A missing sample counts as that mean, and the envelope
    spectra leave out a window on each side of it, where the edge of the hole rings.
    """

    def __init__(self, x: np.ndarray, window: int) -> None:
        centred, self._scale = _centre(x)
        missing = np.isnan(centred)
        centred[missing] = 0
        self._trusted = ~widened(missing, window) if missing.any() else None
        self._samples = len(x)
        self._size = fft.next_fast_len(len(x) + window, real=True)  # so the ends do not meet
        self._spectrum = fft.rfft(centred, self._size)
        self._lines_per_row = self._size / window

    @property
    def dtype(self) -> np.dtype:
        """Of a waveform: float32, unless the signal's scale needs float64."""
        return self._scale.dtype

    def envelope_hertz(self, rate_hz: float, max_hz: float) -> np.ndarray:
        """The frequencies that all the envelope spectra share."""
        return np.arange(int(max_hz / rate_hz * self._size) + 1.0) * float(rate_hz / self._size)

    def waveform(self, mask: np.ndarray) -> np.ndarray:
        first, lines = self._cut(mask)
        spectrum = np.zeros_like(self._spectrum)
        spectrum[first : first + len(lines)] = lines
        return np.asarray(fft.irfft(spectrum, self._size)[: self._samples] * self._scale)

    def envelope_spectrum(self, mask: np.ndarray, rate_hz: float) -> EnvelopeSpectrum:
        """From 0 Hz up to the band's width, beyond which the squared envelope holds nothing."""
        _, lines = self._cut(mask)
        # Moved down to 0 Hz, the band keeps its envelope and needs only twice its width as a rate.
        size = fft.next_fast_len(max(2 * len(lines), 16), real=True)
        analytic = fft.ifft(lines / (np.abs(lines).max() or 1), size, norm="forward")
        power = np.abs(analytic[: -(-size * self._samples // self._size)]) ** 2
        taper = hann(len(power))
        if self._trusted is not None:
            taper *= self._trusted[np.arange(len(power)) * self._size // size]
        level = (power * taper).sum()
        spectrum = fft.rfft((power - level / (taper.sum() or 1)) * taper, size)[: len(lines)]
        hertz = np.arange(len(spectrum)) * (rate_hz / self._size)
        return EnvelopeSpectrum(hertz, np.abs(spectrum) * (2 / (level or 1)))

    def _cut(self, mask: np.ndarray) -> tuple[int, np.ndarray]:
        """The first line of the FFT that the mask passes, and the lines from there to the last."""
        passed = np.flatnonzero(mask >= min(_CLOSED, mask.max()))
        first = max(int((passed[0] - 1) * self._lines_per_row), 0)
        stop = min(int((passed[-1] + 1) * self._lines_per_row) + 1, len(self._spectrum))
        places = np.arange(len(mask)) * self._lines_per_row
        gains = np.interp(np.arange(first, stop), places, mask).astype(np.float32)
        return first, self._spectrum[first:stop] * gains


def _centre(x: np.ndarray) -> tuple[np.ndarray, np.floating]:
    """x less its mean, as float32 of a size near 1, and the scale that restores it."""
    low, high = float(np.fmin.reduce(x)), float(np.fmax.reduce(x))
    middle, scale = low / 2 + high / 2, high / 2 - low / 2
    centred = np.empty(len(x), np.float32)
    for first in range(0, len(x), _BLOCK_SAMPLES):
        block = slice(first, first + _BLOCK_SAMPLES)
        centred[block] = (x[block] - np.float64(middle)) / scale
    mean = centred.mean(dtype=np.float64)
    if np.isnan(mean):
        mean = centred.mean(dtype=np.float64, where=~np.isnan(centred))
    centred -= np.float32(mean)
    kind = np.float32 if _FLOAT32_SCALES[0] < scale < _FLOAT32_SCALES[1] else np.float64
    return centred, kind(scale)
