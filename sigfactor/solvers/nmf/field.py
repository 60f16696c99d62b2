"""A field of starts, which are all fitted to one matrix."""

import numpy as np

from sigfactor.solvers.nmf.iteration import FIRST, LATEST, VERSIONS, WORKING
from sigfactor.solvers.nmf.layout import ALS, GROUP, NOISE, STATE, TINY
from sigfactor.solvers.nmf.loop import after_pass, iterate_starts, pass_over
from sigfactor.solvers.nmf.matrix import Strips
from sigfactor.solvers.strips import STRIP, aligned_zeros
from sigfactor.threads import parallel_map, thread_count

_ROWS_PER_SWEEP = 3
_MOST_SWEEPS = 5
_THREAD_WORK = 10_000_000  # multiply-adds that repay handing work to another thread


class Field:
    """`starts` is (starts, rank, rows): each a W^T. The first iteration derives H from it."""

    def __init__(self, strips: Strips, starts: np.ndarray, algorithm: int) -> None:
        count, rank, rows = starts.shape
        padded = -(-rows // GROUP) * GROUP
        self.strips = strips
        self.states = np.zeros(count, STATE)
        self.states["algorithm"] = algorithm
        self.states["quietest"] = strips.quietest
        # With many rows per component a sweep is cheap beside the pass, and saves iterations.
        self.states["sweeps"] = min(1 + rows // (_ROWS_PER_SWEEP * rank), _MOST_SWEEPS)
        self.H = aligned_zeros((count, len(strips.V), rank, STRIP), np.float32)
        self._pushes = aligned_zeros((count, len(strips.V), rank, STRIP // 2), np.uint32)
        self._weights = aligned_zeros((count, len(VERSIONS), rank, padded), np.float64)
        lengths = np.sqrt((starts * starts).sum(axis=2, keepdims=True))
        self._weights[:, :, :, :rows] = (starts / np.maximum(lengths, TINY))[:, None]
        self._pass_work = strips.columns * rank * (2 * rows + 2 * rank)

    @property
    def Wt(self) -> np.ndarray:
        """Each start's W^T, to go with its H."""
        return self._weights[:, LATEST, :, : self.strips.rows]

    def run(self, chosen: np.ndarray, until: int, tol: float) -> None:
        """Iterate the chosen starts until they converge or have had `until` iterations in all."""
        threads = thread_count()
        if len(chosen) == 1 and (parts := min(threads, self._pass_work // _THREAD_WORK)) > 1:
            self._run_split(int(chosen[0]), until, tol, parts)
            return
        data = self.strips
        arrays = self._weights, self.H, self._pushes, self.states
        work = self._pass_work * until * len(chosen)
        parts = max(min(threads, len(chosen), work // _THREAD_WORK), 1)
        parallel_map(
            lambda some: iterate_starts(
                data.V, data.holes, data.means, data.energy, *arrays, some, until, tol
            ),
            [chosen[part::parts].copy() for part in range(parts)],
        )

    def finish(self, start: int, max_iter: int, tol: float) -> None:
        """Run one start to its end."""
        alone, state = np.array([start]), self.states[start]
        self.run(alone, max_iter, tol)
        if state["algorithm"] == ALS and not state["loss"] <= state["best_loss"] * (1 + NOISE):
            # Its loss can rise. Replaying it to its best iterate spares keeping a second H.
            iteration, converged = state["iteration"], state["converged"]
            self._weights[start, WORKING] = self._weights[start, FIRST]
            state["iteration"], state["converged"], state["by_residual"] = 0, False, False
            self.run(alone, state["best_iteration"], tol)
            state["iteration"], state["converged"] = iteration, converged

    def _run_split(self, start: int, until: int, tol: float, parts: int) -> None:
        """`iterate_starts` for one start, with each pass shared among threads."""
        data, weights, state = self.strips, self._weights[start], self.states[start]
        _, rank, padded = weights.shape
        products = np.zeros((parts, rank, padded + rank))
        step = -(-len(data.V) // parts)

        def update(part: int) -> float:
            own = slice(part * step, (part + 1) * step)
            H, pushes = self.H[start, own], self._pushes[start, own]
            return pass_over(
                data.V[own], data.holes[own], data.means, weights, H, pushes, state, products[part]
            )

        while state["iteration"] < until and not state["converged"]:
            squares = sum(parallel_map(update, range(parts)))
            after_pass(weights, state, products.sum(axis=0), data.energy, squares, tol)
