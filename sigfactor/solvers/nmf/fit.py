"""Fits one matrix at any rank, from starts that race."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sigfactor.solvers.nmf.field import Field
from sigfactor.solvers.nmf.layout import ALS, HALS, MULT, from_strips
from sigfactor.solvers.nmf.matrix import Matrix
from sigfactor.solvers.nmf.result import Fit, measure
from sigfactor.solvers.nmf.samples import ladder
from sigfactor.solvers.nmf.starts import nndsvd, one_more, scattered

_ALGORITHMS = {"hals": HALS, "mult": MULT, "als": ALS}
_FIRST_ROUND = {HALS: 10, MULT: 30, ALS: 10}  # iterations; `mult` is slow to show its promise
_HEAT_BYTES = 2**25  # of H, for the starts that race at one time


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    starts: int
    algorithm: Literal["hals", "mult", "als"]
    init: Literal["nndsvd", "random"]
    max_iter: int
    tol: float
    seed: int


class Fitter:
    """Races the starts on a small sample of the matrix, and fits the winner to ever more of it.

    Fit ranks in rising order, since each lends a start to the next. Fitting a rank again gives
    the same answer, so a caller need not keep every H.
    """

    def __init__(self, matrix: Matrix, settings: Settings, highest_rank: int) -> None:
        self._matrix, self._settings = matrix, settings
        self._algorithm = _ALGORITHMS[settings.algorithm]
        self._highest_rank = highest_rank
        rng = np.random.default_rng(settings.seed)
        self._ladder = ladder(matrix, rng)
        self._lent: dict[int, np.ndarray] = {}
        if settings.init == "nndsvd":
            self._course = self._ladder[0].dense()
            self._spectral = nndsvd(self._course, highest_rank, rng)

    def fit(self, rank: int) -> Fit:
        settings = self._settings
        field, winner = self._race(self._starts(rank))
        if settings.init == "nndsvd" and rank < self._highest_rank:
            H = from_strips(field.H[winner], self._course.shape[1])
            self._lent[rank + 1] = one_more(self._course, field.Wt[winner], H)
        for larger in self._ladder[1:]:
            field, winner = Field(larger, field.Wt[winner][None], self._algorithm), 0
            field.finish(winner, settings.max_iter, settings.tol)
        return measure(self._matrix, field, winner)

    def _starts(self, rank: int) -> np.ndarray:
        settings = self._settings
        count = settings.starts if rank > 1 else 1  # rank 1 has no local minima
        rng = np.random.default_rng([settings.seed, rank])
        starts = scattered(count, rank, self._matrix.strips.rows, rng)
        if settings.init == "nndsvd":
            starts[0] = self._spectral[:rank]
            if count > 1 and rank in self._lent:
                starts[1] = self._lent[rank]
        if self._algorithm == MULT:
            starts += 0.01 * starts.max(axis=2, keepdims=True)  # it could never leave zero
        return starts

    def _race(self, starts: np.ndarray) -> tuple[Field, int]:
        """Successive halving: after each round the better half goes on, for twice as long."""
        course, settings = self._ladder[0], self._settings
        at_once = max(_HEAT_BYTES // (course.columns * starts.shape[1] * 4), 2)
        if len(starts) > at_once:
            heats = (self._race(starts[i : i + at_once]) for i in range(0, len(starts), at_once))
            return self._race(np.stack([field.Wt[winner].copy() for field, winner in heats]))

        field, alive = Field(course, starts, self._algorithm), np.arange(len(starts))
        until = length = _FIRST_ROUND[self._algorithm]
        while len(alive) > 1:
            field.run(alive, min(until, settings.max_iter), settings.tol)
            alive = alive[field.states["best_loss"][alive].argsort()[: len(alive) // 2]]
            length *= 2
            until += length
        field.finish(int(alive[0]), settings.max_iter, settings.tol)
        return field, int(alive[0])
