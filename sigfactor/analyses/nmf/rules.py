"""Which ranks to fit, and which of them to keep."""

from collections.abc import Sequence

import numpy as np

from sigfactor.analyses.nmf.spec import HIGHEST_DEFAULT_RANK, CurvePoint, FitSpec, RankPicks
from sigfactor.errors import InputError, Notice

# On three points the elbow is the middle one, whatever the data.
_FEWEST_POINTS = 4
_STRAIGHT_MSE = 1e-4
_EXACT = 1e-5  # a fit is exact within this of a VAF of 1


def ranks_to_fit(spec: FitSpec, shape: tuple[int, ...], live_channels: int) -> range:
    """`rank` alone, or the sweep. The sweep ends early where the matrix allows no more."""
    channels, samples = shape
    limit, live = min(shape), min(live_channels, samples)
    lowest = spec.rank or spec.min_rank
    if lowest > limit:
        raise InputError(
            "rank_too_high",
            f"{'rank' if spec.rank else 'min_rank'} is {lowest}, but {channels} channels by "
            f"{samples} samples allow at most {limit}. Lower it, or check the reading options "
            "channels and layout.",
        )
    usual = min(max(live - round(live / 4), _FEWEST_POINTS), live, HIGHEST_DEFAULT_RANK)
    if usual < lowest:
        usual = lowest + _FEWEST_POINTS - 1
    return range(lowest, min(spec.rank or spec.max_rank or usual, limit) + 1)


def pick_ranks(
    curve: Sequence[CurvePoint], spec: FitSpec, divergences: Sequence[float] = ()
) -> RankPicks:
    """The VAF of a fit to a divergence need not rise with the rank, so its elbow is not sought."""
    gains = [-divergence for divergence in divergences] or [point.vaf for point in curve]
    elbow = _elbow(curve, np.array(gains))
    return RankPicks(vaf=_threshold(curve, spec), elbow=elbow, linear_fit=_straight(curve))


def choose_rank(
    curve: Sequence[CurvePoint], picks: RankPicks, spec: FitSpec
) -> tuple[int, list[Notice]]:
    """The pick of the spec's rule; failing that, of the `vaf` rule; failing that, the top rank."""
    if rank := spec.rank or getattr(picks, spec.rank_rule):
        return rank, []
    notices, top = [], curve[-1]
    if spec.rank_rule != "vaf":
        notices.append(
            Notice(
                "rank_rule_undecided",
                f"The {spec.rank_rule} rule needs a curve of {_FEWEST_POINTS} or more ranks that "
                f"bends, and cannot judge ranks {curve[0].rank} to {top.rank}. The vaf rule was "
                "used instead.",
            )
        )
    if picks.vaf is None:
        each = f" with {spec.channel_vaf_floor:g} in each channel" if spec.channel_vaf_floor else ""
        notices.append(
            Notice(
                "no_rank_meets_rule",
                f"No rank from {curve[0].rank} to {top.rank} reaches a VAF of "
                f"{spec.vaf_threshold:g}{each}. The result is that of rank {top.rank}, with "
                f"{top.vaf:.3f} overall and {top.lowest_channel_vaf:.3f} in the worst channel. "
                "Raise max_rank, or choose a rank from the curve.",
            )
        )
    return picks.vaf or top.rank, notices


def _threshold(curve: Sequence[CurvePoint], spec: FitSpec) -> int | None:
    overall = min(spec.vaf_threshold, 1 - _EXACT)
    each = min(spec.channel_vaf_floor or -np.inf, 1 - _EXACT)
    passing = (p.rank for p in curve if p.vaf >= overall and p.lowest_channel_vaf >= each)
    return next(passing, None)


def _elbow(curve: Sequence[CurvePoint], gains: np.ndarray) -> int | None:
    """The rank farthest above the chord from the first point to the last."""
    if len(curve) < _FEWEST_POINTS:
        return None
    height = gains - np.linspace(gains[0], gains[-1], len(gains))
    return curve[height.argmax()].rank if height.max() > _EXACT else None


def _straight(curve: Sequence[CurvePoint]) -> int | None:
    """The lowest rank from which a line fits the R2 curve, as in musclesyneRgies."""
    if len(curve) < _FEWEST_POINTS:
        return None
    r2 = np.array([point.r2 for point in curve])
    for first, point in enumerate(curve[:-2]):
        y = r2[first:] - r2[first:].mean()
        x = np.arange(len(y)) - (len(y) - 1) / 2
        if (y @ y - (x @ y) ** 2 / (x @ x)) / len(y) <= _STRAIGHT_MSE:
            return point.rank
    return curve[-2].rank  # a line fits any two points
