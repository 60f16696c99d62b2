"""Normalises and factorises the envelopes of one group of muscles."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sigfactor.analyses.nmf.spec import HIGHEST_DEFAULT_RANK, CurvePoint, FitSpec
from sigfactor.analyses.nmf.sweep import Sweep, sweep_ranks
from sigfactor.analyses.outcome import Progress
from sigfactor.analyses.synergies.spec import Group, Normalization

_POINTS = 200
_N90_VAF = 0.9


@dataclass(frozen=True, slots=True)
class GroupFit:
    group: Group
    sweep: Sweep


def scales_of(values: np.ndarray, peaks: np.ndarray, normalization: Normalization) -> np.ndarray:
    """What to divide each muscle by."""
    if normalization == "none":
        return np.ones(len(values))
    scales = np.fmax.reduce(peaks, axis=1)
    scales[~(scales > 0)] = 1
    if normalization == "unit_variance":
        spread = np.nanstd(values / scales[:, None], axis=1)
        scales *= np.where(spread > 0, spread, 1)
    return np.asarray(scales)


def fit_group(
    name: Literal["all"], muscles: list[str], V: np.ndarray, spec: FitSpec, progress: Progress
) -> GroupFit:
    """V is (muscles, samples), normalised, with NaN for a missing sample."""
    sweep = sweep_ranks(V, spec, progress, names=muscles)
    tvaf1, n90 = _complexity(V, spec, sweep.curve)
    group = Group(
        name=name,
        muscles=muscles,
        cycles=0,
        rank=sweep.rank,
        n90=n90,
        tvaf1=tvaf1,
        vaf=sweep.vaf,
        r2=sweep.r2,
        muscle_vaf=np.nan_to_num(sweep.channel_vaf).round(4).tolist(),
        weights=sweep.W.round(4).tolist(),
        activations=rounded(_resampled(sweep.H), digits=5).tolist(),
        converged=sweep.converged,
        iterations=sweep.iterations,
        curve=sweep.curve,
        picks=sweep.picks,
    )
    return GroupFit(group, sweep)


def rounded(values: np.ndarray, *, digits: int) -> np.ndarray:
    """Round to `digits` figures of the largest value, since the unit may be volts."""
    magnitude = int(np.floor(np.log10(values.max() or 1)))
    return values.round(min(digits - 1 - magnitude, 300))


def _complexity(V: np.ndarray, spec: FitSpec, curve: list[CurvePoint]) -> tuple[float, int | None]:
    """tVAF1 and N90, fitting whichever ranks they need that the sweep left out."""
    vafs = {point.rank: point.vaf for point in curve}
    for rank in range(1, max(min(*V.shape, HIGHEST_DEFAULT_RANK), *vafs) + 1):
        if rank not in vafs:
            alone = spec.model_copy(update={"rank": rank, "min_rank": 1, "max_rank": None})
            vafs[rank] = sweep_ranks(V, alone).vaf
        if vafs[rank] >= _N90_VAF:
            return vafs[1], rank
    return vafs[1], None


def _resampled(H: np.ndarray) -> np.ndarray:
    """The mean over each of 200 equal parts, which cannot alias as picking samples would."""
    samples = H.shape[1]
    if samples <= _POINTS:
        places = np.linspace(0, samples - 1, _POINTS)
        return np.array([np.interp(places, np.arange(samples), row) for row in H])
    edges = np.linspace(0, samples, _POINTS + 1)
    areas = [np.interp(edges, np.arange(samples + 1), np.append(0, row.cumsum())) for row in H]
    return np.asarray(np.maximum(np.diff(areas), 0) * _POINTS / samples)
