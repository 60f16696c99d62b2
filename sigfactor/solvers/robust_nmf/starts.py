"""Where a fit begins. A start is a W^T whose columns add up to the row means, with H = 1."""

import numpy as np

from sigfactor.solvers.beta.cells import Cells

W_FLOOR = 1e-9

_STRANGER = 0.01  # a band's weight on the rows of the others, which it could not win from zero


def even_bumps(cells: Cells, rank: int) -> np.ndarray:
    """For rows in order, as in a spectrum: every band starts with neighbouring rows of its own."""
    places = (np.arange(cells.rows) + 0.5) * rank / cells.rows - 0.5
    return _on_the_means(np.exp(-0.5 * (places - np.arange(rank)[:, None]) ** 2), cells)


def like_rows(cells: Cells, rank: int) -> np.ndarray:
    """For rows in any order: those that rise and fall together start in one band.

    Spectral clustering by pivoted QR (Damle, Minden and Ying 2019), which needs no seed.
    """
    from scipy import linalg  # slow to import, and a signal never needs it

    V = cells.dense().astype(np.float64)
    V = np.sqrt(np.where(V < 0, cells.row_means[:, None], V))
    V /= np.maximum(np.linalg.norm(V, axis=1, keepdims=True), W_FLOOR)
    if len(V) <= V.shape[1]:
        basis = np.linalg.eigh(V @ V.T)[1][:, -rank:]
    else:
        basis = np.linalg.qr(V @ np.linalg.eigh(V.T @ V)[1][:, -rank:])[0]
    pivots = linalg.qr(basis.T, mode="r", pivoting=True)[1][:rank]
    left, _, right = np.linalg.svd(basis[pivots].T)
    likeness = np.abs(basis @ left @ right).T
    return _on_the_means((likeness / np.maximum(likeness.max(axis=0), W_FLOOR)) ** 2, cells)


def _on_the_means(shape: np.ndarray, cells: Cells) -> np.ndarray:
    Wt = shape + _STRANGER
    return np.asarray(np.maximum(Wt * (cells.row_means / Wt.sum(axis=0)), W_FLOOR))
