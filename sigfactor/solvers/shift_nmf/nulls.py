"""Asks whether chance would give as good a shifted fit, by fitting data that hold no shifts."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sigfactor.solvers.nmf.fit import Settings
from sigfactor.solvers.shift_nmf.factors import Descent, plain_fitter, residual_of, without_shifts
from sigfactor.solvers.shift_nmf.fit import race, starts_for
from sigfactor.solvers.shift_nmf.problem import Problem
from sigfactor.threads import parallel_map

# The data and every null get this same light fit, on the stand-in.
_STARTS = 4
_SWEEPS = 30
_TOL = 1e-4
_MOST_TRIALS = 32
_LEAST_NOISE = 0.1  # at rest, over its mean
_TIE = 1e-9


@dataclass(frozen=True, slots=True)
class NullTest:
    observed: float
    nulls: np.ndarray  # fewer than asked for once significance is out of reach
    p_value: float


@dataclass(frozen=True, slots=True)
class NullTests:
    coordination: NullTest  # of the VAF, against channels that share nothing
    timing: NullTest  # of the VAF that shifts add, against the unshifted fit with noise


def against_nulls(
    problem: Problem, rank: int, settings: Settings, count: int, level: float
) -> NullTests:
    """Each null rolls every channel of every trial by a random amount, up to its whole length.

    One rolls the data. The other rolls only what the unshifted fit leaves over.
    """
    small, _ = problem.stand_in()
    strongest = np.argsort(-np.nansum(small.V**2, axis=(1, 2)), kind="stable")
    small = replace(small, V=small.V[strongest[:: -(-len(strongest) // _MOST_TRIALS)]])
    light = replace(settings, starts=_STARTS, max_iter=_SWEEPS, tol=_TOL, algorithm="hals")
    rank = min(rank, *small.joined().shape)

    def fit(values: np.ndarray) -> tuple[Problem, Descent, Descent]:
        V = np.zeros_like(small.V)
        V[:, :, small.inside] = values
        case = replace(small, V=V)
        unshifted = without_shifts(case, plain_fitter(case, light, rank).fit(rank), _SWEEPS, _TOL)
        return case, unshifted, race(case, starts_for(case, unshifted.factors, light), light)[0]

    data = small.V.compress(small.inside, axis=2)
    case, unshifted, shifted = fit(data)
    noise = residual_of(case, unshifted.factors).compress(small.inside, axis=2)
    fitted = data - noise
    spread = _noise_spread(fitted, noise)

    def independent(draw: int) -> float:
        return fit(_rolled(data, [settings.seed, 0, draw]))[2].vaf

    def synchronous(draw: int) -> float:
        moved = spread * _rolled(noise / spread, [settings.seed, 1, draw])
        _, before, after = fit(np.maximum(fitted + moved, 0))
        return after.vaf - before.vaf

    return NullTests(
        _sequential(shifted.vaf, independent, count, level),
        _sequential(shifted.vaf - unshifted.vaf, synchronous, count, level),
    )


def _noise_spread(fitted: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """EMG's noise grows with the signal. Rolled off the bursts, it would seem to shift nothing."""
    seen = ~np.isnan(fitted)
    level, size = fitted[seen], np.abs(noise[seen])
    slope = max((level - level.mean()) @ size, 0) / (level.var() * len(level) + _TIE)
    at_rest = max(size.mean() - slope * level.mean(), _LEAST_NOISE * size.mean(), _TIE)
    return np.asarray(at_rest + slope * np.nan_to_num(fitted).clip(0))


def _rolled(values: np.ndarray, seed: list[int]) -> np.ndarray:
    samples = values.shape[2]
    offsets = np.random.default_rng(seed).integers(samples, size=(*values.shape[:2], 1))
    return np.take_along_axis(values, np.arange(samples) - offsets, axis=2)


def _sequential(
    observed: float, null: Callable[[int], float], count: int, level: float
) -> NullTest:
    """Besag and Clifford's (1991) p-value, which stops early when too many nulls do as well."""
    too_many = max(int(level * (count + 1) + _TIE), 1)
    as_good: list[int] = []  # the draws, in the order in which the threads finish them

    def unless_settled(draw: int) -> float:
        if sum(other < draw for other in as_good) >= too_many:
            return np.nan
        if (value := null(draw)) >= observed - _TIE:
            as_good.append(draw)
        return value

    nulls = np.array(parallel_map(unless_settled, range(count)))
    if len(as_good) < too_many:
        return NullTest(observed, nulls, (len(as_good) + 1) / (count + 1))
    drawn = sorted(as_good)[too_many - 1] + 1
    return NullTest(observed, nulls[:drawn], too_many / drawn)
