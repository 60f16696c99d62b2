"""Line spectra, scaled so that noise has mean 1, and the combs of harmonics in them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft

from sigfactor.dsp.spectrogram import hann
from sigfactor.runs import slices
from sigfactor.threads import parallel_map

HARMONICS = 5
_FFT_ROWS = 4  # SciPy's FFT takes rows in fours, one to a vector lane
_LONG_ROW = 400_000  # four of these overflow the cache, and are slower together than apart
_TASK_VALUES = 2**17  # enough to repay a task of their own, and few enough for the cache
_WARP_OVERSAMPLING = 8  # samples to the fastest cycle, enough for straight-line interpolation


@dataclass(frozen=True, slots=True)
class Lines:
    values: np.ndarray  # (spectra, points)
    step_hz: float

    @property
    def hertz(self) -> np.ndarray:
        return np.arange(self.values.shape[-1]) * self.step_hz

    def at(self, hertz: np.ndarray | float) -> np.ndarray:
        """Each spectrum at these frequencies. Past the end it repeats its last point."""
        points = np.rint(np.abs(hertz) / self.step_hz).astype(np.intp)
        return np.take(self.values, points, axis=1, mode="clip")

    def take(self, rows: list[int] | np.ndarray) -> "Lines":
        return Lines(self.values[rows], self.step_hz)

    def replaced(self, where: np.ndarray, value: float) -> "Lines":
        values = self.values.copy()
        np.copyto(values, value, where=where)  # several times faster than np.where on long runs
        return Lines(values, self.step_hz)

    def log1p(self) -> "Lines":
        values = self.values + 1
        return Lines(np.log(values, out=values), self.step_hz)

    def smoothed(self, width_hz: float) -> "Lines":
        """Under a Hann kernel whose equivalent width is `width_hz`, on a grid to match."""
        points = width_hz / self.step_hz
        if points <= 3.3:  # no wider than a line already is
            return self
        stride = max(1, int(points / 5))
        kernel = np.hanning((int(2 * points) | 1) + 2)[1:-1].astype(np.float32)
        kernel /= kernel.sum()

        def smooth(rows: np.ndarray) -> Lines:
            padded = np.pad(rows, ((0, 0), (len(kernel) // 2,) * 2), mode="edge")
            windows = np.lib.stride_tricks.sliding_window_view(padded, len(kernel), axis=1)
            return Lines(
                np.einsum("ijk,k->ij", windows[:, ::stride], kernel), self.step_hz * stride
            )

        return by_rows(smooth, self.values)


def tasks_of(rows: int, width: int) -> list[slice]:
    """Groups of rows, each of which one thread transforms at one time."""
    step = _FFT_ROWS * max(_TASK_VALUES // (_FFT_ROWS * width), 1) if width < _LONG_ROW else 1
    return slices(rows, step)


def by_rows(function: Callable[[np.ndarray], Lines], rows: np.ndarray) -> Lines:
    """`function(rows)`, spread over the threads."""
    parts = parallel_map(lambda task: function(rows[task]), tasks_of(len(rows), rows.shape[-1]))
    if len(parts) == 1:
        return parts[0]
    return Lines(np.concatenate([part.values for part in parts]), parts[0].step_hz)


def noise_floor(power: np.ndarray, block: int) -> np.ndarray:
    """The mean that noise alone would have along the last axis, from the medians of blocks."""
    points = power.shape[-1]
    count = max(1, points // block)
    block = min(block, points)
    blocks = power[..., : count * block].reshape(*power.shape[:-1], count, block)
    medians = np.sort(blocks)[..., block // 2] / np.float32(np.log(2)) + np.float32(1e-30)
    ramp = np.arange(block, dtype=np.float32) / block
    between = medians[..., :-1, None] + np.diff(medians)[..., None] * ramp
    floor = np.empty_like(power)
    first, last = block // 2, block // 2 + (count - 1) * block
    floor[..., :first] = medians[..., :1]
    floor[..., first:last] = between.reshape(*power.shape[:-1], -1)
    floor[..., last:] = medians[..., -1:]
    return floor


def waves(coefficients: np.ndarray, angle: np.ndarray | None = None) -> np.ndarray:
    """Rows of Fourier coefficients as waves, at even steps of time or of `angle`.

    `angle` rises from 0 to 1 over the record, and is given at even steps of time.
    """
    lines = coefficients.shape[1]
    size = fft.next_fast_len(2 * lines, real=True)
    if angle is None:
        return np.asarray(fft.irfft(coefficients, size, norm="forward"))
    size = fft.next_fast_len(3 * lines, real=True)
    dense = fft.irfft(coefficients, fft.next_fast_len(_WARP_OVERSAMPLING * lines), norm="forward")
    clock = np.linspace(0, dense.shape[1], len(angle))
    places = np.interp(np.arange(size) / size, angle, clock)
    before = places.astype(np.intp)
    left, right = (np.take(dense, before + step, axis=1, mode="wrap") for step in (0, 1))
    return np.asarray(left + (right - left) * (places - before).astype(np.float32))


def extended(places: np.ndarray, known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`np.interp`, but the first and the last straight line go on past the ends."""
    slopes = np.diff(values)[[0, -1]] / np.diff(known)[[0, -1]]
    before, after = np.minimum(places - known[0], 0), np.maximum(places - known[-1], 0)
    return np.asarray(np.interp(places, known, values) + slopes[0] * before + slopes[1] * after)


def line_spectra(rows: np.ndarray, seconds: float, top_hz: float, floor_hz: float) -> Lines:
    """The Hann spectrum of each row, padded twofold, over a floor that is `floor_hz` wide."""
    size = rows.shape[-1]
    spectrum = fft.rfft(rows * hann(size), 2 * size)[..., : int(2 * seconds * top_hz)]
    power = spectrum.real**2 + spectrum.imag**2
    power /= noise_floor(power, max(100, round(2 * seconds * floor_hz)))
    power[..., -1] = 1  # what `Lines.at` gives for a harmonic that is out of reach
    return Lines(power, 0.5 / seconds)


def comb(evidence: Lines, rates_hz: np.ndarray, shift: float = 0.0) -> np.ndarray:
    """The mean of the first harmonics without the strongest, since one line proves nothing."""
    total = top = evidence.at(rates_hz * (1 + shift))
    for harmonic in range(2, HARMONICS + 1):
        line = evidence.at(rates_hz * (harmonic + shift))
        total, top = total + line, np.maximum(top, line)
    return np.asarray((total - top) / (HARMONICS - 1))


def rates_between(lines: Lines, low_hz: float, high_hz: float) -> np.ndarray:
    """Rates so close that no harmonic of a comb skips a point."""
    return np.linspace(low_hz, high_hz, 2 + int((high_hz - low_hz) / lines.step_hz * HARMONICS))


def near_multiples(
    hertz: np.ndarray, spacing_hz: float | np.ndarray, width_hz: float | np.ndarray
) -> np.ndarray:
    """True within `width_hz` of a multiple of `spacing_hz`."""
    return np.asarray(np.abs(hertz - np.rint(hertz / spacing_hz) * spacing_hz) <= width_hz)
