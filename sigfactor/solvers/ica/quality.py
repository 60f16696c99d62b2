"""How far a component can be trusted, and how far a fit lies from a known answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from sigfactor.solvers.ica.fit import Fit, Method, Progress, fit_once
from sigfactor.solvers.ica.passes import White

# For a standard normal y, g'(y) - y g(y) with g = tanh has this slope on y^2, and this standard
# deviation about that line.
_SLOPE, _SPREAD = -0.6057, 0.3535
_FLAT = -1  # a wave of a few cycles is short of independent samples, but plainly no Gaussian
_BLOCKS = 64
_CORRELATED_SAMPLES = 2**16


@dataclass(frozen=True, slots=True)
class Shape:
    kurtosis: float  # the excess over a Gaussian's
    from_gaussian: float  # in standard errors


def near_gaussian(shapes: Sequence[Shape]) -> list[bool]:
    """Flag the largest set that a fit to so many Gaussian signals could have given.

    A fit seeks out the least Gaussian directions, so among more of them it finds wilder noise.
    """
    scores = np.array([s.from_gaussian if s.kurtosis > _FLAT else np.inf for s in shapes])
    limits = 2.2 + 1.3 * np.sqrt(np.arange(1, len(scores) + 1))
    limit = limits[np.sort(scores) < limits].max(initial=0)
    return [bool(score < limit) for score in scores]


def shape_of(source: np.ndarray) -> Shape:
    y = source - source.mean()
    y /= max(float(y.std()), 1e-30)
    square = y * y
    g = np.tanh(y)
    evidence = 1 - g * (g + y) - _SLOPE * (square - 1)
    return Shape(
        float((square * square).mean()) - 3,
        abs(float(evidence.mean())) / _standard_error(y, evidence),
    )


def _standard_error(y: np.ndarray, evidence: np.ndarray) -> float:
    """Of the evidence's mean, given that neighbouring samples are not independent.

    For Gaussian noise it follows from the autocorrelation's fourth power, which a periodic signal
    inflates. The spread of the means of blocks gives it too, but bursts inflate that.
    """
    head = y[:_CORRELATED_SAMPLES]
    lags = len(head) // 16
    size = fft.next_fast_len(len(head) + lags, real=True)
    products = fft.irfft(abs(fft.rfft(head, size)) ** 2, size)
    as_one = 1 + 2 * float(np.square((products[1:lags] / max(products[0], 1e-30)) ** 2).sum())
    block = max(1, len(y) // _BLOCKS)
    means = evidence[: len(y) // block * block].reshape(-1, block).mean(axis=1)
    by_blocks = 1.3 * float(means.var()) * block  # it is uncertain by about a fifth
    return math.sqrt(max(_SPREAD**2, min(_SPREAD**2 * as_one, by_blocks)) / len(y))


def stability(
    data: White, method: Method, fit: Fit, restarts: int, progress: Progress
) -> np.ndarray:
    """ICASSO's index for each row of `fit` (Himberg, Hyvarinen and Esposito 2004).

    The components of all the fits are clustered. A cluster scores its mean |r| within, less its
    mean |r| with the rest.
    """
    k, rows = data.components, [fit.W]
    if k == 1:
        return np.ones(1)
    for restart in range(1, restarts + 1):
        rows.append(fit_once(data, method, fit.seed + restart).W)
        progress(restart / restarts)
    W = np.vstack(rows)
    similarity = np.minimum(abs(W @ W.T), 1)
    tree = hierarchy.linkage(squareform(1 - similarity, checks=False), "average")
    labels = hierarchy.fcluster(tree, k, "maxclust")
    clusters = (labels == label for label in labels[:k])
    return np.array([similarity[c][:, c].mean() - similarity[c][:, ~c].mean() for c in clusters])


def amari_distance(unmixing: np.ndarray, true_mixing: np.ndarray) -> float:
    """From 0, when the sources are the true ones in any order and scale, to 1."""
    M, k = abs(unmixing @ true_mixing), len(unmixing)
    excess = sum((M.sum(axis) / M.max(axis) - 1).sum() for axis in (0, 1))
    return float(excess / (2 * k * (k - 1)))
