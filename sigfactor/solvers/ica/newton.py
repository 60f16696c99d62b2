"""FastICA (Hyvarinen 1999) and its third-order variant (Weng and Wang 2009), both symmetric."""

from collections.abc import Iterator

import numpy as np

from sigfactor.solvers.ica.fused import Contrast
from sigfactor.solvers.ica.objectives import orthogonal
from sigfactor.solvers.ica.passes import Moments, White

Iterate = tuple[np.ndarray, Moments, float]  # W, its moments and its gradient norm

_UNDONE = -0.95  # the cosine between two gradients when a step takes back the last
_LEAST_STEP = 1 / 16


def polar(M: np.ndarray) -> np.ndarray:
    """The orthogonal matrix nearest to M."""
    U, _, Vt = np.linalg.svd(M)
    return np.asarray(U @ Vt)


def newton_steps(
    data: White, W: np.ndarray, contrast: Contrast, *, third_order: bool
) -> Iterator[Iterate]:
    """Solve E[z g(w z)] = beta w for every row w of W, with gamma - beta as the derivative.

    The third-order form takes the mean of that derivative here and where a plain step would land.
    Rows keep the derivative as their weight in `polar`: dividing by it, as Newton's formula does,
    would let the most Gaussian rows steer the rest.
    """
    step, last = 1.0, np.zeros_like(W)
    while True:
        G, beta, gamma = moments = data.moments(W, contrast)
        slope = orthogonal(W, moments)
        yield W, moments, slope.norm
        P = slope.gradient
        if np.vdot(P, last) < _UNDONE * np.sqrt(np.vdot(P, P) * np.vdot(last, last)):
            step = max(step / 2, _LEAST_STEP)
        last, derivative = P, abs(gamma - beta)
        M = -step * slope.signs[:, None] * G
        np.fill_diagonal(M, derivative)
        if third_order:
            ahead = data.moments(polar(M) @ W, contrast, cross=False)
            np.fill_diagonal(M, (derivative + abs(ahead.gamma - ahead.beta)) / 2)
        W = polar(M) @ W
