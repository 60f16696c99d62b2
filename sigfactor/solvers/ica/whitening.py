"""Principal axes, the rank, and the white data that the algorithms start from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sigfactor.solvers.ica.tiles import TILE, Tiles
from sigfactor.threads import parallel_map, thread_count

_CHUNK = 6 * TILE
_SAMPLE_FLOOR = 1e-4  # a sample may miss a brief source altogether
_ABOVE_ROUNDING = 4  # an axis must hold this many times the variance that rounding gives it


@dataclass(frozen=True, slots=True)
class Axes:
    """Principal axes, the strongest first."""

    directions: np.ndarray  # (channels, axes), orthonormal
    variances: np.ndarray

    def __len__(self) -> int:
        return len(self.variances)

    def first(self, count: int) -> Self:
        return type(self)(self.directions[:, :count], self.variances[:count])

    @property
    def whitener(self) -> np.ndarray:
        """Takes channels to white data."""
        return np.asarray((self.directions / np.sqrt(self.variances)).T)

    def mixing(self, W: np.ndarray) -> np.ndarray:
        """Takes the sources of the unmixing W back to channels."""
        return np.asarray((self.directions * np.sqrt(self.variances)) @ np.linalg.inv(W))


def covariance(X: np.ndarray | Tiles) -> np.ndarray:
    """X X^T / samples, for rows with zero mean.

    Tiles are multiplied in double precision and an array in its own. The long sums are float64.
    """
    if isinstance(X, Tiles):
        parts, samples = [batch.swapaxes(0, 1) for batch in X.batches()], X.samples
    else:
        parts, samples = _chunks(X), X.shape[1]

    def add_up(share: list[np.ndarray]) -> np.ndarray:
        total = np.zeros((len(share[0]),) * 2)
        for part in share:
            chunk = part if part.ndim == 2 else part.astype(np.float64, "C").reshape(len(part), -1)
            total += chunk @ chunk.T
        return total

    threads = min(thread_count(), len(parts))
    shares = [parts[first::threads] for first in range(threads)]
    return np.asarray(np.sum(parallel_map(add_up, shares), axis=0) / samples)


def principal_axes(C: np.ndarray, floor: float, rounding: np.ndarray | None = None) -> Axes:
    """The axes of the covariance C that hold more than `floor` of the strongest's variance.

    `rounding` is the variance that quantisation adds to each channel. It lifts an empty axis, such
    as the one that an average reference leaves, and ICA would make a ghost component of it.
    """
    variances, directions = np.linalg.eigh(C)
    real = variances > max(floor * variances[-1], 0)
    if rounding is not None:
        real &= variances > _ABOVE_ROUNDING * (rounding @ directions**2)
    kept = np.flatnonzero(real)[::-1]
    directions = directions[:, kept]
    largest = directions[abs(directions).argmax(axis=0), np.arange(len(kept))]
    return Axes(directions * np.sign(largest), variances[kept])


def white_sample(Z: Tiles, thinning: int, seed: int) -> Tiles:
    """One sample in `thinning`, made white again with the least change of its axes.

    They are far apart, since neighbours repeat each other, and uneven, so that no wave is aliased.
    """
    picks = thinning * np.arange(TILE // thinning)
    picks += np.random.default_rng(seed).integers(thinning, size=len(picks))
    picked = np.concatenate(parallel_map(lambda batch: batch.take(picks, axis=2), Z.batches()))
    X = picked[:-1].swapaxes(0, 1).reshape(Z.rows, -1)  # the last tile is padded
    X -= X.mean(axis=1, keepdims=True)
    axes = principal_axes(covariance(X), _SAMPLE_FLOOR)
    return Tiles.of(X).overwritten((axes.directions @ axes.whitener).astype(np.float32))


def product(M: np.ndarray, X: np.ndarray) -> np.ndarray:
    """M X in X's precision, shared among the threads."""
    M, out = M.astype(X.dtype), np.empty((len(M), X.shape[1]), X.dtype)
    pairs = list(zip(_chunks(X), _chunks(out), strict=True))
    parallel_map(lambda pair: np.matmul(M, pair[0], out=pair[1]), pairs)
    return out


def _chunks(X: np.ndarray) -> list[np.ndarray]:
    return [X[:, start : start + _CHUNK] for start in range(0, X.shape[1], _CHUNK)]
