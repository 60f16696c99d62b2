"""Matrix products along many samples, shared among the threads."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from sigfactor.runs import slices
from sigfactor.solvers.ica.tiles import Tiles
from sigfactor.threads import parallel_map, thread_count

Part = TypeVar("Part")

_CHUNK = 2048


def product(M: np.ndarray, X: np.ndarray) -> np.ndarray:
    """M X, in X's precision."""
    M, out = M.astype(X.dtype), np.empty((len(M), X.shape[1]), X.dtype)
    parallel_map(
        lambda span: np.matmul(M, X[:, span], out=out[:, span]), slices(X.shape[1], _CHUNK)
    )
    return out


def inner(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """A B^T. The long sums are float64."""
    return _sum(lambda span: A[:, span] @ B[:, span].T, slices(A.shape[1], _CHUNK))


def covariance(X: np.ndarray | Tiles) -> np.ndarray:
    """X X^T / samples, for rows with zero mean. Tiles are multiplied in double precision."""
    if not isinstance(X, Tiles):
        return np.asarray(inner(X, X) / X.shape[1])

    def square(batch: np.ndarray) -> np.ndarray:
        chunk = batch.swapaxes(0, 1).astype(np.float64, "C").reshape(X.rows, -1)
        return np.asarray(chunk @ chunk.T)

    return np.asarray(_sum(square, X.batches()) / X.samples)


def _sum(term: Callable[[Part], np.ndarray], parts: Sequence[Part]) -> np.ndarray:
    """With one running sum to a thread, since all the terms together may be large."""

    def add_up(first: int) -> np.ndarray:
        total = term(parts[first]).astype(np.float64)
        for part in parts[first + threads :: threads]:
            total += term(part)
        return total

    threads = min(thread_count(), len(parts))
    return np.asarray(np.sum(parallel_map(add_up, range(threads)), axis=0))
