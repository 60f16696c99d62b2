"""Finds where a recorder wrote zeros, or repeated its last value, for want of a signal."""

import numpy as np

from sigfactor.dsp.quantiles import quantiles
from sigfactor.runs import mask_of, runs_of

_SHORTEST_S = 0.01
_SHORTEST_SAMPLES = 6
_SHORTEST_IF_COARSE_S = 0.5


def with_dropouts(missing: np.ndarray, x: np.ndarray, rate_hz: float) -> np.ndarray:
    """The mask `missing`, and also the samples at which a noisy signal holds one value."""
    zeros = x == 0
    if zeros.any() and _is_on_an_offset(x[~(zeros | missing)]):
        missing = missing | zeros
    dropouts = _held_runs(x, rate_hz)
    return missing | mask_of(dropouts, len(x)) if len(dropouts) else missing


def _is_on_an_offset(live: np.ndarray) -> bool:
    """Then even a single zero is a lost sample."""
    return len(live) >= _SHORTEST_SAMPLES and bool(live.max() > live.min() > 0.2 * live.max())


def _held_runs(x: np.ndarray, rate_hz: float) -> np.ndarray:
    held: np.ndarray = runs_of(x[1:] == x[:-1]) + np.array([0, 1])
    lengths: np.ndarray = held[:, 1] - held[:, 0]
    long = lengths >= max(_SHORTEST_SAMPLES, _SHORTEST_S * rate_hz)
    if not long.any():
        return held.compress(long, axis=0)
    live = x[~mask_of(held[long], len(x)) & np.isfinite(x)]
    if len(live) < _SHORTEST_SAMPLES or _is_its_rest(x, held[long], live):
        return held[:0]
    # A converter with steps coarser than the noise often repeats a value by itself.
    if (lengths[~long] - 1).sum() > 0.2 * len(live) or _creeps_into(x, held[long], live):
        long = lengths >= _SHORTEST_IF_COARSE_S * rate_hz
    return held.compress(long, axis=0)


def _creeps_into(x: np.ndarray, held: np.ndarray, live: np.ndarray) -> bool:
    """Whether the typical run begins within two of the converter's steps."""
    steps, starts = np.abs(np.diff(live)), held[:, 0]
    (jump,) = quantiles(np.abs(x[starts] - x[np.maximum(starts - 1, 0)]), 0.5)
    return bool(0 < jump < 2.5 * steps.min(where=steps > 0, initial=np.inf))


def _is_its_rest(x: np.ndarray, held: np.ndarray, live: np.ndarray) -> bool:
    """A gated signal is still between its bursts: it fades into each run, or has no other quiet."""
    if len(held) < 3:
        return False
    size = np.abs(live - quantiles(live, 0.5))
    usual, top = quantiles(size, 0.5, 0.99)
    starts, stops = held.T
    (jump,) = quantiles(np.abs(x[starts] - x[np.maximum(starts - 1, 0)]), 0.75)
    return bool(jump < 0.05 * usual or (stops - starts).sum() > (size < 0.1 * top).sum())
