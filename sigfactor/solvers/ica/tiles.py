"""Signals in float32 tiles of a few hundred samples, which stay in a core's cache.

One array holds a recording from its filtering to its sources, since each product overwrites it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sigfactor.solvers.strips import aligned_zeros
from sigfactor.threads import parallel_map

TILE = 336  # samples: an odd number of cache lines, so the rows of a tile do not share cache sets
ROWS = 4  # that a kernel takes at a time
_VALUES_AT_A_TIME = 2**17


@dataclass(frozen=True, slots=True)
class Tiles:
    """A matrix of rows by samples. Past the last sample stand zeros, which add to no sum."""

    tiles: np.ndarray  # (tiles, a multiple of ROWS, TILE). Spare rows are finite, and ignored.
    rows: int
    samples: int

    @classmethod
    def empty(cls, rows: int, samples: int) -> Self:
        shape = (-(-samples // TILE), -(-rows // ROWS) * ROWS, TILE)
        return cls(aligned_zeros(shape, np.float32), rows, samples)

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        packed = cls.empty(*X.shape)
        parallel_map(lambda i: packed.put_row(i, X[i]), range(len(X)))
        return packed

    def array(self) -> np.ndarray:
        """A copy, shaped (rows, samples)."""
        X = np.empty((self.rows, self.samples), np.float32)
        parallel_map(lambda i: np.copyto(X[i], self.row(i)), range(self.rows))
        return X

    def row(self, i: int) -> np.ndarray:
        """A copy."""
        return self.tiles[:, i].flatten()[: self.samples]

    def put_row(self, i: int, x: np.ndarray, gain: float = 1) -> None:
        """Store gain * x, with zeros after it if it is short."""
        whole, rest = divmod(len(x), TILE)
        np.multiply(x[: whole * TILE].reshape(whole, TILE), gain, out=self.tiles[:whole, i])
        self.tiles[whole:, i] = 0
        self.tiles[whole : whole + 1, i, :rest] = gain * x[whole * TILE :]

    def cut(self, samples: int) -> Self:
        """Without the zeros that follow so many samples."""
        return type(self)(self.tiles[: -(-samples // TILE)], self.rows, samples)

    def batches(self) -> list[np.ndarray]:
        """Views of a few tiles each, shaped (tiles, rows, TILE)."""
        size = max(1, _VALUES_AT_A_TIME // (self.rows * TILE))
        return [self.tiles[at : at + size, : self.rows] for at in range(0, len(self.tiles), size)]

    def overwritten(self, M: np.ndarray) -> Self:
        """M X in the place of X, computed in M's precision. M has no more rows than X."""

        def multiply(batch: np.ndarray) -> None:
            batch[:, : len(M)] = M @ batch.astype(M.dtype, copy=False)

        parallel_map(multiply, self.batches())
        return type(self)(self.tiles, len(M), self.samples)
