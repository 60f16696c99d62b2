"""Finds the moments and the channels that would mislead a fit: artefacts, rest, noise and hum.

All of it is judged on envelopes smoothed at 6 Hz, whatever the caller's low-pass, because the
limits here hold for that cut-off.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from sigfactor.analyses.synergies.conditioning import Trace
from sigfactor.analyses.synergies.findings import Exclusion, Reason
from sigfactor.analyses.synergies.looks import EMG_OVER_NOISE_DB
from sigfactor.dsp.filters import butterworth, zero_phase
from sigfactor.dsp.hum import Hum
from sigfactor.dsp.peaks import peaks_of
from sigfactor.dsp.quantiles import quantiles
from sigfactor.runs import blocks_of, bridged, mask_of, runs_of, widened
from sigfactor.threads import parallel_map

FLAT_CONTRAST = 3.0
NOISE_CONTRAST = 2.2

_SMOOTHING_HZ = 6.0
_NEAR_ACTIVITY_S = 0.5
_LEAST_ACTIVITY_S = 0.2  # less is a click in the noise
_BURSTS_APART_S = 0.6
_NEIGHBOURS = 4  # bursts on each side that show what is usual
_SPIKE_S = 0.02
_LONGEST_SPIKE_S = 0.1
_FLANKS_S = (0.03, 0.04, 0.05, 0.06, 0.07)  # where a contraction is still high, and a spike is not
_SPIKE_RATIO = 2.5
_ABRUPT_RATIO = 5.0
_SURGE_RATIO = 10.0
_JOLT_S = 0.05
_JOLT_RATIO = 3.0  # to what the rapid part accounts for
_JOLT_HEIGHT = 1.5  # times the muscle's highest level elsewhere
_JOLTS_APART_S = 4.0
_MOST_JOLTS = 3


@dataclass(frozen=True, slots=True)
class Activity:
    """One channel's level of activity at the columns. Where it is missing, it is at its floor."""

    smooth: np.ndarray
    sharp: np.ndarray  # over 20 ms
    seen: np.ndarray
    floor: float


@dataclass(frozen=True, slots=True)
class Muscle:
    """A conditioned channel, with all that screening judges it by."""

    name: str
    trace: Trace
    activity: Activity
    artefacts: np.ndarray
    suspect: np.ndarray  # surges that might be contractions
    hump_db: float  # NaN where the spectrum cannot be judged


def activity_of(trace: Trace, rate_hz: float) -> Activity:
    seen = ~np.isnan(trace.level)
    if not seen.any():
        return Activity(np.zeros(len(seen)), np.zeros(len(seen)), seen, 0.0)
    smooth = level = bridged(trace.level, ~seen)
    if rate_hz > 4 * _SMOOTHING_HZ:
        sections = butterworth(2, rate_hz, below_hz=_SMOOTHING_HZ)
        smooth = np.maximum(zero_phase(sections, level, pad=int(rate_hz / 2), reflect="even"), 0)
    sharp = uniform_filter1d(level, max(1, round(_SPIKE_S * rate_hz))).clip(0)
    floor = float(quantiles(smooth[seen], 0.05)[0])
    return Activity(np.where(seen, smooth, floor), np.where(seen, sharp, floor), seen, floor)


def find_artefacts(activity: Activity, rate_hz: float, lowpass_hz: float) -> np.ndarray:
    """The columns spoilt by a burst that towers over the muscle's neighbouring bursts, and in a
    second row those that are only suspect.

    A spike is too brief for a contraction. A longer surge counts only if it is abrupt, or huge
    among regular bursts, since one reach or step may rightly dwarf the others.
    """
    sharp = activity.sharp
    apart = max(1, round(_BURSTS_APART_S * rate_hz))
    peaks = peaks_of(np.pad(sharp, 1), apart=apart) - 1
    active = peaks[sharp[peaks] > 4 * activity.floor]
    peaks = active if len(active) > _NEIGHBOURS else peaks
    heights, spoilt = sharp[peaks], np.zeros((2, len(sharp)), dtype=bool)
    if len(peaks) < 2:
        return spoilt

    width = min(len(peaks), 2 * _NEIGHBOURS + 1)
    first = np.clip(np.arange(len(peaks)) - _NEIGHBOURS, 0, len(peaks) - width)
    lower, usual, upper = quantiles(heights[first[:, None] + np.arange(width)], 0.2, 0.5, 0.7)
    beside = np.round(np.outer((-1, 1), _FLANKS_S) * rate_hz).astype(int)
    # One other burst says little about what is usual.
    least = _SPIKE_RATIO if len(peaks) > 2 else 2 * _SPIKE_RATIO
    for index in np.flatnonzero(heights > least * usual):
        peak, height = peaks[index], heights[index]
        ratio = height / (usual[index] + 1e-6 * height)
        start = max(0, peak - apart)
        high = start + np.flatnonzero(sharp[start : peak + apart] > max(height / 6, usual[index]))
        near = high[np.abs(high - peak) <= apart / 3]
        abrupt = ratio > _ABRUPT_RATIO and (sharp[high] > height / 2.5).mean() > 0.85
        regular = upper[index] < 1.7 * lower[index]
        flanks = peak + beside
        flanks = np.where((flanks < 0) | (flanks >= len(sharp)), peak - beside, flanks)
        stands_alone = abrupt or sharp.take(flanks, mode="clip").mean() < height / 4
        is_surge = (abrupt or regular) and len(active) > _NEIGHBOURS and len(high) < apart
        sure = abrupt or ratio > _SURGE_RATIO
        if len(near) <= _LONGEST_SPIKE_S * rate_hz and stands_alone:
            high, sure = near, True
        elif not is_surge:
            continue
        margin = _spread(ratio, rate_hz, lowpass_hz)
        core = high[sharp[high] > 2 * usual[index]]
        spoilt[0 if sure else 1, max(0, core[0] - margin) : core[-1] + margin + 1] = True
    return spoilt


def find_jolts(trace: Trace, rate_hz: float, lowpass_hz: float) -> np.ndarray:
    """The columns spoilt by a swing that tops every contraction and has none of their rapid part.

    That is a moving electrode or cable, and needs few other bursts to be judged by. A second row
    holds those that are only suspect.
    """
    spoilt = np.zeros((2, len(trace.level)), dtype=bool)
    seen, width = ~np.isnan(trace.level), max(1, round(_JOLT_S * rate_hz))
    if trace.rapid is None or not seen.any():
        return spoilt
    level, rapid = uniform_filter1d(np.where(seen, (trace.level, trace.rapid), 0), width)
    floor = quantiles(rapid[seen], 0.05)[0]
    contracting = rapid > max(FLAT_CONTRAST * floor, rapid.max() / 3, 0)
    if not contracting.any():
        return spoilt
    explained = rapid * quantiles(level[contracting] / rapid[contracting], 0.3)[0]
    top = explained.max()
    jolt = level > np.maximum(_JOLT_RATIO * explained, top)
    if not jolt.any():
        return spoilt
    swings = runs_of(level > np.maximum(2 * explained, top / 3))
    swings = swings[[jolt[start:stop].any() for start, stop in swings]]
    found = widened(mask_of(swings, len(seen)), _spread(level.max() / top, rate_hz, lowpass_hz))
    # A muscle whose bursts are often slow, or as high elsewhere, is only a slow muscle.
    rare = len(runs_of(found)) <= min(_MOST_JOLTS, 1 + seen.sum() / rate_hz / _JOLTS_APART_S)
    towers = level.max() > _JOLT_HEIGHT * level.max(where=~found, initial=0)
    if rare and contracting[~found].any():
        spoilt[0 if towers else 1] = found
    return spoilt


def _spread(ratio: float, rate_hz: float, lowpass_hz: float) -> int:
    """The columns over which the low-pass dies down from `ratio` bursts to a small share of one."""
    return round(float(np.log(5 * ratio)) / (4.4 * lowpass_hz) * rate_hz)


def with_shared_surges(muscles: list[Muscle]) -> list[Muscle]:
    """A suspect surge or jolt is an artefact if many muscles have it at once, as in a trip."""
    surging = np.sum([muscle.suspect | muscle.artefacts for muscle in muscles], axis=0)
    shared = surging >= max(3, 0.4 * len(muscles))
    if not shared.any():
        return muscles

    def spoilt(muscle: Muscle) -> np.ndarray:
        runs = runs_of(muscle.suspect)
        confirmed = np.array([shared[start:stop].any() for start, stop in runs], dtype=bool)
        return np.asarray(muscle.artefacts | mask_of(runs[confirmed], len(shared)))

    return [replace(muscle, artefacts=spoilt(muscle)) for muscle in muscles]


def clipped_share(muscle: Muscle, usable: np.ndarray, rate_hz: float) -> float:
    """Of the samples at the top of its typical burst, which sets its scale."""
    size = min(int(usable.sum()), max(1, round(2 * _BURSTS_APART_S * rate_hz)))
    smooth, clipped = (
        blocks_of(x[usable], size) for x in (muscle.activity.smooth, muscle.trace.clipped)
    )
    tops = smooth >= quantiles(smooth, 0.95).T
    return float(np.median(clipped.mean(axis=1, where=tops)))


def find_rest(activities: list[Activity], usable: np.ndarray, rate_hz: float) -> np.ndarray:
    """The columns far from any activity. A recording with no activity has no rest either.

    Activity is one muscle at a good share of its peak, or two in a burst of any size.
    """
    near = round(_NEAR_ACTIVITY_S * rate_hz)

    def votes_of(activity: Activity) -> np.ndarray:
        smooth = activity.smooth
        floor = np.maximum(activity.floor, minimum_filter1d(smooth, 2 * near + 1))
        strong = max(FLAT_CONTRAST * activity.floor, 0.3 * smooth.max(where=usable, initial=0))
        return np.asarray((smooth > FLAT_CONTRAST * floor) + np.int16(2) * (smooth > strong))

    votes = sum(parallel_map(votes_of, activities), np.zeros(len(usable), np.int16))
    active: np.ndarray = (votes >= 2) & usable
    if active.sum() < max(1, _LEAST_ACTIVITY_S * rate_hz):
        return np.zeros_like(active)
    return ~widened(active, near)


def contrast(activity: Activity, usable: np.ndarray) -> float:
    """The envelope's 95th percentile over its 5th. Noise gives about 2, a working muscle over 4."""
    low, high = quantiles(activity.smooth[usable & activity.seen], 0.05, 0.95)
    return float(high / (low + 1e-6 * high)) if high else 1.0


def judge(name: str, contrast: float, hump_db: float, hum: Hum | None) -> Exclusion | None:
    """Exclude a channel of hum or noise. A tonic muscle is flat too, but has EMG's spectrum."""

    def excluded(reason: Reason, detail: str) -> Exclusion:
        return Exclusion(channel=name, reason=reason, detail=detail)

    flat = contrast < FLAT_CONTRAST
    if hum and (hum.unsteady_share > 0.8 or hum.share > (0.9 if flat else 0.999)):
        return excluded("hum_only", "it holds little but mains hum, as a loose electrode does")
    if flat and hump_db < EMG_OVER_NOISE_DB:
        return excluded(
            "noise_only",
            f"its envelope is flat (p95/p5 is {contrast:.1f}) and so is its spectrum "
            f"({hump_db:.1f} dB from the EMG band to the top)",
        )
    return None
