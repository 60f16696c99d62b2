"""Multiplicative updates for one beta, with no constraint but non-negativity."""

from itertools import pairwise

import numpy as np

from sigfactor.solvers.beta.compiled.passes import carried_on, step_weights
from sigfactor.solvers.beta.engine import Engine, Step

# By beta: the most of its last step that a factor repeats, and how far it then carries the new
# step on, as a share of that push. The two are stable while further * (1 + 2 push) is below 1.
_MOST_PUSH = np.array([0.9, 0.85, 0.9])
_FURTHER = np.array([0.0, 0.35, 0.0])
_WINDOW = 10  # iterations between looks at the loss, which costs half of one


def _nesterov(count: int) -> np.ndarray:
    nu = [1.0]
    for _ in range(count):
        nu.append(0.5 + (0.25 + nu[-1] ** 2) ** 0.5)
    return np.asarray((np.array(nu[:-1]) - 1) / nu[1:])


_PUSHES = _nesterov(64)


class Descent:
    """Starts on their way down, side by side. Every attribute has an entry for each.

    Extrapolation follows Hien, Leplat and Gillis (2024), but repeats a share of each entry's last
    ratio, not of its rise. Falling entries then gain as well, and stay positive. KL's own steps
    are short, so they are also over-relaxed.
    """

    def __init__(
        self, engine: Engine, Wt: np.ndarray, beta: int | np.ndarray, *, extrapolate: bool
    ) -> None:
        starts = len(Wt)
        self.engine = engine
        self.Wt, self._before = Wt.astype(np.float64, "C"), Wt.astype(np.float64, "C")
        self.iterations, self.converged = np.zeros(starts, int), np.zeros(starts, bool)
        self.loss = np.full(starts, np.inf)
        self._beta, self._extrapolate = np.full(starts, beta), extrapolate
        self._falling = np.zeros(starts, int)  # steps since the loss last rose

    def run(self, until: int | np.ndarray, tol: float = 0) -> None:
        """Go on to iteration `until`, or until ten change the mean divergence by under `tol`."""
        while len(which := np.flatnonzero((self.iterations < until) & ~self.converged)):
            count = min(_WINDOW, int((until - self.iterations)[which].min()))
            Wt, before = self.Wt[which], self._before[which]
            steps = self._steps(which, count + 1)
            ahead = carried_on(Wt, before, steps[0].push[:, :1, None].astype(np.float64))
            for step, following in pairwise(steps):
                gradient = self.engine.update(which, ahead, step)
                step_weights(Wt, before, ahead, gradient, step.push, following.push)
            self.Wt[which], self._before[which] = Wt, before
            self.iterations[which] += count

            loss = self.engine.divergences(which, Wt)[np.arange(len(which)), self._beta[which]]
            rise, self.loss[which] = loss - self.loss[which], loss
            self.converged[which] = (count == _WINDOW) & (np.abs(rise) < tol)
            self._falling[which] = (self._falling[which] + count) * (rise <= 0)

    def settle(self, iterations: int) -> None:
        """Fit H alone, so that a flat H cannot lead a good W astray."""
        every = np.arange(len(self.Wt))
        for step in self._steps(every, iterations):
            self.engine.update(every, self.Wt, step)
        self._falling += iterations

    def _steps(self, which: np.ndarray, count: int) -> list[Step]:
        beta, ages = self._beta[which], self._falling[which] + np.arange(count)[:, None]
        push = np.minimum(_PUSHES.take(ages, mode="clip"), _MOST_PUSH[beta]) * self._extrapolate
        pairs = np.stack((push, push * _FURTHER[beta]), axis=2, dtype=np.float32)
        mix = (np.arange(3) == beta[:, None]).astype(np.float32)
        no_penalties = np.zeros((len(which), 2, self.Wt.shape[1]), np.float32)
        return [Step(mix, pair, no_penalties) for pair in pairs]
