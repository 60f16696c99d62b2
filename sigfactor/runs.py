"""Runs and blocks of samples."""

import numpy as np


def runs_of(mask: np.ndarray) -> np.ndarray:
    """The start and the stop of each run of true values, shaped (runs, 2)."""
    fenced = np.concatenate(([False], mask, [False]))
    return np.flatnonzero(fenced[1:] != fenced[:-1]).reshape(-1, 2)


def mask_of(runs: np.ndarray, length: int) -> np.ndarray:
    """True inside the runs, which may overlap and may reach past either end."""
    steps = np.zeros(length + 1, dtype=np.int32)
    starts, stops = np.clip(runs, 0, length).T
    np.add.at(steps, starts, 1)
    np.add.at(steps, stops, -1)
    return np.cumsum(steps[:-1], dtype=np.int32) > 0


def widened(mask: np.ndarray, margin: int) -> np.ndarray:
    """True within `margin` places of a true value."""
    return mask_of(runs_of(mask) + np.array([-margin, margin]), len(mask))


def slices(length: int, size: int) -> list[slice]:
    """Consecutive slices that cover `length`. The last may reach past it."""
    return [slice(first, first + size) for first in range(0, length, size)]


def blocks_of(x: np.ndarray, size: int) -> np.ndarray:
    """The whole blocks of `size` samples, one to a row."""
    return x[: len(x) // size * size].reshape(-1, size)


def bridged(x: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """`x` with a straight line across each missing run, so that no filter meets a step."""
    if not missing.any():
        return x
    beside = np.flatnonzero(widened(missing, 1) & ~missing)
    filled = x.copy()
    filled[missing] = np.interp(np.flatnonzero(missing), beside, x[beside])
    return filled
