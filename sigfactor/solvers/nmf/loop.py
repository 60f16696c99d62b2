"""The compiled ways into an iteration: whole, or in two halves so that threads can share one."""

from typing import Any

import numpy as np
from numba import boolean, float32, float64, int64, uint32, void

from sigfactor.jit import kernel
from sigfactor.solvers.lanes import PARTIALS
from sigfactor.solvers.nmf.iteration import finish_iteration, prepare_pass
from sigfactor.solvers.nmf.layout import State
from sigfactor.solvers.nmf.passes import update_activations
from sigfactor.solvers.strips import STRIP

_DATA = float32[:, :, ::1], boolean[::1], float64[::1]  # V, holes and means


@kernel()
def _workspace(means: np.ndarray, rank: int) -> tuple[Any, Any]:
    """The `forms` and `scratch` of `update_activations`."""
    channels = len(means)
    W, Wt = np.empty((channels, rank + 1), np.float32), np.empty((rank, channels), np.float32)
    gram, inverse = np.empty((rank, rank), np.float32), np.empty((rank, rank), np.float32)
    h, P = np.empty((1, rank, STRIP), np.float32), np.empty((1, rank, STRIP), np.float32)
    filled = np.empty((1, channels, STRIP), np.float32)
    sums = np.empty((rank, channels + rank, PARTIALS), np.float32)
    for i in range(channels):
        W[i, rank] = means[i]
    return (W, Wt, gram, inverse), (h, P, filled, sums)


@kernel(
    void(
        *_DATA,
        float64,
        float64[:, :, :, ::1],
        float32[:, :, :, ::1],
        uint32[:, :, :, ::1],
        State[::1],
        int64[::1],
        int64,
        float64,
    )
)
def iterate_starts(
    V: np.ndarray,
    holes: np.ndarray,
    means: np.ndarray,
    energy: float,
    weights: np.ndarray,
    H: np.ndarray,
    pushes: np.ndarray,
    states: np.ndarray,
    chosen: np.ndarray,
    until: int,
    tol: float,
) -> None:
    """Run each chosen start on this thread, to convergence or to iteration `until`."""
    rank, padded = weights.shape[2:]
    forms, scratch = _workspace(means, rank)
    products, square = np.empty((rank, padded + rank)), np.empty((rank, rank))
    for start in chosen:
        own, state, h, pushed = weights[start], states[start], H[start], pushes[start]
        while state.iteration < until and not state.converged:
            prepare_pass(own, state, forms, square)
            squares = update_activations(V, holes, h, pushed, forms, scratch, state, products)
            finish_iteration(own, state, products, square, energy, squares, tol)


@kernel(
    float64(
        *_DATA, float64[:, :, ::1], float32[:, :, ::1], uint32[:, :, ::1], State, float64[:, ::1]
    )
)
def pass_over(
    V: np.ndarray,
    holes: np.ndarray,
    means: np.ndarray,
    weights: np.ndarray,
    H: np.ndarray,
    pushes: np.ndarray,
    state: Any,
    products: np.ndarray,
) -> float:
    """The first half of an iteration, on any run of the strips."""
    rank = H.shape[1]
    forms, scratch = _workspace(means, rank)
    prepare_pass(weights, state, forms, np.empty((rank, rank)))
    return update_activations(V, holes, H, pushes, forms, scratch, state, products)


@kernel(void(float64[:, :, ::1], State, float64[:, ::1], float64, float64, float64))
def after_pass(
    weights: np.ndarray, state: Any, products: np.ndarray, energy: float, squares: float, tol: float
) -> None:
    """The second half, on the sum of what the first gave."""
    square = np.empty((len(products), len(products)))
    finish_iteration(weights, state, products, square, energy, squares, tol)
