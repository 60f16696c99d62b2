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
from sigfactor.solvers.beta.engine import EngineMaker
from sigfactor.solvers.beta.fused import FusedEngine

_W_FLOOR = 1e-9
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

    W: np.ndarray  # (rows, rank), unit columns
    H: np.ndarray  # (rank, columns), in V's unit; NaN at a column with no data
    masks: np.ndarray  # (rows, rank): each component's share of each row; a row sums to 1
    mean: float  # of V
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
    progress: Callable[[float], None] = lambda done: None,
    make_engine: EngineMaker = FusedEngine,
) -> RobustFit:
    """V is (rows, columns), finite, not all zero, and NaN where it is missing.

    Entries below `floor` times the mean are raised to that, since IS is infinite at zero.
    """
    cells, mean = _normalise(V, floor)
    Wt = _bumps(cells, rank)
    engine = make_engine(cells, np.ones((rank, cells.columns), np.float32))
    picked = _probe_columns(cells)
    probe = make_engine(cells.take(picked), engine.H[:, picked])

    betas, weights, best = list(variant.betas), np.zeros(3), np.ones(3)
    weights[betas] = 1 / len(betas)
    for beta in betas if len(betas) > 1 else ():
        solo = Descent(make_engine(probe.cells, probe.H), Wt, beta, extrapolate=False)
        solo.advance(_SOLO_ITERATIONS)
        best[beta] = max(solo.loss(), _EXACT)

    averaging = (cells.live_columns / cells.live_columns.sum()).astype(np.float32)
    history = np.empty((iterations, 3))
    for k in range(1, iterations + 1):
        mix = weights / best
        mix /= mix.sum()
        levels = (engine.H @ averaging).astype(np.float64)
        spectrum = levels @ Wt
        # Penalties follow each band's own level; one weight for all would flatten the weak ones.
        pull = Wt @ (mix[0] / spectrum + mix[1] + mix[2] * spectrum)
        penalties = variant.smooth_h * pull / levels, variant.sparse_h * pull * np.sqrt(levels)
        gradient = engine.update(Wt, mix, 0.0, np.array(penalties))
        Wt = _step(Wt, gradient, levels[:, None] / spectrum, variant, k / iterations)

        lengths = np.linalg.norm(Wt, axis=1, keepdims=True)
        if np.abs(np.log2(lengths)).max() > 1:  # only the floors depend on how W and H share scale
            Wt /= lengths
            engine.H[:] *= lengths.astype(np.float32)
        probe.H[:] = engine.H.take(picked, axis=1)
        history[k - 1] = probe.divergences(Wt)
        # Frank-Wolfe, towards the worst divergence. The paper prints the opposite vertex.
        worst = betas[(history[k - 1] / best)[betas].argmax()]
        weights += ((np.arange(3) == worst) - weights) / (k + 1)
        progress(k / iterations)

    divergences = engine.divergences(Wt)
    order = np.argsort((Wt**2 @ np.arange(cells.rows)) / (Wt**2).sum(axis=1), kind="stable")
    Wt, H = Wt[order], engine.H[order]
    parts = Wt.T * (H @ averaging)
    lengths = np.linalg.norm(Wt, axis=1, keepdims=True)
    W = (Wt / lengths).T
    kind = np.float32 if _FLOAT32_SCALES[0] < mean < _FLOAT32_SCALES[1] else np.float64
    H = H * (lengths * mean).astype(kind)
    H[:, ~cells.live_columns] = np.nan
    masks = parts / parts.sum(axis=1, keepdims=True)
    return RobustFit(W, H, masks, mean, divergences, weights, history, overlap(W))


def overlap(W: np.ndarray) -> float:
    """The mean, over unit columns, of the largest cosine with another. Orthogonal ones give 0."""
    cosines = W.T @ W
    np.fill_diagonal(cosines, 0)
    return float(cosines.max(axis=1).mean())


def _normalise(V: np.ndarray, floor: float) -> tuple[Cells, float]:
    peak = np.fmax.reduce(V, axis=None)
    scaled = np.divide(V, peak, out=np.empty_like(V, np.float32))
    mean = scaled.mean(dtype=np.float64)
    if np.isnan(mean):
        mean = scaled.mean(dtype=np.float64, where=~np.isnan(scaled))
    scaled *= np.float32(1 / mean)
    return lay_out(np.maximum(scaled, np.float32(floor), out=scaled)), float(peak) * float(mean)


def _bumps(cells: Cells, rank: int) -> np.ndarray:
    """Evenly spaced bumps that add up to the row means, so that every band starts with some rows."""
    places = (np.arange(cells.rows) + 0.5) * rank / cells.rows - 0.5
    Wt = np.exp(-0.5 * (places - np.arange(rank)[:, None]) ** 2) + 0.01
    return np.asarray(np.maximum(Wt * (cells.row_means / Wt.sum(axis=0)), _W_FLOOR))


def _probe_columns(cells: Cells) -> np.ndarray:
    """Where the divergences are tracked, which spares the whole matrix a logarithm."""
    live = np.flatnonzero(cells.live_columns)
    if len(live) <= _PROBE_COLUMNS:
        return live
    return np.sort(np.random.default_rng(0).choice(live, _PROBE_COLUMNS, replace=False))


def _step(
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
    return np.asarray(np.maximum(Wt * up / (down + LEAST_GRADIENT), _W_FLOOR))
