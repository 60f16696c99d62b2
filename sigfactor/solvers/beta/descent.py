"""Multiplicative updates for one beta, with no constraint but non-negativity."""

import math

import numpy as np

from sigfactor.solvers.beta.compiled.passes import FLOOR, LEAST_GRADIENT, carried_on
from sigfactor.solvers.beta.engine import Engine

_MOST_PUSH = 0.9
_WINDOW = 10  # iterations between looks at the loss, which costs half of one


class Descent:
    """One start, on its way down.

    Extrapolation follows Hien, Leplat and Gillis (2024), but repeats a share of each entry's last
    ratio, not of its rise. Falling entries then gain as well, and stay positive.
    """

    def __init__(self, engine: Engine, Wt: np.ndarray, beta: int, *, extrapolate: bool) -> None:
        self.engine = engine
        self.Wt = self._before = Wt
        self.iterations, self.converged, self.loss = 0, False, math.inf
        self._beta, self._extrapolate = beta, extrapolate
        self._mix = (np.arange(3) == beta).astype(np.float32)
        self._no_penalties = np.zeros((2, len(Wt)), np.float32)
        self._nu = 1.0

    def run(self, until: int, tol: float = 0) -> None:
        """Go on to iteration `until`, or until ten change the mean divergence by under `tol`."""
        while self.iterations < until and not self.converged:
            count = min(_WINDOW, until - self.iterations)
            for _ in range(count):
                self._iterate()
            self.iterations += count
            last, self.loss = self.loss, float(self.engine.divergences(self.Wt)[self._beta])
            self.converged = count == _WINDOW and abs(last - self.loss) < tol
            if self.loss > last:
                self._nu = 1.0

    def settle(self, iterations: int) -> None:
        """Fit H alone, so that a flat H cannot lead a good W astray."""
        for _ in range(iterations):
            self.engine.update(self.Wt, self._mix, self._next_push(), self._no_penalties)

    def _iterate(self) -> None:
        push = self._next_push()
        ahead = carried_on(self.Wt, self._before, push)
        up, down = self.engine.update(ahead, self._mix, push, self._no_penalties)
        self._before, self.Wt = self.Wt, np.maximum(ahead * up / (down + LEAST_GRADIENT), FLOOR)

    def _next_push(self) -> float:
        """Nesterov's sequence."""
        last, self._nu = self._nu, 0.5 + math.sqrt(0.25 + self._nu**2)
        return min((last - 1) / self._nu, _MOST_PUSH) if self._extrapolate else 0.0
