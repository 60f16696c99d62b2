"""The passes over the data, which treat each sample on its own and so can be split anywhere.

In a strip that has holes, a negative entry is missing. It is filled with the current fit, where
it adds nothing to the gradient, so the fixed points are those of the loss over the observed ones.
"""

from typing import Any

import numpy as np
from numba import boolean, float32, float64, void

from sigfactor.jit import kernel
from sigfactor.solvers.lanes import (
    PARTIALS,
    add_dot,
    at_least,
    expand,
    load,
    replace_negatives,
    routine,
    shrink,
    store,
    total,
    zeros,
)
from sigfactor.solvers.nmf.layout import ALS, HALS, MULT, TINY
from sigfactor.solvers.strips import STRIP

FIRST_SWEEPS = 3  # more than usual, to mend the clipped least-squares H that a fit begins with
MULT_FLOOR = 1e-2  # of W^T V, under the H that `mult` begins with: it could never leave zero
_FIRST_FILLS = 12  # bring its holes in line with W, before they can pull W astray

_HALF_STRIP = STRIP // 2
_CACHED_ROWS = 64  # 16 kB of a strip
_FLOAT32_STRIPS = 16  # how many are summed before the sum moves to float64


@routine
def _add_rows(row: Any, weights: np.ndarray, k: int, X: np.ndarray) -> Any:
    """row + weights[k] @ X[0]."""
    for j in range(X.shape[1]):
        row += load(X, (0, j, 0), STRIP) * weights[k, j]
    return row


@routine
def _fill(
    V: np.ndarray, s: int, W: np.ndarray, h: np.ndarray, fresh: bool, out: np.ndarray
) -> float:
    """Copy a strip and fill its holes. Returns the sum of squares that this adds."""
    added = zeros(out, PARTIALS)
    for i in range(V.shape[1]):
        nothing = zeros(out, STRIP)
        guess = nothing + W[i, -1] if fresh else _add_rows(nothing, W, i, h)
        row = load(V, (s, i, 0), STRIP)
        filled = replace_negatives(row, guess)
        store(out, (0, i, 0), filled)
        added = add_dot(added, filled - at_least(row, 0), filled)
    return float(total(added))


@routine
def _residual(V: np.ndarray, s: int, i: int, holed: bool, W: np.ndarray, h: np.ndarray) -> Any:
    """One row of a strip of V - W H, zero where V is missing."""
    row, fitted = load(V, (s, i, 0), STRIP), _add_rows(zeros(V, STRIP), W, i, h)
    return (replace_negatives(row, fitted) if holed else row) - fitted


@routine
def _squared_error(V: np.ndarray, s: int, holed: bool, W: np.ndarray, h: np.ndarray) -> float:
    sums = zeros(V, PARTIALS)
    for i in range(V.shape[1]):
        error = _residual(V, s, i, holed, W, h)
        sums = add_dot(sums, error, error)
    return float(total(sums))


@routine
def _project(X: np.ndarray, s: int, Wt: np.ndarray, out: np.ndarray) -> None:
    """out[0] = W^T X[s]."""
    channels = X.shape[1]
    for first in range(0, channels, _CACHED_ROWS):
        for k in range(out.shape[1]):
            row = load(out, (0, k, 0), STRIP) if first else zeros(out, STRIP)
            for i in range(first, min(first + _CACHED_ROWS, channels)):
                row += load(X, (s, i, 0), STRIP) * Wt[k, i]
            store(out, (0, k, 0), row)


@routine
def _solve(
    P: np.ndarray,
    gram: np.ndarray,
    inverse: np.ndarray,
    algorithm: int,
    sweeps: int,
    fresh: bool,
    h: np.ndarray,
) -> None:
    """Improve the strip h of H, given P = W^T V."""
    rank = h.shape[1]
    if fresh or algorithm == ALS:
        floor = MULT_FLOOR if algorithm == MULT else 0.0
        for k in range(rank):
            row = _add_rows(zeros(h, STRIP), inverse, k, P)
            store(h, (0, k, 0), at_least(row, load(P, (0, k, 0), STRIP) * floor))
    if algorithm == HALS:
        for _ in range(sweeps + FIRST_SWEEPS * fresh):
            for k in range(rank):
                if gram[k, k] > TINY:  # an empty column of W keeps its H, so that it can return
                    excess = _add_rows(load(P, (0, k, 0), STRIP) * -1, gram, k, h)
                    row = load(h, (0, k, 0), STRIP) - excess * (1 / gram[k, k])
                    store(h, (0, k, 0), at_least(row, 0))
    elif algorithm == MULT:
        for k in range(rank):
            fitted = _add_rows(zeros(h, STRIP) + TINY, gram, k, h)
            store(P, (0, k, 0), load(P, (0, k, 0), STRIP) / fitted * load(h, (0, k, 0), STRIP))
        for k in range(rank):
            store(h, (0, k, 0), at_least(load(P, (0, k, 0), STRIP), TINY))


@routine
def _add_products(X: np.ndarray, s: int, h: np.ndarray, sums: np.ndarray) -> None:
    """Add h X[s]^T and, beside it, the lower half of h h^T."""
    channels = X.shape[1]
    for first in range(0, channels, _CACHED_ROWS):
        for k in range(h.shape[1]):
            row = load(h, (0, k, 0), STRIP)
            for i in range(first, min(first + _CACHED_ROWS, channels)):
                before = load(sums, (k, i, 0), PARTIALS)
                store(sums, (k, i, 0), add_dot(before, row, load(X, (s, i, 0), STRIP)))
            for j in range(0 if first else k + 1):
                before = load(sums, (k, channels + j, 0), PARTIALS)
                store(sums, (k, channels + j, 0), add_dot(before, row, load(h, (0, j, 0), STRIP)))


@routine
def _flush(sums: np.ndarray, products: np.ndarray) -> None:
    rank = len(sums)
    channels, padded = sums.shape[1] - rank, products.shape[1] - rank - 1
    for k in range(rank):
        for i in range(channels + k + 1):
            column = i if i < channels else padded + i - channels
            products[k, column] += total(load(sums, (k, i, 0), PARTIALS))
            store(sums, (k, i, 0), zeros(sums, PARTIALS))


@routine
def update_activations(
    V: np.ndarray,
    holes: np.ndarray,
    H: np.ndarray,
    pushes: np.ndarray,
    forms: tuple[np.ndarray, ...],
    scratch: tuple[np.ndarray, ...],
    state: Any,
    products: np.ndarray,
) -> None:
    """Update H and extrapolate it; `pushes` remembers by how much, at half precision.

    `forms` holds W, W^T, W^T W and its inverse; W has one more column, a first guess at each
    channel's holes. `products` gets H V^T, then the lower half of H H^T, and at [0, -1] the sum of
    squares of what was filled in or, if the state asks, of the residual.
    """
    W, Wt, gram, inverse = forms
    h, P, filled, sums = scratch
    rank, fresh = H.shape[1], state.iteration == 0
    for k in range(rank):
        for i in range(products.shape[1]):
            products[k, i] = 0
        for i in range(sums.shape[1]):
            store(sums, (k, i, 0), zeros(sums, PARTIALS))
    added = 0.0
    for s in range(len(V)):
        for k in range(rank):
            row = load(H, (s, k, 0), STRIP)
            if state.rewind:
                row -= expand(load(pushes, (s, k, 0), _HALF_STRIP))
            store(h, (0, k, 0), row)
        X, x = (filled, 0) if holes[s] else (V, s)
        # Clipped least squares can run away when it is fed its own fit, so `als` settles by HALS.
        algorithm = HALS if fresh and holes[s] and state.algorithm == ALS else state.algorithm
        in_strip = 0.0
        for turn in range(_FIRST_FILLS if fresh and holes[s] else 1):
            if holes[s]:
                in_strip = _fill(V, s, W, h, fresh and turn == 0, filled)
            _project(X, x, Wt, P)
            _solve(P, gram, inverse, algorithm, state.sweeps, fresh and turn == 0, h)
        added += _squared_error(V, s, holes[s], W, h) if state.by_residual else in_strip
        for k in range(rank):
            row = load(h, (0, k, 0), STRIP)
            if state.push > 0:
                last = load(H, (s, k, 0), STRIP) - expand(load(pushes, (s, k, 0), _HALF_STRIP))
                ahead = at_least(row + (row - last) * state.push, 0)
                store(pushes, (s, k, 0), shrink(ahead - row))
                store(h, (0, k, 0), ahead)
                row = ahead
            store(H, (s, k, 0), row)
        _add_products(X, x, h, sums)
        if (s + 1) % _FLOAT32_STRIPS == 0 or s + 1 == len(V):
            _flush(sums, products)
    products[0, -1] = added


@kernel(
    void(
        float32[:, :, ::1],
        boolean[::1],
        float32[:, :, ::1],
        float32[:, ::1],
        float64[::1],
        float32[:, ::1],
    )
)
def add_squared_errors(
    V: np.ndarray,
    holes: np.ndarray,
    H: np.ndarray,
    W: np.ndarray,
    by_row: np.ndarray,
    by_column: np.ndarray,
) -> None:
    """Sum (V - W H)^2 over the observed entries, along both axes."""
    for s in range(len(V)):
        for i in range(V.shape[1]):
            error = _residual(V, s, i, holes[s], W, H[s : s + 1])
            by_row[i] += total(error * error)
            store(by_column, (s, 0), load(by_column, (s, 0), STRIP) + error * error)
