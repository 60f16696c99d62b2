"""How coarsely a channel was stored, read from its values."""

from itertools import pairwise

import numpy as np

_MOST_SAMPLES = 4096


def rounding_error(x: np.ndarray) -> float:
    """The standard deviation that the grid of these values adds to them.

    Numbers saved to so many digits have a coarser grid in each decade, so each is read apart.
    """
    x = np.sort(x[:: max(1, len(x) // _MOST_SAMPLES)]).astype(np.float64)
    gaps = np.diff(x)
    if len(x) >= _MOST_SAMPLES and gaps.all():
        return 0.0  # a grid on which so many values never meet is too fine to matter
    sizes = np.minimum(abs(x[1:]), abs(x[:-1]))
    top = 10.0 ** np.floor(np.log10(max(sizes.max(initial=0), 1e-300)))
    step, variance = _grid_step(gaps), 0.0
    for low, high in pairwise((0, top / 10, top, np.inf)):
        within = (low <= sizes) & (sizes < high)
        step = _grid_step(gaps[within]) or step
        variance += np.count_nonzero(within) / len(x) * step**2 / 12
    return float(variance**0.5)


def _grid_step(gaps: np.ndarray) -> float:
    """0 if the gaps show no grid. A signal of a few levels has gaps but no rounding error."""
    gaps = gaps[gaps > 0]
    step = float(gaps.min(initial=np.inf))
    multiples = gaps[gaps < 10 * step] / step
    if len(multiples) < 10:
        return 0.0
    return step if (abs(multiples - multiples.round()) < 0.1).mean() > 0.9 else 0.0
