"""A matrix as the solver holds it: scaled to a maximum of 1, wide, and in float32 strips."""

from dataclasses import dataclass

import numpy as np
from numba import boolean, float32, float64, int64, types, void

from sigfactor.jit import kernel
from sigfactor.solvers.nmf.layout import TINY
from sigfactor.solvers.strips import STRIP, aligned_zeros, from_strips

_SOURCES = [types.Array(kind, 2, "A", readonly=True, aligned=False) for kind in (float32, float64)]
_BLOCK_ENTRIES = 2**18  # held in float64 at once


@dataclass(frozen=True, slots=True)
class Survey:
    """Each channel's range and count, over its observed samples. With none, the range is 0."""

    lowest: np.ndarray
    highest: np.ndarray
    observed: np.ndarray
    blank_samples: np.ndarray  # true where every channel is missing


@dataclass(frozen=True, slots=True)
class Strips:
    """What a pass reads."""

    V: np.ndarray  # (strips, rows, STRIP)
    holes: np.ndarray  # (strips,): true where a negative entry marks a missing one
    columns: int
    means: np.ndarray  # of each row
    energy: float  # the sum of squares
    quietest: float  # the weakest live channel's energy, over that of the mean one

    @property
    def rows(self) -> int:
        return int(self.V.shape[1])

    def dense(self, part: slice = slice(None)) -> np.ndarray:
        """These strips as a float64 matrix with its padding, and each row's mean in its holes."""
        block = self.V[part]
        if self.holes[part].any():
            block = np.where(block < 0, self.means[:, None], block)
        return from_strips(block, len(block) * STRIP).astype(np.float64)

    def gram(self) -> np.ndarray:
        """V V^T."""
        step = max(_BLOCK_ENTRIES // (self.rows * STRIP), 8)
        gram = np.zeros((self.rows, self.rows))
        for first in range(0, len(self.V), step):
            block = self.dense(slice(first, first + step))
            gram += block @ block.T
        return gram


@dataclass(frozen=True, slots=True)
class Matrix:
    strips: Strips
    transposed: bool  # the strips' rows are the samples, since the channels outnumber them
    scale: float  # what the data were divided by
    row_energy: np.ndarray
    column_energy: np.ndarray
    variation: float  # the sum of squares about the grand mean
    blank_samples: np.ndarray

    @property
    def channel_energy(self) -> np.ndarray:
        return self.column_energy if self.transposed else self.row_energy


def survey(V: np.ndarray) -> Survey:
    """V is (channels, samples), float32 or float64 in any order, with NaN for a missing entry."""
    lowest, highest = np.full(len(V), np.inf), np.full(len(V), -np.inf)
    observed, blank = np.zeros(len(V), np.int64), np.ones(V.shape[1], np.bool_)
    _survey(V, lowest, highest, observed, blank)
    lowest[observed == 0] = highest[observed == 0] = 0
    return Survey(lowest, highest, observed, blank)


def pack(V: np.ndarray, facts: Survey, baseline: np.ndarray | None = None) -> Matrix:
    """Lay out V less each channel's `baseline`. That must be finite, >= 0, and not all zero."""
    transposed = V.shape[0] > V.shape[1]
    floor = np.zeros(len(V)) if baseline is None else baseline
    scale = float((facts.highest - floor).max())
    source, blanks = V, (facts.observed == 0, facts.blank_samples)
    if transposed:
        source, blanks = V.T, (blanks[1], blanks[0])
    rows, columns = source.shape

    strips = aligned_zeros((-(-columns // STRIP), rows, STRIP), np.float32)
    holes = np.zeros(len(strips), np.bool_)
    moments, column_energy = np.zeros((3, rows)), np.zeros(columns, np.float32)
    _pack(source, transposed, floor, scale, *blanks, strips, holes, moments, column_energy)
    counts, sums, row_energy = moments
    energy = float(row_energy.sum())
    channel_energy = column_energy if transposed else row_energy
    live = channel_energy[channel_energy > 0]
    quietest = float(live.min() * len(live) / energy)
    return Matrix(
        Strips(strips, holes, columns, sums / np.maximum(counts, 1), energy, quietest),
        transposed,
        scale,
        row_energy,
        column_energy,
        variation=energy - float(sums.sum() ** 2 / counts.sum()),
        blank_samples=facts.blank_samples,
    )


@kernel(
    *(void(source, float64[::1], float64[::1], int64[::1], boolean[::1]) for source in _SOURCES),
    fastmath=False,
)
def _survey(
    V: np.ndarray, lowest: np.ndarray, highest: np.ndarray, observed: np.ndarray, blank: np.ndarray
) -> None:
    # Going strip by strip suits both memory orders.
    for first in range(0, V.shape[1], STRIP):
        for i in range(len(V)):
            low, high, count = lowest[i], highest[i], 0
            for t in range(first, min(first + STRIP, V.shape[1])):
                value = V[i, t]
                if not np.isnan(value):
                    low, high, count = min(low, value), max(high, value), count + 1
                    blank[t] = False
            lowest[i], highest[i] = low, high
            observed[i] += count


@kernel(
    *(
        void(
            source,
            boolean,
            float64[::1],
            float64,
            boolean[::1],
            boolean[::1],
            float32[:, :, ::1],
            boolean[::1],
            float64[:, ::1],
            float32[::1],
        )
        for source in _SOURCES
    ),
    fastmath=False,
)
def _pack(
    source: np.ndarray,
    transposed: bool,
    floor: np.ndarray,
    scale: float,
    blank_rows: np.ndarray,
    blank_columns: np.ndarray,
    V: np.ndarray,
    holes: np.ndarray,
    moments: np.ndarray,
    column_energy: np.ndarray,
) -> None:
    """Fill V and `holes`, and sum each row's count, values and squares in `moments`."""
    root = 1 / np.sqrt(scale)  # 1 / scale itself can overflow
    for s in range(len(V)):
        first = s * STRIP
        for i in range(len(source)):
            count, values, squares = 0, 0.0, 0.0
            for t in range(first, min(first + STRIP, source.shape[1])):
                value = (source[i, t] - floor[t if transposed else i]) * root * root
                if value > TINY:
                    V[s, i, t - first] = value
                    column_energy[t] += value * value
                    count, values, squares = count + 1, values + value, squares + value * value
                elif not np.isnan(value):
                    count += 1
                elif not (blank_rows[i] or blank_columns[t]):  # those stay zero, and so inert
                    V[s, i, t - first], holes[s] = -1, True
            moments[0, i] += count
            moments[1, i] += values
            moments[2, i] += squares
