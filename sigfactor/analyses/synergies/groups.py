"""Factorises the matrix of one group of muscles."""

from dataclasses import dataclass, replace

import numpy as np

from sigfactor.analyses.nmf.spec import HIGHEST_DEFAULT_RANK, CurvePoint, FitSpec
from sigfactor.analyses.nmf.sweep import Sweep, sweep_ranks
from sigfactor.analyses.outcome import Progress
from sigfactor.analyses.synergies.findings import POINTS
from sigfactor.analyses.synergies.refits import at_rank
from sigfactor.solvers.nnls.fit import fit_activations

_N90_VAF = 0.9


@dataclass(frozen=True, slots=True)
class GroupFit:
    sweep: Sweep
    tvaf1: float
    n90: int | None

    @property
    def W(self) -> np.ndarray:
        return self.sweep.W

    @property
    def H(self) -> np.ndarray:
        return self.sweep.H


def fit_freely(
    V: np.ndarray,
    spec: FitSpec,
    progress: Progress = lambda done: None,
    *,
    cyclic: bool,
    muscles: list[str] | None = None,
) -> GroupFit:
    """V is (muscles, samples), normalised, with NaN for a missing sample.

    If it is `cyclic`, the synergies come in the order of their peaks in the cycle.
    """
    sweep = sweep_ranks(V, spec, progress, names=muscles)
    if cyclic:
        order = np.argsort(mean_cycle(sweep.H).argmax(axis=1), kind="stable")
        sweep = replace(sweep, W=sweep.W[:, order], H=sweep.H[order])
    return GroupFit(sweep, *_complexity(V, spec, sweep.curve))


def with_weights(free: GroupFit, V: np.ndarray, W: np.ndarray) -> GroupFit:
    """Fit only the activations. The curve, tVAF1 and N90 stay those of the data's own fit."""
    fit, scaled = fit_activations(V, W), V / np.nanmax(V)
    variation = np.nansum(np.square(scaled - np.nanmean(scaled)))
    sweep = replace(
        free.sweep,
        rank=W.shape[1],
        W=W,
        H=fit.H,
        vaf=fit.vaf,
        r2=float(1 - fit.channel_error.sum() / variation) if variation else fit.vaf,
        channel_vaf=fit.channel_vaf,
        converged=True,
        iterations=0,
        warnings=[],
    )
    return replace(free, sweep=sweep)


def activations_of(H: np.ndarray, *, cyclic: bool) -> list[list[float]]:
    """H as a result holds it."""
    return list(rounded(mean_cycle(H) if cyclic else _resampled(H), digits=5).tolist())


def mean_cycle(H: np.ndarray) -> np.ndarray:
    return np.asarray(H.reshape(len(H), -1, POINTS).mean(axis=1, dtype=np.float64))


def _resampled(H: np.ndarray) -> np.ndarray:
    """The mean over each of 200 equal parts, which cannot alias as picking samples would."""
    samples = H.shape[1]
    if samples <= POINTS:
        places = np.linspace(0, samples - 1, POINTS)
        return np.array([np.interp(places, np.arange(samples), row) for row in H])
    edges = np.linspace(0, samples, POINTS + 1)
    sums = H.cumsum(axis=1, dtype=np.float64)
    areas = [np.interp(edges, np.arange(samples + 1), np.append(0, row)) for row in sums]
    return np.asarray(np.maximum(np.diff(areas), 0) * POINTS / samples)


def rounded(values: np.ndarray, *, digits: int) -> np.ndarray:
    """Round to `digits` figures of the largest value, since the unit may be volts."""
    magnitude = int(np.floor(np.log10(values.max() or 1)))
    return values.astype(np.float64).round(min(digits - 1 - magnitude, 300))


def _complexity(V: np.ndarray, spec: FitSpec, curve: list[CurvePoint]) -> tuple[float, int | None]:
    """tVAF1 and N90, fitting whichever ranks they need that the sweep left out."""
    vafs = {point.rank: point.vaf for point in curve}
    for rank in range(1, max(min(*V.shape, HIGHEST_DEFAULT_RANK), *vafs) + 1):
        if rank not in vafs:
            vafs[rank] = sweep_ranks(V, at_rank(spec, rank)).vaf
        if vafs[rank] >= _N90_VAF:
            return vafs[1], rank
    return vafs[1], None
