"""Finds the unmixing of white data: the starts and the stopping rule of all four algorithms."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from sigfactor.solvers.ica.fused import Contrast
from sigfactor.solvers.ica.lbfgs import Objective, lbfgs_steps
from sigfactor.solvers.ica.newton import Iterate, newton_steps, polar
from sigfactor.solvers.ica.objectives import likelihood, orthogonal
from sigfactor.solvers.ica.passes import White
from sigfactor.solvers.ica.whitening import white_sample

Algorithm = Literal["lbfgs", "newton3", "fastica", "infomax"]
Progress = Callable[[float], None]

_WARM_STEPS = 5  # FastICA leaves a random start faster than any line search
_ATTEMPTS = 3
_FEWEST_SAMPLED, _SAMPLED_PER_WEIGHT = 4096, 2  # a smaller sample shows too few of the sources
_LEAST_THINNING, _MOST_THINNING = 4, 28
_WORTH_SAMPLING = 2**15
_SAMPLE_WARM_STEPS = 10
_SAMPLE_TOL, _SAMPLE_STEPS = 2e-3, 30  # past these, a sample's own noise is fitted


@dataclass(frozen=True, slots=True)
class Method:
    algorithm: Algorithm
    contrast: Contrast  # infomax is defined for tanh alone
    tol: float
    max_iter: int


@dataclass(frozen=True, slots=True)
class Fit:
    W: np.ndarray  # with unit rows, so the sources W Z have unit variance
    converged: bool
    iterations: int
    gradient_norm: float
    seed: int


def random_start(components: int, seed: int) -> np.ndarray:
    return polar(np.random.default_rng(seed).standard_normal((components, components)))


def fit(data: White, method: Method, seed: int, progress: Progress = lambda done: None) -> Fit:
    """The first fit to converge from this seed and the next two, or else the nearest to it."""
    attempts = []
    for attempt in range(_ATTEMPTS):
        attempts.append(fit_once(data, method, seed + attempt, progress))
        if attempts[-1].converged:
            break
    return min(attempts, key=lambda attempt: attempt.gradient_norm)


def fit_once(data: White, method: Method, seed: int, progress: Progress = lambda done: None) -> Fit:
    """Iterate until no entry of the gradient reaches `tol`. A change in W is no such sign: it
    is small on every plateau."""
    best, least, iterations = np.eye(data.Z.rows), math.inf, 0
    for W, _, norm in _steps(data, method, seed):
        if norm < least:
            best, least = W, norm
        if least < method.tol or iterations == method.max_iter:
            break
        iterations += 1
        progress(max(0.0, math.log(least) / math.log(method.tol)))
    W = best / np.linalg.norm(best, axis=1, keepdims=True)
    return Fit(W, least < method.tol, iterations, least, seed)


def _steps(data: White, method: Method, seed: int) -> Iterator[Iterate]:
    W, contrast = random_start(data.Z.rows, seed), method.contrast
    if method.algorithm in ("newton3", "fastica"):
        return newton_steps(data, W, contrast, third_order=method.algorithm == "newton3")
    objective = likelihood if method.algorithm == "infomax" else orthogonal
    thinning = data.Z.samples // max(_FEWEST_SAMPLED, _SAMPLED_PER_WEIGHT * W.size)
    if thinning < _LEAST_THINNING or data.Z.samples < _WORTH_SAMPLING:
        return _descent(data, W, contrast, objective, _WARM_STEPS)
    sample = White.of(white_sample(data.Z, min(thinning, _MOST_THINNING), seed))
    W = _rough_fit(sample, W, contrast)
    return lbfgs_steps(data, W, data.moments(W, contrast), contrast, objective)


def _descent(
    data: White, W: np.ndarray, contrast: Contrast, objective: Objective, warm_steps: int
) -> Iterator[Iterate]:
    newton = newton_steps(data, W, contrast, third_order=False)
    for W, moments, _ in islice(newton, warm_steps):
        yield W, moments, objective(W, moments).norm
    W, moments, _ = next(newton)
    yield from lbfgs_steps(data, W, moments, contrast, objective)


def _rough_fit(sample: White, W: np.ndarray, contrast: Contrast) -> np.ndarray:
    """Most steps from a random start only look for the sources, which a sample shows as well."""
    steps = _descent(sample, W, contrast, orthogonal, _SAMPLE_WARM_STEPS)
    return next(
        W
        for step, (W, _, norm) in enumerate(steps)
        # The gradient is small at a random start too.
        if (step >= _WARM_STEPS and norm < _SAMPLE_TOL) or step == _SAMPLE_STEPS
    )
