"""Small stand-ins for a long matrix, on which starts can race."""

import numpy as np

from sigfactor.solvers.nmf.layout import TINY
from sigfactor.solvers.nmf.matrix import Matrix, Strips
from sigfactor.solvers.strips import STRIP, aligned_zeros, from_strips

_SMALLEST = 256
_COLUMNS_PER_ROW = 8
_GROWTH = 4
_MOST_SAMPLES = 4
_RIDGE = 1e-9


def ladder(matrix: Matrix, rng: np.random.Generator) -> list[Strips]:
    """Ever larger samples of the columns, and last the matrix itself."""
    whole = matrix.strips
    complete = not whole.holes.any()
    size = max(_SMALLEST, -(-_COLUMNS_PER_ROW * whole.rows // STRIP) * STRIP)
    if not complete:
        size *= 2 * _GROWTH  # with no V V^T to match, a sample is a rougher guide
    if 2 * size > whole.columns:
        return [whole]

    # Half the draws follow the energy, so that a brief burst is not passed over.
    energy, live = matrix.column_energy, matrix.column_energy > 0
    chance = (energy / np.float32(whole.energy) + live / np.float32(live.sum())) / 2
    cumulative = np.cumsum(chance, dtype=np.float64)
    root = _root(whole.gram()) if complete else None
    samples: list[Strips] = []
    while not samples or (_GROWTH * size <= whole.columns and len(samples) < _MOST_SAMPLES):
        # One draw from each equal stretch: a fixed stride could lock onto a period of the signal.
        draws = (np.arange(size) + rng.random(size)) * (cumulative[-1] / size)
        columns = np.searchsorted(cumulative[:-1], draws)
        picked = whole.V[columns // STRIP, :, columns % STRIP].T
        sample = picked / np.sqrt(np.maximum(chance[columns] * size, TINY), dtype=np.float64)
        if root is not None:
            # Most of the loss depends on V V^T alone, and this makes that part exact.
            sample = root @ np.linalg.inv(_root(sample @ sample.T)) @ sample
        samples.append(_to_strips(sample, complete, whole.quietest))
        size *= _GROWTH
    return [*samples, whole]


def _root(gram: np.ndarray) -> np.ndarray:
    return np.linalg.cholesky(gram + np.diag(_RIDGE * gram.diagonal() + TINY**2))


def _to_strips(sample: np.ndarray, complete: bool, quietest: float) -> Strips:
    rows, columns = sample.shape
    V = aligned_zeros((columns // STRIP, rows, STRIP), np.float32)
    V[:] = sample.reshape(rows, -1, STRIP).transpose(1, 0, 2)
    observed = np.ones(sample.shape, np.bool_) if complete else sample >= 0
    values = np.where(observed, from_strips(V, columns), 0).astype(np.float64)
    holes = np.asarray(~observed.reshape(rows, -1, STRIP).all(axis=(0, 2)))
    means = values.sum(axis=1) / np.maximum(observed.sum(axis=1), 1)
    return Strips(V, holes, columns, means, float(np.vdot(values, values)), quietest)
