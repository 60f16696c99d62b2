"""Seeded envelopes at 1000 Hz whose synergies are shifted by known amounts."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import linear_sum_assignment

RATE_HZ = 1000.0

_BURSTS_PER_SAMPLE = 0.003
_BURST_WIDTH = 25
_NOISE_WIDTH = 10


@dataclass(frozen=True, slots=True)
class Shifted:
    trials: np.ndarray  # (trials, muscles, samples)
    W: np.ndarray
    shifts: np.ndarray  # (muscles or trials, rank), in samples; positive is later
    weights: np.ndarray  # behind each shift: W, or the gains

    def shift_error(self, W: np.ndarray, shifts: np.ndarray) -> float:
        """The RMS error of a fit's shifts, less each synergy's offset, which is unknowable."""
        _, order = linear_sum_assignment(self.W.T @ W, maximize=True)
        error = np.where(self.weights > 0, shifts[:, order] - self.shifts, 0)
        error = error - np.average(error, axis=0, weights=self.weights**2)
        return float(np.sqrt(np.mean(error[self.weights > 0] ** 2)))


def delayed_muscles(
    *,
    muscles: int = 12,
    samples: int = 4000,
    rank: int = 3,
    largest: int = 30,
    noise: float = 0.05,
    seed: int = 0,
) -> Shifted:
    """One record of irregular bursts, which reach each muscle with a delay of its own."""
    rng = np.random.default_rng(seed)
    W = _weights(muscles, rank, rng)
    H = _bursts((rank, samples + 2 * largest), rng)
    delays = rng.integers(-largest, largest + 1, W.shape)
    times = largest + np.arange(samples) - delays[:, :, None]
    V = np.einsum("mk,mkt->mt", W, H[np.arange(rank)[:, None], times])
    return Shifted(_noisy(V[None], noise, rng), W, delays, W)


def jittered_trials(
    *,
    trials: int = 10,
    muscles: int = 12,
    samples: int = 1200,
    rank: int = 3,
    largest: int = 60,
    noise: float = 0.05,
    seed: int = 0,
) -> Shifted:
    """Trials in which each synergy fires once, early or late and weakly or strongly."""
    rng = np.random.default_rng(seed)
    W = _weights(muscles, rank, rng)
    shifts = rng.integers(-largest, largest + 1, (trials, rank))
    gains = rng.uniform(0.7, 1.3, (trials, rank))
    peaks = np.linspace(0.3, 0.7, rank) * samples + shifts
    H = np.exp(-0.5 * ((np.arange(samples) - peaks[:, :, None]) / (0.05 * samples)) ** 2)
    return Shifted(_noisy(W @ (gains[:, :, None] * H), noise, rng), W, shifts, gains)


def independent_muscles(
    *, trials: int = 1, muscles: int = 12, samples: int = 2000, seed: int = 0
) -> np.ndarray:
    """Bursts with no common drive, shaped (trials, muscles, samples)."""
    rng = np.random.default_rng(seed)
    margin = 4 * _BURST_WIDTH
    bursts = _bursts((trials, muscles, samples + 2 * margin), rng)[:, :, margin:-margin]
    return _noisy(bursts, 0.05, rng)


def _weights(muscles: int, rank: int, rng: np.random.Generator) -> np.ndarray:
    W = np.where(rng.random((muscles, rank)) < 0.25, rng.uniform(0.3, 1, (muscles, rank)), 0)
    W[np.arange(muscles), np.arange(muscles) % rank] = rng.uniform(0.6, 1, muscles)
    return W


def _bursts(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    pulses = np.where(rng.random(shape) < _BURSTS_PER_SAMPLE, rng.uniform(30, 70, shape), 0)
    return np.asarray(gaussian_filter1d(pulses, _BURST_WIDTH))


def _noisy(V: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    wander = gaussian_filter1d(rng.standard_normal(V.shape), _NOISE_WIDTH, mode="wrap")
    return np.asarray(np.maximum(V + noise / wander.std() * wander, 0))
