"""A signal's spectrogram, and the waveform and envelope spectrum of a band cut from it."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from sigfactor.dsp.long_fft import long_rfft
from sigfactor.dsp.standardise import standardise
from sigfactor.runs import widened
from sigfactor.threads import parallel_map

_BLOCK_SAMPLES = 2**17  # transformed at one time, within the cache
_FLOAT32_SCALES = (1e-20, 1e20)
_CLOSED = 1e-4  # a mask passes nothing below this
_REACH = 16  # windows, on each side of a band's filter; beyond, its taps are under 4e-4 of the top


def hann(size: int) -> np.ndarray:
    return np.asarray(np.sin(np.arange(size, dtype=np.float32) * np.float32(np.pi / size)) ** 2)


def spectrogram(x: np.ndarray, window: int, hop: int) -> np.ndarray:
    """The magnitude STFT of x less its mean, (window // 2 + 1, frames), under a Hann window.

    A sine reads as its amplitude. A frame that holds a NaN is NaN. x is at least one window long.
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
    step_hz: float
    depth: np.ndarray  # the amplitude of each line of the squared envelope, over its mean


class Bands:
    """Cuts bands from a signal. A mask holds a gain for each row of the signal's spectrogram.

    The gains are joined by straight lines, so masks that add up to 1 give `waveforms` that add up
    to the signal less its mean. A missing sample counts as that mean, and the envelope spectra
    leave out a window on each side of it, where the edge of the hole rings.
    """

    def __init__(self, x: np.ndarray, window: int, masks: np.ndarray) -> None:
        """`masks` is (bands, rows)."""
        centred, scale = _centre(x)
        missing = np.isnan(centred)
        centred[missing] = 0
        self._trusted = ~widened(missing, window) if missing.any() else None
        self._masks, self._samples = masks, len(x)
        self._size = fft.next_fast_len(len(x) + window, real=True)  # so the ends do not meet
        self._spectrum = long_rfft(np.pad(centred, (0, self._size - len(x))))
        self._lines_per_row = self._size / window
        self.waveforms = np.empty((len(masks), len(x)), scale.dtype)

        # The waveforms are filtered block by block (overlap-save), within the cache.
        reach = min(_REACH * window, len(x))
        size = fft.next_fast_len(min(max(8 * reach, 2**15), len(x) + 2 * reach), real=True)
        gains, step = _filters(masks, window, reach, size), size - 2 * reach

        def filter_block(first: int) -> None:
            before, out = min(first, reach), self.waveforms[:, first : first + step]
            spectrum = fft.rfft(centred[first - before : first + step + reach], size)
            filtered = fft.irfft(spectrum * gains, size)
            np.multiply(filtered[:, before : before + out.shape[1]], scale, out=out)

        parallel_map(filter_block, range(0, len(x), step))

    def envelope_hertz(self, rate_hz: float, max_hz: float) -> np.ndarray:
        """The frequencies that all the envelope spectra share."""
        return np.arange(int(max_hz / rate_hz * self._size) + 1.0) * float(rate_hz / self._size)

    def envelope_spectrum(self, band: int, rate_hz: float) -> EnvelopeSpectrum:
        """From 0 Hz up to the band's width, beyond which the squared envelope holds nothing."""
        lines = self._cut(self._masks[band])
        # Moved down to 0 Hz, the band keeps its envelope and needs only twice its width as a rate.
        size = fft.next_fast_len(max(2 * len(lines), 16), real=True)
        lines *= 1 / (np.abs(lines).max() or 1)
        analytic = fft.ifft(lines, size, norm="forward")
        power = np.abs(analytic[: -(-size * self._samples // self._size)]) ** 2
        taper = hann(len(power))
        if self._trusted is not None:
            taper *= self._trusted[np.arange(len(power)) * self._size // size]
        level = (power * taper).sum()
        spectrum = fft.rfft((power - level / (taper.sum() or 1)) * taper, size)[: len(lines)]
        return EnvelopeSpectrum(rate_hz / self._size, np.abs(spectrum) * (2 / (level or 1)))

    def _cut(self, mask: np.ndarray) -> np.ndarray:
        """The lines of the long FFT, from the first that the mask passes to the last."""
        passed = np.flatnonzero(mask >= min(_CLOSED, mask.max()))
        first = max(int((passed[0] - 1) * self._lines_per_row), 0)
        stop = min(int((passed[-1] + 1) * self._lines_per_row) + 1, len(self._spectrum))
        places = np.arange(len(mask)) * self._lines_per_row
        gains = np.interp(np.arange(first, stop), places, mask).astype(np.float32)
        return np.asarray(self._spectrum[first:stop] * gains)


def _filters(masks: np.ndarray, window: int, reach: int, size: int) -> np.ndarray:
    """The gains, on an FFT of `size`, of zero-phase filters that end `reach` samples each way.

    Joining the rows by straight lines multiplies their periodic response by a squared sinc.
    """
    lags = np.arange(-reach, reach + 1)
    taps = np.zeros((len(masks), size), np.float32)
    taps[:, lags] = fft.irfft(masks, window)[:, lags % window] * np.sinc(lags / window) ** 2
    return np.ascontiguousarray(fft.rfft(taps).real)


def _centre(x: np.ndarray) -> tuple[np.ndarray, np.floating]:
    """x standardised, and the scale that restores it: in float32, unless that is too narrow."""
    scaled = standardise(x)
    narrow = _FLOAT32_SCALES[0] < scaled.rms < _FLOAT32_SCALES[1]
    return scaled.x, np.float32(scaled.rms) if narrow else np.float64(scaled.rms)
