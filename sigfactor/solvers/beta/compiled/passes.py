"""One pass over V that updates H and gathers the gradient in W, so that Y = W H never exists whole.

With P = c0/Y + c1 + c2 Y and N = P V/Y, the gradient of the mixed divergence in Y is P - N.
V is in strips, (strips, rows, STRIP), where MISSING marks an entry that adds nothing to either.
H is (rank, MARGIN + columns + MARGIN).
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
ROWS = 40  # handled at one time: their N and P take 20 kB

_QUARTER = STRIP // 4
_DATA = float32[:, :, ::1], boolean[::1]
# A strip of H; N and P for ROWS rows; W^T N, W^T P and W's column sums; sums of H N^T and H P^T.
_SCRATCH = types.Tuple(
    (float32[:, ::1], float32[:, :, ::1], float32[:, :, ::1], float32[:, :, :, ::1])
)


@routine
def carried_on(now: Any, before: Any, push: float) -> Any:
    """About now (now / before)^push, for lanes or arrays. It stays positive and bounded."""
    middle, step = now + before, (now - before) * push
    return (middle + step) / (middle - step) * now


@routine
def _fitted(W: np.ndarray, i: int, h: np.ndarray) -> Any:
    y = zeros(h, STRIP) + LEAST_FIT
    for k in range(len(h)):
        y += load(h, (k, 0), STRIP) * W[i, k]
    return y


@routine
def _observed(v: Any) -> Any:
    """1, or 0 where `v` is MISSING."""
    return v - at_least(v, 0) + 1


@routine
def _split_gradient(v: Any, y: Any, mix: np.ndarray, holed: bool, out: np.ndarray, j: int) -> None:
    """out[0, j] = N and out[1, j] = P."""
    inverse = (zeros(out, STRIP) + 1) / y
    positive = inverse * mix[0] + (y * mix[2] + mix[1])
    store(out, (0, j, 0), at_least(v, 0) * inverse * positive)
    store(out, (1, j, 0), positive)
    if holed:
        store(out, (1, j, 0), load(out, (1, j, 0), STRIP) * _observed(v))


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
        for j in range(count):
            y = _fitted(W, first + j, h)
            if simple:
                store(split, (0, j, 0), load(V, (s, first + j, 0), STRIP) / y)
            else:
                _split_gradient(load(V, (s, first + j, 0), STRIP), y, mix, holed, split, j)
        for side in range(1 if simple else 2):
            for k in range(len(h)):
                row = load(halves, (side, k, 0), STRIP)
                for j in range(count):
                    row += load(split, (side, j, 0), STRIP) * W[first + j, k]
                store(halves, (side, k, 0), row)


@routine
def _step(
    h: np.ndarray, halves: np.ndarray, penalties: np.ndarray, H: np.ndarray, t: int, out: np.ndarray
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
            store(out, (k, t + part), at_least(up / down * old, FLOOR))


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
) -> None:
    """Add H N^T to gradient[0] and H P^T to gradient[1], over a few strips."""
    h, split, _, sums = scratch
    rank = len(h)
    for first in range(0, len(W), ROWS):
        count = min(ROWS, len(W) - first)
        for s in range(*strips):
            simple = only_kl and not holes[s]
            for k in range(rank):
                store(h, (k, 0), load(H, (k, MARGIN + s * STRIP), STRIP))
            if simple:  # every row has the same H P^T, which goes in a row of its own
                _add_dots(zeros(h, STRIP) + 1, h, sums, 1, ROWS)
            for j in range(count):
                y = _fitted(W, first + j, h)
                if simple:
                    store(split, (0, j, 0), load(V, (s, first + j, 0), STRIP) / y)
                else:
                    _split_gradient(load(V, (s, first + j, 0), STRIP), y, mix, holes[s], split, j)
            for side in range(1 if simple else 2):
                for j in range(count):
                    _add_dots(load(split, (side, j, 0), STRIP), h, sums, side, j)
        for side in range(2):
            for k in range(rank):
                shared = _take(sums, side, ROWS, k)
                for j in range(count):
                    gradient[side, k, first + j] += shared + _take(sums, side, j, k)


@routine
def _take(sums: np.ndarray, side: int, j: int, k: int) -> float:
    value = total(load(sums, (side, j, k, 0), PARTIALS))
    store(sums, (side, j, k, 0), zeros(sums, PARTIALS))
    return float(value)


@kernel(
    void(
        *_DATA,
        int64,
        int64,
        int64,
        float32[:, ::1],
        float32[::1],
        float32,
        float32[:, ::1],
        float32[:, ::1],
        float32[:, ::1],
        _SCRATCH,
        float64[:, :, ::1],
    )
)
def update_strips(
    V: np.ndarray,
    holes: np.ndarray,
    first: int,
    stop: int,
    tile: int,
    W: np.ndarray,
    mix: np.ndarray,
    push: float,
    penalties: np.ndarray,
    H: np.ndarray,
    other: np.ndarray,
    scratch: tuple[np.ndarray, ...],
    gradient: np.ndarray,
) -> None:
    """Overwrite `other`, the H of the iteration before, with the next H. Then fill `gradient`.

    H is only read, so threads can share it. `penalties` holds each component's weight of
    roughness and of L1/2. Float32 sums move to float64 after each `tile` of strips.
    """
    rank, (h, split, halves, _) = len(H), scratch
    only_kl = mix[0] == 0 and mix[2] == 0
    for k in range(rank):
        column = 0.0
        for i in range(len(W)):
            column += W[i, k]
            gradient[0, k, i] = gradient[1, k, i] = 0
        halves[2, k, 0] = column
    for start in range(first, stop, tile):
        end = min(start + tile, stop)
        for s in range(start, end):
            t, simple = MARGIN + s * STRIP, only_kl and not holes[s]
            for k in range(rank):
                row = load(H, (k, t), STRIP)
                if push > 0:
                    row = carried_on(row, load(other, (k, t), STRIP), push)
                store(h, (k, 0), row)
                store(halves, (0, k, 0), zeros(h, STRIP))
                known = halves[2, k, 0] if simple else LEAST_GRADIENT
                store(halves, (1, k, 0), zeros(h, STRIP) + known)
            _gradient_in_h(V, s, holes[s], simple, W, mix, h, split, halves)
            _step(h, halves, penalties, H, t, other)
        _gradient_in_w(V, holes, (start, end), only_kl, W, mix, other, scratch, gradient)


@kernel(void(float32[:, :, ::1], int64, int64, float32[:, ::1], float32[:, ::1], float64[::1]))
def add_divergences(
    V: np.ndarray, first: int, stop: int, W: np.ndarray, H: np.ndarray, by_beta: np.ndarray
) -> None:
    """Sum the three divergences over the observed entries of some strips."""
    h, Y = np.empty((len(H), STRIP), np.float32), np.empty((ROWS, STRIP), np.float32)
    for s in range(first, stop):
        for k in range(len(H)):
            store(h, (k, 0), load(H, (k, MARGIN + s * STRIP), STRIP))
        for top in range(0, len(W), ROWS):
            count = min(ROWS, len(W) - top)
            for j in range(count):
                store(Y, (j, 0), _fitted(W, top + j, h))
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
            by_beta[0] += total(d0)
            by_beta[1] += total(d1)
            by_beta[2] += total(d2) / 2
