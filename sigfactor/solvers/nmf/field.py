"""A field of starts of one rank, each fitted to one of some matrices with equally many rows."""

from collections.abc import Sequence

import numpy as np

from sigfactor.solvers.nmf.arrays import ArrayPasses, gpu_for_starts
from sigfactor.solvers.nmf.cores import CorePasses
from sigfactor.solvers.nmf.iteration import FIRST, LATEST, VERSIONS, WORKING
from sigfactor.solvers.nmf.layout import ALS, GROUP, NOISE, STATE, TINY
from sigfactor.solvers.nmf.matrix import Strips
from sigfactor.solvers.strips import aligned_zeros

_ROWS_PER_SWEEP = 3
_MOST_SWEEPS = 5


class Field:
    """Each course has its `starts`, (starts, rank, rows): W^T alone, from which H is derived.

    The starts are numbered through, course by course, and are always chosen in that grouping.
    """

    def __init__(
        self, courses: Sequence[Strips], starts: Sequence[np.ndarray], algorithm: int, tol: float
    ) -> None:
        Wt = np.concatenate(starts)
        count, rank, rows = Wt.shape
        self._courses = courses
        self.states = states = np.zeros(count, STATE)
        states["algorithm"], states["tol"] = algorithm, tol
        # With many rows per component a sweep is cheap beside the pass, and saves iterations.
        states["sweeps"] = min(1 + rows // (_ROWS_PER_SWEEP * rank), _MOST_SWEEPS)
        self.entrants: list[np.ndarray] = []  # the starts of each course
        end = 0
        for index, (course, own) in enumerate(zip(courses, starts, strict=True)):
            first, end = end, end + len(own)
            self.entrants.append(np.arange(first, end))
            part = states[first:end]
            part["course"], part["energy"], part["quietest"] = index, course.energy, course.quietest

        padded = -(-rows // GROUP) * GROUP
        self.weights = aligned_zeros((count, len(VERSIONS), rank, padded), np.float64)
        lengths = np.sqrt((Wt * Wt).sum(axis=2, keepdims=True))
        self.weights[..., :rows] = (Wt / np.maximum(lengths, TINY))[:, None]
        self.Wt = self.weights[:, LATEST, :, :rows]  # each start's, to go with its H
        gpu = gpu_for_starts(courses, count, rank)
        self._passes = (
            ArrayPasses(gpu, courses, count, rank) if gpu else CorePasses(courses, count, rank)
        )

    def activations(self, start: int) -> np.ndarray:
        """A start's H, in strips."""
        return self._passes.activations(start)[: len(self._courses[self.states["course"][start]].V)]

    def run(self, chosen: np.ndarray, until: int | np.ndarray) -> None:
        """Iterate the chosen starts until they converge or have had `until` iterations in all."""
        states = self.states
        states["until"][chosen] = until
        states["stopped"] = states["converged"] | (states["iteration"] >= states["until"])
        if len(chosen := chosen[~states["stopped"][chosen]]):
            self._passes.advance(self.weights, states, chosen)

    def keep_best(self, chosen: np.ndarray) -> None:
        """The loss of `als` can rise. Replaying it to its best iterate spares a second H."""
        states = self.states
        if states["algorithm"][0] != ALS:
            return
        worse = chosen[~(states["loss"] <= states["best_loss"] * (1 + NOISE))[chosen]]
        ended = states[worse]
        self.weights[worse, WORKING] = self.weights[worse, FIRST]
        for name in ("iteration", "converged", "by_residual"):
            states[name][worse] = 0
        self.run(worse, ended["best_iteration"])
        for name in ("iteration", "converged"):
            states[name][worse] = ended[name]
