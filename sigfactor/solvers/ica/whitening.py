"""Principal axes, the rank, and the white sample that a fit starts on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sigfactor.solvers.ica.products import covariance
from sigfactor.solvers.ica.tiles import TILE, Tiles
from sigfactor.threads import parallel_map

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
