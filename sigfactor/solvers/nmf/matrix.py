"""A matrix as the solver holds it: scaled to a maximum of 1, wide, and in float32 strips."""

from dataclasses import dataclass, field

import numpy as np

from sigfactor.devices import Array, Device
from sigfactor.runs import slices
from sigfactor.solvers.nmf.packing import fill_strips, survey_rows
from sigfactor.solvers.strips import STRIP, aligned_zeros
from sigfactor.threads import parallel_map, thread_count

_CONSTANT = 1e-12  # of the energy: a matrix that varies less has no variance to explain
_BLOCK_ENTRIES = 2**18  # that one thread takes at a time
_PARTIAL_ENTRIES = 2**20  # in all the partial sums of V V^T
_LEAST_STRIPS = 8  # of a block, so that a product over it keeps BLAS busy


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
    _copies: dict[str, Array] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return int(self.V.shape[1])

    def pass_work(self, rank: int) -> int:
        """Roughly the multiply-adds of one pass."""
        return 2 * self.columns * rank * (self.rows + rank)

    def on(self, device: Device) -> Array:
        """V on the device, where it stays for every rank."""
        if device.name not in self._copies:
            self._copies[device.name] = device.xp.asarray(self.V)
        return self._copies[device.name]

    def dense(self, part: slice) -> np.ndarray:
        """These strips as a float64 matrix with its padding, and each row's mean in its holes."""
        block = self.V[part]
        if self.holes[part].any():
            block = np.where(block < 0, self.means[:, None], block)
        return _side_by_side(block)


@dataclass(frozen=True, slots=True)
class Matrix:
    strips: Strips
    transposed: bool  # the strips' rows are the samples, since the channels outnumber them
    scale: float  # what the data were divided by
    row_energy: np.ndarray
    column_energy: np.ndarray
    variation: float
    blank_samples: np.ndarray

    @property
    def channel_energy(self) -> np.ndarray:
        return self.column_energy if self.transposed else self.row_energy


def blocks(strips: int, rows: int) -> list[slice]:
    """Runs of the strips, for threads to share."""
    step = max(_BLOCK_ENTRIES // (rows * STRIP), _LEAST_STRIPS)
    return slices(strips, step)


def columns_of(block: slice) -> slice:
    return slice(block.start * STRIP, block.stop * STRIP)


def gram_of(V: np.ndarray) -> np.ndarray:
    """V V^T, of strips without holes."""

    def add_up(some: list[slice]) -> np.ndarray:
        return np.asarray(sum(X @ X.T for X in (_side_by_side(V[block]) for block in some)))

    every = blocks(*V.shape[:2])
    parts = min(max(thread_count(), _PARTIAL_ENTRIES // V.shape[1] ** 2), len(every))
    return np.asarray(sum(parallel_map(add_up, [every[part::parts] for part in range(parts)])))


def _side_by_side(V: np.ndarray) -> np.ndarray:
    return V.swapaxes(0, 1).astype(np.float64, order="C").reshape(V.shape[1], -1)


def variation_of(energy: float, total: float, count: int) -> float:
    """The sum of squares about the grand mean, or all of it for a constant matrix."""
    variation = energy - total**2 / count
    return variation if variation > _CONSTANT * energy else energy


def survey(V: np.ndarray) -> Survey:
    """V is (channels, samples), float32 or float64 in any order, with NaN for a missing entry."""
    blank = np.ones(V.shape[1], np.bool_)

    def look(block: slice) -> np.ndarray:
        found = np.empty((3, len(V)))
        survey_rows(V[:, columns_of(block)], found, blank[columns_of(block)])
        return found

    found = np.array(parallel_map(look, blocks(-(-V.shape[1] // STRIP), len(V))))
    lowest, highest = found[:, 0].min(axis=0), found[:, 1].max(axis=0)
    observed = found[:, 2].sum(axis=0).astype(np.int64)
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
    floors = np.broadcast_to(floor if transposed else floor[:, None], source.shape)

    strips = aligned_zeros((-(-columns // STRIP), rows, STRIP), np.float32)
    holes, column_energy = np.zeros(len(strips), np.bool_), np.zeros(columns, np.float32)

    def lay_out(block: slice) -> np.ndarray:
        own, moments = columns_of(block), np.zeros((3, rows))
        given = source[:, own], floors[:, own], scale, blanks[0], blanks[1][own]
        fill_strips(*given, strips[block], holes[block], moments, column_energy[own])
        return moments

    moments = np.sum(parallel_map(lay_out, blocks(len(strips), rows)), axis=0)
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
        variation=variation_of(energy, float(sums.sum()), int(counts.sum())),
        blank_samples=facts.blank_samples,
    )
