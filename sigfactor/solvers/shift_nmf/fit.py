"""Fits a shifted model: starts race on a stand-in, and the best are refined on all the data."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sigfactor.solvers.nmf.fit import Settings
from sigfactor.solvers.nmf.result import Fit
from sigfactor.solvers.nnls.fit import fit_activations
from sigfactor.solvers.shift_nmf.descent import LOOSE, SHIFTS
from sigfactor.solvers.shift_nmf.factors import (
    Descent,
    Factors,
    carry_over,
    improve,
    without_shifts,
)
from sigfactor.solvers.shift_nmf.problem import Problem
from sigfactor.threads import Answer, Item, parallel_map

_FIRST_ROUND = 4  # sweeps
_LOOSE_SWEEPS = 8
_FINALISTS = 4
_CLOSE = 1.05  # times the leader's objective
_THREAD_ENTRIES = 2**15  # of V, from which a round of sweeps repays another thread


@dataclass(frozen=True, slots=True)
class ShiftedFit:
    shifted: Descent
    unshifted: Descent  # the same model with every shift held at zero


def fit_shifted(problem: Problem, plain: Fit, settings: Settings) -> ShiftedFit:
    """`plain` is plain NMF of the problem, which sets the rank and is the first start."""
    unshifted = without_shifts(problem, plain, settings.max_iter, settings.tol)
    small, factor = problem.stand_in()
    first = carry_over(small, unshifted.factors, 1 / factor)
    leaders = race(small, starts_for(small, first, settings), settings, _FINALISTS)
    close = [d.factors for d in leaders if d.objective <= _CLOSE * leaders[0].objective]

    def loosened(factors: Factors) -> Factors:
        start = carry_over(problem, factors, factor)
        return improve(problem, start, LOOSE, _LOOSE_SWEEPS, settings.tol, factor).factors

    finalists = _each(problem, loosened, close)
    best = race(problem, finalists, settings, stride=factor)[0]
    if best.objective > unshifted.objective:  # the stand-in misled
        best = race(problem, [unshifted.factors], settings, stride=factor)[0]
    return ShiftedFit(best, unshifted)


def starts_for(problem: Problem, unshifted: Factors, settings: Settings) -> list[Factors]:
    """The unshifted fit, then templates from single channels or trials, which no shift blurred."""
    rng = np.random.default_rng(settings.seed)
    rank, rows = unshifted.A.shape
    live = np.flatnonzero(problem.rows.any(axis=(1, 2)))
    if problem.model == "channel":
        picks = {
            tuple(live[rng.choice(len(live), rank, replace=rank > len(live))]): None
            for _ in range(settings.starts - 1)
        }
        templates = [problem.rows[list(pick), 0] for pick in picks]
    else:
        trials = rng.permutation(live)[: settings.starts - 1]
        templates = [fit_activations(problem.rows[i], unshifted.B.T).H for i in trials]
    idle = np.zeros((rank, rows))
    return [unshifted, *(Factors(idle, unshifted.B, H, unshifted.tau) for H in templates)]


def race(
    problem: Problem, starts: list[Factors], settings: Settings, places: int = 1, stride: int = 1
) -> list[Descent]:
    """Successive halving: the better half goes on for twice as long, and the last converge."""

    def advance(field: list[Descent], sweeps: int) -> list[Descent]:
        def run(so_far: Descent) -> Descent:
            left = min(sweeps, settings.max_iter + 1 - max(len(so_far.history), 1))
            if so_far.converged or not left:
                return so_far
            more = improve(problem, so_far.factors, SHIFTS, left, settings.tol, stride)
            history = np.concatenate([so_far.history[:-1], more.history])
            return Descent(more.factors, history, more.vaf, more.converged)

        return sorted(_each(problem, run, field), key=lambda descent: descent.objective)

    field = [Descent(start, np.empty(0), 0.0, converged=False) for start in starts]
    sweeps = _FIRST_ROUND
    while len(field) > places:
        field = advance(field, sweeps)[: max(len(field) // 2, places)]
        sweeps *= 2
    return advance(field, settings.max_iter)


def _each(problem: Problem, function: Callable[[Item], Answer], items: list[Item]) -> list[Answer]:
    spread = problem.V.size >= _THREAD_ENTRIES
    return parallel_map(function, items) if spread else [function(item) for item in items]
