"""Finds mains hum in one channel, so that it can be subtracted.

A notch filter rings: it spreads each burst of a signal into the quiet around it. Here each
harmonic is instead a sine whose amplitude and phase change slowly, fitted mostly where the signal
is quiet and the hum is plain to see.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from sigfactor.runs import blocks_of

_CYCLES = 3  # of the mains, in one block
_SEARCH_BLOCKS = 96  # about five seconds, over which the frequency holds still
_ZOOM = 2  # frequencies tried for each one that a segment resolves
_OFF_NOMINAL_HZ = 1.0
_MOST_HARMONICS = 9
_FALSE_ALARM = 1e-4  # for a channel without hum
_FAINTEST = 0.03  # of the channel's RMS; fainter hum changes no envelope
_SMOOTHING_BLOCKS = (10.0, 5.0, 2.5)  # the quicker ones are for hum that swells with each movement
_CLEARLY_BETTER = 0.8
_REFINEMENTS = 4


@dataclass(frozen=True, slots=True)
class Hum:
    rate_hz: float
    mains_hz: float  # as measured
    harmonics: tuple[int, ...]
    amplitudes: np.ndarray  # (blocks, harmonics), complex, with the phase at sample 0
    share: float  # of the channel's power
    unsteady_share: float  # of the power left, the part that lies within 8 Hz of the lines

    def wave(self, samples: int) -> np.ndarray:
        """The hum itself, to subtract from the channel."""
        lines = self.rate_hz, self.mains_hz, self.harmonics
        with_last_part = np.vstack((self.amplitudes, self.amplitudes[-1]))
        turned = with_last_part * _turns(*lines, len(with_last_part)).conj()
        return np.asarray(turned.view(float) @ _basis(*lines)[0][2:]).ravel()[:samples]


@dataclass(frozen=True, slots=True)
class _Lines:
    mains_hz: float
    harmonics: tuple[int, ...]
    power: float


@dataclass(frozen=True, slots=True)
class _Blocks:
    """The least-squares sines of each block."""

    amplitudes: np.ndarray  # (blocks, harmonics), complex, with the phase at sample 0
    weights: np.ndarray  # (blocks, 1), the inverse of the power that the sines leave
    leftover: float  # the mean of that power
    power: float  # the mean power with the sines, but without offset and drift


def find_hum(
    x: np.ndarray, rate_hz: float, *, nominal_hz: Sequence[float], top_hz: float, valid: np.ndarray
) -> Hum | None:
    """The strongest hum near one of `nominal_hz`, or None if there is none.

    Harmonics above `top_hz`, and samples that are not `valid`, are ignored.
    """
    found = [lines for hz in nominal_hz if (lines := _find(x, rate_hz, hz, top_hz, valid))]
    if not found:
        return None
    lines = max(found, key=lambda lines: lines.power)
    rough = _follow(x, rate_hz, lines.mains_hz, lines.harmonics, valid)
    if rough.share < 0.2:
        return rough
    # Strong hum leaves a residue unless its frequency is exact. Its phase shows what is missing.
    steps = (rough.amplitudes[1:] * rough.amplitudes[:-1].conj()).sum(axis=0)
    strongest = int(np.abs(steps).argmax())
    turns = np.angle(steps[strongest]) / (2 * np.pi * lines.harmonics[strongest])
    mains_hz = lines.mains_hz + float(turns) * rate_hz / _block_size(rate_hz, lines.mains_hz)
    return _follow(x, rate_hz, mains_hz, lines.harmonics, valid)


def _follow(
    x: np.ndarray, rate_hz: float, mains_hz: float, harmonics: tuple[int, ...], valid: np.ndarray
) -> Hum:
    blocks = _fit_blocks(x, rate_hz, mains_hz, harmonics, valid)
    followed = steady = _smoothed(blocks.amplitudes, blocks.weights, _SMOOTHING_BLOCKS[0])
    if (width := _best_smoothing(blocks)) != _SMOOTHING_BLOCKS[0]:
        followed = _smoothed(blocks.amplitudes, blocks.weights, width)

    unsteady = _power((blocks.amplitudes - steady) * (blocks.weights > 0))
    return Hum(
        rate_hz,
        mains_hz,
        harmonics,
        followed,
        share=max(0.0, 1 - (unsteady + blocks.leftover) / (blocks.power + 1e-300)),
        unsteady_share=unsteady / (unsteady + blocks.leftover + 1e-300),
    )


def _smoothed(amplitudes: np.ndarray, weights: np.ndarray, width: float) -> np.ndarray:
    total = gaussian_filter1d(weights, width, axis=0) + 1e-300
    steady = np.zeros_like(amplitudes)
    # Smoothing what is left, again and again, follows a drifting phase without lag.
    for _ in range(_REFINEMENTS):
        steady += gaussian_filter1d(weights * (amplitudes - steady), width, axis=0) / total
    return steady


def _best_smoothing(blocks: _Blocks) -> float:
    """The slowest with which the even blocks foretell the odd ones about as well as with any."""
    even = blocks.weights.copy()
    even[1::2] = 0
    misses = (_smoothed(blocks.amplitudes, even, w) - blocks.amplitudes for w in _SMOOTHING_BLOCKS)
    errors = np.array([_power(miss * np.sqrt(blocks.weights - even)) for miss in misses])
    return _SMOOTHING_BLOCKS[int(np.argmax(_CLEARLY_BETTER * errors <= errors.min()))]


def _find(
    x: np.ndarray, rate_hz: float, nominal_hz: float, top_hz: float, valid: np.ndarray
) -> _Lines | None:
    """Test each harmonic, in each few seconds, for a sine that explains the quiet blocks."""
    count = min(_MOST_HARMONICS, int(top_hz / nominal_hz))
    size = _block_size(rate_hz, nominal_hz)
    if count == 0 or len(x) < 8 * size:
        return None
    harmonics = np.arange(1, count + 1)
    blocks = _fit_blocks(x, rate_hz, nominal_hz, tuple(harmonics), valid)
    length = min(_SEARCH_BLOCKS, len(blocks.weights))
    starts = np.linspace(0, len(blocks.weights) - length, -(-len(blocks.weights) // length))
    rows = starts.astype(int)[:, None] + np.arange(length)
    # (harmonics, segments, blocks), as sums along the last axis are much the fastest.
    weights, amplitudes = blocks.weights[rows, 0], blocks.amplitudes.T.take(rows, axis=1)
    weighted = weights * amplitudes

    offsets_hz = fft.fftfreq(_ZOOM * length, size / rate_hz)
    sums = fft.fft(weighted, len(offsets_hz))
    near = np.abs(offsets_hz) <= _OFF_NOMINAL_HZ * harmonics[:, None, None]
    spectrum = (sums.real**2 + sums.imag**2) * near
    total = weights.sum(axis=1) + 1e-300
    explained = spectrum.max(axis=2) / total
    share = explained / (np.vecdot(weighted, amplitudes).real + 1e-300)
    # Fisher's test: the chance that noise gives one sine this share.
    tried = len(rows) * near.sum()
    chance = tried * np.maximum(1 - share, 0) ** np.maximum((weights > 0).sum(axis=1) - 1, 0)
    power = explained / total / 2 * (chance < _FALSE_ALARM)
    if power.sum(axis=0).max() <= _FAINTEST**2 * blocks.power:
        return None

    strongest = int(power.sum(axis=1).argmax())
    peaks_hz = offsets_hz[spectrum[strongest].argmax(axis=1)]
    offset_hz = np.average(peaks_hz, weights=power[strongest]) / harmonics[strongest]
    present = tuple(harmonics[power.any(axis=1)])
    return _Lines(nominal_hz + float(offset_hz), present, float(power.sum()))


def _fit_blocks(
    x: np.ndarray, rate_hz: float, mains_hz: float, harmonics: tuple[int, ...], valid: np.ndarray
) -> _Blocks:
    basis, inverse = _basis(rate_hz, mains_hz, harmonics)
    size = basis.shape[1]
    blocks = blocks_of(x, size)
    usable = np.ones(len(blocks), dtype=bool)
    if not valid.all():
        usable = blocks_of(valid, size).sum(axis=1) > 0.9 * size
    parts = blocks @ inverse
    energy = np.einsum("ij,ij->i", blocks, blocks)
    explained = np.einsum("ij,ij->i", parts @ (basis @ basis.T), parts)
    leftover = np.maximum(energy - explained, 0) * usable / size
    amplitudes = parts.view(complex)[:, 1:] * _turns(rate_hz, mains_hz, harmonics, len(blocks))
    # A block that the sines happen to fill must not outweigh all the others.
    floor = 1e-3 * leftover.mean() + 1e-14 * energy.mean() / size + 1e-100
    return _Blocks(
        amplitudes,
        weights=(usable / (leftover + floor))[:, None],
        leftover=float(leftover.mean()),
        power=float(leftover.mean()) + _power(amplitudes * usable[:, None]),
    )


def _block_size(rate_hz: float, mains_hz: float) -> int:
    return round(_CYCLES * rate_hz / mains_hz)


@lru_cache(maxsize=16)
def _basis(
    rate_hz: float, mains_hz: float, harmonics: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of an offset, a slope and each harmonic's cosine and negated sine; their inverse."""
    ticks = np.arange(_block_size(rate_hz, mains_hz))
    sines = np.exp(-2j * np.pi * mains_hz / rate_hz * np.outer(ticks, harmonics)).view(float).T
    basis = np.vstack((np.ones(len(ticks)), np.linspace(-1, 1, len(ticks)), sines))
    return basis, np.linalg.pinv(basis)


@lru_cache(maxsize=4)
def _turns(rate_hz: float, mains_hz: float, harmonics: tuple[int, ...], count: int) -> np.ndarray:
    """Factors that undo the phase that each harmonic has reached at the start of each block."""
    cycles = mains_hz / rate_hz * _block_size(rate_hz, mains_hz)
    return np.asarray(np.exp(-2j * np.pi * cycles * np.outer(np.arange(count), harmonics)))


def _power(amplitudes: np.ndarray) -> float:
    return float(np.vdot(amplitudes, amplitudes).real / len(amplitudes) / 2)
