"""Tells merged synergies from split ones, after Cheung et al. (2012).

Their rule alone, two coefficients over a limit, also holds for a healthy synergy that leans a
little towards a neighbour. So a part counts only if no other synergy already stands for it, and a
sum only if it explains clearly more than any one synergy does.
"""

import numpy as np
from scipy.optimize import nnls

from sigfactor.analyses.compare.spec import Combination, CompareSpec
from sigfactor.analyses.synergies.matching import pairs_of

_TYPICAL_SHARE = 0.5  # of the controls; what most lack cannot have been split
_NORMAL_SHARE = 0.2  # what this many controls have is a normal variant
_ERROR_LEFT = 0.5  # by the sum, of the squared error of the nearest single synergy


def merged(
    W: np.ndarray, reference: np.ndarray, shares: np.ndarray, spec: CompareSpec
) -> list[Combination]:
    """`shares` tells how many of the reference's limbs have each of its synergies."""
    normal = reference * (shares >= _NORMAL_SHARE)
    coefficients, counted = _coefficients(W, normal, spec)
    return _combinations(W, normal, coefficients * counted, spec)


def fractionated(
    W: np.ndarray, reference: np.ndarray, shares: np.ndarray, spec: CompareSpec
) -> list[Combination]:
    """Each of W serves only the synergy of the reference that takes the most of it."""
    normal = reference * (shares >= _NORMAL_SHARE)
    coefficients, counted = _coefficients(normal, W, spec)
    coefficients *= counted & (shares >= _TYPICAL_SHARE)[:, None]
    return _combinations(normal, W, coefficients * (coefficients == coefficients.max(axis=0)), spec)


def _coefficients(
    wholes: np.ndarray, parts: np.ndarray, spec: CompareSpec
) -> tuple[np.ndarray, np.ndarray]:
    """How much of each part is in each whole, and whether that counts: both (wholes, parts)."""
    coefficients = np.array([nnls(parts, whole, maxiter=100 * len(whole))[0] for whole in wholes.T])
    counted = coefficients > spec.min_coefficient
    for whole, part, cosine in zip(*pairs_of(wholes, parts), strict=True):
        if cosine >= spec.min_cosine:
            counted[np.arange(len(counted)) != whole, part] = False
    return coefficients, counted


def _combinations(
    wholes: np.ndarray, parts: np.ndarray, coefficients: np.ndarray, spec: CompareSpec
) -> list[Combination]:
    found = []
    for index in np.flatnonzero(np.count_nonzero(coefficients, axis=1) > 1).tolist():
        whole, fitted = wholes[:, index], parts @ coefficients[index]
        cosine = min(float(fitted @ whole / np.linalg.norm(fitted)), 1)
        nearest = (whole @ parts).max()
        if cosine >= spec.min_cosine and 1 - cosine**2 <= _ERROR_LEFT * (1 - nearest**2):
            own = np.flatnonzero(coefficients[index])
            found.append(
                Combination(
                    synergy=index,
                    parts=own.tolist(),
                    coefficients=coefficients[index, own].round(3).tolist(),
                    cosine=round(cosine, 4),
                )
            )
    return found
