"""Fits a range of ranks and picks one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from sigfactor.analyses.nmf.prepare import named, prepare, release_pages
from sigfactor.analyses.nmf.rules import choose_rank, pick_ranks, ranks_to_fit
from sigfactor.analyses.nmf.spec import Baseline, CurvePoint, FitSpec, NmfSpec, RankPicks
from sigfactor.analyses.outcome import Progress
from sigfactor.errors import Notice
from sigfactor.solvers.nmf.fit import Fitter, Settings
from sigfactor.solvers.nmf.matrix import Matrix
from sigfactor.solvers.nmf.result import Figures, Fit
from sigfactor.threads import one_blas_thread

_KEPT_BYTES = 2**24  # of H over all ranks; beyond that, the chosen rank is fitted again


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
    history: np.ndarray  # 1 - VAF after each of the first of them, under the Frobenius loss
    curve: list[CurvePoint]  # one point only, if the spec gives `rank`
    divergences: dict[int, float]  # by rank; empty under the Frobenius loss
    picks: RankPicks
    warnings: list[Notice]
    baseline: np.ndarray | None  # what was subtracted from each channel


@one_blas_thread()
def sweep_ranks(
    V: np.ndarray,
    spec: FitSpec,
    progress: Progress = lambda done: None,
    *,
    names: Sequence[str] | None = None,
    baseline: Baseline = "keep",
) -> Sweep:
    """Fit V = W H at the spec's ranks. V is (channels, samples), with NaN for a missing sample.

    `names` are the channels' names, for messages.
    """
    names = names or [f"channel {i}" for i in range(len(V))]
    prepared = prepare(V, names, baseline, sweeping=spec.rank is None)
    release_pages(V)
    warnings, subtracted = prepared.warnings, prepared.baseline
    ranks = ranks_to_fit(spec, V.shape, int(np.count_nonzero(prepared.matrix.channel_energy)))
    fit_rank, about_zeros = _choose_fitter(prepared.matrix, spec, ranks[-1])

    keep_all = 4 * sum(ranks) * max(V.shape) <= _KEPT_BYTES
    fits: dict[int, Fit] = {}
    figures: dict[int, Figures] = {}
    for rank in ranks:
        if not keep_all:
            fits.clear()
        fits[rank] = fit_rank(rank)
        figures[rank] = fits[rank].figures
        progress(sum(figures) / sum(ranks))

    # A channel that one more component would bring to light still counts.
    faint = {rank: at.faint & figures.get(rank + 1, at).faint for rank, at in figures.items()}
    curve = [_curve_point(rank, at, faint[rank]) for rank, at in figures.items()]
    divergences = {r: at.divergence for r, at in figures.items() if at.divergence is not None}
    picks = pick_ranks(curve, spec, list(divergences.values()))
    rank, notices = choose_rank(curve, picks, spec)
    if rank not in fits:
        fits.clear()
        fits[rank] = fit_rank(rank)
    del fit_rank, prepared  # make room for H
    (W, H), chosen = fits[rank].factors(), figures[rank]
    notices += _passed_over(chosen.channel_vaf, faint[rank], spec, names)
    return Sweep(
        rank=rank,
        W=W,
        H=H,
        vaf=chosen.vaf,
        r2=chosen.r2,
        channel_vaf=chosen.channel_vaf,
        converged=chosen.converged,
        iterations=chosen.iterations,
        history=chosen.history,
        curve=curve,
        divergences=divergences,
        picks=picks,
        warnings=[*warnings, *about_zeros, *notices, *_doubts(chosen.converged, W, spec)],
        baseline=subtracted,
    )


def settings_of(spec: FitSpec) -> Settings:
    return Settings(**{field.name: getattr(spec, field.name) for field in fields(Settings)})


def _choose_fitter(
    matrix: Matrix, spec: FitSpec, highest_rank: int
) -> tuple[Callable[[int], Fit], list[Notice]]:
    settings = settings_of(spec)
    if not isinstance(spec, NmfSpec) or spec.loss == "frobenius":
        return Fitter(matrix, settings, highest_rank).fit, []
    from sigfactor.solvers.beta.fit import BETAS, BetaFitter  # its kernels are slow to load

    fitter = BetaFitter(matrix, settings, highest_rank, BETAS[spec.loss])
    notice = Notice(
        "zeros_raised",
        f"The IS divergence is infinite at zero, so {fitter.raised} values at or next to zero were "
        "raised to the smallest of the rest. For counts or sparse data, use the loss kl.",
    )
    return fitter.fit, [notice] if fitter.raised else []


def _curve_point(rank: int, figures: Figures, faint: np.ndarray) -> CurvePoint:
    return CurvePoint(
        rank=rank,
        vaf=figures.vaf,
        r2=figures.r2,
        lowest_channel_vaf=float(np.fmin.reduce(figures.channel_vaf[~faint])),
        converged=figures.converged,
    )


def _passed_over(
    channel_vaf: np.ndarray, faint: np.ndarray, spec: FitSpec, names: Sequence[str]
) -> list[Notice]:
    floor = spec.channel_vaf_floor
    if spec.rank or not floor or not (below := faint & (channel_vaf < floor)).any():
        return []
    detail = (
        f"The VAF is below {floor:g} in {named(names, below)}. Such a channel is far weaker than "
        "the errors of the others, so it does not count towards the rank. If its unit or gain "
        "differs, scale the channels alike first."
    )
    return [Notice("faint_channels", detail)]


def _doubts(converged: bool, W: np.ndarray, spec: FitSpec) -> list[Notice]:
    notices, rank = [], W.shape[1]
    if not converged:
        notices.append(
            Notice(
                "not_converged",
                f"The fit at rank {rank} was still changing after {spec.max_iter} iterations. "
                "Raise max_iter or tol.",
            )
        )
    if empty := int((~W.any(axis=0)).sum()):
        notices.append(
            Notice(
                "empty_components",
                f"{empty} of the {rank} components came out empty, and are zero in W and H. "
                f"The fit uses a rank of {rank - empty}.",
            )
        )
    return notices
