"""Zero-phase Butterworth filters for one channel."""

from functools import lru_cache
from typing import Literal

import numpy as np

from sigfactor.jit import kernel

_Terms = tuple[float, ...]  # of a polynomial in s, the highest power first

_PASS_THROUGH = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0)
# Keeps a decaying state out of the subnormal numbers, which some processors handle very slowly.
_FLOOR = 1e-200


@lru_cache(maxsize=256)
def butterworth(
    order: int, rate_hz: float, *, above_hz: float | None = None, below_hz: float | None = None
) -> np.ndarray:
    """Second-order sections that pass what lies above one edge, below the other, or between.

    The filter is that of `scipy.signal.butter`, whose import takes longer than most jobs.
    """
    low, high = (np.tan(np.pi * (edge or 0) / rate_hz) for edge in (above_hz, below_hz))
    # Of the analogue low-pass with cut-off 1: one of each conjugate pair. An odd order adds -1.
    poles = 1j * np.exp(1j * np.pi * (np.arange(order // 2) + 0.5) / order)
    if low and high:
        width = high - low
        moved = [pole for each in poles for pole in np.roots((1, -each * width, low * high))]
        analogue: list[tuple[_Terms, _Terms]] = [
            ((0, width, 0), _quadratic(pole)) for pole in moved
        ]
        odd: tuple[_Terms, _Terms] = (0, width, 0), (1, width, low * high)
    else:
        edge = low or high
        analogue = [((1, 0, 0) if low else (0, 0, edge**2), _quadratic(edge * p)) for p in poles]
        odd = (1, 0) if low else (0, edge), (1, edge)
    return np.array([_bilinear(*section) for section in analogue + [odd] * (order % 2)])


def _quadratic(pole: complex) -> _Terms:
    return 1, -2 * pole.real, abs(pole) ** 2


def _bilinear(numerator: _Terms, denominator: _Terms) -> np.ndarray:
    """Put (z - 1) / (z + 1) for s."""
    powers = ((1, -2, 1), (1, 0, -1), (1, 2, 1)) if len(numerator) == 3 else ((1, -1, 0), (1, 1, 0))
    section = np.dot((numerator, denominator), powers).ravel()
    return np.asarray(section / section[3])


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


# Products may fuse with sums, but full fastmath would reorder them and be twice as slow.
@kernel("void(float64[::1], float64[::1], float64[:])", fastmath={"contract"})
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
        y0 = (_FLOOR + b0 * x0 + b1 * x1 + b2 * x2 - a2 * y2) - a1 * y1
        z0 = (_FLOOR + d2 * y2 + d1 * y1 + d0 * y0 - c2 * z2) - c1 * z1
        x[i] = z0
        x1, x2, y1, y2, z1, z2 = x0, x1, y0, y1, z0, z1
