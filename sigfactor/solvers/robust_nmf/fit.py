"""Splits the rows of a matrix into bands, under the worst of three divergences.

After Liang, Cui, Hu and Dai (2025), "Adaptive decomposition method for impact characteristic
frequency bands of multi-constrained robust non-negative matrix factorization".
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sigfactor.solvers.beta.cells import Cells, lay_out
from sigfactor.solvers.beta.compiled.passes import LEAST_GRADIENT
from sigfactor.solvers.beta.descent import Descent
from sigfactor.solvers.beta.engine import Engine, EngineMaker
from sigfactor.solvers.beta.fused import FusedEngine
from sigfactor.solvers.robust_nmf.starts import W_FLOOR, even_bumps, like_rows

_SHARPNESS = 2.0  # any less, and rows change hands too late for the fit to recover
_PROBE_COLUMNS = 1024
_SOLO_ITERATIONS = 30
_EXACT = 1e-12  # a mean divergence that float32 cannot tell from zero
_FLOAT32_SCALES = (1e-20, 1e20)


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


def fit_robust(
    V: np.ndarray,
    rank: int,
    variant: Variant,
    *,
    iterations: int,
    floor: float,
    rows_in_order: bool = True,
    progress: Callable[[float], None] = lambda done: None,
    make_engine: EngineMaker = FusedEngine,
) -> RobustFit:
    """V is (rows, columns), finite, not all zero, and NaN where it is missing.

    Entries below `floor` times the mean are raised to that, since IS is infinite at zero. Unless
    the rows are known to be in order, a start that groups them by likeness races the usual one.
    """
    cells, mean, floored = _normalise(V, floor)
    picked = _probe_columns(cells)
    probe = cells.take(picked)
    starts = [even_bumps(cells, rank), *([] if rows_in_order else [like_rows(probe, rank)])]

    def flat(data: Cells) -> Engine:
        return make_engine(data, np.ones((rank, data.columns), np.float32))

    best, betas = np.ones(3), list(variant.betas)
    for beta in betas if len(betas) > 1 else ():
        best[beta] = max(min(_solo_loss(flat(probe), Wt, beta) for Wt in starts), _EXACT)

    def trial(Wt: np.ndarray) -> float:
        run = _Run(flat(probe), Wt, variant, best)
        for k in range(1, iterations + 1):
            run.step(k / iterations)
            run.reweigh(run.engine.divergences(run.Wt), k)
        return float((run.engine.divergences(run.Wt) / best)[betas].max())

    run = _Run(flat(cells), min(starts, key=trial) if len(starts) > 1 else starts[0], variant, best)
    sample, history = flat(probe), np.empty((iterations, 3))
    for k in range(1, iterations + 1):
        run.step(k / iterations)
        sample.H[:] = run.engine.H[:, picked]
        history[k - 1] = sample.divergences(run.Wt)
        run.reweigh(history[k - 1], k)
        progress(k / iterations)

    divergences = run.engine.divergences(run.Wt)
    vaf = 1 - 2 * float(divergences[2]) / cells.mean_square()
    W, H, masks = run.factors(mean)
    return RobustFit(W, H, masks, vaf, floored, divergences, run.weights, history, overlap(W))


class _Run:
    """One start on its way. `best` holds what each divergence reaches when fitted alone."""

    def __init__(self, engine: Engine, Wt: np.ndarray, variant: Variant, best: np.ndarray) -> None:
        self.engine, self.Wt = engine, Wt
        self._variant, self._best, self._betas = variant, best, list(variant.betas)
        self.weights = np.zeros(3)
        self.weights[self._betas] = 1 / len(self._betas)
        live = engine.cells.live_columns
        self._averaging = (live / live.sum()).astype(np.float32)

    def step(self, done: float) -> None:
        """Update H, then W. `done` is the share of the iterations that this one completes."""
        variant, Wt, levels = self._variant, self.Wt, self._levels()
        mix = self.weights / self._best
        mix /= mix.sum()
        spectrum = levels @ Wt
        # Penalties follow each band's own level; one weight for all would flatten the weak ones.
        pull = Wt @ (mix[0] / spectrum + mix[1] + mix[2] * spectrum)
        penalties = variant.smooth_h * pull / levels, variant.sparse_h * pull * np.sqrt(levels)
        gradient = self.engine.update(Wt, mix, 0.0, np.array(penalties))
        self.Wt = _next_bands(Wt, gradient, levels[:, None] / spectrum, variant, done)

        lengths = np.linalg.norm(self.Wt, axis=1, keepdims=True)
        if np.abs(np.log2(lengths)).max() > 1:  # only the floors depend on how W and H share scale
            self.Wt /= lengths
            self.engine.H[:] *= lengths.astype(np.float32)

    def reweigh(self, divergences: np.ndarray, k: int) -> None:
        """Frank-Wolfe, towards the worst divergence. The paper prints the opposite vertex."""
        worst = self._betas[(divergences / self._best)[self._betas].argmax()]
        self.weights += ((np.arange(3) == worst) - self.weights) / (k + 1)

    def factors(self, scale: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """W, H times `scale`, and the masks, as `RobustFit` describes them."""
        cells, lengths = self.engine.cells, np.linalg.norm(self.Wt, axis=1, keepdims=True)
        unit, parts = self.Wt / lengths, self.Wt * self._levels()[:, None]
        order = np.argsort(unit**2 @ np.arange(cells.rows), kind="stable")
        live_rows = cells.row_means > 0
        kind = np.float32 if _FLOAT32_SCALES[0] < scale < _FLOAT32_SCALES[1] else np.float64
        H = self.engine.H[order] * (lengths[order] * scale).astype(kind)
        H[:, ~cells.live_columns] = np.nan
        return (unit * live_rows)[order].T, H, (parts * live_rows / parts.sum(axis=0))[order].T

    def _levels(self) -> np.ndarray:
        # Not BLAS, whose threads would spin on the cores that the next pass needs.
        return np.asarray(np.einsum("kt,t->k", self.engine.H, self._averaging), np.float64)


def _solo_loss(engine: Engine, Wt: np.ndarray, beta: int) -> float:
    descent = Descent(engine, Wt, beta, extrapolate=False)
    descent.run(_SOLO_ITERATIONS)
    return descent.loss


def overlap(W: np.ndarray) -> float:
    """The mean, over unit columns, of the largest cosine with another. Orthogonal ones give 0."""
    cosines = W.T @ W
    np.fill_diagonal(cosines, 0)
    return float(cosines.max(axis=1).mean())


def _normalise(V: np.ndarray, floor: float) -> tuple[Cells, float, float]:
    """V over its mean, that mean, and the share of the entries below the floor."""
    peak = np.fmax.reduce(V, axis=None)
    scaled = np.divide(V, peak, out=np.empty_like(V, np.float32))
    mean = scaled.mean(dtype=np.float64)
    if np.isnan(mean):
        mean = scaled.mean(dtype=np.float64, where=~np.isnan(scaled))
    scaled *= np.float32(1 / mean)
    low = np.count_nonzero(scaled < floor)
    cells = lay_out(np.maximum(scaled, np.float32(floor), out=scaled))
    return cells, float(peak) * float(mean), low / cells.observed


def _probe_columns(cells: Cells) -> np.ndarray:
    """Where the divergences are tracked, which spares the whole matrix a logarithm."""
    live = np.flatnonzero(cells.live_columns)
    if len(live) <= _PROBE_COLUMNS:
        return live
    return np.sort(np.random.default_rng(0).choice(live, _PROBE_COLUMNS, replace=False))


def _next_bands(
    Wt: np.ndarray, gradient: np.ndarray, gains: np.ndarray, variant: Variant, done: float
) -> np.ndarray:
    """The next Wt. `gains` turns Wt into each band's share of each row."""
    up, down = gradient
    if variant.smooth_w:
        stiffness = variant.smooth_w * down * gains
        padded = np.concatenate((Wt[:, :1], Wt, Wt[:, -1:]), axis=1)
        up, down = up + stiffness * (padded[:, :-2] + padded[:, 2:]), down + 2 * stiffness * Wt
    if variant.orthogonal:
        # The paper's Stiefel update stands still wherever plain NMF does. But non-negative columns
        # are orthogonal just when each row has one owner, so the bands compete for the rows, ever
        # harder. Claims of unit length let a shrinking band win its last rows.
        shares = Wt * gains
        claims = shares / np.linalg.norm(shares, axis=1, keepdims=True)
        kept = (claims / claims.max(axis=0)) ** (_SHARPNESS * done)
        up = up * kept / (shares * kept).sum(axis=0)
    return np.asarray(np.maximum(Wt * up / (down + LEAST_GRADIENT), W_FLOOR))
