"""Samples and channels that are no mixture of sources: glitches, dropouts and triggers."""

import numpy as np

from sigfactor.analyses.ica.channels import Selection
from sigfactor.dsp.quantiles import quantiles
from sigfactor.runs import mask_of, runs_of

_SAMPLED = 8192
_WILD_RANGES = 50
_STUCK_RANGES = 0.5
_STUCK_STEPS = 8
_HELD_SHARE = 0.9


def code_channels(selection: Selection) -> set[int]:
    """Triggers that the file does not mark: the few channels that hold their value nearly always.

    In the fit they would put their steps into the sources, and cleaning would bend their codes.
    """
    data, step = selection.stream.data, max(1, selection.stream.samples // _SAMPLED) | 1
    pairs = [(data[row, :-1:step], data[row, 1::step]) for row in selection.rows]
    shares = np.array([np.count_nonzero(a == b) / max(len(a), 1) for a, b in pairs])
    held, moving = np.flatnonzero(shares > _HELD_SHARE), np.count_nonzero(shares < 0.5)
    return set(held.tolist()) if moving > len(held) else set()


def wild_samples(x: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    """Samples far outside the range of those not `ignored`, or stuck at one value outside it.

    Left in, they would hold all the variance, hide the rank and pass for the strongest source.
    """
    stuck, known = _stuck(x), ~ignored
    if 2 * np.count_nonzero(known & stuck) >= np.count_nonzero(known):
        stuck[:] = False  # the channel is made of levels
    usual = known & ~stuck
    values = x if usual.all() else x[usual]
    low, high = quantiles(values[:: max(1, len(values) // _SAMPLED)], 0.002, 0.998).tolist()

    def beyond(ranges: float) -> np.ndarray:
        margin = ranges * (high - low or np.inf)
        with np.errstate(over="ignore"):  # a limit may lie outside single precision
            return np.asarray((x < low - margin) | (x > high + margin))

    wild = beyond(_WILD_RANGES)
    return wild | (stuck & beyond(_STUCK_RANGES)) if stuck.any() else wild


def _stuck(x: np.ndarray) -> np.ndarray:
    """As at an amplifier's limit, or in the zeros that fill a dropout or a file's last record."""
    runs = runs_of(x[1:] == x[:-1])
    runs = runs[runs[:, 1] - runs[:, 0] >= _STUCK_STEPS]
    return mask_of(runs + np.array([0, 1]), len(x)) if len(runs) else np.zeros(len(x), bool)
