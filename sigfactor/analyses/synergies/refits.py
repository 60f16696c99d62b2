"""The many small fits that validation and comparison make."""

import numpy as np

from sigfactor.analyses.nmf.spec import FitSpec
from sigfactor.analyses.nmf.sweep import sweep_ranks
from sigfactor.analyses.synergies.matching import unit_columns
from sigfactor.solvers.nmf.field import Field
from sigfactor.solvers.nmf.layout import HALS
from sigfactor.solvers.nmf.matrix import pack, survey
from sigfactor.solvers.nmf.starts import scattered
from sigfactor.solvers.nnls.fit import fit_activations

VAF_NOISE = 1e-6  # fits that differ by less are equal
NEAR_STARTS = 4  # the full fit, and random ones that may find a rival to it

_HEAT = 20  # iterations, after which the best start goes on alone


def at_rank(spec: FitSpec, rank: int) -> FitSpec:
    return spec.model_copy(update={"rank": rank, "min_rank": 1, "max_rank": None})


def fit(V: np.ndarray, spec: FitSpec) -> tuple[np.ndarray, float]:
    """W and its VAF, found as the full fit was. A matrix of zeros has no synergies."""
    rank = spec.rank or 1
    if not V.any():
        return np.zeros((len(V), rank)), 1.0
    sweep = sweep_ranks(_wide(V), spec)
    return sweep.W, sweep.vaf


def fit_near(V: np.ndarray, W: np.ndarray, spec: FitSpec, rng: np.random.Generator) -> np.ndarray:
    """The weights of V, which resembles the matrix that W was fitted to."""
    if not V.any():
        return np.zeros_like(W)
    V = _wide(V)
    starts = scattered(min(NEAR_STARTS, spec.starts), W.shape[1], len(W), rng)
    starts[0] = W.T
    field = Field(pack(V, survey(V)).strips, starts, HALS)
    field.run(np.arange(len(starts)), min(_HEAT, spec.max_iter), spec.tol)
    best = int(field.states["best_loss"].argmin())
    field.finish(best, spec.max_iter, spec.tol)
    return unit_columns(field.Wt[best].T)


def vaf_with(V: np.ndarray, W: np.ndarray) -> float:
    """What these weights can explain of V."""
    return fit_activations(V, W).vaf if V.any() else 1.0


def _wide(V: np.ndarray) -> np.ndarray:
    """Columns of zeros change no fit, and keep a short piece from capping the rank."""
    lack = len(V) - V.shape[1]
    return np.pad(V, ((0, 0), (0, lack))) if lack > 0 else V
