"""What the iterations ask of a pass over the data, and that pass in plain array code."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from sigfactor.solvers.beta.cells import Cells
from sigfactor.solvers.beta.compiled.passes import FLOOR, LEAST_FIT, LEAST_GRADIENT, carried_on


class Engine(Protocol):
    """Holds V and H. W stays with the caller, transposed: Wt is (rank, rows)."""

    cells: Cells

    @property
    def H(self) -> np.ndarray:
        """(rank, columns), which the caller may change in place."""

    def update(
        self, Wt: np.ndarray, mix: np.ndarray, push: float, penalties: np.ndarray
    ) -> np.ndarray:
        """Take a multiplicative step in H, and return the two halves of the gradient in Wt.

        `mix` weighs the divergences by beta and sums to 1. First H is `carried_on` from
        its last step by `push`, which is below 1. `penalties` is (2, rank): each
        component's weight of roughness and of L1/2. The answer is (2, rank, rows), valid until
        the next call: the half that raises Wt, then the half that lowers it.
        """

    def divergences(self, Wt: np.ndarray) -> np.ndarray:
        """The mean over the observed entries, for beta 0, 1 and 2."""


EngineMaker = Callable[[Cells, np.ndarray], Engine]  # takes the first H


class ArrayEngine:
    """The formulas as they read, in float64: the reference for `FusedEngine`."""

    def __init__(self, cells: Cells, H: np.ndarray) -> None:
        V = cells.dense().astype(np.float64)
        self.cells = cells
        self.H = self._before = H.astype(np.float64)
        self._observed, self._V = V >= 0, np.maximum(V, 0)

    def update(
        self, Wt: np.ndarray, mix: np.ndarray, push: float, penalties: np.ndarray
    ) -> np.ndarray:
        smooth, sparse = penalties[:, :, None]
        H = carried_on(self.H, self._before, push)
        padded = np.pad(self.H, ((0, 0), (1, 1)), mode="edge")
        up, down = Wt @ self._split_gradient(Wt, H, mix)
        up += smooth * (padded[:, :-2] + padded[:, 2:])
        down += 2 * smooth * H + sparse / (2 * np.sqrt(H)) + LEAST_GRADIENT
        self._before, self.H = self.H, np.maximum(H * up / down, FLOOR)
        return np.asarray(self.H @ self._split_gradient(Wt, self.H, mix).transpose(0, 2, 1))

    def divergences(self, Wt: np.ndarray) -> np.ndarray:
        v, y = self._V[self._observed], (Wt.T @ self.H + LEAST_FIT)[self._observed]
        log_ratio = np.log(np.maximum(v / y, np.finfo(np.float32).tiny))
        terms = v / y - log_ratio - 1, v * log_ratio - v + y, (v - y) ** 2 / 2
        return np.array([term.mean() for term in terms])

    def _split_gradient(self, Wt: np.ndarray, H: np.ndarray, mix: np.ndarray) -> np.ndarray:
        Y = Wt.T @ H + LEAST_FIT
        positive = (mix[0] / Y + mix[1] + mix[2] * Y) * self._observed
        return np.stack([positive * self._V / Y, positive])
