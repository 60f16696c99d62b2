"""Turns one channel into an envelope: hum, band-pass, heartbeat, rectification, low-pass."""

from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.synergies.findings import InputKind
from sigfactor.analyses.synergies.spec import SynergiesSpec
from sigfactor.analyses.synergies.timeline import Columns, Track
from sigfactor.dsp.bins import bins_of
from sigfactor.dsp.clipping import at_rails
from sigfactor.dsp.dropouts import with_dropouts
from sigfactor.dsp.filters import butterworth, zero_phase
from sigfactor.dsp.heartbeat import find_again, find_heartbeats, subtract_beats
from sigfactor.dsp.hum import Hum, find_hum
from sigfactor.errors import InputError
from sigfactor.runs import bridged

_HIGHEST_EDGE = 0.45  # of the sampling rate
_HEARTBEAT_EDGE_HZ = 30.0
_RAPID_HZ = 100.0  # a contraction reaches above this, and a moving electrode does not


@dataclass(frozen=True, slots=True)
class Chain:
    """The filters that suit a recording's kind and rate."""

    kind: InputKind
    spec: SynergiesSpec
    band_high_hz: float
    beats_s: np.ndarray | None = None  # of a heart that shows clearly in some channel


@dataclass(frozen=True, slots=True)
class Trace:
    """One channel at the columns, in its own unit, with NaN where it is missing."""

    envelope: np.ndarray
    peaks: np.ndarray  # the envelope's highest value within each column
    level: np.ndarray  # the mean of the rectified signal, before the low-pass
    rapid: np.ndarray | None  # the same of the band's upper part; None unless raw EMG has one
    clipped: np.ndarray  # the share of each column's samples that lie at the recorder's limit
    hum: Hum | None
    beats_s: np.ndarray | None  # of the heart, if it was taken out
    missing_share: float  # a dropout so brief that the low-pass spans it does not count


def chain_for(kind: InputKind, spec: SynergiesSpec, rate_hz: float) -> Chain:
    """Fit the spec to the lowest rate among the muscles."""
    highest_hz = _HIGHEST_EDGE * rate_hz
    if kind == "raw" and highest_hz < min(spec.band_high_hz, 2 * spec.band_low_hz):
        raise InputError(
            "rate_too_low",
            f"At {rate_hz:g} Hz the data holds little above band_low_hz ({spec.band_low_hz:g} Hz). "
            "Check the rate, lower band_low_hz, or set input_kind if the data is not raw EMG.",
        )
    if kind != "envelope" and spec.lowpass_hz > highest_hz:
        raise InputError(
            "rate_too_low",
            f"At {rate_hz:g} Hz, lowpass_hz can be {highest_hz:g} at most. Lower it, or check "
            "the rate.",
        )
    return Chain(kind, spec, min(spec.band_high_hz, highest_hz))


def condition(track: Track, chain: Chain, columns: Columns) -> Trace:
    """Missing samples are bridged for the filters' sake, and have no weight in the envelope."""
    x, rate_hz = track.samples(), track.stream.require_rate()
    missing = ~np.isfinite(x)
    absent_share = np.count_nonzero(missing) / len(x)
    if chain.kind != "envelope":
        missing = with_dropouts(missing, x, rate_hz)
    x = bridged(x, missing)
    unit = max(x.max(), -x.min()) or 1.0  # keeps every square within range
    x /= unit
    step = rate_hz / columns.rate_hz
    clipped = np.zeros(columns.count, dtype=np.float32)
    if chain.kind != "envelope":
        at = np.flatnonzero(at_rails(x, rectified=chain.kind == "rectified") & ~missing)
        clipped += (
            np.bincount((at / step).astype(int), minlength=len(clipped))[: len(clipped)] / step
        )

    hum, beats_s, rapid = None, None, None
    if chain.kind == "raw":
        if hum := _hum_in(x, missing, chain, rate_hz):
            x = bridged(x - hum.wave(len(x)), missing)
        x, beats_s = _band_pass(x, chain, rate_hz)
        if 2 * chain.spec.band_low_hz < _RAPID_HZ < chain.band_high_hz / 2:
            upper = zero_phase(
                butterworth(4, rate_hz, above_hz=_RAPID_HZ), x, pad=15, reflect="odd"
            )
            rapid = bins_of(np.abs(upper, out=upper), columns.count, step).means * unit
        np.abs(x, out=x)
    envelope, peaks, level = _envelope(x, missing, chain, rate_hz, columns) * unit
    missing_share = max(absent_share, float(np.isnan(envelope).mean()))
    return Trace(envelope, peaks, level, rapid, clipped, hum, beats_s, missing_share)


def _envelope(
    x: np.ndarray, missing: np.ndarray, chain: Chain, rate_hz: float, columns: Columns
) -> np.ndarray:
    """A `Trace`'s envelope, peaks and level, from the rectified signal."""
    if chain.kind == "envelope":
        smooth = np.where(missing, np.nan, x)
    else:
        smooth = _low_pass(x, missing, chain.spec, rate_hz)
    np.maximum(smooth, 0, out=smooth)
    if missing.any():
        x = np.where(missing, np.nan_to_num(smooth), x)
    smoothed, rectified = (
        bins_of(y, columns.count, rate_hz / columns.rate_hz) for y in (smooth, x)
    )
    rows = np.array([smoothed.centres, smoothed.peaks, np.maximum(rectified.means, 0)])
    rows[:, np.isnan(smoothed.centres)] = np.nan
    return rows


def _low_pass(
    x: np.ndarray, missing: np.ndarray, spec: SynergiesSpec, rate_hz: float
) -> np.ndarray:
    """Low-pass the samples that are there. A hole stays NaN unless the filter spans it.

    Even reflection keeps the ends level. Odd reflection would tie each to one noisy sample.
    """
    sections = butterworth(spec.lowpass_order, rate_hz, below_hz=spec.lowpass_hz)
    pad = int(3 * rate_hz / spec.lowpass_hz)
    if not missing.any():
        return zero_phase(sections, x, pad=pad, reflect="even")
    weight = zero_phase(sections, ~missing, pad=pad, reflect="even")
    weight[weight < np.where(missing, 0.55, 0.3)] = np.nan
    return np.asarray(zero_phase(sections, x * ~missing, pad=pad, reflect="even") / weight)


def _hum_in(x: np.ndarray, missing: np.ndarray, chain: Chain, rate_hz: float) -> Hum | None:
    mains_hz = chain.spec.mains_hz
    if mains_hz == 0:
        return None
    nominal_hz = (50.0, 60.0) if mains_hz is None else (mains_hz,)
    return find_hum(x, rate_hz, nominal_hz=nominal_hz, top_hz=chain.band_high_hz, valid=~missing)


def _band_pass(x: np.ndarray, chain: Chain, rate_hz: float) -> tuple[np.ndarray, np.ndarray | None]:
    """The filtered signal, and the times of any heartbeats that were taken out of it."""
    spec = chain.spec

    def above(low_hz: float) -> np.ndarray:
        band = butterworth(spec.band_order, rate_hz, above_hz=low_hz, below_hz=chain.band_high_hz)
        return zero_phase(band, x, pad=6 * len(band) + 3, reflect="odd")

    passed = above(spec.band_low_hz)
    if chain.beats_s is not None:
        beats = find_again(passed, np.rint(chain.beats_s * rate_hz).astype(int), rate_hz)
    else:
        beats = find_heartbeats(passed, rate_hz) if spec.remove_heartbeat else None
    if beats is None:
        return passed, None
    if spec.band_low_hz < _HEARTBEAT_EDGE_HZ < chain.band_high_hz / 2:
        passed = above(_HEARTBEAT_EDGE_HZ)
    return subtract_beats(passed, beats, rate_hz), beats / rate_hz
