"""A finished fit, in the units and orientation of the caller's matrix."""

from dataclasses import dataclass

import numpy as np

from sigfactor.solvers.nmf.matrix import Matrix, blocks, columns_of
from sigfactor.solvers.nmf.passes import add_squared_errors
from sigfactor.solvers.strips import STRIP, from_strips
from sigfactor.threads import parallel_map

_FAINT = 0.1  # a channel's whole energy, over the median channel's error
_FLOAT32_SCALES = (1e-20, 1e30)
_NO_HISTORY = np.empty(0, np.float32)


@dataclass(frozen=True, slots=True)
class Figures:
    """They come from the residual of the whole matrix, over its observed entries."""

    vaf: float
    r2: float
    channel_vaf: np.ndarray  # NaN for a channel with nothing to explain
    faint: np.ndarray  # true for a channel too weak to have a say in the sum of squared errors
    iterations: int
    converged: bool
    divergence: float | None  # under the KL or IS loss
    history: np.ndarray  # 1 - VAF after each of the first iterations; empty under those losses


@dataclass(frozen=True, slots=True)
class Fit:
    """It does not hold the matrix, whose memory can so be freed before `factors` is called."""

    figures: Figures
    _Wt: np.ndarray
    _H: np.ndarray
    _columns: int
    _transposed: bool
    _scale: float
    _blank_samples: np.ndarray

    @property
    def vaf(self) -> float:
        return self.figures.vaf

    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """W with unit columns and H with the scale, the strongest component first.

        An empty component is zero in both. H is NaN at a sample that every channel misses, and
        is float32 unless the scale needs float64.
        """
        Wt, H, samples = self._Wt, self._H, len(self._blank_samples)
        if self._transposed:
            Wt, H = from_strips(H, self._columns).astype(np.float64), Wt[None]
        lengths = np.linalg.norm(Wt, axis=1)
        parts = blocks(*H.shape[:2])
        squares = parallel_map(lambda p: np.einsum("skt,skt->sk", H[p], H[p]), parts)
        strengths = lengths * np.sqrt(np.concatenate(squares).sum(axis=0, dtype=np.float64))
        # To a divergence, a faint component can matter as much as a strong one.
        live = strengths > (1e-7 * strengths.max() if self.figures.divergence is None else 0)
        order = np.argsort(-strengths, kind="stable")
        W = (Wt * (live / np.where(live, lengths, 1))[:, None])[order].T

        fits_float32 = _FLOAT32_SCALES[0] < self._scale < _FLOAT32_SCALES[1]
        scaled = np.empty((len(order), samples), np.float32 if fits_float32 else np.float64)
        gains = (lengths * live)[order, None]

        def unpack(block: slice) -> None:
            own = slice(None) if self._transposed else columns_of(block)
            part = scaled[:, own]
            part[:] = from_strips(H[block, order], part.shape[1]) * gains * self._scale
            part[:, self._blank_samples[own]] = np.nan

        parallel_map(unpack, parts)
        return np.ascontiguousarray(W), scaled


def measure(
    matrix: Matrix,
    Wt: np.ndarray,
    H: np.ndarray,
    iterations: int,
    converged: bool,
    divergence: float | None = None,
    history: np.ndarray = _NO_HISTORY,
) -> Fit:
    """Take over factors that were fitted to the whole matrix. H is in strips."""
    data = matrix.strips
    W, by_column = Wt.T.astype(np.float32, "C"), np.zeros((len(H), STRIP), np.float32)

    def row_errors(block: slice) -> np.ndarray:
        sums = np.zeros(data.rows)
        add_squared_errors(data.V[block], data.holes[block], H[block], W, sums, by_column[block])
        return sums

    by_row = np.sum(parallel_map(row_errors, blocks(len(H), data.rows)), axis=0)
    error = float(by_row.sum())
    errors = by_column.ravel()[: data.columns] if matrix.transposed else by_row
    energies = matrix.channel_energy
    lost = np.minimum(errors, energies)[energies > 0]
    typical = np.partition(lost, middle := (len(lost) - 1) // 2)[middle]
    figures = Figures(
        1 - error / data.energy,
        1 - error / matrix.variation,
        1 - errors.astype(np.float64) / np.where(energies > 0, energies, np.nan),
        (energies > 0) & (energies < _FAINT * typical),
        iterations,
        converged,
        divergence,
        history,
    )
    return Fit(figures, Wt, H, data.columns, matrix.transposed, matrix.scale, matrix.blank_samples)
