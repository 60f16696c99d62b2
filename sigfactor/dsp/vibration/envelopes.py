"""The envelopes of a signal's frequency bands, all on one slow clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft, ndimage

from sigfactor.dsp.long_fft import long_rfft
from sigfactor.dsp.spectrogram import hann
from sigfactor.dsp.vibration.lines import noise_floor, tasks_of
from sigfactor.threads import parallel_map

_DITHER = 5e-4  # without noise, whitening turns the leakage of a pure tone into lines
_FADE_PARTS = 200
_FLOOR_BLOCK_HZ = 20.0
_TONE_CEILING = 6.0  # times the floor; any lower cuts the faint harmonics of a buried fault
_KNEE = 2.0  # in median powers: linear below, so a knock counts for little more than an impact
_FINEST_SPLIT = 8
_BLOCK_SAMPLES = 2**16  # that one thread takes at a time
_MARGIN = 1024  # samples on each side of a block that is resampled


@dataclass(frozen=True, slots=True)
class Carrier:
    """A signal at unit variance, and its one-sided spectrum."""

    x: np.ndarray
    plain: np.ndarray
    whitened: np.ndarray  # the resonances divided out and the tones cut down to the noise
    floor: np.ndarray  # the power between the tones
    seconds: float

    @classmethod
    def of(cls, x: np.ndarray, rate_hz: float) -> Self:
        """`x` is float32 with zero mean and unit variance, and of a length that the FFT likes."""
        faded = np.empty_like(x)

        def add_dither(first: int) -> None:
            part = slice(first, first + _BLOCK_SAMPLES)
            rng = np.random.Generator(np.random.PCG64(0).advance(first // 2))  # two to a draw
            dither = rng.random(len(x[part]), np.float32) - np.float32(0.5)
            np.add(x[part], np.float32(_DITHER * 12**0.5) * dither, out=faded[part])

        parallel_map(add_dither, range(0, len(x), _BLOCK_SAMPLES))
        _fade(faded, len(x) // _FADE_PARTS + 1)
        plain = long_rfft(faded)
        seconds = len(x) / rate_hz
        return cls(
            faded, plain, *_whiten(plain, max(31, round(_FLOOR_BLOCK_HZ * seconds))), seconds
        )

    @property
    def nyquist_hz(self) -> float:
        return (len(self.plain) - 1) / self.seconds

    def steadied(self, angle: np.ndarray) -> "Carrier":
        """Resampled at even steps of `angle`, which rises from 0 to 1 at even steps of time."""
        x, clock = np.empty_like(self.x), np.linspace(0, len(self.x), len(angle))

        def resample(first: int) -> None:
            """By a cubic spline through the block at twice its rate."""
            out = x[first : first + _BLOCK_SAMPLES]
            places = np.interp(np.arange(first, first + len(out)) / len(x), angle, clock)
            start = int(places[0]) - _MARGIN
            size = fft.next_fast_len(int(places[-1]) + _MARGIN - start, real=True)
            block = self.x.take(np.arange(start, start + size), mode="wrap")
            spectrum = fft.rfft(_fade(block, _MARGIN // 2))
            turn = np.arange(len(spectrum), dtype=np.float32) * np.float32(np.pi / size)
            spectrum *= 6 / (2 + np.cos(turn))  # the spline's prefilter, and 2 for the rate
            dense = fft.irfft(spectrum, 2 * size)
            ndimage.map_coordinates(dense, 2 * (places[None] - start), out, prefilter=False)

        parallel_map(resample, range(0, len(x), _BLOCK_SAMPLES))
        return Carrier.of(x, len(x) / self.seconds)


def _whiten(plain: np.ndarray, block: int) -> tuple[np.ndarray, np.ndarray]:
    """The whitened spectrum, and its floor from the medians of blocks."""
    whitened, floor = np.empty_like(plain), np.empty(len(plain), np.float32)
    step = block * (_BLOCK_SAMPLES // block + 8)

    def fill(first: int) -> None:
        part, before = slice(first, first + step), min(first, block)
        wider = plain[first - before : part.stop + block]  # the floor runs between the medians
        power, own = wider.real**2 + wider.imag**2, slice(before, before + step)
        floor[part] = noise_floor(power, block)[own]
        gain = 1 / np.sqrt(np.maximum(floor[part], power[own] / _TONE_CEILING))
        np.multiply(plain[part], gain, out=whitened[part])

    parallel_map(fill, range(0, len(plain), step))
    return whitened, floor


def _fade(x: np.ndarray, samples: int) -> np.ndarray:
    """In place, since the step from the last sample to the first would leak into empty bands."""
    ramp = hann(2 * samples)[:samples]
    x[:samples] *= ramp
    x[-samples:] *= ramp[::-1]
    return x


def grid(bins: int, narrowest: float) -> list[list[slice]]:
    """The whole spectrum, its halves, its quarters and so on. Neighbours overlap by half."""
    levels = [[slice(0, bins)]]
    parts = 2
    while parts == 2 or (parts <= _FINEST_SPLIT and bins / parts >= narrowest):
        half = bins // (2 * parts)
        levels.append([slice(i * half, (i + 2) * half) for i in range(2 * parts - 1)])
        parts *= 2
    return levels


def demodulate(bands: Sequence[np.ndarray], lines: int, *, compress: bool = True) -> np.ndarray:
    """The first `lines` Fourier coefficients of each band's squared envelope, a row for each.

    A band is a slice of a one-sided spectrum. `compress` takes ln(1 + power / knee), so that a few
    loud knocks cannot drown a train of faint impacts.
    """
    sizes = np.array([fft.next_fast_len(max(len(b), lines) + lines, real=True) for b in bands])
    coefficients = np.empty((len(bands), lines), np.complex64)

    def fill(chosen: np.ndarray) -> None:
        padded = np.zeros((len(chosen), sizes[chosen[0]]), np.complex64)
        for row, i in zip(padded, chosen, strict=True):
            row[: len(bands[i])] = bands[i]
        coefficients[chosen] = fft.rfft(_envelopes(padded, compress), norm="forward")[:, :lines]

    # Bands of one size go together, and the widest first, so that the threads end together.
    groups = [(np.flatnonzero(sizes == size), size) for size in np.unique(sizes)[::-1]]
    parallel_map(fill, [rows[task] for rows, size in groups for task in tasks_of(len(rows), size)])
    coefficients[:, 0] = 0
    return coefficients


def _envelopes(padded: np.ndarray, compress: bool) -> np.ndarray:
    parts = fft.ifft(padded, norm="ortho", overwrite_x=True).view(np.float32)
    np.square(parts, out=parts)
    power = parts[:, ::2] + parts[:, 1::2]
    sample = np.sort(power[:, :: 1 + power.shape[1] // 4096])
    power *= 1 / (_KNEE * sample[:, sample.shape[1] // 2, None] + np.float32(1e-30))
    if compress:
        power += 1
        np.log(power, out=power)
    return np.asarray(power)
