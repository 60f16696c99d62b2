"""Fits one matrix at any rank under the KL or the IS divergence, from starts that race."""

import numpy as np

from sigfactor.solvers.beta.cells import Cells, lay_out
from sigfactor.solvers.beta.compiled.passes import FLOOR, MISSING
from sigfactor.solvers.beta.descent import Descent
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
_SETTLING = 10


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
        flat = FusedEngine(self._course, np.ones((1, self._course.columns)))
        spread = flat.divergences(np.ones((1, self._course.rows)))[beta]
        self._tol = settings.tol * max(float(spread), _LEAST_SPREAD)
        self._lent: dict[int, np.ndarray] = {}
        if settings.init == "nndsvd":
            dense = self._course.dense()
            self._filled = np.where(dense < 0, self._course.row_means[:, None], dense)
            self._spectral = nndsvd(self._filled, highest_rank, rng)

    def fit(self, rank: int) -> Fit:
        settings = self._settings
        winner = self._knock_out(rank, range(settings.starts if rank > 1 else 1))
        winner.run(settings.max_iter, self._tol)
        Wt = winner.Wt * winner.engine.H.mean(axis=1, keepdims=True)
        if settings.init == "nndsvd" and rank < self._highest_rank:
            lack = one_more(self._filled, winner.Wt, winner.engine.H)[-1]
            self._lent[rank + 1] = np.vstack([Wt, lack * Wt.max(axis=1).min()])
        if self._course is not self._cells:
            winner = self._begin(self._cells, Wt)
            winner.settle(_SETTLING)
            winner.run(settings.max_iter, self._tol)
        return self._measure(winner)

    def _knock_out(self, rank: int, entrants: range) -> Descent:
        """The winners of the two halves meet, so that only a few starts are held at one time."""
        if len(entrants) == 1:
            return self._begin(self._course, self._start(rank, entrants[0]))
        finalists = [self._knock_out(rank, entrants[half::2]) for half in range(2)]
        for descent in finalists:
            descent.run(min(_FIRST_ROUND * len(entrants), self._settings.max_iter), self._tol)
        return min(finalists, key=lambda descent: descent.loss)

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

    def _begin(self, cells: Cells, Wt: np.ndarray) -> Descent:
        engine = FusedEngine(cells, np.broadcast_to(1.0, (len(Wt), cells.columns)))
        return Descent(engine, np.maximum(Wt, FLOOR), self._beta, extrapolate=True)

    def _measure(self, descent: Descent) -> Fit:
        rank, columns = descent.engine.H.shape
        H = np.zeros((rank, len(self._cells.V) * STRIP), np.float32)
        H[:, :columns] = descent.engine.H * self._column_scales * self._live_columns
        strips = np.ascontiguousarray(H.reshape(rank, -1, STRIP).transpose(1, 0, 2))
        Wt = descent.Wt * self._row_scales * self._live_rows
        return measure(
            self._matrix, Wt, strips, descent.iterations, descent.converged, descent.loss
        )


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
    sums = np.maximum(cells.V, 0).sum(axis=1).ravel()[: cells.columns].astype(np.float64)
    chance = (sums / sums.sum() + live / live.sum()) / 2
    # One draw from each equal stretch: a fixed stride could lock onto a period of the signal.
    draws = (np.arange(size) + rng.random(size)) / size
    columns = np.searchsorted(np.cumsum(chance)[:-1], draws)
    picked = cells.V[columns // STRIP, :, columns % STRIP].T
    weights = 1 / np.maximum(chance[columns] * cells.columns, FLOOR)
    return lay_out(np.where(picked < 0, MISSING, picked * weights))
