"""Fits one matrix at any rank, from starts that race."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sigfactor.solvers.nmf.field import Field
from sigfactor.solvers.nmf.layout import ALS, HALS, MULT, NOISE, TINY
from sigfactor.solvers.nmf.matrix import Matrix, Strips
from sigfactor.solvers.nmf.result import Fit, measure
from sigfactor.solvers.nmf.samples import ladder
from sigfactor.solvers.nmf.starts import nndsvd, one_more, scattered
from sigfactor.solvers.strips import from_strips

_ALGORITHMS = {"hals": HALS, "mult": MULT, "als": ALS}
_FIRST_ROUND = {HALS: 10, MULT: 30, ALS: 10}  # iterations; `mult` is slow to show its promise
_FINALISTS = 5
_CLOSE = 1.05  # times the leader's loss
_SAME_COSINE = 0.95
_HEAT_BYTES = 2**25  # of H, for the starts that race at one time

# The starts that depend on the data need only a glimpse of it, which they hold in float64.
_GLIMPSE_ENTRIES = 2**20
_GLIMPSE_STRIPS = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    starts: int
    algorithm: Literal["hals", "mult", "als"]
    init: Literal["nndsvd", "random"]
    max_iter: int
    tol: float
    seed: int


class Fitter:
    """Races the starts on a small sample of the matrix, and the finalists on ever more of it.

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
            course = self._ladder[0]
            step = min(course.V.size // _GLIMPSE_ENTRIES, len(course.V) // _GLIMPSE_STRIPS)
            self._glimpsed = slice(None, None, max(step, 1))
            self._glimpse = course.dense(self._glimpsed)
            self._spectral = nndsvd(self._glimpse, highest_rank, rng)

    def fit(self, rank: int) -> Fit:
        settings, (course, *larger) = self._settings, self._ladder
        field, best = self._race(course, self._starts(rank), _FINALISTS if larger else 1)
        if settings.init == "nndsvd" and rank < self._highest_rank:
            H = from_strips(field.H[best[0], self._glimpsed], self._glimpse.shape[1])
            self._lent[rank + 1] = one_more(self._glimpse, field.Wt[best[0]], H)
        for course in larger:
            field, best = self._race(course, _contenders(field, best), 1)
        Wt, state = field.Wt[best[0]].copy(), field.states[best[0]]
        H = field.H[best[0]] if len(field.H) == 1 else field.H[best[0]].copy()
        return measure(self._matrix, Wt, H, int(state["iteration"]), bool(state["converged"]))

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

    def _race(self, course: Strips, starts: np.ndarray, places: int) -> tuple[Field, np.ndarray]:
        """Successive halving: after each round the better half goes on, for twice as long.

        Returns the starts that take the first `places`, best first. A lone winner has converged.
        """
        settings = self._settings
        at_once = max(_HEAT_BYTES // (course.columns * starts.shape[1] * 4), 2)
        if len(starts) > at_once:
            heats = (starts[first : first + at_once] for first in range(0, len(starts), at_once))
            results = (self._race(course, heat, 1) for heat in heats)
            winners = np.concatenate([field.Wt[best] for field, best in results])
            return self._race(course, winners, places)

        field, alive = Field(course, starts, self._algorithm), np.arange(len(starts))
        until = length = _FIRST_ROUND[self._algorithm]
        while len(alive) > 1:
            field.run(alive, min(until, settings.max_iter), settings.tol)
            alive = alive[field.states["best_loss"][alive].argsort()]
            if len(alive) <= places:
                break
            alive = alive[: len(alive) // 2]
            length *= 2
            until += length
        if len(alive) == 1:
            field.finish(alive[0], settings.max_iter, settings.tol)
        elif self._algorithm == ALS:
            for start in alive:
                field.finish(int(start), min(until, settings.max_iter), settings.tol)
        return field, alive


def _contenders(field: Field, best: np.ndarray) -> np.ndarray:
    """The distinct W^T among `best` that might yet win: a sample can misjudge a close race."""
    losses = field.states["best_loss"][best]
    Wt = field.Wt[best[losses <= _CLOSE * abs(losses[0]) + NOISE]]
    if len(Wt) < 2:
        return np.asarray(Wt)
    count, rank, rows = Wt.shape
    units = (Wt / np.maximum(np.linalg.norm(Wt, axis=2, keepdims=True), TINY)).reshape(-1, rows)
    likeness = (units @ units.T).reshape(count, rank, count, rank).max(axis=3).min(axis=1)
    return np.asarray(Wt[~np.tril(likeness > _SAME_COSINE, -1).any(axis=1)])
