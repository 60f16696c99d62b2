"""Checks a matrix and hands it to the solver."""

import mmap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.nmf.spec import Baseline
from sigfactor.errors import InputError, Notice, listing
from sigfactor.solvers.nmf.matrix import Matrix, Survey, pack, survey

_ROUNDING = 1e-9  # of the maximum: a value no further below zero is zero
_LARGEST = 1e300
_DOMINANT_CHANNEL = 0.99  # of the sum of squares

# `auto` subtracts the minima when their RMS is this share of the data's. A sweep is misled
# sooner than a fit at a given rank, but the minimum of a few samples is no sign of a baseline.
_DOMINANT_BASELINE = 0.9
_MISLEADING_BASELINE = 0.5
_ENOUGH_SAMPLES = 100


@dataclass(frozen=True, slots=True)
class Prepared:
    matrix: Matrix
    baseline: np.ndarray | None  # what was subtracted from each channel
    warnings: list[Notice]


def prepare(V: np.ndarray, names: Sequence[str], baseline: Baseline, sweeping: bool) -> Prepared:
    if V.dtype not in (np.float32, np.float64):
        V = V.astype(np.float64)
    facts = survey(V)
    _refuse_unusable(facts, names, shifted=baseline == "subtract")
    warnings = _describe_missing(facts, names)

    if baseline != "subtract":
        matrix = pack(V, facts)
        minima = facts.lowest / matrix.scale
        share = np.sqrt(minima**2 @ facts.observed / matrix.strips.energy)
        long_sweep = sweeping and V.shape[1] >= _ENOUGH_SAMPLES
        limit = _MISLEADING_BASELINE if long_sweep else _DOMINANT_BASELINE
        if baseline == "keep" or share < limit or (facts.lowest == facts.highest).all():
            return Prepared(matrix, None, warnings + _describe_balance(matrix, names))
        del matrix
        warnings.append(
            Notice(
                "baseline_subtracted",
                f"The channels' minima make up {share:.1%} of the data's RMS, so one flat "
                "component would pass for a good fit. They were subtracted: V = baseline + W H, "
                "and every VAF and R2 is that of the remainder. Set baseline to keep to fit the "
                "values as they are.",
            )
        )
    matrix = pack(V, facts, facts.lowest)
    return Prepared(matrix, facts.lowest, warnings + _describe_balance(matrix, names))


def release_pages(V: np.ndarray) -> None:
    """Stop a file that V maps read-only from counting against the job's memory. V stays valid."""
    owner = V
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    if isinstance(owner, np.memmap) and owner.mode == "r" and isinstance(owner.base, mmap.mmap):
        owner.base.madvise(mmap.MADV_DONTNEED)


def named(names: Sequence[str], chosen: np.ndarray) -> str:
    return listing((names[i] for i in np.flatnonzero(chosen).tolist()), most=10)


def _refuse_unusable(facts: Survey, names: Sequence[str], shifted: bool) -> None:
    size = np.maximum(np.abs(facts.lowest), np.abs(facts.highest))
    if (huge := size > _LARGEST).any():
        raise InputError(
            "infinite_values",
            f"There are infinite values, or values beyond {_LARGEST:g}, in {named(names, huge)}. "
            "Look for a division by zero, and mark a missing sample as NaN or an empty cell.",
        )
    if not shifted and (negative := facts.lowest < -_ROUNDING * size.max()).any():
        raise InputError(
            "negative_values",
            f"NMF needs values of zero or more, but there are negative ones (down to "
            f"{facts.lowest.min():.3g}) in {named(names, negative)}. For raw EMG use the analysis "
            "synergies, which makes the envelopes. Clip a filter's undershoot at zero. For data on "
            "an arbitrary level, set baseline to subtract.",
        )
    if not (facts.highest > (facts.lowest if shifted else 0)).any():
        raise InputError(
            "nothing_to_fit",
            f"Every channel is {'constant' if shifted else 'zero'} or missing, so there is nothing "
            "to factorise. Check the file and the reading option channels.",
        )


def _describe_balance(matrix: Matrix, names: Sequence[str]) -> list[Notice]:
    energies = matrix.channel_energy
    dominant = energies > _DOMINANT_CHANNEL * matrix.strips.energy
    if not dominant.any() or np.count_nonzero(energies) < 2:
        return []
    return [
        Notice(
            "dominant_channel",
            f"{named(names, dominant)} holds over {_DOMINANT_CHANNEL:.0%} of the sum of squares, "
            "so the overall VAF and R2 say little of the other channels, and the weights favour "
            "it. If its unit or gain differs, scale the channels alike first.",
        )
    ]


def _describe_missing(facts: Survey, names: Sequence[str]) -> list[Notice]:
    notices, samples = [], len(facts.blank_samples)
    if missing := int((samples - facts.observed).sum()):
        detail = (
            f"{missing} values ({missing / (samples * len(names)):.2%}) are missing, in "
            f"{named(names, facts.observed < samples)}. They are left out of the fit and its VAF."
        )
        if blank := int(facts.blank_samples.sum()):
            detail += f" H is NaN at the {blank} samples that every channel misses."
        notices.append(Notice("missing_values", detail))
    if (empty := (facts.lowest == 0) & (facts.highest == 0)).any():
        notices.append(
            Notice(
                "empty_channels",
                f"Nothing but zeros or missing values in {named(names, empty)}. Such a channel "
                "gets zero weights and no VAF.",
            )
        )
    return notices
