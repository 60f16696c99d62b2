"""One candidate answer to a shifted fit, and the ways to make and improve one."""

from dataclasses import dataclass

import numpy as np

from sigfactor.solvers.nmf.fit import Fitter, Settings
from sigfactor.solvers.nmf.matrix import pack, survey
from sigfactor.solvers.nmf.result import Fit
from sigfactor.solvers.shift_nmf.descent import TEMPLATES, WEIGHTS, descend
from sigfactor.solvers.shift_nmf.problem import Problem

_TEMPLATE_SWEEPS = 12
_TEMPLATE_TOL = 1e-5


@dataclass(frozen=True, slots=True)
class Factors:
    """V[i, j, t] = sum_k A[k, i] B[k, j] H[k, t - tau[k, i]], as in `descent`."""

    A: np.ndarray
    B: np.ndarray
    H: np.ndarray
    tau: np.ndarray


@dataclass(frozen=True, slots=True)
class Descent:
    factors: Factors
    history: np.ndarray  # the objective over the data's energy, at the start and after each sweep
    vaf: float
    converged: bool

    @property
    def objective(self) -> float:
        return float(self.history[-1])


def improve(
    problem: Problem,
    start: Factors,
    freedom: int,
    sweeps: int,
    tol: float,
    stride: int = 1,
    residual: np.ndarray | None = None,
) -> Descent:
    """Descend from `start`. A search of the whole window tries every `stride`-th shift first.

    `residual` is an array like `problem.rows`, to be filled.
    """
    A, B, H, tau = start.A.copy(), start.B.copy(), start.H.copy(), start.tau.copy()
    R = np.empty_like(problem.rows) if residual is None else residual
    R[:] = problem.rows
    energy, bound, step = problem.energy, problem.bound, problem.step
    search = freedom, bound, step, max(stride // step, 1) * step
    penalty = problem.penalty * energy / (len(R) * bound**2)
    history = np.empty(sweeps + 1)
    done, converged, error = descend(
        R, problem.holes, problem.windows, A, B, H, tau, *search, penalty, tol * energy, history
    )
    return Descent(
        Factors(A, B, H, tau), history[: done + 1] / energy, 1 - error / energy, converged
    )


def residual_of(problem: Problem, factors: Factors) -> np.ndarray:
    """Shaped like `problem.V`, and zero where the loss does not count."""
    residual = np.empty_like(problem.rows)
    improve(problem, factors, TEMPLATES, 0, 0.0, residual=residual)
    return residual.reshape(problem.V.shape)


def plain_fitter(problem: Problem, settings: Settings, highest_rank: int) -> Fitter:
    """Plain NMF of the samples that the loss covers."""
    V = problem.joined()
    return Fitter(pack(V, survey(V)), settings, highest_rank)


def without_shifts(problem: Problem, plain: Fit, sweeps: int, tol: float) -> Descent:
    """The model's best with every shift zero. For `channel` that is plain NMF itself."""
    W, free = plain.factors()
    rank, trials = len(free), len(problem.V)
    H = np.zeros((rank, problem.V.shape[2]))
    H[:, problem.inside] = np.nan_to_num(free).reshape(rank, trials, -1).sum(axis=1) / trials**0.5
    if problem.model == "channel":
        A, B, sweeps = W.T, np.ones((rank, 1)), 1
    else:
        A, B = np.full((rank, trials), trials**-0.5), W.T
    return improve(problem, Factors(A, B, H, np.zeros(A.shape, np.int64)), WEIGHTS, sweeps, tol)


def carry_over(problem: Problem, other: Factors, factor: float) -> Factors:
    """The weights and shifts of a fit at another rate, with templates for this problem."""
    reach = problem.bound // problem.step
    steps = np.clip(np.rint(other.tau * (factor / problem.step)), -reach, reach).astype(np.int64)
    H = np.zeros((len(other.H), problem.V.shape[2]))
    start = Factors(other.A, other.B, H, steps * problem.step)
    return improve(problem, start, TEMPLATES, _TEMPLATE_SWEEPS, _TEMPLATE_TOL).factors
