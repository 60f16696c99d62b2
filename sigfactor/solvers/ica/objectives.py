"""What the algorithms descend: a loss's gradient and approximate curvature, from one pass."""

from typing import NamedTuple

import numpy as np

from sigfactor.jit import kernel
from sigfactor.solvers.ica.passes import Moments

_LEAST_CURVATURE = 0.01


class Slope(NamedTuple):
    """The loss near W, for steps W <- (I + D) W."""

    gradient: np.ndarray
    # The inverse of the approximate Hessian maps Q to own * Q + mirrored * Q^T.
    own: np.ndarray
    mirrored: np.ndarray
    signs: np.ndarray  # +1 for a peaky source and -1 for a flat one, under tanh
    norm: float  # what the stopping rule looks at


def orthogonal(W: np.ndarray, moments: Moments) -> Slope:
    """The summed contrast of uncorrelated sources (Ablin, Cardoso and Gramfort 2018)."""
    parts, signs = np.zeros((3, len(W), len(W))), np.empty(len(W))
    norm = _project(*moments, parts, signs)
    return Slope(parts[0], parts[1], parts[2], signs, norm)


def likelihood(W: np.ndarray, moments: Moments) -> Slope:
    """Extended infomax, whose score is y + sign * tanh(y) (Lee, Girolami and Sejnowski 1999)."""
    G, beta, gamma = moments
    covariance = W @ W.T
    variance = covariance.diagonal()
    signs = np.where(gamma * variance < beta, -1.0, 1.0)
    gradient = signs[:, None] * G + covariance - np.eye(len(W))
    # Entries (i, j) and (j, i) share the Hessian block [[h_ij, 1], [1, h_ji]].
    h = np.outer(1 + signs * gamma, variance)
    least_eigenvalue = (h + h.T - np.hypot(h - h.T, 2)) / 2
    h += np.maximum(_LEAST_CURVATURE - least_eigenvalue, 0)
    determinant = h * h.T - 1
    return Slope(gradient, h.T / determinant, -1 / determinant, signs, float(abs(gradient).max()))


@kernel("float64(float64[:, ::1], float64[::1], float64[::1], float64[:, :, ::1], float64[::1])")
def _project(
    G: np.ndarray, beta: np.ndarray, gamma: np.ndarray, parts: np.ndarray, signs: np.ndarray
) -> float:
    """Fill in the gradient on the orthogonal group and its scaling, and return its norm."""
    norm = 0.0
    for i in range(len(G)):
        signs[i] = -1.0 if gamma[i] < beta[i] else 1.0
        for j in range(i):
            slope = (signs[i] * G[i, j] - signs[j] * G[j, i]) / 2
            curvature = (abs(gamma[i] - beta[i]) + abs(gamma[j] - beta[j])) / 2
            parts[0, i, j], parts[0, j, i] = slope, -slope
            parts[1, i, j] = parts[1, j, i] = 1 / max(curvature, _LEAST_CURVATURE)
            # Only the cube has beta above 1. Its moments, and their rounding, grow with kurtosis.
            norm = max(norm, abs(slope) / max(1.0, (beta[i] + beta[j]) / 2))
    return norm
