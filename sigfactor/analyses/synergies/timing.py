"""When in the cycle each synergy acts, and for how long."""

from collections.abc import Sequence

import numpy as np

from sigfactor.analyses.synergies.cycles import Cycle
from sigfactor.analyses.synergies.findings import POINTS, Cutting, Timing


def timing_of(
    H: np.ndarray, cycles: Sequence[Cycle], cutting: Cutting, *, periodic: bool
) -> Timing:
    """H is (rank, cycles x points). A task that is not `periodic` does not end where it began."""
    each = H.reshape(len(H), -1, POINTS).astype(np.float64)
    each /= each.max() or 1
    lifted = each - each.min(axis=2, keepdims=True)
    peaks = lifted.max(axis=2, keepdims=True)
    active = np.maximum((peaks > 0).sum(axis=(1, 2)), 1)  # cycles in which it acts at all
    widths = (lifted > peaks / 2).mean(axis=2).sum(axis=1) / active
    return Timing(
        centre_percent=(100 * _centres(each, periodic)).round(1).tolist(),
        fwhm_percent=(100 * widths).round(1).tolist(),
        phases_percent=_phases(cycles, cutting),
        cycle_s=None
        if cutting.cut == "rows"
        else round(float(np.mean([cycle.length_s for cycle in cycles])), 3),
    )


def _centres(each: np.ndarray, periodic: bool) -> np.ndarray:
    shares = np.arange(POINTS) / POINTS
    if not periodic:
        mean = each.mean(axis=1)
        return np.asarray(mean @ shares / np.maximum(mean.sum(axis=1), 1e-30))
    pointers = each @ np.exp(2j * np.pi * shares)
    directions = pointers / np.maximum(np.abs(pointers), 1e-30)
    return np.asarray(np.angle(directions.sum(axis=1)) / (2 * np.pi) % 1)


def _phases(cycles: Sequence[Cycle], cutting: Cutting) -> list[float]:
    if cutting.phase_points:
        return list((np.cumsum(cutting.phase_points[:-1]) * 100 / POINTS).tolist())
    bounds = np.array([cycle.bounds_s for cycle in cycles if len(cycle.bounds_s) == 3])
    if not len(bounds):
        return []
    start, off, end = bounds.T
    return [round(float(100 * np.mean((off - start) / (end - start))), 1)]
