"""The angle of a shaft, from a train of pulses."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from sigfactor.dsp.vibration.lines import extended

_FEWEST_PULSES = 4
_NEIGHBOURS = 9
_MOST_IRREGULAR = 0.2  # of the intervals; noise alone has far more


@dataclass(frozen=True, slots=True)
class Turning:
    times_s: np.ndarray  # from the first sample
    turns: np.ndarray

    def at(self, times_s: np.ndarray) -> np.ndarray:
        """The turns made by these times. Beyond the pulses, the nearest speed holds."""
        return extended(times_s, self.times_s, self.turns)


def read_pulses(x: np.ndarray, rate_hz: float, pulses_per_turn: float) -> Turning | None:
    """None without regular pulses. A missed pulse is counted and a stray one is dropped."""
    edges = _rising_edges(x) / rate_hz
    if len(edges) < _FEWEST_PULSES:
        return None
    gaps = np.diff(edges)
    usual = ndimage.median_filter(gaps, _NEIGHBOURS, mode="mirror")
    regular = np.abs(gaps / usual - 1) < 0.25
    if regular.mean() < 1 - _MOST_IRREGULAR:
        return None
    trusted = np.flatnonzero(np.append(regular, False) | np.append(False, regular))
    counts = np.maximum(np.rint(np.diff(edges[trusted]) / usual[trusted[:-1]]), 1)
    turns = np.append(0, np.cumsum(counts)) / pulses_per_turn
    # Uneven teeth would pass for a change of speed, so one pulse a turn is kept.
    kept = np.unique(np.floor(turns + 1e-9), return_index=True)[1]
    return Turning(edges[trusted][kept], turns[kept]) if len(kept) > 1 else None


def _rising_edges(x: np.ndarray) -> np.ndarray:
    """Where x passes the upper of two thresholds after it was under the lower, in samples."""
    ordered = np.sort(x)
    # Less than one pulse from each end, so that a lone spike does not set the levels.
    low, high = (float(ordered[i]) for i in (min(3, len(x) // 2), -1 - min(3, len(x) // 2)))
    lower, upper = 0.65 * low + 0.35 * high, 0.4 * low + 0.6 * high
    decided = np.flatnonzero((x < lower) | (x > upper))
    is_high = x[decided] > upper
    after = decided[1:][is_high[1:] & ~is_high[:-1]]
    return np.asarray(after - (x[after] - upper) / (x[after] - x[after - 1]))
