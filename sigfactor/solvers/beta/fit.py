"""Fits one matrix at any rank under the KL or the IS divergence, from starts that race."""

from typing import NamedTuple

import numpy as np

from sigfactor.solvers.beta.arrays import engine_for
from sigfactor.solvers.beta.cells import Cells, lay_out
from sigfactor.solvers.beta.compiled.passes import FLOOR, MISSING
from sigfactor.solvers.beta.descent import Descent
from sigfactor.solvers.beta.engine import FIRST, flat
from sigfactor.solvers.beta.fused import FusedEngine
from sigfactor.solvers.nmf.fit import Settings
from sigfactor.solvers.nmf.matrix import Matrix
from sigfactor.solvers.nmf.result import Fit, measure
from sigfactor.solvers.nmf.starts import nndsvd, one_more, scattered
from sigfactor.solvers.strips import STRIP, aligned_zeros

BETAS = {"is": 0, "kl": 1}

_LEAST_ENTRY = 1e-9  # under IS, of what the entry's row and column would suggest
_LEAST_SPREAD = 1e-3  # stands in for the divergence of a matrix that is nearly constant
_COURSE_COLUMNS = 1024
_COLUMNS_PER_ROW = 4
_FIRST_ROUND = 10  # iterations, for each start that a winner has stood for
_HEAT = 32  # the most starts that are held at one time
_SETTLING = 10


class _Winner(NamedTuple):
    Wt: np.ndarray
    H: np.ndarray
    iterations: int
    converged: bool
    loss: float


class BetaFitter:
    """The counterpart of `solvers.nmf.fit.Fitter`, and used in the same way."""

    def __init__(self, matrix: Matrix, settings: Settings, highest_rank: int, beta: int) -> None:
        self._matrix, self._settings, self._beta = matrix, settings, beta
        self._highest_rank = highest_rank
        self._live_rows, self._live_columns = matrix.row_energy > 0, matrix.column_energy > 0
        self._cells, self._row_scales, self._column_scales, self.raised = _scale(matrix, beta)
        rng = np.random.default_rng(settings.seed)
        self._course = _sample(self._cells, self._live_columns, rng)

        # As the VAF is a share of the sum of squares, `tol` is a share of what a constant leaves.
        constant = FusedEngine(self._course, flat(self._course, 1))
        spread = constant.divergences(FIRST, np.ones((1, 1, self._course.rows)))[0, beta]
        self._tol = settings.tol * max(float(spread), _LEAST_SPREAD)
        self._lent: dict[int, np.ndarray] = {}
        if settings.init == "nndsvd":
            dense = self._course.dense()
            self._filled = np.where(dense < 0, self._course.row_means[:, None], dense)
            self._spectral = nndsvd(self._filled, highest_rank, rng)

    def fit(self, rank: int) -> Fit:
        settings = self._settings
        winner = self._race(rank)
        Wt = winner.Wt * winner.H.mean(axis=1, keepdims=True)
        if settings.init == "nndsvd" and rank < self._highest_rank:
            lack = one_more(self._filled, winner.Wt, winner.H)[-1]
            self._lent[rank + 1] = np.vstack([Wt, lack * Wt.max(axis=1).min()])
        if self._course is not self._cells:
            whole = self._begin(self._cells, Wt[None])
            whole.settle(_SETTLING)
            whole.run(settings.max_iter, self._tol)
            winner = _winner(whole, 0)
        return self._measure(winner)

    def _race(self, rank: int) -> _Winner:
        """The best of the starts, fitted to the course. Of very many, the winners of heats meet."""
        entrants = range(self._settings.starts if rank > 1 else 1)
        heats = -(-len(entrants) // _HEAT)

        def heat(first: int) -> tuple[Descent, int]:
            starts = [self._start(rank, index) for index in entrants[first::heats]]
            return self._knock_out(self._begin(self._course, np.array(starts)))

        if heats == 1:
            field, best = heat(0)
        else:
            Wt, H, *_ = zip(*(_winner(*heat(first)) for first in range(heats)), strict=True)
            field, best = self._knock_out(self._begin(self._course, np.array(Wt), np.array(H)))
        field.run(self._settings.max_iter * (np.arange(len(field.Wt)) == best), self._tol)
        return _winner(field, best)

    def _knock_out(self, field: Descent) -> tuple[Descent, int]:
        """In each round the second half of those left meets the first, in pairs."""
        entrants = np.arange(len(field.Wt))
        left, pairs = entrants.copy(), 1 << (len(entrants) - 1).bit_length()
        while pairs := pairs // 2:
            second = left[pairs:]
            first, until = left[: len(second)], np.zeros_like(entrants)
            until[first] = until[second] = np.bincount(entrants % pairs)[: len(second)]
            field.run(np.minimum(_FIRST_ROUND * until, self._settings.max_iter), self._tol)
            first[:] = np.where(field.loss[second] < field.loss[first], second, first)
            left = left[:pairs]
        return field, int(left[0])

    def _start(self, rank: int, index: int) -> np.ndarray:
        if index == 0 and self._settings.init == "nndsvd":
            Wt = self._spectral[:rank]
        elif index == 1 and rank in self._lent:
            Wt = self._lent[rank]
        else:
            rng = np.random.default_rng([self._settings.seed, rank, index])
            Wt = scattered(1, rank, self._cells.rows, rng)[0]
        Wt = Wt + 0.01 * Wt.mean(axis=1, keepdims=True) + FLOOR  # it could never leave zero
        return np.asarray(Wt * (self._cells.row_means / Wt.sum(axis=0)))

    def _begin(self, cells: Cells, Wt: np.ndarray, H: np.ndarray | None = None) -> Descent:
        starts, rank, _ = Wt.shape
        make = engine_for(cells, rank, starts)
        engine = make(cells, flat(cells, rank, starts) if H is None else H)
        return Descent(engine, np.maximum(Wt, FLOOR), self._beta, extrapolate=True)

    def _measure(self, winner: _Winner) -> Fit:
        rank, columns = winner.H.shape
        H = np.zeros((rank, len(self._cells.V) * STRIP), np.float32)
        np.multiply(winner.H, self._column_scales * self._live_columns, out=H[:, :columns])
        strips = np.ascontiguousarray(H.reshape(rank, -1, STRIP).transpose(1, 0, 2))
        Wt = winner.Wt * self._row_scales * self._live_rows
        return measure(self._matrix, Wt, strips, winner.iterations, winner.converged, winner.loss)


def _winner(field: Descent, start: int) -> _Winner:
    """Copies, which do not hold the rest of the field in memory."""
    H = np.array(field.engine.device.host(field.engine.H(start)))
    state = int(field.iterations[start]), bool(field.converged[start]), float(field.loss[start])
    return _Winner(field.Wt[start].copy(), H, *state)


def _scale(matrix: Matrix, beta: int) -> tuple[Cells, np.ndarray, np.ndarray, int]:
    """Cells of mean 1, what their rows and columns were divided by, and how many were raised.

    Rows and columns that hold nothing but zeros are fitted exactly by zero weights.
    """
    data = matrix.strips
    V = aligned_zeros(data.V.shape, np.float32)
    missing = data.V < 0
    rows, columns = np.ones(data.rows), np.ones((len(V), 1, STRIP), np.float32)
    np.maximum(data.V, 0, out=V)
    raised = 0
    if beta == BETAS["kl"]:
        rows *= V.sum(dtype=np.float64) / (data.rows * data.columns - np.count_nonzero(missing))
        V /= np.float32(rows[0])
    else:
        # IS sees only ratios, so scaling rows and columns changes nothing but the range needed.
        missing |= ~V.any(axis=(0, 2), keepdims=True) | ~V.any(axis=1, keepdims=True)
        rows = np.where(data.means > 0, data.means, 1)
        V /= rows.astype(np.float32)[:, None]
        counts = np.maximum(data.rows - missing.sum(axis=1, keepdims=True, dtype=np.int32), 1)
        columns = np.maximum(V.sum(axis=1, keepdims=True) / counts.astype(np.float32), 1e-30)
        V /= columns
        # IS is infinite at zero. The least positive entry shows how small a zero may really be.
        floor = max(V.min(where=V > 0, initial=1), np.float32(_LEAST_ENTRY))
        raised = int(np.count_nonzero((floor > V) & ~missing))
        np.maximum(V, floor, out=V)
    V[missing] = MISSING
    return Cells.of_strips(V, data.columns), rows, columns.ravel()[: data.columns], raised


def _sample(cells: Cells, live: np.ndarray, rng: np.random.Generator) -> Cells:
    """Enough columns to race on. Half the draws follow their sums, so a brief burst is seen."""
    size = max(_COURSE_COLUMNS, _COLUMNS_PER_ROW * cells.rows)
    if 2 * size > cells.columns:
        return cells
    by_strip = np.einsum("sit->st", cells.V)
    by_strip[cells.holes] = np.maximum(cells.V[cells.holes], 0).sum(axis=1)
    sums = by_strip.ravel()[: cells.columns].astype(np.float64)
    chance = (sums / sums.sum() + live / live.sum()) / 2
    # One draw from each equal stretch: a fixed stride could lock onto a period of the signal.
    draws = (np.arange(size) + rng.random(size)) / size
    columns = np.searchsorted(np.cumsum(chance)[:-1], draws)
    picked = cells.V[columns // STRIP, :, columns % STRIP].T
    weights = 1 / np.maximum(chance[columns] * cells.columns, FLOOR)
    return lay_out(np.where(picked < 0, MISSING, picked * weights))
