"""Finds the unmixing of white data: the starts and the stopping rule of all four algorithms."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from sigfactor.solvers.ica.lbfgs import lbfgs_steps
from sigfactor.solvers.ica.newton import Iterate, newton_steps, polar
from sigfactor.solvers.ica.objectives import likelihood, orthogonal
from sigfactor.solvers.ica.passes import Contrast, White

Algorithm = Literal["lbfgs", "newton3", "fastica", "infomax"]
Progress = Callable[[float], None]

_WARM_STEPS = 5  # FastICA leaves a random start faster than any line search
_ATTEMPTS = 3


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
    steps = _steps(data, random_start(data.components, seed), method)
    best, least, iterations = np.eye(data.components), math.inf, 0
    for W, _, norm in steps:
        if norm < least:
            best, least = W, norm
        if least < method.tol or iterations == method.max_iter:
            break
        iterations += 1
        progress(max(0.0, math.log(least) / math.log(method.tol)))
    W = best / np.linalg.norm(best, axis=1, keepdims=True)
    return Fit(W, least < method.tol, iterations, least, seed)


def _steps(data: White, W: np.ndarray, method: Method) -> Iterator[Iterate]:
    newton = newton_steps(data, W, method.contrast, third_order=method.algorithm == "newton3")
    if method.algorithm in ("newton3", "fastica"):
        yield from newton
    objective = likelihood if method.algorithm == "infomax" else orthogonal
    for W, moments, _ in islice(newton, _WARM_STEPS):
        yield W, moments, objective(W, moments).norm
    W, moments, _ = next(newton)
    yield from lbfgs_steps(data, W, moments, method.contrast, objective)
