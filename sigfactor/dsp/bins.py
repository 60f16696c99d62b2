"""Sums a signal up over bins that need not hold a whole number of samples."""

from typing import NamedTuple

import numpy as np

from sigfactor.jit import kernel


class Bins(NamedTuple):
    centres: np.ndarray  # the signal, interpolated
    peaks: np.ndarray  # of the samples that are not NaN, and at least 0
    means: np.ndarray


def bins_of(x: np.ndarray, count: int, step: float) -> Bins:
    """`count` bins of `step` samples, which is at least 1. They are NaN once `x` has ended."""
    rows = np.full((3, count), np.nan)
    _fill(x, step, min(count, int(len(x) / step + 1e-6)), rows)
    return Bins(*rows)


@kernel("void(float64[::1], float64, int64, float64[:, ::1])", fastmath=False)
def _fill(x: np.ndarray, step: float, filled: int, rows: np.ndarray) -> None:
    start = 0
    for i in range(filled):
        stop = int((i + 1) * step + 0.5) if i + 1 < filled else len(x)
        peak, total = 0.0, 0.0
        for t in range(start, stop):
            value = x[np.uint64(t)]  # unsigned, so that no index is tested for a wrap
            peak = value if value > peak else peak
            total += value
        centre = (i + 0.5) * step - 0.5
        before = int(centre)
        level = x[before]
        if centre > before and before + 1 < len(x):
            level += (centre - before) * (x[before + 1] - level)
        rows[0, i], rows[1, i], rows[2, i] = level, peak, total / (stop - start)
        start = stop
