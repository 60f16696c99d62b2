"""A matrix as the passes read it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from sigfactor.solvers.beta.compiled.passes import MISSING
from sigfactor.solvers.strips import STRIP, aligned_zeros, from_strips
from sigfactor.threads import parallel_map

_BLOCK_ENTRIES = 2**19  # laid out at one time, within the cache


@dataclass(frozen=True, slots=True)
class Cells:
    V: np.ndarray  # float32 (strips, rows, STRIP); MISSING in the holes and the padding
    holes: np.ndarray  # (strips,): true where a strip has either
    columns: int
    row_counts: np.ndarray  # of the entries that are not missing
    row_means: np.ndarray  # over those entries; 0 for a row with none
    live_columns: np.ndarray  # true where a column has any

    @property
    def rows(self) -> int:
        return int(self.V.shape[1])

    @property
    def observed(self) -> int:
        return int(self.row_counts.sum())

    @classmethod
    def of_strips(cls, V: np.ndarray, columns: int) -> Self:
        """Takes V over, and marks its padding."""
        V[-1, :, (columns - 1) % STRIP + 1 :] = MISSING
        holes = V.reshape(len(V), -1).min(axis=1) < 0
        missing = V[holes] < 0
        counts = len(V) * STRIP - missing.sum(axis=(0, 2))
        live = np.ones((len(V), STRIP), np.bool_)
        live[holes] = ~missing.all(axis=1)
        sums = np.einsum("sit->si", V)
        sums[holes] = np.einsum("sit->si", np.maximum(V[holes], 0))
        means = sums.sum(axis=0, dtype=np.float64) / np.maximum(counts, 1)
        return cls(V, holes, columns, counts, means, live.ravel()[:columns])

    def mean_square(self) -> float:
        squares = np.einsum("sit,sit->si", self.V, self.V).sum(dtype=np.float64)
        return float(squares - (self.V.size - self.observed) * MISSING**2) / self.observed

    def dense(self) -> np.ndarray:
        return from_strips(self.V, self.columns)

    def take(self, columns: np.ndarray) -> "Cells":
        return lay_out(self.V[columns // STRIP, :, columns % STRIP].T)


def lay_out(matrix: np.ndarray, convert: Callable[[np.ndarray], np.ndarray] = np.asarray) -> Cells:
    """`matrix` is (rows, columns), of a mean near 1 once each block of columns is converted.

    NaN or MISSING marks a hole.
    """
    rows, columns = matrix.shape
    V = aligned_zeros((-(-columns // STRIP), rows, STRIP), np.float32)
    step = max(_BLOCK_ENTRIES // (rows * STRIP), 1)

    def fill(first: int) -> None:
        block = convert(matrix[:, first * STRIP : (first + step) * STRIP])
        part, (whole, rest) = V[first : first + step], divmod(block.shape[1], STRIP)
        part[:whole] = block[:, : whole * STRIP].reshape(rows, whole, STRIP).transpose(1, 0, 2)
        part[whole:, :, :rest] = block[:, whole * STRIP :]
        np.fmax(part, MISSING, out=part)

    parallel_map(fill, range(0, len(V), step))
    return Cells.of_strips(V, columns)
