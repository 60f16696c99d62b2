"""Finds where a recorder wrote zeros, or repeated its last value, for want of a signal."""

import numpy as np

from sigfactor.dsp.quantiles import quantiles
from sigfactor.dsp.runs import mask_of, runs_of

_SHORTEST_S = 0.01
_SHORTEST_SAMPLES = 6
_SHORTEST_IF_COARSE_S = 0.5


def with_dropouts(missing: np.ndarray, x: np.ndarray, rate_hz: float) -> np.ndarray:
    """The mask `missing`, and also the samples at which a noisy signal holds one value."""
    dropouts = _held_runs(x, rate_hz)
    return missing | mask_of(dropouts, len(x)) if len(dropouts) else missing


def _held_runs(x: np.ndarray, rate_hz: float) -> np.ndarray:
    held: np.ndarray = runs_of(x[1:] == x[:-1]) + np.array([0, 1])
    lengths = held[:, 1] - held[:, 0]
    long: np.ndarray = lengths >= max(_SHORTEST_SAMPLES, _SHORTEST_S * rate_hz)
    if not long.any():
        return held[long]
    live = x[~mask_of(held[long], len(x)) & np.isfinite(x)]
    if len(live) < _SHORTEST_SAMPLES or _is_its_rest(lengths[long], live):
        return held[:0]
    # A converter with steps coarser than the noise often repeats a value by itself.
    if (lengths[~long] - 1).sum() > 0.2 * len(live):
        long = lengths >= _SHORTEST_IF_COARSE_S * rate_hz
    return held[long]


def _is_its_rest(lengths: np.ndarray, live: np.ndarray) -> bool:
    """A gated signal is still between all its bursts, and has little other quiet."""
    size = np.abs(live - quantiles(live, 0.5))
    return bool(len(lengths) >= 3 and lengths.sum() > (size < 0.1 * quantiles(size, 0.99)).sum())
