"""Small stand-ins for a long matrix, on which starts can race."""

import numpy as np

from sigfactor.solvers.nmf.layout import TINY
from sigfactor.solvers.nmf.matrix import Matrix, Strips, blocks, columns_of, gram_of
from sigfactor.solvers.strips import STRIP, aligned_zeros
from sigfactor.threads import parallel_map

_SMALLEST = 256
_COLUMNS_PER_ROW = 8
_MANY_ROWS = 128  # from here half as many do, and the race would otherwise outweigh the fit
_GROWTH = 4
_MOST_SAMPLES = 4
_RIDGE = 1e-9


def ladder(matrix: Matrix, rng: np.random.Generator) -> list[Strips]:
    """Ever larger samples of the columns, and last the matrix itself."""
    whole = matrix.strips
    complete = not whole.holes.any()
    wanted = _COLUMNS_PER_ROW * max(min(whole.rows, _MANY_ROWS), whole.rows // 2)
    size = max(_SMALLEST, -(-wanted // STRIP) * STRIP)
    if not complete:
        size *= _GROWTH  # with no V V^T to match, a sample is a rougher guide
    if 2 * size > whole.columns:
        return [whole]

    # Half the draws follow the energy, so that a brief burst is not passed over.
    energy, live = matrix.column_energy, matrix.column_energy > 0
    chance = (energy / np.float32(whole.energy) + live / np.float32(live.sum())) / 2
    cumulative = chance.astype(np.float64)
    cumulative.cumsum(out=cumulative)
    root = _root(gram_of(whole.V)) if complete else None
    samples: list[Strips] = []
    while not samples or (_GROWTH * size <= whole.columns and len(samples) < _MOST_SAMPLES):
        # One draw from each equal stretch: a fixed stride could lock onto a period of the signal.
        draws = (np.arange(size) + rng.random(size)) * (cumulative[-1] / size)
        columns = np.searchsorted(cumulative[:-1], draws)
        V = _gather(whole.V, columns, 1 / np.sqrt(np.maximum(chance[columns] * size, TINY)))
        samples.append(_with_holes(V, whole) if root is None else _matched(V, root, whole))
        size *= _GROWTH
    return [*samples, whole]


def _root(gram: np.ndarray) -> np.ndarray:
    return np.linalg.cholesky(gram + np.diag(_RIDGE * gram.diagonal() + TINY**2))


def _gather(whole: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    V = aligned_zeros((len(columns) // STRIP, *whole.shape[1:]), np.float32)

    def fill(block: slice) -> None:
        strips, places = np.divmod(columns[columns_of(block)], STRIP)
        picked = whole[strips, :, places] * weights[columns_of(block), None]
        V[block] = picked.reshape(-1, STRIP, V.shape[1]).swapaxes(1, 2)

    parallel_map(fill, blocks(*V.shape[:2]))
    return V


def _matched(V: np.ndarray, root: np.ndarray, whole: Strips) -> Strips:
    """Most of the loss depends on V V^T alone, and this makes that part exact."""
    mixing = root @ np.linalg.inv(_root(gram_of(V)))

    def mix(block: slice) -> float:
        V[block] = mixed = mixing @ V[block].astype(np.float64)
        return float(np.vdot(mixed, mixed))

    energy = sum(parallel_map(mix, blocks(*V.shape[:2])))
    holes = np.zeros(len(V), np.bool_)
    return Strips(V, holes, len(V) * STRIP, whole.means, energy, whole.quietest)


def _with_holes(V: np.ndarray, whole: Strips) -> Strips:
    values, missing = np.maximum(V, 0), V < 0
    means = values.sum(axis=(0, 2), dtype=np.float64) / np.maximum((~missing).sum(axis=(0, 2)), 1)
    energy = float(np.einsum("sit,sit->", values, values, dtype=np.float64))
    holes = np.asarray(missing.any(axis=(1, 2)))
    return Strips(V, holes, len(V) * STRIP, means, energy, whole.quietest)
