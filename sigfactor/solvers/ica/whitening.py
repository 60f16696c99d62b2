"""Principal axes, the rank, and the white data that the algorithms start from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sigfactor.solvers.ica.passes import TILE, Tiles
from sigfactor.threads import parallel_map, thread_count

_CHUNK = 8 * TILE
_WORTH_A_THREAD = 500_000  # values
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


def covariance(X: np.ndarray, precision: type[np.floating]) -> np.ndarray:
    """X X^T / samples, for rows with zero mean. The long sums are float64."""

    def add_up(spans: list[slice]) -> np.ndarray:
        total = np.zeros((len(X), len(X)))
        for span in spans:
            chunk = X[:, span].astype(precision, copy=False)
            total += chunk @ chunk.T
        return total

    return np.asarray(np.sum(parallel_map(add_up, _shares(X)), axis=0) / X.shape[1])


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


def whiten(X: np.ndarray, whitener: np.ndarray, precision: type[np.floating]) -> Tiles:
    white, whitener = Tiles.empty(len(whitener), X.shape[1]), whitener.astype(precision)

    def fill(spans: list[slice]) -> None:
        for span in spans:
            white.put(span.start, whitener @ X[:, span].astype(precision, copy=False))

    parallel_map(fill, _shares(X))
    return white


def _shares(X: np.ndarray) -> list[list[slice]]:
    """The chunks of samples for each thread."""
    spans = [slice(start, start + _CHUNK) for start in range(0, X.shape[1], _CHUNK)]
    threads = min(thread_count(), 1 + X.size // _WORTH_A_THREAD)
    return [spans[first::threads] for first in range(threads)]
