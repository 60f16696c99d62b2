"""The compiled iteration: whole, or in its two halves, so that threads or a GPU can do the pass."""

from collections.abc import Callable

import numpy as np
from numba import boolean, float32, float64, int64, uint32, void

from sigfactor.jit import kernel
from sigfactor.solvers.lanes import PARTIALS
from sigfactor.solvers.nmf.iteration import finish_iteration, prepare_pass
from sigfactor.solvers.nmf.layout import State
from sigfactor.solvers.nmf.passes import update_activations
from sigfactor.solvers.strips import STRIP

# One kernel serves all three, since each would compile all its parts again.
TO_THE_END, PASS_ONLY, AFTER_PASS = range(3)

_NO_STRIPS = (
    np.empty((0, 0, 0), np.float32),
    np.empty(0, np.bool_),
    np.empty(0),
    np.empty((0, 0, 0, 0), np.float32),
    np.empty((0, 0, 0, 0), np.uint32),
)


def alternate(
    do_pass: Callable[[np.ndarray], np.ndarray],
    weights: np.ndarray,
    states: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Run the chosen starts to their end, where `do_pass` gives some starts' products."""
    while len(chosen := chosen[~states["stopped"][chosen]]):
        iterate(*_NO_STRIPS, weights, states, chosen, do_pass(chosen), AFTER_PASS)


def empty_products(weights: np.ndarray, count: int) -> np.ndarray:
    """Room for what `update_activations` gives, for so many starts."""
    rank, padded = weights.shape[2:]
    return np.zeros((count, rank, padded + rank + 1))


@kernel(
    void(
        float32[:, :, ::1],
        boolean[::1],
        float64[::1],
        float32[:, :, :, ::1],
        uint32[:, :, :, ::1],
        float64[:, :, :, ::1],
        State[::1],
        int64[::1],
        float64[:, :, ::1],
        int64,
    )
)
def iterate(
    V: np.ndarray,
    holes: np.ndarray,
    means: np.ndarray,
    H: np.ndarray,
    pushes: np.ndarray,
    weights: np.ndarray,
    states: np.ndarray,
    chosen: np.ndarray,
    products: np.ndarray,
    extent: int,
) -> None:
    """Advance each chosen start on this thread. A pass alone can cover any run of the strips."""
    channels, rank = len(means), weights.shape[2]
    W, Wt = np.empty((channels, rank + 1), np.float32), np.empty((rank, channels), np.float32)
    gram, inverse = np.empty((rank, rank), np.float32), np.empty((rank, rank), np.float32)
    h, P = np.empty((1, rank, STRIP), np.float32), np.empty((1, rank, STRIP), np.float32)
    filled = np.empty((1, channels, STRIP), np.float32)
    sums = np.empty((rank, channels + rank, PARTIALS), np.float32)
    forms, scratch, square = (W, Wt, gram, inverse), (h, P, filled, sums), np.empty((rank, rank))
    for i in range(channels):
        W[i, rank] = means[i]
    for turn in range(len(chosen)):
        start, summed = chosen[turn], products[turn]
        own, state = weights[start], states[start]
        while not state.stopped:
            if extent != AFTER_PASS:
                prepare_pass(own, state, forms, square)
                update_activations(V, holes, H[start], pushes[start], forms, scratch, state, summed)
            if extent != PASS_ONLY:
                finish_iteration(own, state, summed, square)
            if extent != TO_THE_END:
                break
