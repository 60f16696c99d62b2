"""Multiplicative updates for one beta, with no constraint but non-negativity."""

import math

import numpy as np

from sigfactor.solvers.beta.compiled.passes import FLOOR, LEAST_GRADIENT
from sigfactor.solvers.beta.engine import Engine


class Descent:
    """One start, on its way down.

    Extrapolation (Hien, Leplat and Gillis 2024) lets each entry that rose in the last step rise
    again, by a share that grows as in Nesterov's method.
    """

    def __init__(self, engine: Engine, Wt: np.ndarray, beta: int, *, extrapolate: bool) -> None:
        self.engine = engine
        self.Wt = self._before = Wt
        self.iterations = 0
        self._beta, self._extrapolate = beta, extrapolate
        self._nu = 1.0

    def loss(self) -> float:
        return float(self.engine.divergences(self.Wt)[self._beta])

    def advance(self, iterations: int) -> None:
        mix = (np.arange(3) == self._beta).astype(np.float32)
        no_penalties = np.zeros((2, len(self.Wt)), np.float32)
        for _ in range(iterations):
            push, ahead = 0.0, self.Wt
            if self._extrapolate:
                last, self._nu = self._nu, 0.5 + math.sqrt(0.25 + self._nu**2)
                push = (last - 1) / self._nu
                ahead = ahead + push * np.maximum(ahead - self._before, 0)
            up, down = self.engine.update(ahead, mix, push, no_penalties)
            self._before = self.Wt
            self.Wt = np.maximum(ahead * up / (down + LEAST_GRADIENT), FLOOR)
        self.iterations += iterations
