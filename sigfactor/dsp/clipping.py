"""Finds where a signal met the limit of its amplifier or converter."""

import numpy as np

_NEAR = 1e-3  # of the range


def at_rails(x: np.ndarray, *, rectified: bool) -> np.ndarray:
    """True at the samples that lie at an extreme. Unclipped noise has only one or two."""
    low, high, level = x.min(), x.max(), x.mean()
    span = high - low
    rails: np.ndarray = np.zeros(len(x), dtype=bool)
    # An extreme beside the signal's own level is its rest, and no limit.
    if high - level > 0.2 * span:
        rails |= x >= high - _NEAR * span
    if level - low > 0.2 * span and not rectified:
        rails |= x <= low + _NEAR * span
    return rails
