"""Lays trials out for the solver, and its factors out for the caller."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.shift_nmf.spec import ShiftOptions
from sigfactor.errors import InputError
from sigfactor.runs import mask_of, widened
from sigfactor.solvers.shift_nmf.factors import Factors
from sigfactor.solvers.shift_nmf.problem import SHORTEST_PIECE, Problem, end_to_end

_TELLING_WEIGHT = 0.1  # of a synergy's largest: below it, a shift is fitted to noise
_SEEN_ENOUGH = 0.25  # of a synergy's activity in a channel or trial, where values are missing


@dataclass(frozen=True, slots=True)
class Layout:
    problem: Problem
    scale: float  # what the data were divided by
    own: np.ndarray  # true at the problem's samples that are the caller's, not margins


@dataclass(frozen=True, slots=True)
class Synergies:
    """The strongest comes first. `shifts` and `gains` have a row per channel or trial."""

    W: np.ndarray  # (channels, rank), unit columns
    H: np.ndarray  # (rank, samples): of all trials joined for `channel`, of one for `trial`
    shifts: np.ndarray  # whole samples, which go with H
    centred: np.ndarray  # the shifts less their weighted mean; NaN where the weight is too small
    at_bound: np.ndarray  # true where one of those was stopped by the bound
    gains: np.ndarray | None  # for `trial`, with a mean of 1; NaN where too much is missing


def lay_out(trials: Sequence[np.ndarray], options: ShiftOptions, bound: int, whole: bool) -> Layout:
    """With `whole`, each trial gets blank margins, so that the loss covers all of it."""
    margin = bound if whole else 0
    by_trial = options.model == "trial"
    lengths = np.array([trial.shape[1] for trial in (trials[:1] if by_trial else trials)])
    pieces = end_to_end(lengths + 2 * margin)
    spans = pieces + np.array([margin, -margin])
    V = np.zeros((len(trials) if by_trial else 1, len(trials[0]), pieces[-1, 1]))
    for index, trial in enumerate(trials):
        start, stop = spans[0 if by_trial else index]
        np.maximum(trial, 0, out=V[index if by_trial else 0, :, start:stop])
    scale = float(np.fmax.reduce(V, None, initial=0)) or 1.0
    V /= scale
    usable = pieces[lengths + 2 * margin >= SHORTEST_PIECE * bound]
    problem = Problem(options.model, V, usable, bound, options.search_step, options.penalty)
    if problem.energy < 1e-20:
        raise InputError(
            "nothing_to_fit",
            f"The fit leaves out {bound} samples at each end of a trial, and all the others are "
            "zero or missing. Lower the largest shift, or give a longer record.",
        )
    return Layout(problem, scale, mask_of(spans, V.shape[2]))


def synergies_of(layout: Layout, factors: Factors) -> Synergies:
    problem = layout.problem
    strengths = np.linalg.norm(factors.H[:, problem.inside], axis=1)
    strengths *= factors.A.any(axis=1) & factors.B.any(axis=1)
    order = np.argsort(-strengths, kind="stable")
    live = (strengths > 1e-7 * strengths.max())[order, None]
    A, B, H, tau = (x[order] * live for x in (factors.A, factors.B, factors.H, factors.tau))

    seen = _seen_shares(problem, Factors(A, B, H, tau)) >= _SEEN_ENOUGH
    weights = A * seen
    telling = (weights > 0) & (_TELLING_WEIGHT * weights.max(axis=1, keepdims=True) <= weights)
    means = np.average(tau, axis=1, weights=weights**2 + 1e-300, keepdims=True)
    centred = np.where(telling, tau - means, np.nan)
    at_bound = telling & (np.abs(tau) + problem.step > problem.bound)
    for k in np.flatnonzero(live):
        _move(H[k], tau[k], A[k] > 0, means[k, 0], problem)

    known = widened(~np.isnan(problem.V).all(axis=(0, 1)), problem.bound)
    H[:, ~(known & mask_of(problem.pieces, len(known)))] = np.nan
    gains = None
    if problem.model == "trial":
        usual = weights.sum(axis=1, keepdims=True) / np.maximum(seen.sum(axis=1, keepdims=True), 1)
        usual[usual == 0] = 1
        gains, H = np.where(seen, A / usual, np.nan).T, H * usual
    H *= layout.scale
    W = (A if gains is None else B).T.copy()
    own = H if layout.own.all() else H.compress(layout.own, axis=1)
    return Synergies(W, own, tau.T, centred.T, at_bound.T, gains)


def _seen_shares(problem: Problem, factors: Factors) -> np.ndarray:
    """For each synergy and row, the share of its activity that falls on observed entries."""
    shares = np.ones(factors.A.shape)
    rows, mixed, times = np.unravel_index(problem.holes, problem.rows.shape)
    for share, b, h, tau in zip(shares, factors.B, factors.H, factors.tau, strict=True):
        lost = np.bincount(rows, (b[mixed] * h[times - tau[rows]]) ** 2, len(share))
        running = np.r_[0, np.cumsum(h * h)]
        whole = np.diff(running[problem.windows - tau[:, None, None]]).sum(axis=(1, 2))
        share -= lost / np.maximum(whole, 1e-300)
    return shares


def _move(h: np.ndarray, tau: np.ndarray, used: np.ndarray, mean: float, problem: Problem) -> None:
    """Give h the timing of its mean shift, as far as the bound allows. The fit stays the same."""
    step, reach = problem.step, problem.bound // problem.step * problem.step
    offset = np.clip(round(mean / step) * step, tau[used].max() - reach, tau[used].min() + reach)
    tau[used] -= offset
    for start, stop in problem.pieces.tolist():
        h[start:stop] = h[start:stop].take(np.arange(stop - start) - offset, mode="clip")
