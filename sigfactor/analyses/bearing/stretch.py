"""Chooses the stretch of a snapshot that is diagnosed, and reads the tachometer over it."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from sigfactor.analyses.bearing.examine import USUAL_SHAFT_HZ
from sigfactor.analyses.bearing.sensors import Snapshot
from sigfactor.analyses.bearing.spec import BearingSpec
from sigfactor.analyses.bearing.speed import Obstacle
from sigfactor.dsp.vibration.tachometer import read_pulses
from sigfactor.errors import Notice
from sigfactor.runs import blocks_of
from sigfactor.threads import parallel_map

# More revolutions add nothing, since the spectra are smoothed to far fewer.
_MOST_REVOLUTIONS = 1024
_MOST_OF_FASTEST = 4096
_FEWEST_SAMPLES, _MOST_SAMPLES = 2**18, 2**24
_BLOCKS = 16


@dataclass(frozen=True, slots=True)
class Stretch:
    samples: slice
    start_s: float
    seconds: float
    turns: np.ndarray | None = None  # the tachometer's count, at even steps of time
    obstacle: Obstacle | None = None


def choose_stretch(snapshot: Snapshot, spec: BearingSpec, notices: list[Notice]) -> Stretch:
    rate_hz, length = snapshot.rate_hz, len(snapshot.sensors[0].x)
    turning, obstacle = None, None
    low_hz, high_hz = spec.range_hz or (spec.stated_hz or USUAL_SHAFT_HZ,) * 2
    if (pulses := snapshot.tachometer) and spec.tachometer:
        turning = read_pulses(pulses.data[0], pulses.require_rate(), spec.tachometer.pulses_per_rev)
        if turning:
            low_hz = high_hz = float(np.ptp(turning.turns) / np.ptp(turning.times_s))
        else:
            detail = (
                "The tachometer gives no regular pulses: the machine has stopped, or it failed."
            )
            obstacle = Obstacle("speed_not_found", detail)

    ratios = [bearing.ratio for bearing in spec.bearings or ()] or [1.0]
    seconds = min(
        _MOST_REVOLUTIONS / (low_hz * min(ratios)), _MOST_OF_FASTEST / (high_hz * max(ratios))
    )
    most = int(np.clip(seconds * rate_hz, _FEWEST_SAMPLES, _MOST_SAMPLES))
    size = fft.prev_fast_len(min(length, most), real=True)
    first = _liveliest(snapshot, size) if length > 1.25 * size else 0
    start_s, seconds = snapshot.start_s + first / rate_hz, size / rate_hz
    if length > 1.25 * size:
        notices.append(
            Notice(
                "long_recording",
                f"The levels cover the whole recording, and the diagnosis its liveliest "
                f"{seconds:.4g} s, from {start_s:g} s. Pick another part with start_s and end_s.",
            )
        )

    turns = None
    if turning and pulses:
        times_s = np.linspace(0, seconds, max(64, int(2 * seconds * high_hz)))
        if pulses.gaps:
            times_s += np.searchsorted(pulses.times_s(), start_s) / pulses.require_rate()
        else:
            times_s += start_s - pulses.start_s
        turns = turning.at(times_s)
    return Stretch(slice(first, first + size), start_s, seconds, turns, obstacle)


def _liveliest(snapshot: Snapshot, size: int) -> int:
    """Where the weakest part of a stretch is strongest, so that a standstill is passed over."""
    block = size // _BLOCKS
    rows = [row for sensor in snapshot.sensors for row in blocks_of(sensor.x, block)]
    power = np.reshape(parallel_map(np.var, rows), (len(snapshot.sensors), -1)).sum(axis=0)
    weakest = np.lib.stride_tricks.sliding_window_view(power, _BLOCKS).min(axis=1)
    return min(int(weakest.argmax()) * block, len(snapshot.sensors[0].x) - size)
