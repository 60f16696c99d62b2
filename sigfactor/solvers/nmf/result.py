"""A finished fit, in the units and orientation of the caller's matrix."""

from dataclasses import dataclass

import numpy as np

from sigfactor.solvers.nmf.matrix import Matrix
from sigfactor.solvers.nmf.passes import add_squared_errors
from sigfactor.solvers.strips import STRIP, from_strips

_CONSTANT = 1e-12  # of the energy: a matrix that varies less has no variance to explain
_FLOAT32_SCALES = (1e-20, 1e30)


@dataclass(frozen=True, slots=True)
class Fit:
    """The figures come from the residual of the whole matrix, over its observed entries."""

    vaf: float
    r2: float
    channel_vaf: np.ndarray  # NaN for a channel with nothing to explain
    iterations: int
    converged: bool
    divergence: float | None  # under the KL or IS loss
    # The rest is for `factors`. The matrix itself is not held, so its memory can be freed first.
    _Wt: np.ndarray
    _H: np.ndarray
    _columns: int
    _transposed: bool
    _scale: float
    _blank_samples: np.ndarray

    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """W with unit columns and H with the scale, the strongest component first.

        An empty component is zero in both. H is NaN at a sample that every channel misses, and
        is float32 unless the scale needs float64.
        """
        Wt, H, samples = self._Wt, self._H, len(self._blank_samples)
        if self._transposed:
            Wt, H = from_strips(H, self._columns).astype(np.float64), Wt[None]
        lengths = np.linalg.norm(Wt, axis=1)
        strengths = lengths * np.sqrt(np.einsum("skt,skt->k", H, H, dtype=np.float64))
        # To a divergence, a faint component can matter as much as a strong one.
        live = strengths > (1e-7 * strengths.max() if self.divergence is None else 0)
        order = np.argsort(-strengths, kind="stable")
        W = (Wt * (live / np.where(live, lengths, 1))[:, None])[order].T

        fits_float32 = _FLOAT32_SCALES[0] < self._scale < _FLOAT32_SCALES[1]
        scaled = np.empty((len(order), samples), np.float32 if fits_float32 else np.float64)
        for row, k in zip(scaled, order, strict=True):
            row[:] = H[:, k].ravel()[:samples] * (lengths[k] * live[k]) * self._scale
        scaled[:, self._blank_samples] = np.nan
        return np.ascontiguousarray(W), scaled


def measure(
    matrix: Matrix,
    Wt: np.ndarray,
    H: np.ndarray,
    iterations: int,
    converged: bool,
    divergence: float | None = None,
) -> Fit:
    """Take over factors that were fitted to the whole matrix. H is in strips."""
    data = matrix.strips
    by_row, by_column = np.zeros(data.rows), np.zeros((len(H), STRIP), np.float32)
    add_squared_errors(data.V, data.holes, H, Wt.T.astype(np.float32, "C"), by_row, by_column)
    error = float(by_row.sum())
    errors = by_column.ravel()[: data.columns] if matrix.transposed else by_row
    energies = matrix.channel_energy
    varies = matrix.variation > _CONSTANT * data.energy
    return Fit(
        1 - error / data.energy,
        1 - error / (matrix.variation if varies else data.energy),
        1 - errors.astype(np.float64) / np.where(energies > 0, energies, np.nan),
        iterations,
        converged,
        divergence,
        Wt,
        H,
        data.columns,
        matrix.transposed,
        matrix.scale,
        matrix.blank_samples,
    )
