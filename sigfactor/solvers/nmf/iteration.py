"""What happens between two passes: the update of W, the step size and the test for convergence.

The extrapolation follows Ang and Gillis (2019), "Accelerating nonnegative matrix factorization
algorithms using extrapolation".
"""

from typing import Any

import numpy as np

from sigfactor.solvers.lanes import at_least, load, routine, store, total, zeros
from sigfactor.solvers.nmf.layout import ALS, GROUP, HALS, HISTORY, MULT, NOISE, TINY, WINDOW

# The versions of W that a start keeps.
WORKING, LATEST, FIRST, SPARE = VERSIONS = range(4)

RIDGE = 1e-6
FINE = 1e-3  # a loss, or a share of the energy, for which float32 products are too coarse


@routine
def _dot(A: np.ndarray, a: int, B: np.ndarray, b: int) -> float:
    sums = zeros(A, GROUP)
    for i in range(0, A.shape[1], GROUP):
        sums += load(A, (a, i), GROUP) * load(B, (b, i), GROUP)
    return float(total(sums))


@routine
def _mix(weights: np.ndarray, k: int, A: np.ndarray, i: int) -> Any:
    """A group of channels of weights[k] @ A."""
    row = zeros(A, GROUP)
    for j in range(len(A)):
        row += load(A, (j, i), GROUP) * weights[k, j]
    return row


@routine
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for k in range(len(target)):
        for i in range(0, target.shape[1], GROUP):
            store(target, (k, i), load(source, (k, i), GROUP))


@routine
def _invert(A: np.ndarray) -> None:
    """Invert a Gram matrix in place, with a ridge. Its empty rows stay empty."""
    size = len(A)
    for k in range(size):
        A[k, k] = A[k, k] * (1 + RIDGE) if A[k, k] > TINY else 1 / TINY
    for k in range(size):
        pivot, A[k, k] = 1 / A[k, k], 1
        for j in range(size):
            A[k, j] *= pivot
        for i in range(size):
            if i != k:
                factor, A[i, k] = A[i, k], 0
                for j in range(size):
                    A[i, j] -= factor * A[k, j]


@routine
def prepare_pass(
    weights: np.ndarray, state: Any, forms: tuple[np.ndarray, ...], exact: np.ndarray
) -> None:
    """Give the pass the working W in the forms that it needs. `exact` is square scratch."""
    W, Wt, gram, inverse = forms
    working, rank = weights[WORKING], len(Wt)
    for k in range(rank):
        for i in range(len(W)):
            W[i, k] = Wt[k, i] = working[k, i]
        for j in range(k + 1):
            gram[k, j] = gram[j, k] = exact[k, j] = exact[j, k] = _dot(working, k, working, j)
    if state.iteration == 0 or state.algorithm == ALS:
        _invert(exact)
        for k in range(rank):
            for j in range(rank):
                inverse[k, j] = exact[k, j]


@routine
def _update_weights(
    W: np.ndarray, products: np.ndarray, gram: np.ndarray, state: Any, new: np.ndarray
) -> None:
    """Improve W^T, given H V^T in `products` and H H^T in `gram`, which `als` inverts."""
    rank, algorithm = len(W), state.algorithm
    if algorithm == HALS:
        for i in range(0, W.shape[1], GROUP):
            for _ in range(state.sweeps + 1):
                for k in range(rank):
                    if gram[k, k] > TINY:  # an empty row of H keeps its W, so that it can return
                        lack = load(products, (k, i), GROUP) - _mix(gram, k, W, i)
                        row = load(W, (k, i), GROUP) + lack * (1 / gram[k, k])
                        store(W, (k, i), at_least(row, 0))
        return
    if algorithm == ALS:
        _invert(gram)
    for k in range(rank):
        for i in range(0, W.shape[1], GROUP):
            row = load(W, (k, i), GROUP)
            if algorithm == MULT:
                row = row * load(products, (k, i), GROUP) / (_mix(gram, k, W, i) + TINY)
                row = at_least(row, TINY)
            elif products[k, W.shape[1] + k] > TINY:
                row = at_least(_mix(gram, k, products, i), 0)
            store(new, (k, i), row)
    _copy(new, W)


@routine
def _extrapolate(W: np.ndarray, latest: np.ndarray, state: Any, rose: bool) -> None:
    """Lengthen the steps while the loss falls; when it rises, drop the momentum."""
    if state.iteration == 0:
        state.beta, state.ceiling = 0.5, 1.0
    elif rose:
        state.ceiling, state.beta = state.beta, state.beta / 1.5
    else:
        state.beta = min(state.ceiling, 1.05 * state.beta)
        state.ceiling = min(1.0, 1.01 * state.ceiling)
    state.rewind, state.push = rose, state.beta
    push = 0.0 if rose or state.iteration == 0 else state.beta
    for k in range(len(W)):
        for i in range(0, W.shape[1], GROUP):
            row = load(W, (k, i), GROUP)
            store(W, (k, i), at_least(row + (row - load(latest, (k, i), GROUP)) * push, 0))
            store(latest, (k, i), row)


@routine
def _mirror(products: np.ndarray, gram: np.ndarray) -> None:
    first = products.shape[1] - len(gram) - 1
    for k in range(len(gram)):
        for j in range(k + 1):
            gram[k, j] = gram[j, k] = products[k, first + j]


@routine
def _fit_terms(W: np.ndarray, products: np.ndarray, gram: np.ndarray) -> float:
    """|V - W H|^2 - |V|^2, which is <W, W H H^T - 2 V H^T> and so needs no residual."""
    terms = 0.0
    for k in range(len(W)):
        for i in range(0, W.shape[1], GROUP):
            factor = _mix(gram, k, W, i) - load(products, (k, i), GROUP) * 2
            terms += total(factor * load(W, (k, i), GROUP))
    return terms


@routine
def finish_iteration(
    weights: np.ndarray, state: Any, products: np.ndarray, gram: np.ndarray
) -> None:
    """Update W from what the pass left in `products`, and plan the next pass.

    Leaves in `weights[LATEST]` the W that goes with the pass's H. `gram` is scratch.
    """
    W, latest = weights[WORKING], weights[LATEST]
    energy, squares = state.energy, products[0, -1]
    _mirror(products, gram)
    _update_weights(W, products, gram, state, weights[SPARE])
    if state.algorithm == ALS:
        _mirror(products, gram)

    if state.by_residual:
        loss = squares / energy
        unit = min(max(state.quietest, loss / FINE, NOISE), 1.0)
    else:
        loss, unit = (energy + squares + _fit_terms(W, products, gram)) / energy, 1.0
        if loss < FINE and state.quietest < FINE:
            # Rounding in the loud channels' products would hide all progress in the quiet ones.
            state.by_residual, loss = True, FINE

    if state.iteration == 0 or loss < state.best_loss:
        state.best_loss, state.best_iteration = loss, state.iteration + 1
    if state.algorithm == HALS:
        _extrapolate(W, latest, state, state.iteration > 0 and loss > state.loss + NOISE * unit)
    else:
        _copy(W, latest)

    state.loss = state.recent[state.iteration % (WINDOW + 1)] = loss
    if state.iteration < HISTORY:
        state.history[state.iteration] = loss
    state.iteration += 1
    lowest = highest = loss
    for i in range(WINDOW + 1):
        lowest, highest = min(lowest, state.recent[i]), max(highest, state.recent[i])
    state.converged = state.iteration > WINDOW and highest - lowest < state.tol * unit
    state.stopped = state.converged or state.iteration >= state.until
