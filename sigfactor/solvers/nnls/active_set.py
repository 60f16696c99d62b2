"""Lawson and Hanson's active-set method on the normal equations, one sample after another.

Neighbouring samples mostly use the same components, so each starts from the answer before it and
keeps as much of its Cholesky factor as still holds.
"""

import numpy as np
from numba import boolean, float64, void

from sigfactor.jit import kernel
from sigfactor.solvers.lanes import routine

_FLAT = 1e-13  # of the largest target: a gradient below this is rounding
_DEPENDENT = 1e-13  # the squared sine under which a column lies in the span of the others
_ROUNDS_PER_COMPONENT = 6


@routine
def _factor_row(gram: np.ndarray, free: np.ndarray, L: np.ndarray, row: int) -> bool:
    """Extend the factor by `free[row]`. L's diagonal is held inverted. False if dependent."""
    k = free[row]
    rest = gram[k, k]
    for j in range(row):
        value = gram[k, free[j]]
        for i in range(j):
            value -= L[row, i] * L[j, i]
        L[row, j] = value * L[j, j]
        rest -= L[row, j] ** 2
    floor = _DEPENDENT * gram[k, k]
    L[row, row] = 1 / np.sqrt(max(rest, floor, 1e-300))
    return bool(rest > floor)


@routine
def _substitute(
    L: np.ndarray, free: np.ndarray, count: int, target: np.ndarray, x: np.ndarray
) -> None:
    for j in range(count):
        value = target[free[j]]
        for i in range(j):
            value -= L[j, i] * x[i]
        x[j] = value * L[j, j]
    for j in range(count - 1, -1, -1):
        value = x[j]
        for i in range(j + 1, count):
            value -= L[i, j] * x[i]
        x[j] = value * L[j, j]


@routine
def _settle(
    gram: np.ndarray,
    target: np.ndarray,
    h: np.ndarray,
    free: np.ndarray,
    count: int,
    L: np.ndarray,
    x: np.ndarray,
) -> int:
    """Move h to the optimum over the free components, dropping those that reach zero."""
    while True:
        _substitute(L, free, count, target, x)
        share, blocking = 2.0, -1
        for j in range(count):
            if x[j] <= 0:
                room = h[free[j]] / max(h[free[j]] - x[j], 1e-300)
                if room < share:
                    share, blocking = room, j
        if blocking < 0:
            for j in range(count):
                h[free[j]] = x[j]
            return count
        for j in range(count):
            h[free[j]] = max(h[free[j]] + share * (x[j] - h[free[j]]), 0.0)
        h[free[blocking]] = 0
        count -= 1
        for j in range(blocking, count):
            free[j] = free[j + 1]
            _factor_row(gram, free, L, j)


@routine
def _steepest(
    gram: np.ndarray, target: np.ndarray, h: np.ndarray, free: np.ndarray, count: int
) -> int:
    """The idle component that would lower the error fastest, or -1."""
    best, chosen = 0.0, -1
    for k in range(len(h)):
        best = max(best, _FLAT * abs(target[k]))
    for k in range(len(h)):
        if h[k] == 0:
            slope = target[k]
            for j in range(count):
                slope -= gram[k, free[j]] * h[free[j]]
            if slope > best:
                best, chosen = slope, k
    return chosen


@routine
def _observed_gram(W: np.ndarray, missing: np.ndarray, gram: np.ndarray) -> None:
    for k in range(len(gram)):
        for j in range(k + 1):
            value = 0.0
            for i in range(len(W)):
                if not missing[i]:
                    value += W[i, k] * W[i, j]
            gram[k, j] = gram[j, k] = value


@kernel(void(float64[:, ::1], float64[:, ::1], boolean[:, ::1], boolean[::1], float64[:, ::1]))
def solve_samples(
    W: np.ndarray, targets: np.ndarray, missing: np.ndarray, changed: np.ndarray, Ht: np.ndarray
) -> None:
    """Fill `Ht`. All but W have a row per sample; `targets` is V^T W with zeros for the missing.

    `changed` is true at the first sample and wherever `missing` differs from the sample before.
    """
    rank = W.shape[1]
    gram, L = np.empty((rank, rank)), np.empty((rank, rank))
    h, x, free = np.empty(rank), np.empty(rank), np.empty(rank, np.int64)
    count = 0
    for t in range(len(targets)):
        target = targets[t]
        if changed[t]:
            _observed_gram(W, missing[t], gram)
            count = 0
            for k in range(rank):
                h[k] = 0
        for _ in range(_ROUNDS_PER_COMPONENT * rank):
            count = _settle(gram, target, h, free, count, L, x)
            k = _steepest(gram, target, h, free, count)
            if k < 0:
                break
            free[count] = k
            if not _factor_row(gram, free, L, count):
                break
            count += 1
        for k in range(rank):
            Ht[t, k] = h[k]
