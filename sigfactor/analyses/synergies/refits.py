"""The many small fits that validation and comparison make."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from sigfactor.analyses.nmf.spec import FitSpec
from sigfactor.analyses.nmf.sweep import settings_of
from sigfactor.analyses.outcome import Progress
from sigfactor.analyses.synergies.matching import unit_columns
from sigfactor.solvers.nmf import batch
from sigfactor.solvers.nmf.starts import scattered
from sigfactor.solvers.nnls.fit import fit_activations
from sigfactor.threads import Answer, parallel_map, thread_count

VAF_NOISE = 1e-6  # fits that differ by less are equal
NEAR_STARTS = 4  # the full fit, and random ones that may find a rival to it

_HEAT = 20  # iterations, after which the best start goes on alone
_BETWEEN_REPORTS = 25  # batches for each thread


def at_rank(spec: FitSpec, rank: int) -> FitSpec:
    return spec.model_copy(update={"rank": rank, "min_rank": 1, "max_rank": None})


def in_batches(
    function: Callable[[range], list[Answer]], count: int, progress: Progress = lambda done: None
) -> list[Answer]:
    """The answers for so many matrices. `function` gives those for a batch of their indices."""
    batches, step = batch.batches(count), _BETWEEN_REPORTS * thread_count()
    answers: list[Answer] = []
    for first in range(0, len(batches), step):
        answers += chain.from_iterable(parallel_map(function, batches[first : first + step]))
        progress(len(answers) / count)
    return answers


def fit_each(matrices: Sequence[np.ndarray], spec: FitSpec) -> list[tuple[np.ndarray, float]]:
    """Each one's W and VAF, found as the full fit was. A matrix of zeros has no synergies."""
    rank = spec.rank or 1
    fits = batch.fit_each([_wide(V) for V in matrices if V.any()], settings_of(spec), rank)
    found = ((fitted.factors()[0], fitted.vaf) for fitted in fits)
    return [next(found) if V.any() else (np.zeros((len(V), rank)), 1.0) for V in matrices]


def fit_each_near(
    matrices: Sequence[np.ndarray],
    W: np.ndarray,
    spec: FitSpec,
    rngs: Sequence[np.random.Generator],
) -> list[np.ndarray]:
    """The weights of matrices that resemble the one that W was fitted to."""
    count = min(NEAR_STARTS, spec.starts)
    starts = np.array([scattered(count, W.shape[1], len(W), rng) for rng in rngs])
    starts[:, 0] = W.T
    found = np.zeros_like(starts[:, 0])
    if live := [index for index, V in enumerate(matrices) if V.any()]:
        wide = [_wide(matrices[index]) for index in live]
        found[live] = batch.refit_each(wide, list(starts[live]), _HEAT, spec.max_iter, spec.tol)
    return [unit_columns(Wt.T) for Wt in found]


def vaf_with(V: np.ndarray, W: np.ndarray) -> float:
    """What these weights can explain of V."""
    return fit_activations(V, W).vaf if V.any() else 1.0


def _wide(V: np.ndarray) -> np.ndarray:
    """Columns of zeros change no fit, and keep a short piece from capping the rank."""
    lack = len(V) - V.shape[1]
    return np.pad(V, ((0, 0), (0, lack))) if lack > 0 else V
