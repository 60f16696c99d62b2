"""Finds peaks as `scipy.signal.find_peaks` does, whose import takes longer than most jobs."""

import math

import numpy as np

from sigfactor.jit import kernel


def peaks_of(x: np.ndarray, *, apart: float, above: float = -np.inf) -> np.ndarray:
    """The local maxima. Of two that lie less than `apart` from each other, the higher stays."""
    moves = np.flatnonzero(x[1:] != x[:-1])
    rises = (x[1:] > x[:-1])[moves]
    tops = np.flatnonzero(rises[:-1] & ~rises[1:])
    peaks = (moves[tops] + 1 + moves[tops + 1]) // 2  # the middle of a plateau
    peaks = peaks[x[peaks] >= above]
    kept = np.ones(len(peaks), dtype=bool)
    _thin(peaks, np.argsort(x[peaks])[::-1], math.ceil(apart), kept)
    return np.asarray(peaks[kept])


@kernel("void(int64[::1], int64[:], int64, boolean[::1])")
def _thin(peaks: np.ndarray, order: np.ndarray, apart: int, kept: np.ndarray) -> None:
    for own in order:
        for step in (-1, 1):
            other = own + step
            while kept[own] and 0 <= other < len(peaks) and abs(peaks[other] - peaks[own]) < apart:
                kept[other] = False
                other += step
