"""Finds the heart's pulses in band-passed EMG and subtracts them.

A burst of EMG is noise, different each time. A heartbeat is slow, has the same shape and size
each time, and keeps time.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from sigfactor.dsp.filters import butterworth, zero_phase
from sigfactor.dsp.peaks import peaks_of
from sigfactor.dsp.quantiles import quantiles

_BELOW_HZ = 55.0
_HALF_WIDTH_S = 0.06
_SHORTEST_INTERVAL_S, _LONGEST_INTERVAL_S = 0.3, 1.6
SEARCH_S = 30.0
_FEWEST_BEATS = 4
_LIKENESS = 0.9  # the correlation of a clear beat with the typical one
_HIDDEN_LIKENESS = 0.6  # of a beat among EMG
_SHARED_LIKENESS = 0.3  # of the beats with each other, on average; EMG alone stays under 0.2


def find_heartbeats(x: np.ndarray, rate_hz: float) -> np.ndarray | None:
    """The samples at which the heart beats clear of the EMG, or None if it does not show."""
    if rate_hz < 3 * _BELOW_HZ:
        return None
    search = round(SEARCH_S * rate_hz)
    excerpt = x[max(0, (len(x) - search) // 2) :][:search]
    shape = _typical_pulse(excerpt, rate_hz)
    if shape is None or not _keeps_time(_matches(excerpt, shape, rate_hz, _LIKENESS) / rate_hz):
        return None
    return _matches(x, shape, rate_hz, _HIDDEN_LIKENESS)


def find_again(x: np.ndarray, known: np.ndarray, rate_hz: float) -> np.ndarray | None:
    """As `find_heartbeats`, which needs more clear beats, given those `known` from elsewhere."""
    pulses = x[_windows(known, round(_HALF_WIDTH_S * rate_hz), len(x))]
    units = pulses / (np.linalg.norm(pulses, axis=1, keepdims=True) + 1e-300)
    cosines = (units @ units.T)[np.triu_indices(len(units), 1)]
    if len(known) < _FEWEST_BEATS or cosines.mean() < _SHARED_LIKENESS:
        return None
    beats = _matches(x, np.median(pulses, axis=0), rate_hz, _HIDDEN_LIKENESS)
    return beats if len(beats) >= _FEWEST_BEATS - 1 else None


def subtract_beats(x: np.ndarray, beats: np.ndarray, rate_hz: float) -> np.ndarray:
    """`x` less the median beat at each of `beats`, scaled to it as breathing changes its size."""
    places = _windows(beats, round(2 * _HALF_WIDTH_S * rate_hz), len(x))
    shape = np.median(x[places], axis=0)
    gains = np.clip(x[places] @ shape / (shape @ shape + 1e-300), 0, 2)
    cleaned = x.copy()
    cleaned[places] -= np.outer(gains, shape)
    return cleaned


def _typical_pulse(x: np.ndarray, rate_hz: float) -> np.ndarray | None:
    """The mean of the largest family of tall, slow pulses that look alike."""
    half = round(_HALF_WIDTH_S * rate_hz)
    slow = zero_phase(butterworth(4, rate_hz, below_hz=_BELOW_HZ), x, pad=half, reflect="even")
    tall = 1.5 * np.sqrt(x @ x / len(x))
    places = _windows(peaks_of(np.abs(slow), apart=2 * half, above=tall), half, len(x))
    pulses = x[places]
    energy = (pulses**2).sum(axis=1)
    clear = (slow[places] ** 2).sum(axis=1) > 0.6 * energy
    if clear.sum() < _FEWEST_BEATS:
        return None
    units = pulses[clear] / np.sqrt(energy[clear, None])
    alike = units @ units.T > _LIKENESS
    family = alike[alike.sum(axis=1).argmax()]
    return np.asarray(pulses[clear][family].mean(axis=0)) if family.sum() >= 3 else None


def _matches(x: np.ndarray, shape: np.ndarray, rate_hz: float, likeness: float) -> np.ndarray:
    energy = shape @ shape
    size = fft.next_fast_len(len(x) + len(shape), real=True)
    products = fft.irfft(fft.rfft(x, size) * fft.rfft(shape[::-1], size), size)
    gains = products[len(shape) // 2 :][: len(x)] / energy
    around = uniform_filter1d(x * x, len(shape)) * len(shape)
    fits = (gains > 0.5) & (gains < 2) & (gains**2 * energy > likeness**2 * around)
    return peaks_of(gains * fits, apart=_SHORTEST_INTERVAL_S * rate_hz)


def _keeps_time(beats_s: np.ndarray) -> bool:
    """Bursts of EMG hide some beats, so an interval may span several."""
    if len(beats_s) < _FEWEST_BEATS:
        return False
    intervals = np.diff(beats_s)
    usual = float(quantiles(intervals, 0.3)[0])
    beats = intervals / usual
    on_time = np.abs(beats - np.round(beats)) < 0.2
    return bool(usual < _LONGEST_INTERVAL_S and on_time.mean() >= 0.75)


def _windows(centres: np.ndarray, half: int, length: int) -> np.ndarray:
    """The samples around each centre, one row each. Past an end, the last sample repeats."""
    return np.asarray(np.clip(centres[:, None] + np.arange(-half, half + 1), 0, length - 1))
