"""Fits one matrix at any rank, from starts that race."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sigfactor.solvers.nmf.field import Field
from sigfactor.solvers.nmf.layout import ALS, HALS, MULT
from sigfactor.solvers.nmf.loud import tame
from sigfactor.solvers.nmf.matrix import Matrix
from sigfactor.solvers.nmf.race import contenders, race
from sigfactor.solvers.nmf.result import Fit, measure
from sigfactor.solvers.nmf.samples import ladder
from sigfactor.solvers.nmf.starts import nndsvd, one_more, scattered
from sigfactor.solvers.strips import from_strips

_ALGORITHMS = {"hals": HALS, "mult": MULT, "als": ALS}
_FINALISTS = 5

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
        self._highest_rank = highest_rank
        rng = np.random.default_rng(settings.seed)
        self._tamed = tame(matrix, highest_rank)
        self._ladder = ladder(self._tamed.matrix if self._tamed else matrix, rng)
        self._lent: dict[int, np.ndarray] = {}
        if settings.init == "nndsvd":
            course = self._ladder[0]
            step = min(course.V.size // _GLIMPSE_ENTRIES, len(course.V) // _GLIMPSE_STRIPS)
            self._glimpsed = slice(None, None, max(step, 1))
            self._glimpse = course.dense(self._glimpsed)
            self._spectral = nndsvd(self._glimpse, highest_rank, rng)

    @property
    def build(self) -> tuple[int, int]:
        """Fitters with the same build and settings can be fitted together."""
        return self._matrix.strips.rows, len(self._ladder)

    def fit(self, rank: int) -> Fit:
        return self.fit_together([self], rank)[0]

    @staticmethod
    def fit_together(fitters: Sequence["Fitter"], rank: int) -> list[Fit]:
        """What each would give alone, from races that run side by side."""
        settings = fitters[0]._settings
        rules = _ALGORITHMS[settings.algorithm], settings.max_iter, settings.tol
        first, *larger = zip(*(fitter._ladder for fitter in fitters), strict=True)
        starts = [fitter._starts(rank) for fitter in fitters]
        field, placed = race(first, starts, rules, _FINALISTS if larger else 1)
        for fitter, best in zip(fitters, placed, strict=True):
            fitter._lend(rank + 1, field, best[0])
        for courses in larger:
            field, placed = race(courses, [contenders(field, best) for best in placed], rules, 1)
        return [
            fitter._fit_of(field, best[0]) for fitter, best in zip(fitters, placed, strict=True)
        ]

    def _starts(self, rank: int) -> np.ndarray:
        settings = self._settings
        count = settings.starts if rank > 1 else 1  # rank 1 has no local minima
        rng = np.random.default_rng([settings.seed, rank])
        starts = scattered(count, rank, self._matrix.strips.rows, rng)
        if settings.init == "nndsvd":
            starts[0] = self._spectral[:rank]
            if count > 1 and rank in self._lent:
                starts[1] = self._lent[rank]
        if settings.algorithm == "mult":
            starts += 0.01 * starts.max(axis=2, keepdims=True)  # it could never leave zero
        return starts

    def _lend(self, rank: int, field: Field, start: int) -> None:
        if self._settings.init == "nndsvd" and rank <= self._highest_rank:
            H = from_strips(field.activations(start)[self._glimpsed], self._glimpse.shape[1])
            self._lent[rank] = one_more(self._glimpse, field.Wt[start], H)

    def _fit_of(self, field: Field, start: int) -> Fit:
        state = field.states[start]
        iterations, converged = int(state["iteration"]), bool(state["converged"])
        Wt, H = field.Wt[start].copy(), field.activations(start)
        if self._tamed:
            Wt, H = self._tamed.restore(Wt, H)
        history = state["history"][:iterations].copy()
        return measure(self._matrix, Wt, H, iterations, converged, history=history)
