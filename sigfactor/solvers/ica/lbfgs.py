"""Preconditioned L-BFGS in relative steps, after Picard (Ablin, Cardoso and Gramfort 2018)."""

from collections.abc import Callable, Iterator

import numpy as np

from sigfactor.jit import kernel
from sigfactor.solvers.ica.fused import Contrast
from sigfactor.solvers.ica.newton import Iterate
from sigfactor.solvers.ica.objectives import Slope
from sigfactor.solvers.ica.passes import Moments, White
from sigfactor.solvers.lanes import routine
from sigfactor.solvers.vectors import add_scaled, dot

Objective = Callable[[np.ndarray, Moments], Slope]

_MEMORY = 20
_HALVINGS = 10
_LONGEST_STEP = 0.5


def lbfgs_steps(
    data: White, W: np.ndarray, moments: Moments, contrast: Contrast, objective: Objective
) -> Iterator[Iterate]:
    """Descend from W, whose moments are known.

    The loss is never computed, since float32 could not resolve its change near the optimum. The
    gradients at a step's two ends give that change by the trapezoid rule.
    """
    identity = np.eye(len(W))
    moves, changes = np.empty((2, _MEMORY, W.size))
    slope, stored = objective(W, moments), 0
    while True:
        yield W, moments, slope.norm
        D = np.empty(W.shape)
        _direction(slope.gradient, slope.own, slope.mirrored, moves, changes, stored, D)
        before = np.vdot(slope.gradient, D)
        for halvings in range(_HALVINGS + 1):
            # Cayley's form of the exponential keeps an orthogonal W orthogonal.
            moved = 2 * np.linalg.solve(identity - D / 2, W) - W
            moments = data.moments(moved, contrast)
            ahead = objective(moved, moments)
            after = np.vdot(ahead.gradient, D)
            same_loss = ahead.signs.tobytes() == slope.signs.tobytes()
            if before + after < 0 or not same_loss or halvings == _HALVINGS:
                break
            D, before = D / 2, before / 2
        if not same_loss or halvings == _HALVINGS:
            stored = 0
        elif after > before:
            moves[stored % _MEMORY] = D.ravel()
            changes[stored % _MEMORY] = (ahead.gradient - slope.gradient).ravel()
            stored += 1
        W, slope = moved, ahead


@routine
def _precondition(own: np.ndarray, mirrored: np.ndarray, q: np.ndarray, out: np.ndarray) -> None:
    k = len(own)
    for i in range(k):
        for j in range(k):
            out[i * k + j] = own[i, j] * q[i * k + j] + mirrored[i, j] * q[j * k + i]


_MATRIX = "float64[:, ::1]"


@kernel(f"void({', '.join([_MATRIX] * 5)}, int64, {_MATRIX})")
def _direction(
    gradient: np.ndarray,
    own: np.ndarray,
    mirrored: np.ndarray,
    moves: np.ndarray,
    changes: np.ndarray,
    stored: int,
    D: np.ndarray,
) -> None:
    """The two-loop recursion, over the rings of past moves and changes of gradient."""
    k, oldest = len(D), max(0, stored - _MEMORY)
    q, r = np.empty(k * k), np.empty(k * k)
    weights, curvatures = np.empty(_MEMORY), np.empty(_MEMORY)
    for i in range(k):
        for j in range(k):
            q[i * k + j] = gradient[i, j]
    for age in range(stored - 1, oldest - 1, -1):
        m = age % _MEMORY
        curvatures[m] = dot(moves[m], changes[m])
        weights[m] = dot(moves[m], q) / curvatures[m]
        add_scaled(q, -weights[m], changes[m])
    # Real sources are not quite independent, so the last step rescales the approximate Hessian.
    scale = 1.0
    if stored:
        m = (stored - 1) % _MEMORY
        _precondition(own, mirrored, changes[m], r)
        scale = curvatures[m] / dot(changes[m], r)
    for i in range(k * k):
        q[i] *= scale
    _precondition(own, mirrored, q, r)
    for age in range(oldest, stored):
        m = age % _MEMORY
        add_scaled(r, weights[m] - dot(changes[m], r) / curvatures[m], moves[m])
    longest = _LONGEST_STEP
    for i in range(k * k):
        longest = max(longest, abs(r[i]))
    for i in range(k):
        for j in range(k):
            D[i, j] = -r[i * k + j] * _LONGEST_STEP / longest
