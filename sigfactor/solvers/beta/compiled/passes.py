"""One pass over V that updates H and gathers the gradient in W, so that Y = W H never exists whole.

With P = c0/Y + c1 + c2 Y and N = P V/Y, the gradient of the mixed divergence in Y is P - N.
V is in strips, (strips, rows, STRIP), where MISSING marks an entry that adds nothing to either.
H is (rank, MARGIN + columns + MARGIN). A kernel takes several starts: the nth has W[n], and its H
in slot slots[n]. It works on tiles of a few strips, counted through one start after another.
"""

from typing import Any

import numpy as np
from numba import boolean, float32, float64, int64, types, void

from sigfactor.jit import kernel
from sigfactor.solvers.beta.compiled.maths import log, sqrt
from sigfactor.solvers.lanes import (
    PARTIALS,
    add_dot,
    at_least,
    load,
    replace_negatives,
    routine,
    store,
    total,
    zeros,
)
from sigfactor.solvers.strips import STRIP

MISSING = -1.0
MARGIN = 16  # one cache line
FLOOR = 1e-12  # of W and H, for a V of mean 1: a zero could never grow again
LEAST_FIT = 1e-15  # added to Y, which keeps V/Y^2 within float32
LEAST_GRADIENT = 1e-30  # a sample or a row with no data divides 0 by this
ROWS = 40  # handled at one time: an even number, whose N and P take 20 kB

_HALF, _QUARTER = STRIP // 2, STRIP // 4
_FACTORS = float32[:, :, ::1], float32[:, :, ::1], int64[::1]  # W, H and the slots
# A strip of H; N and P for ROWS rows; W^T N, W^T P and W's column sums; sums of H N^T and H P^T.
_SCRATCH = types.Tuple(
    (float32[:, ::1], float32[:, :, ::1], float32[:, :, ::1], float32[:, :, :, ::1])
)


@routine
def carried_on(now: Any, before: Any, push: Any) -> Any:
    """About now (now / before)^push, for lanes or arrays. It stays positive and bounded."""
    middle, step = now + before, (now - before) * push
    return (middle + step) / (middle - step) * now


@routine
def _fitted(W: np.ndarray, i: int, j: int, h: np.ndarray, t: int) -> tuple[Any, Any]:
    """Half a strip of rows i and j of Y. Two rows at a time halve the loads of h."""
    first = second = zeros(h, _HALF) + LEAST_FIT
    for k in range(len(h)):
        row = load(h, (k, t), _HALF)
        first += row * W[i, k]
        second += row * W[j, k]
    return first, second


@routine
def _observed(v: Any) -> Any:
    """1, or 0 where `v` is MISSING."""
    return v - at_least(v, 0) + 1


@routine
def _split_half(
    v: Any, y: Any, mix: np.ndarray, holed: bool, out: np.ndarray, j: int, t: int
) -> None:
    inverse = (zeros(out, _HALF) + 1) / y
    positive = inverse * mix[0] + (y * mix[2] + mix[1])
    if holed:
        positive = positive * _observed(v)
    store(out, (0, j, t), v * inverse * positive)
    store(out, (1, j, t), positive)


@routine
def _split_gradient(
    V: np.ndarray,
    s: int,
    first: int,
    holed: bool,
    simple: bool,
    W: np.ndarray,
    mix: np.ndarray,
    h: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[0] = N and, unless P is `simple` (all ones), out[1] = P: for ROWS rows from `first`."""
    count = min(ROWS, len(W) - first)
    for i in range(0, count, 2):
        j = min(i + 1, count - 1)  # an odd row is its own partner
        for t in range(0, STRIP, _HALF):
            y, z = _fitted(W, first + i, first + j, h, t)
            if simple:
                store(out, (0, i, t), load(V, (s, first + i, t), _HALF) / y)
                store(out, (0, j, t), load(V, (s, first + j, t), _HALF) / z)
            else:
                _split_half(load(V, (s, first + i, t), _HALF), y, mix, holed, out, i, t)
                _split_half(load(V, (s, first + j, t), _HALF), z, mix, holed, out, j, t)


@routine
def _gradient_in_h(
    V: np.ndarray,
    s: int,
    holed: bool,
    simple: bool,
    W: np.ndarray,
    mix: np.ndarray,
    h: np.ndarray,
    split: np.ndarray,
    halves: np.ndarray,
) -> None:
    """Add W^T N to halves[0] and, unless P is `simple` (all ones), W^T P to halves[1]."""
    for first in range(0, len(W), ROWS):
        count = min(ROWS, len(W) - first)
        _split_gradient(V, s, first, holed, simple, W, mix, h, split)
        for side in range(1 if simple else 2):
            for k in range(0, len(h), 2):
                m = min(k + 1, len(h) - 1)
                for t in range(0, STRIP, _HALF):
                    a, b = load(halves, (side, k, t), _HALF), load(halves, (side, m, t), _HALF)
                    for j in range(count):
                        row = load(split, (side, j, t), _HALF)
                        i = np.uint64(first + j)  # so that Numba need not wrap it
                        a += row * W[i, k]
                        b += row * W[i, m]
                    store(halves, (side, k, t), a)
                    store(halves, (side, m, t), b)


@routine
def _step(
    h: np.ndarray,
    halves: np.ndarray,
    penalties: np.ndarray,
    further: float,
    H: np.ndarray,
    t: int,
    out: np.ndarray,
) -> None:
    """Write the update of h, the strip of H that begins at t."""
    for k in range(len(h)):
        smooth, sparse = penalties[0, k], penalties[1, k]
        for part in range(0, STRIP, _QUARTER):
            old = load(h, (k, part), _QUARTER)
            up, down = load(halves, (0, k, part), _QUARTER), load(halves, (1, k, part), _QUARTER)
            if smooth > 0:
                left = load(H, (k, t + part - 1), _QUARTER)
                up += (left + load(H, (k, t + part + 1), _QUARTER)) * smooth
                down += old * (2 * smooth)
            if sparse > 0:
                down += (zeros(h, _QUARTER) + sparse / 2) / sqrt(old)
            new = up / down * old
            if further > 0:
                new = carried_on(new, old, further)
            store(out, (k, t + part), at_least(new, FLOOR))


@routine
def _add_dots(row: Any, h: np.ndarray, sums: np.ndarray, side: int, j: int) -> None:
    for k in range(len(h)):
        before = load(sums, (side, j, k, 0), PARTIALS)
        store(sums, (side, j, k, 0), add_dot(before, row, load(h, (k, 0), STRIP)))


@routine
def _gradient_in_w(
    V: np.ndarray,
    holes: np.ndarray,
    strips: tuple[int, int],
    only_kl: bool,
    W: np.ndarray,
    mix: np.ndarray,
    H: np.ndarray,
    scratch: tuple[np.ndarray, ...],
    gradient: np.ndarray,
    n: int,
) -> None:
    """Add H N^T to gradient[0, n] and H P^T to gradient[1, n], over a few strips."""
    h, split, _, sums = scratch
    rank = len(h)
    for first in range(0, len(W), ROWS):
        count = min(ROWS, len(W) - first)
        all_simple = True
        for s in range(*strips):
            simple = only_kl and not holes[s]
            all_simple &= simple
            for k in range(rank):
                store(h, (k, 0), load(H, (k, MARGIN + s * STRIP), STRIP))
            if simple:  # every row has the same H P^T, which goes in a row of its own
                _add_dots(zeros(h, STRIP) + 1, h, sums, 1, ROWS)
            _split_gradient(V, s, first, holes[s], simple, W, mix, h, split)
            for side in range(1 if simple else 2):
                for j in range(count):
                    _add_dots(load(split, (side, j, 0), STRIP), h, sums, side, j)
        for side in range(2):
            for k in range(rank):
                shared = _take(sums, side, ROWS, k)
                for j in range(count):
                    own = 0.0 if side and all_simple else _take(sums, side, j, k)
                    gradient[side, n, k, first + j] += shared + own


@routine
def _take(sums: np.ndarray, side: int, j: int, k: int) -> float:
    value = total(load(sums, (side, j, k, 0), PARTIALS))
    store(sums, (side, j, k, 0), zeros(sums, PARTIALS))
    return float(value)


@kernel(
    void(
        float32[:, :, ::1],
        boolean[::1],
        *[int64] * 4,
        *_FACTORS,
        float32[:, ::1],
        float32[:, ::1],
        float32[:, :, ::1],
        _SCRATCH,
        float64[:, :, :, ::1],
    )
)
def update_tiles(
    V: np.ndarray,
    holes: np.ndarray,
    columns: int,
    tile: int,
    first: int,
    stop: int,
    Ws: np.ndarray,
    Hs: np.ndarray,
    slots: np.ndarray,
    mixes: np.ndarray,
    pushes: np.ndarray,
    penalties: np.ndarray,
    scratch: tuple[np.ndarray, ...],
    gradient: np.ndarray,
) -> None:
    """Overwrite the H of the iteration before, in the slot beside H, and add to `gradient`.

    Threads can share H, of which only the margins are written, each by the one tile that reads it.
    Float32 sums move to float64 after each tile.
    """
    rank, (h, split, halves, _), tiles = Hs.shape[1], scratch, -(-len(V) // tile)
    for job in range(first, stop):
        n, start = job // tiles, job % tiles * tile
        W, H, other, mix = Ws[n], Hs[slots[n]], Hs[slots[n] ^ 1], mixes[n]
        only_kl, end = mix[0] == 0 and mix[2] == 0, min(start + tile, len(V))
        for k in range(rank):
            if start == 0:  # each end is its own neighbour
                H[k, MARGIN - 1] = H[k, MARGIN]
            if end == len(V):
                H[k, MARGIN + columns] = H[k, MARGIN + columns - 1]
            if only_kl and (start == 0 or job == first):
                column = 0.0
                for i in range(len(W)):
                    column += W[i, k]
                halves[2, k, 0] = column
        for s in range(start, end):
            t, simple = MARGIN + s * STRIP, only_kl and not holes[s]
            for k in range(rank):
                row = load(H, (k, t), STRIP)
                if pushes[n, 0] > 0:
                    row = carried_on(row, load(other, (k, t), STRIP), pushes[n, 0])
                store(h, (k, 0), row)
                store(halves, (0, k, 0), zeros(h, STRIP))
                known = halves[2, k, 0] if simple else LEAST_GRADIENT
                store(halves, (1, k, 0), zeros(h, STRIP) + known)
            _gradient_in_h(V, s, holes[s], simple, W, mix, h, split, halves)
            _step(h, halves, penalties[n], pushes[n, 1], H, t, other)
        _gradient_in_w(V, holes, (start, end), only_kl, W, mix, other, scratch, gradient, n)


@kernel(void(float32[:, :, ::1], *[int64] * 2, *_FACTORS, float64[:, ::1]))
def add_divergences(
    V: np.ndarray,
    first: int,
    stop: int,
    Ws: np.ndarray,
    Hs: np.ndarray,
    slots: np.ndarray,
    by_beta: np.ndarray,
) -> None:
    """Sum each start's three divergences over the observed entries. Here a tile is one strip."""
    h, Y = np.empty((Hs.shape[1], STRIP), np.float32), np.empty((ROWS, STRIP), np.float32)
    for job in range(first, stop):
        n, s = job // len(V), job % len(V)
        W, H = Ws[n], Hs[slots[n]]
        for k in range(len(H)):
            store(h, (k, 0), load(H, (k, MARGIN + s * STRIP), STRIP))
        for top in range(0, len(W), ROWS):
            count = min(ROWS, len(W) - top)
            for i in range(0, count, 2):
                for t in range(0, STRIP, _HALF):
                    upper, lower = _fitted(W, top + i, top + min(i + 1, count - 1), h, t)
                    store(Y, (i, t), upper)
                    store(Y, (i + 1, t), lower)
            d0 = d1 = d2 = zeros(h, _QUARTER)
            for j in range(count):
                for part in range(0, STRIP, _QUARTER):
                    y, v = load(Y, (j, part), _QUARTER), load(V, (s, top + j, part), _QUARTER)
                    v = replace_negatives(v, y)
                    ratio = v / y
                    log_ratio = log(ratio)
                    d0 += (ratio - 1) - log_ratio
                    d1 += (ratio * log_ratio - (ratio - 1)) * y
                    d2 += (v - y) * (v - y)
            by_beta[n, 0] += total(d0)
            by_beta[n, 1] += total(d1)
            by_beta[n, 2] += total(d2) / 2


@kernel(void(*[float64[:, :, ::1]] * 3, float64[:, :, :, ::1], float32[:, ::1], float32[:, ::1]))
def step_weights(
    Wt: np.ndarray,
    before: np.ndarray,
    ahead: np.ndarray,
    gradient: np.ndarray,
    push: np.ndarray,
    next_push: np.ndarray,
) -> None:
    """Step from `ahead`, where `gradient` was taken, and move the three on by one iteration."""
    for n in range(len(Wt)):
        further, coming = push[n, 1], next_push[n, 0]
        for k in range(Wt.shape[1]):
            for i in range(Wt.shape[2]):
                old, start = Wt[n, k, i], ahead[n, k, i]
                new = start * gradient[0, n, k, i] / (gradient[1, n, k, i] + LEAST_GRADIENT)
                new = max(carried_on(new, start, further), FLOOR)
                before[n, k, i], Wt[n, k, i] = old, new
                ahead[n, k, i] = carried_on(new, old, coming)
