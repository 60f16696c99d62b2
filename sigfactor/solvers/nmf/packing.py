"""The compiled reading of a caller's matrix, in either precision and any memory order."""

import numpy as np
from numba import boolean, float32, float64, types, void

from sigfactor.jit import kernel
from sigfactor.solvers.nmf.layout import TINY
from sigfactor.solvers.strips import STRIP

_SOURCES = [types.Array(kind, 2, "A", readonly=True, aligned=False) for kind in (float32, float64)]


@kernel(*(void(source, float64[:, ::1], boolean[::1]) for source in _SOURCES), fastmath=False)
def survey_rows(V: np.ndarray, found: np.ndarray, blank: np.ndarray) -> None:
    """Fill `found` with each row's lowest value, highest value and count."""
    for i in range(len(V)):
        found[0, i], found[1, i], found[2, i] = np.inf, -np.inf, 0
    # Going strip by strip suits both memory orders.
    for first in range(0, V.shape[1], STRIP):
        for i in range(len(V)):
            low, high, count = found[0, i], found[1, i], 0
            for t in range(first, min(first + STRIP, V.shape[1])):
                value = V[i, t]
                if not np.isnan(value):
                    low, high, count = min(low, value), max(high, value), count + 1
                    blank[t] = False
            found[0, i], found[1, i] = low, high
            found[2, i] += count


@kernel(
    *(
        void(
            source,
            _SOURCES[1],
            float64,
            boolean[::1],
            boolean[::1],
            float32[:, :, ::1],
            boolean[::1],
            float64[:, ::1],
            float32[::1],
        )
        for source in _SOURCES
    ),
    fastmath=False,
)
def fill_strips(
    source: np.ndarray,
    floors: np.ndarray,
    scale: float,
    blank_rows: np.ndarray,
    blank_columns: np.ndarray,
    V: np.ndarray,
    holes: np.ndarray,
    moments: np.ndarray,
    column_energy: np.ndarray,
) -> None:
    """Fill V and `holes`, and sum each row's count, values and squares in `moments`."""
    root = 1 / np.sqrt(scale)  # 1 / scale itself can overflow
    for s in range(len(V)):
        first = s * STRIP
        width = min(STRIP, source.shape[1] - first)
        for i in range(len(source)):
            # Slices spare each index its check for being negative.
            given, floor, energy = source[i, first:], floors[i, first:], column_energy[first:]
            count, values, squares = width, 0.0, 0.0
            for t in range(width):
                value = (given[t] - floor[t]) * root * root
                kept = value if value > TINY else 0.0
                V[s, i, t] = kept
                energy[t] += kept * kept
                values, squares = values + kept, squares + kept * kept
                if np.isnan(value):
                    count -= 1
                    if not (blank_rows[i] or blank_columns[first + t]):  # those stay zero, so inert
                        V[s, i, t], holes[s] = -1, True
            moments[0, i] += count
            moments[1, i] += values
            moments[2, i] += squares
