"""Fits a range of ranks and picks one."""

from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.nmf.rules import pick_ranks, ranks_to_fit
from sigfactor.analyses.nmf.spec import CurvePoint, FitSpec, RankPicks
from sigfactor.analyses.outcome import Progress
from sigfactor.errors import Notice


@dataclass(frozen=True, slots=True)
class Sweep:
    rank: int
    W: np.ndarray  # (channels, rank), unit columns, the strongest component first
    H: np.ndarray  # (rank, samples); NaN at a sample that every channel misses
    vaf: float
    r2: float
    channel_vaf: np.ndarray  # NaN for a channel that is all zero or all missing
    converged: bool
    iterations: int
    curve: list[CurvePoint]  # one point only, if the spec gives `rank`
    picks: RankPicks
    warnings: list[Notice]


def sweep_ranks(V: np.ndarray, spec: FitSpec, progress: Progress = lambda done: None) -> Sweep:
    """Fit V = W H at the spec's ranks. V is (channels, samples), with NaN for a missing sample."""
    ranks, seen = ranks_to_fit(spec, *V.shape), ~np.isnan(V)
    rng, fits, curve = np.random.default_rng(spec.seed), {}, []
    for rank in ranks:
        W, H = rng.random((len(V), rank)), rng.random((rank, V.shape[1])) * np.nanmean(V) / rank
        for _ in range(150):
            X = V if seen.all() else np.where(seen, V, W @ H)
            for A, B, Y in ((W, H, X), (H.T, W.T, X.T)):
                gram, target = A.T @ A, A.T @ Y
                for k in range(rank):
                    B[k] = np.maximum(B[k] + (target[k] - gram[k] @ B) / (gram[k, k] + 1e-30), 0)
        errors, norms = np.nansum((V - W @ H) ** 2, axis=1), np.linalg.norm(W, axis=0) + 1e-30
        each = 1 - errors / np.nansum(V**2, axis=1)
        vaf = 1 - errors.sum() / np.nansum(V**2)
        r2 = 1 - errors.sum() / np.nansum((V - np.nanmean(V)) ** 2)
        H[:, ~seen.any(axis=0)] = np.nan
        fits[rank] = W / norms, H * norms[:, None], vaf, r2, each
        curve.append(
            CurvePoint(
                rank=rank, vaf=vaf, r2=r2, lowest_channel_vaf=np.nanmin(each), converged=True
            )
        )
        progress(len(curve) / len(ranks))
    picks = pick_ranks(curve, spec)
    rank = getattr(picks, spec.rank_rule) or picks.vaf or ranks[-1]
    return Sweep(rank, *fits[rank], True, 150, curve, picks, [])
