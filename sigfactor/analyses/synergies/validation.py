"""Tests whether a group's synergies would be found again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from sigfactor.analyses.nmf.spec import FitSpec
from sigfactor.analyses.outcome import Progress, part
from sigfactor.analyses.synergies import refits
from sigfactor.analyses.synergies.assembly import Assembled
from sigfactor.analyses.synergies.findings import (
    Bootstrap,
    Check,
    LeaveOneOut,
    Permutation,
    SplitHalf,
    Validation,
)
from sigfactor.analyses.synergies.groups import GroupFit
from sigfactor.analyses.synergies.matching import ALIKE, pairs_of
from sigfactor.analyses.synergies.pieces import Pieces
from sigfactor.analyses.synergies.spec import SynergiesSpec
from sigfactor.errors import Notice
from sigfactor.runs import slices
from sigfactor.threads import parallel_map

_ENOUGH_PIECES = 5
_LEVEL = 0.05
_MOST_DROP = 0.1
_SPLITS = 5
_INLINE_WEIGHTS = 1000
_MOST_TURNS = 10  # of leaving cycles or stretches out; beyond that, neighbours go together
_COLUMNS_PER_PERIOD = 8  # of the low-pass cut-off, which is all that a refit needs
_MOST_ENTRIES = 2**15  # of the matrix that is refitted, unless that leaves too few columns
_LEAST_COLUMNS = 1024
_BATCH = 16  # bounds that a thread takes on at a time
_BLOCK_MUSCLES = 64
_BLOCK_MUSCLES_EACH = 8  # for each synergy, if that makes more

Model = Callable[[list[np.ndarray]], list[float]]  # the VAF that it reaches on each matrix


@dataclass(frozen=True, slots=True)
class Validated:
    validation: Validation
    arrays: dict[str, np.ndarray]
    warnings: list[Notice]


def validate(
    data: Assembled,
    fit: GroupFit,
    spec: SynergiesSpec,
    lowpass_hz: float | None,
    progress: Progress,
    *,
    fixed: bool,
) -> Validated:
    """With `fixed` weights there is no fit to repeat, so only the permutation test applies."""
    W, whole = fit.W, data.pieces.complete()
    if whole is None or not whole.joined.any():
        return Validated(Validation(passed=None), {}, [])
    most = max(_MOST_ENTRIES // len(W), _LEAST_COLUMNS)
    pieces = whole.thinned(_step(data, lowpass_hz), most)
    fit_spec = refits.at_rank(spec, W.shape[1])
    rolls, halves, draws = np.random.default_rng(spec.seed).spawn(3)

    checks: dict[str, Check] = {}
    arrays = {}
    if W.shape[1] < min(pieces.matrix().shape):  # a full rank explains any matrix
        model = _fixed_model(W) if fixed else _free_model(fit_spec)
        checks["permutation"], arrays["null_vaf"] = permutation(
            pieces.matrix(), model, W.shape[1], spec.permutations, rolls, part(progress, 0, 0.3)
        )
    if pieces.count > 1 and not fixed:
        checks["split_half"] = _split_half(pieces, fit_spec, halves)
        checks["leave_one_out"] = _leave_one_out(data, pieces, fit_spec)
        if can_resample(pieces, cyclic=bool(data.cycles)):
            checks["bootstrap"], arrays["W_interval"] = _bootstrap(
                whole, pieces, fit, spec, draws, part(progress, 0.3, 1)
            )
    passed = all(check.passed for check in checks.values()) if checks else None
    validation = Validation.model_validate({"passed": passed, **checks})
    return Validated(validation, arrays, _doubts(len(data.cycles), checks))


def _doubts(cycles: int, checks: Mapping[str, Check]) -> list[Notice]:
    warnings = []
    if 0 < cycles < _ENOUGH_PIECES:
        detail = (
            f"Steady figures and honest intervals need {_ENOUGH_PIECES} cycles, and there "
            f"{'is one' if cycles == 1 else f'are {cycles}'}. Add trials."
        )
        warnings.append(Notice("few_cycles", detail))
    if failed := {kind: check for kind, check in checks.items() if not check.passed}:
        figures = (f"{kind} ({x.figure:.3g} against {x.threshold:g})" for kind, x in failed.items())
        advice = "Record more repetitions, or try a lower rank."
        if list(failed) == ["permutation"]:
            advice = "Unrelated muscles would fit as well at this rank; more muscles may tell."
        detail = f"The synergies fail {' and '.join(figures)}, so doubt their weights. {advice}"
        warnings.append(Notice("validation_failed", detail))
    return warnings


def permutation(
    V: np.ndarray,
    vafs_of: Model,
    rank: int,
    count: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Permutation, np.ndarray]:
    """Roll each muscle by its own offset, which keeps its smoothness and breaks the synergies.

    No fit beats the truncated SVD. Where that already falls short of the observed VAF, the refit
    could not change the p-value, and its bound stands for it. Its cost is cubic in the muscles, so
    a large set is first bounded by giving each block of muscles an SVD of its own.
    """
    V = V / V.max()
    observed, energy, (muscles, columns) = vafs_of([V])[0], np.vdot(V, V), V.shape
    windows = np.lib.stride_tricks.sliding_window_view(np.hstack([V, V]), columns, axis=1)
    offsets = rng.integers(columns, size=(count, muscles))

    def rolled(draw: int, rows: np.ndarray) -> np.ndarray:
        return np.asarray(windows[rows, offsets[draw, rows]])

    def bounds(blocks: int, draws: np.ndarray) -> np.ndarray:
        explained = np.zeros(len(draws))
        for rows in np.array_split(np.arange(muscles), blocks):
            grams = [X @ X.T for X in (rolled(draw, rows) for draw in draws)]
            explained += np.linalg.eigvalsh(grams)[:, -rank:].sum(axis=1)
        return np.asarray(explained / energy)

    null, unsettled = np.empty(count), np.arange(count)
    most_blocks = max(muscles // max(_BLOCK_MUSCLES, _BLOCK_MUSCLES_EACH * rank), 1)
    for blocks in dict.fromkeys((most_blocks, 1)):
        batches = [unsettled[batch] for batch in slices(len(unsettled), _BATCH)]
        null[unsettled] = np.concatenate([[], *parallel_map(partial(bounds, blocks), batches)])
        unsettled = np.flatnonzero(null >= observed - refits.VAF_NOISE)
    null[unsettled] = refits.in_batches(
        lambda batch: vafs_of([rolled(draw, np.arange(muscles)) for draw in unsettled[batch]]),
        len(unsettled),
        progress,
    )
    p = (1 + np.count_nonzero(null >= observed - refits.VAF_NOISE)) / (1 + count)
    check = Permutation(
        figure=round(p, 5),
        threshold=_LEVEL,
        passed=p <= _LEVEL,
        vaf=round(observed, 4),
        null_vaf_95=round(float(np.quantile(null, 1 - _LEVEL)), 4),
        permutations=count,
    )
    return check, null


def _free_model(spec: FitSpec) -> Model:
    return lambda matrices: [vaf for _, vaf in refits.fit_each(matrices, spec)]


def _fixed_model(W: np.ndarray) -> Model:
    return lambda matrices: [refits.vaf_with(V, W) for V in matrices]


def _refitted(
    pieces: Pieces, counts: list[np.ndarray], spec: FitSpec
) -> list[tuple[np.ndarray, float]]:
    """W and the VAF for each way of taking the pieces."""
    return refits.in_batches(
        lambda batch: refits.fit_each([pieces.matrix(counts[i]) for i in batch], spec), len(counts)
    )


def _split_half(pieces: Pieces, spec: FitSpec, rng: np.random.Generator) -> SplitHalf:
    draws = np.array([rng.permutation(pieces.count) % 2 for _ in range(4 * _SPLITS)])
    # A split and its mirror image are one split.
    splits = list({tuple(draw ^ draw[0]): draw for draw in draws}.values())[:_SPLITS]
    halves = [half for split in splits for half in (split, 1 - split)]
    weights = [W for W, _ in _refitted(pieces, halves, spec)]
    cosines = np.array(
        [pairs_of(*pair)[2] for pair in zip(weights[::2], weights[1::2], strict=True)]
    )
    return SplitHalf(
        figure=round(float(cosines.mean()), 4),
        threshold=ALIKE,
        passed=bool(cosines.mean() >= ALIKE),
        lowest=round(float(cosines.min(axis=1).mean()), 4),
        splits=len(splits),
    )


def _leave_one_out(data: Assembled, pieces: Pieces, spec: FitSpec) -> LeaveOneOut:
    by_trial = len(np.unique(pieces.trial)) > 1
    turns = min(pieces.count, _MOST_TURNS)
    folds = pieces.trial if by_trial else np.arange(pieces.count) * turns // pieces.count
    held = [(folds == fold).astype(int) for fold in np.unique(folds)]
    fits = _refitted(pieces, [1 - counts for counts in held], spec)
    drops = [
        round(1 - refits.vaf_with(pieces.matrix(counts), W) / trained, 4)
        for counts, (W, trained) in zip(held, fits, strict=True)
    ]
    return LeaveOneOut(
        figure=max(drops),
        threshold=_MOST_DROP,
        passed=max(drops) <= _MOST_DROP,
        left_out="trial" if by_trial else "cycle" if data.cycles else "stretch",
        drops=drops,
    )


def _bootstrap(
    whole: Pieces,
    thinned: Pieces,
    fit: GroupFit,
    spec: SynergiesSpec,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Bootstrap, np.ndarray]:
    W = fit.W
    # A few cycles can be drawn in only so many ways.
    distinct, drawn = np.unique(thinned.draw(spec.bootstraps, rng), axis=0, return_inverse=True)
    own_rngs = rng.spawn(len(distinct))

    def refit(batch: range) -> list[np.ndarray]:
        matrices = [thinned.matrix(counts) for counts in distinct[batch]]
        return refits.fit_each_near(matrices, W, spec, [own_rngs[index] for index in batch])

    fitted = refits.in_batches(refit, len(distinct), progress)
    weights = np.array([found[:, pairs_of(W, found)[1]] for found in fitted])[drawn]
    cosines = np.minimum((weights * W).sum(axis=1), 1).mean(axis=1)
    low, high = np.quantile(weights, (0.025, 0.975), axis=0)
    reached = float(np.quantile(cosines, 0.05))
    interval = np.array([np.minimum(low, W), np.maximum(high, W)])
    inline = interval.round(4).tolist() if W.size <= _INLINE_WEIGHTS else (None, None)
    check = Bootstrap(
        figure=round(reached, 4),
        threshold=ALIKE,
        passed=reached >= ALIKE,
        resamples=spec.bootstraps,
        tvaf1_interval=interval_of(fit.tvaf1 + whole.tvaf1_errors(spec.bootstraps, rng)),
        weights_low=inline[0],
        weights_high=inline[1],
    )
    return check, interval


def can_resample(pieces: Pieces, *, cyclic: bool) -> bool:
    """A few cycles give a rough interval, but a few arbitrary stretches give none."""
    return pieces.count >= (2 if cyclic else _ENOUGH_PIECES)


def interval_of(draws: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(draws, (0.025, 0.975)).round(4).tolist()
    return low, high


def _step(data: Assembled, lowpass_hz: float | None) -> int:
    """How many columns one can stand for. Each piece keeps some twenty."""
    if not (data.rate_hz and lowpass_hz):
        return 1
    each = len(data.pieces.piece) / data.pieces.count
    return max(1, int(min(data.rate_hz / (_COLUMNS_PER_PERIOD * lowpass_hz), each / 20)))
