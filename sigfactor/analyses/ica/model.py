"""The unmixing of a recording: fitted anew, or taken from an earlier job."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sigfactor.analyses.ica.separate import cut_to_rank, separate
from sigfactor.analyses.ica.spec import MOST_COMPONENTS, IcaResult, IcaSpec, SeparationResult
from sigfactor.analyses.ica.training import Training
from sigfactor.analyses.outcome import Progress
from sigfactor.errors import InputError, Notice
from sigfactor.solvers.ica.products import covariance
from sigfactor.solvers.ica.tiles import Tiles
from sigfactor.solvers.ica.whitening import Axes, principal_axes

_RANK_FLOOR = 1e-8  # of the strongest axis: above what single precision or five digits leave
_SINGLE_FLOOR = 1e-6  # above it, single precision whitens to within 1e-4
_SAMPLES_PER_COMPONENT = 20
_FEWEST_AVERAGED = 8  # fewer channels may have equal weights by chance


@dataclass(frozen=True, slots=True)
class Unmixing:
    """In the units of the data. A channel that was not separated has zero weights."""

    unmixing: np.ndarray  # (components, channels)
    mixing: np.ndarray  # (channels, components)
    training_sources: Tiles  # they overwrite the training data
    facts: dict[str, Any]  # the fields of a SeparationResult
    stability: list[float | None]
    warnings: list[Notice]


def channel_weights(spread: np.ndarray, units: list[str]) -> np.ndarray:
    """What makes the channels' amplitudes comparable: nothing, unless their units differ."""
    if len(set(units)) == 1:
        return np.ones(len(spread))
    return _reciprocal(spread)


def fit_unmixing(
    training: Training, units: list[str], spec: IcaSpec, progress: Progress
) -> Unmixing:
    # The rank is that of the standardised channels, or one loud channel would hide the rest.
    axes = principal_axes(covariance(training.X), _RANK_FLOOR, training.rounding)
    if _ends_in_an_average(axes, training.spread):
        axes = axes.first(len(axes) - 1)
    count, warnings = _count(len(axes), training, spec)
    rank, axes = len(axes), axes.first(count)
    mild = axes.variances[-1] > _SINGLE_FLOOR * axes.variances[0]
    white = training.X.overwritten(axes.whitener.astype(np.float32 if mild else np.float64, "C"))
    weights = training.spread * channel_weights(training.spread, units)
    found = separate(white, axes, spec, spec.contrast, progress, weights)
    return Unmixing(
        found.unmixing * _reciprocal(training.spread),
        found.mixing * training.spread[:, None],
        found.sources,
        found.facts() | {"rank": rank},
        found.stability,
        warnings,
    )


def earlier_unmixing(
    training: Training, result: IcaResult, unmixing: np.ndarray, mixing: np.ndarray
) -> Unmixing:
    return Unmixing(
        unmixing,
        mixing,
        training.X.overwritten((unmixing * training.spread).astype(np.float32)),
        result.model_dump(include=set(SeparationResult.model_fields)),
        [source.stability for source in result.sources],
        [],
    )


def _reciprocal(spread: np.ndarray) -> np.ndarray:
    return 1 / np.where(spread > 0, spread, np.inf)


def _ends_in_an_average(axes: Axes, spread: np.ndarray) -> bool:
    """Whether the weakest axis is a plain sum of channels that all but cancels.

    An average reference leaves one. Filtering or resampling a saved file hides the grid of its
    values, so that rounding cannot be shown to be all that this axis holds.
    """
    if len(axes) < _FEWEST_AVERAGED or 4 * axes.variances[-1] > axes.variances[-2]:
        return False
    weights = axes.directions[:, -1] * _reciprocal(spread)
    weights = weights / weights[abs(weights).argmax()]
    summed = weights > 0.75
    return bool(summed.sum() >= _FEWEST_AVERAGED and (summed | (abs(weights) < 0.15)).all())


def _count(rank: int, training: Training, spec: IcaSpec) -> tuple[int, list[Notice]]:
    live = np.count_nonzero(training.spread)
    if not rank or live < 2:
        raise InputError(
            "nothing_to_fit",
            "Fewer than two channels vary by more than their rounding, so there is nothing to "
            "separate. Check the file and the reading option channels.",
        )
    why = (
        "An average reference, an interpolated or copied channel, or coarse rounding lowers the "
        "rank."
    )
    count, warnings = cut_to_rank(spec.components, rank, why)
    if rank < live and spec.components is None:
        warnings.append(Notice("low_rank", f"{live} channels have rank {rank}. {why}"))

    samples = training.X.samples
    if samples < _SAMPLES_PER_COMPONENT * count:
        raise InputError(
            "too_few_samples",
            f"{samples} samples cannot carry {count} components: any fit would converge, and to "
            f"noise. Send at least {_SAMPLES_PER_COMPONENT * count} samples, and "
            f"{_SAMPLES_PER_COMPONENT * count**2} for a good fit, or choose fewer channels. Check "
            "the reading option layout too.",
        )
    if count > (most := min(math.isqrt(samples), MOST_COMPONENTS)):
        detail = (
            f"{most} components were fitted in place of {count}. The limit is {MOST_COMPONENTS}, "
            f"or the square root of the {samples} samples. A longer recording carries more."
        )
        return most, [*warnings, Notice("components_cut", detail)]
    return count, warnings
