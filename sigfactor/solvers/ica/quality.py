"""How far a component can be trusted, and how far a fit lies from a known answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import float32

from sigfactor.jit import kernel
from sigfactor.solvers.ica.fit import Fit, Method, Progress, fit_once
from sigfactor.solvers.ica.fused import tanh
from sigfactor.solvers.ica.passes import White

# For a standard normal y, g'(y) - y g(y) with g = tanh has this slope on y^2, and this standard
# deviation about that line.
_SLOPE, _SPREAD = -0.6057, 0.3535
_FLAT = -1  # a wave of a few cycles is short of independent samples, but plainly no Gaussian
_BLOCKS = 64
_CORRELATED_SAMPLES = 2**16
_FFT_STEP = 1280
_SEGMENTS = 4  # which are transformed side by side


@dataclass(frozen=True, slots=True)
class Shape:
    deviation: float
    kurtosis: float  # the excess over a Gaussian's
    from_gaussian: float  # in standard errors; a lower bound, where even that is far


def near_gaussian(shapes: Sequence[Shape]) -> list[bool]:
    """Flag the largest set that a fit to so many Gaussian signals could have given."""
    scores = np.array([s.from_gaussian if s.kurtosis > _FLAT else np.inf for s in shapes])
    limits = np.array([_gaussian_limit(count + 1) for count in range(len(scores))])
    limit = limits[np.sort(scores) < limits].max(initial=0)
    return [bool(score < limit) for score in scores]


def _gaussian_limit(signals: int) -> float:
    """A fit seeks the least Gaussian directions, so among more of them it finds wilder noise."""
    return 2.2 + 1.3 * math.sqrt(signals)


def shape_of(y: np.ndarray, among: int) -> Shape:
    """Of one of so many sources, which is float32 and has zero mean.

    The standard error of the evidence allows for neighbouring samples that are not independent.
    The spread of the means of blocks gives it, but bursts inflate that. For Gaussian noise it also
    follows from the autocorrelation's fourth power, which a periodic signal inflates.
    """
    block = max(1, len(y) // _BLOCKS)
    sums = np.zeros((2, -(-len(y) // block)))
    deviation = _add_evidence(y, block, sums)
    fourth, evidence = sums.sum(axis=1).tolist()
    distance = abs(evidence) / math.sqrt(len(y))
    variance = 1.3 * float(sums[1, : len(y) // block].var()) / block  # uncertain by about a fifth
    if variance > _SPREAD**2 and distance < _gaussian_limit(among) * math.sqrt(variance):
        variance = min(variance, _SPREAD**2 * _samples_as_one(y))
    return Shape(deviation, fourth / len(y) - 3, distance / math.sqrt(max(variance, _SPREAD**2)))


def _samples_as_one(y: np.ndarray) -> float:
    length = min(len(y), _CORRELATED_SAMPLES) // _SEGMENTS
    lags = np.arange(1, length // 4)
    padded = np.zeros((_SEGMENTS, _FFT_STEP * -(-(length + len(lags)) // _FFT_STEP)), np.float32)
    padded[:, :length] = y[: _SEGMENTS * length].reshape(_SEGMENTS, -1)
    spectra = np.fft.rfft(padded, norm="ortho")  # with no norm, NumPy turns to double precision
    products = np.fft.irfft((spectra * spectra.conj()).sum(axis=0))
    correlation = products[lags] / max(products[0], 1e-30) * length / (length - lags)
    return 1 + 2 * float(np.square(correlation**2).sum())


@kernel("float64(float32[::1], int64, float64[:, ::1])")
def _add_evidence(y: np.ndarray, block: int, sums: np.ndarray) -> float:
    """Sum the standardised y's fourth power and evidence in each block. Returns its deviation."""
    energy = 0.0
    for t in range(len(y)):
        energy += y[t] * y[t]
    deviation = max(math.sqrt(energy / len(y)), 1e-30)
    gain = float32(1 / deviation)
    for at in range(sums.shape[1]):
        part, fourth, evidence = y[at * block : (at + 1) * block], float32(0), float32(0)
        for t in range(len(part)):
            u = part[t] * gain
            g, square = tanh(u), u * u
            fourth += square * square
            evidence += float32(1) - g * (g + u) - float32(_SLOPE) * (square - float32(1))
        sums[0, at], sums[1, at] = fourth, evidence
    return deviation


def stability(
    data: White, method: Method, fit: Fit, restarts: int, progress: Progress
) -> np.ndarray:
    """ICASSO's index for each row of `fit` (Himberg, Hyvarinen and Esposito 2004).

    The components of all the fits are clustered. A cluster scores its mean |r| within, less its
    mean |r| with the rest.
    """
    from scipy.cluster import hierarchy

    k, rows = len(fit.W), [fit.W]
    if k == 1:
        return np.ones(1)
    for restart in range(1, restarts + 1):
        rows.append(fit_once(data, method, fit.seed + restart).W)
        progress(restart / restarts)
    W = np.vstack(rows)
    similarity = np.minimum(abs(W @ W.T), 1)
    tree = hierarchy.linkage(1 - similarity[np.triu_indices(len(W), 1)], "average")
    labels = hierarchy.fcluster(tree, k, "maxclust")
    clusters = (labels == label for label in labels[:k])
    return np.array([similarity[c][:, c].mean() - similarity[c][:, ~c].mean() for c in clusters])


def amari_distance(unmixing: np.ndarray, true_mixing: np.ndarray) -> float:
    """From 0, when the sources are the true ones in any order and scale, to 1."""
    M, k = abs(unmixing @ true_mixing), len(unmixing)
    excess = sum((M.sum(axis) / M.max(axis) - 1).sum() for axis in (0, 1))
    return float(excess / (2 * k * (k - 1)))
