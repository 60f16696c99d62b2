"""Zero-phase Butterworth filters for one channel."""

from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.signal import butter

from sigfactor.jit import kernel

_PASS_THROUGH = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0)
# Keeps a decaying state out of the subnormal numbers, which some processors handle very slowly.
_FLOOR = 1e-200


@lru_cache(maxsize=256)
def butterworth(
    order: int, rate_hz: float, *, above_hz: float | None = None, below_hz: float | None = None
) -> np.ndarray:
    """Second-order sections that pass what lies above one edge, below the other, or between."""
    edges = [edge for edge in (above_hz, below_hz) if edge is not None]
    if len(edges) == 2:
        return np.asarray(butter(order, edges, "bandpass", fs=rate_hz, output="sos"))
    kind = "lowpass" if above_hz is None else "highpass"
    return np.asarray(butter(order, edges[0], kind, fs=rate_hz, output="sos"))


def zero_phase(
    sections: np.ndarray, x: np.ndarray, *, pad: int, reflect: Literal["even", "odd"]
) -> np.ndarray:
    """Filter forwards and backwards, as `scipy.signal.sosfiltfilt` does, in float64.

    `x` is finite. It is extended by `pad` reflected samples at each end, or by as many as it has.
    """
    pad = min(pad, len(x) - 1)
    head, tail = x[pad:0:-1], x[::-1][1 : pad + 1]
    if reflect == "odd":
        head, tail = 2 * x[0] - head, 2 * x[-1] - tail
    padded = np.concatenate((head, x, tail), dtype=np.float64)
    if len(sections) % 2:
        sections = np.vstack((sections, _PASS_THROUGH))
    for direction in (padded, padded[::-1]):
        for first in range(0, len(sections), 2):
            _filter_pair(sections[first], sections[first + 1], direction)
    return padded[pad : pad + len(x)]


@kernel("void(float64[::1], float64[::1], float64[:])", fastmath=False)
def _filter_pair(first: np.ndarray, second: np.ndarray, x: np.ndarray) -> None:
    """Run two sections over `x` in place, from the steady state for its first value.

    In direct form I with the newest output added last, a sample waits for only one product and
    one sum of the sample before, and the two sections overlap in the processor.
    """
    b0, b1, b2, a1, a2 = first[0], first[1], first[2], first[4], first[5]
    d0, d1, d2, c1, c2 = second[0], second[1], second[2], second[4], second[5]
    x1 = x2 = x[0]
    y1 = y2 = x1 * (b0 + b1 + b2) / (1 + a1 + a2)
    z1 = z2 = y1 * (d0 + d1 + d2) / (1 + c1 + c2)
    for i in range(len(x)):
        x0 = x[i]
        y0 = (b0 * x0 + b1 * x1 + b2 * x2 + _FLOOR - a2 * y2) - a1 * y1
        z0 = (d0 * y0 + d1 * y1 + d2 * y2 + _FLOOR - c2 * z2) - c1 * z1
        x[i] = z0
        x1, x2, y1, y2, z1, z2 = x0, x1, y0, y1, z0, z1
