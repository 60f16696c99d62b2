"""Splits the rows of a matrix into bands, under the worst of three divergences.

After Liang, Cui, Hu and Dai (2025), "Adaptive decomposition method for impact characteristic
frequency bands of multi-constrained robust non-negative matrix factorization".
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sigfactor.solvers.beta.arrays import engine_for
from sigfactor.solvers.beta.cells import Cells, lay_out
from sigfactor.solvers.beta.compiled.passes import LEAST_GRADIENT
from sigfactor.solvers.beta.descent import Descent
from sigfactor.solvers.beta.engine import FIRST, Engine, Step, flat
from sigfactor.solvers.robust_nmf.starts import W_FLOOR, even_bumps, like_rows
from sigfactor.threads import parallel_map

_SHARPNESS = 2.0  # any less, and rows change hands too late for the fit to recover
_DAMPED_GROWTH = 1.3  # of an entry of W, in one iteration
_OVERSHOOT = 2.0  # times the lowest score on the way; parting the bands costs less
_BLOCK_ENTRIES = 2**19
_PROBE_COLUMNS = 1024
_SOLO_ITERATIONS = 30
_EXACT = 1e-12  # a mean divergence that float32 cannot tell from zero
_FLOAT32_SCALES = (1e-20, 1e20)
_NO_PUSH = np.zeros((1, 2), np.float32)

_Progress = Callable[[float], None]


@dataclass(frozen=True, slots=True)
class Variant:
    betas: tuple[int, ...]
    orthogonal: bool
    smooth_w: float
    smooth_h: float
    sparse_h: float


@dataclass(frozen=True, slots=True)
class RobustFit:
    """V = W H, with the components in the order of their centres along the rows."""

    W: np.ndarray  # (rows, rank), unit columns; 0 at a row with no data
    H: np.ndarray  # (rank, columns), in V's unit; NaN at a column with no data
    masks: np.ndarray  # (rows, rank): each component's share of each row; a row sums to 1
    vaf: float
    floored: float  # the share of the entries that were raised to the floor
    divergences: np.ndarray  # by beta, the mean per entry for V over its mean
    weights: np.ndarray  # by beta
    history: np.ndarray  # (iterations, 3): the divergences, on a sample of the columns
    overlap: float


def _silent(done: float) -> None:
    pass


def fit_robust(
    V: np.ndarray,
    rank: int,
    variant: Variant,
    *,
    iterations: int,
    floor: float,
    rows_in_order: bool = True,
    progress: _Progress = _silent,
) -> RobustFit:
    """V is (rows, columns), finite, not all zero, and NaN where it is missing.

    Entries below `floor` times the mean are raised to that, since IS is infinite at zero. Unless
    the rows are known to be in order, a start that groups them by likeness races the usual one.
    """
    cells, mean, floored = _normalise(V, floor)
    picked = _probe_columns(cells)
    probe = cells if len(picked) == cells.columns else cells.take(picked)
    starts = [even_bumps(cells, rank), *([] if rows_in_order else [like_rows(probe, rank)])]

    make_engine = engine_for(cells, rank)

    best = np.ones(3)
    if len(variant.betas) > 1:
        Wt, betas = np.repeat(starts, len(variant.betas), axis=0), list(variant.betas)
        engine = make_engine(probe, flat(probe, rank, len(Wt)))
        alone = Descent(engine, Wt, np.tile(betas, len(starts)), extrapolate=False)
        alone.run(_SOLO_ITERATIONS)
        best[betas] = np.maximum(alone.loss.reshape(len(starts), -1).min(axis=0), _EXACT)

    def attempt(data: Cells, Wt: np.ndarray, damped: bool, report: _Progress = _silent) -> _Run:
        engine = make_engine(data, flat(data, rank))
        run = _Run(engine, Wt, variant, best, damped)
        sample = engine if data is probe else make_engine(probe, flat(probe, rank))
        with np.errstate(all="ignore"):  # an overshoot is seen in the history
            for k in range(1, iterations + 1):
                run.step(k / iterations)
                if sample is not engine:
                    sample.H(0)[:] = engine.H(0)[:, picked]
                run.reweigh(sample.divergences(FIRST, run.Wt[None])[0])
                report(k / iterations)
        return run

    def descend(data: Cells, Wt: np.ndarray, report: _Progress = _silent) -> _Run:
        run = attempt(data, Wt, damped=False, report=report)
        if not run.overshot():
            return run
        return min(attempt(data, Wt, damped=True), run, key=_Run.score)

    if len(starts) > 1:
        starts.sort(key=lambda Wt: descend(probe, Wt).score())
    run = descend(cells, starts[0], progress)

    divergences, history = run.engine.divergences(FIRST, run.Wt[None])[0], np.array(run.history)
    vaf = 1 - 2 * float(divergences[2]) / cells.mean_square()
    W, H, masks = run.factors(mean)
    return RobustFit(W, H, masks, vaf, floored, divergences, run.weights, history, overlap(W))


class _Run:
    """One start on its way. `best` holds what each divergence reaches when fitted alone.

    A step on mixed divergences has no proof of descent, and can overshoot on spiky data. A `damped`
    run limits the growth of W, which prevents that but gives worse bands on ordinary data.
    """

    def __init__(
        self, engine: Engine, Wt: np.ndarray, variant: Variant, best: np.ndarray, damped: bool
    ) -> None:
        self.engine, self.Wt, self._damped = engine, Wt, damped
        self.history: list[np.ndarray] = []
        self._variant, self._best, self._betas = variant, best, list(variant.betas)
        self.weights = np.zeros(3)
        self.weights[self._betas] = 1 / len(self._betas)
        live = engine.cells.live_columns
        self._averaging = engine.device.xp.asarray((live / live.sum()).astype(np.float32))
        coverage = engine.cells.row_counts / live.sum()
        self._row_terms = coverage * engine.cells.row_means ** np.arange(3)[:, None]  # by beta

    def step(self, done: float) -> None:
        """Update H, then W. `done` is the share of the iterations that this one completes."""
        variant, Wt, levels = self._variant, self.Wt, self._levels()
        mix = self.weights / self._best
        mix /= mix.sum()
        gains = levels[:, None] / (levels @ Wt)
        # Penalties follow each band's part of the data term; one weight for all would flatten the
        # weak bands. That part comes from the rows' means: the fit's own would feed back.
        pull = (Wt * gains) @ (mix @ self._row_terms) / levels
        penalties = variant.smooth_h * pull / levels, variant.sparse_h * pull * np.sqrt(levels)
        step = Step(np.array([mix], np.float32), _NO_PUSH, np.array([penalties], np.float32))
        gradient = self.engine.update(FIRST, Wt[None], step)[:, 0]
        self.Wt = _next_bands(Wt, gradient, gains, variant, done, self._damped)

        lengths = np.linalg.norm(self.Wt, axis=1, keepdims=True)
        if np.abs(np.log2(lengths)).max() > 1:  # only the floors depend on how W and H share scale
            self.Wt /= lengths
            self.engine.H(0)[:] *= self.engine.device.xp.asarray(lengths.astype(np.float32))

    def reweigh(self, divergences: np.ndarray) -> None:
        """Frank-Wolfe, towards the worst divergence. The paper prints the opposite vertex."""
        self.history.append(divergences)
        worst = self._betas[(divergences / self._best)[self._betas].argmax()]
        self.weights += ((np.arange(3) == worst) - self.weights) / (len(self.history) + 1)

    def score(self) -> float:
        """The worst divergence at the end, over its best."""
        return float(self._scores()[-1])

    def overshot(self) -> bool:
        """Early swings are usual, as the weights find their balance, so only the end counts."""
        return bool(self.score() > _OVERSHOOT * self._scores().min())

    def _scores(self) -> np.ndarray:
        worst = (np.array(self.history) / self._best)[:, self._betas].max(axis=1)
        return np.where(np.isnan(worst), np.inf, worst)

    def factors(self, scale: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """W, H times `scale`, and the masks, as `RobustFit` describes them."""
        cells, lengths = self.engine.cells, np.linalg.norm(self.Wt, axis=1, keepdims=True)
        unit, parts = self.Wt / lengths, self.Wt * self._levels()[:, None]
        order = np.argsort(unit**2 @ np.arange(cells.rows), kind="stable")
        live_rows = cells.row_means > 0
        kind = np.float32 if _FLOAT32_SCALES[0] < scale < _FLOAT32_SCALES[1] else np.float64
        H = self.engine.device.host(self.engine.H(0))[order] * (lengths[order] * scale).astype(kind)
        H[:, ~cells.live_columns] = np.nan
        return (unit * live_rows)[order].T, H, (parts * live_rows / parts.sum(axis=0))[order].T

    def _levels(self) -> np.ndarray:
        return self.engine.device.host(self.engine.H(0) @ self._averaging).astype(np.float64)


def overlap(W: np.ndarray) -> float:
    """The mean, over unit columns, of the largest cosine with another. Orthogonal ones give 0."""
    cosines = W.T @ W
    np.fill_diagonal(cosines, 0)
    return float(cosines.max(axis=1).mean())


def _normalise(V: np.ndarray, floor: float) -> tuple[Cells, float, float]:
    """V over its mean, that mean, and the share of the entries below the floor."""
    step = max(_BLOCK_ENTRIES // len(V), 1)

    def survey(first: int) -> tuple[float, int]:
        block = V[:, first : first + step]
        if not np.isnan(total := block.sum(dtype=np.float64)):
            return total, block.size
        return np.nansum(block, dtype=np.float64), int(np.count_nonzero(~np.isnan(block)))

    total, count = np.sum(parallel_map(survey, range(0, V.shape[1], step)), axis=0)
    mean, low = total / count, []

    def scaled(block: np.ndarray) -> np.ndarray:
        values = np.divide(block, mean, out=np.empty_like(block, np.float32))
        low.append(np.count_nonzero(values < floor))
        return np.asarray(np.maximum(values, np.float32(floor), out=values))

    return lay_out(V, scaled), float(mean), float(sum(low) / count)


def _probe_columns(cells: Cells) -> np.ndarray:
    """Where the divergences are tracked, which spares the whole matrix a logarithm."""
    live = np.flatnonzero(cells.live_columns)
    if len(live) <= _PROBE_COLUMNS:
        return live
    return np.sort(np.random.default_rng(0).choice(live, _PROBE_COLUMNS, replace=False))


def _next_bands(
    Wt: np.ndarray,
    gradient: np.ndarray,
    gains: np.ndarray,
    variant: Variant,
    done: float,
    damped: bool,
) -> np.ndarray:
    """The next Wt. `gains` turns Wt into each band's share of each row."""
    up, down = gradient
    if variant.smooth_w:
        stiffness = variant.smooth_w * down * gains
        padded = np.concatenate((Wt[:, :1], Wt, Wt[:, -1:]), axis=1)
        up, down = up + stiffness * (padded[:, :-2] + padded[:, 2:]), down + 2 * stiffness * Wt
    if damped:
        up = np.minimum(up, _DAMPED_GROWTH * down)
    if variant.orthogonal:
        # The paper's Stiefel update stands still wherever plain NMF does. But non-negative columns
        # are orthogonal just when each row has one owner, so the bands compete for the rows, ever
        # harder. Claims of unit length let a shrinking band win its last rows.
        shares = Wt * gains
        claims = shares / np.linalg.norm(shares, axis=1, keepdims=True)
        kept = (claims / claims.max(axis=0)) ** (_SHARPNESS * done)
        up = up * kept / (shares * kept).sum(axis=0)
    return np.asarray(np.maximum(Wt * up / (down + LEAST_GRADIENT), W_FLOOR))
