"""Checks the input, and makes a spectrogram of a single channel."""

from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.robust_nmf.spec import USUAL_RANK, RobustNmfSpec
from sigfactor.dsp.spectrogram import spectrogram
from sigfactor.errors import InputError, Notice, listing
from sigfactor.recording import Stream

MOST_VALUES = 2**28  # in the spectrogram, and in the bands' waveforms together

_ROUNDING = 1e-9  # of the maximum: a value no further below zero is zero
_SIZES = (1e-290, 1e290)


@dataclass(frozen=True, slots=True)
class Signal:
    x: np.ndarray  # with NaN for each sample that is missing, or lost in a gap of the clock
    rate_hz: float
    recorded: np.ndarray | slice  # where the file's own samples lie in x


@dataclass(frozen=True, slots=True)
class Prepared:
    V: np.ndarray
    rank: int
    signal: Signal | None
    warnings: list[Notice]


def prepare(stream: Stream, spec: RobustNmfSpec) -> Prepared:
    lowest, highest = (np.float64(pick.reduce(stream.data, axis=1)) for pick in (np.fmin, np.fmax))
    size = np.fmax.reduce(np.abs([lowest, highest]), axis=None)
    if size > _SIZES[1] or 0 < size < _SIZES[0]:
        raise InputError(
            "values_out_of_range",
            f"The largest value has a size of {size:.3g}, outside {_SIZES[0]:g} to {_SIZES[1]:g}. "
            "Check the reading option scale, and mark a missing sample as NaN or an empty cell.",
        )
    if len(stream.channels) == 1:
        if not (highest > lowest).all():
            raise InputError(
                "constant_signal",
                f"{listing(stream.names)} is constant or missing throughout, so it has no "
                "spectrum. Check the sensor and the reading option channels.",
            )
        return _prepare_signal(stream, spec)
    if (negative := np.flatnonzero(lowest < -_ROUNDING * size)).size:
        raise InputError(
            "negative_values",
            f"Several channels are fitted as a matrix, which needs values of zero or more, but "
            f"there are negative ones in {listing((stream.names[i] for i in negative), most=10)}. "
            "To split a signal into bands, pick one with the reading option channels. Give a "
            "spectrogram as magnitudes, not decibels.",
        )
    if not size > 0:
        raise InputError(
            "nothing_to_fit", "Every value is zero or missing. Check the file and its channels."
        )
    missing = np.isnan(stream.data)
    rows, columns = (int(np.count_nonzero(~missing.all(axis=axis))) for axis in (1, 0))
    warnings = []
    if count := np.count_nonzero(missing):
        warnings.append(
            Notice(
                "missing_values",
                f"{count} values ({count / missing.size:.2%}) are missing, and are left out of the "
                "fit. H is NaN at a column that has no value.",
            )
        )
    return Prepared(stream.data, _rank(spec, rows, columns), None, warnings)


def _rank(spec: RobustNmfSpec, rows: int, columns: int) -> int:
    limit = min(rows, columns)
    if spec.rank and spec.rank > limit:
        raise InputError(
            "rank_too_high",
            f"rank is {spec.rank}, but {rows} rows by {columns} columns of data allow at most "
            f"{limit}. Lower it. A signal has window / 2 + 1 rows, and a column for each frame.",
        )
    return spec.rank or max(min(USUAL_RANK, limit // 2), 1)


def _prepare_signal(stream: Stream, spec: RobustNmfSpec) -> Prepared:
    window, hop, rows = spec.window, spec.frame_step, spec.window // 2 + 1
    fewest_frames = spec.rank or USUAL_RANK
    _rank(spec, rows, fewest_frames)
    if stream.samples < (needed := window + (fewest_frames - 1) * hop):
        raise InputError(
            "too_short",
            f"The signal has {stream.samples} samples, and {fewest_frames} bands need {needed}. "
            "Send a longer one, or lower window or rank.",
        )
    signal = _on_its_clock(stream)
    if len(signal.x) * max(rows / hop, fewest_frames) > MOST_VALUES:
        raise InputError(
            "too_large",
            f"With {len(signal.x):,} samples, the spectrogram or the bands' waveforms would pass "
            f"the limit of {MOST_VALUES:,} values. Choose a part with the reading options start_s "
            "and end_s, lower rank, or raise hop.",
        )
    V = spectrogram(signal.x, window, hop)
    frames, whole = V.shape[1], int(np.count_nonzero(~np.isnan(V[0])))
    if whole < fewest_frames or not np.fmax.reduce(V, axis=None) > 0:
        raise InputError(
            "too_many_gaps",
            f"Only {whole} of the {frames} frames of {window} samples are free of missing samples, "
            f"and {fewest_frames} bands need as many that are not silent. Lower window, or send a "
            "recording with fewer holes.",
        )
    warnings = []
    if count := np.count_nonzero(np.isnan(signal.x)):
        warnings.append(
            Notice(
                "missing_values",
                f"{count} samples are missing, so {frames - whole} of the {frames} frames are left "
                "out of the fit. H is NaN at those frames, and the waveforms at those samples.",
            )
        )
    if stream.rate_hz is None:
        warnings.append(
            Notice(
                "rate_unknown",
                "The file states no sampling rate, so it is taken as 1 Hz: frequencies are in "
                "cycles per sample. Give the reading option rate_hz to have them in Hz.",
            )
        )
    return Prepared(V, _rank(spec, rows, 2 * whole), signal, warnings)


def _on_its_clock(stream: Stream) -> Signal:
    """Put back, as NaN, the time that the file skips: a repetition rate depends on it."""
    x, rate_hz = stream.data[0], stream.rate_hz or 1.0
    if not stream.gaps:
        return Signal(x, rate_hz, slice(None))
    lost = [gap.lost_samples for gap in stream.gaps]
    if sum(lost) > 9 * len(x):
        raise InputError(
            "too_many_gaps",
            "Gaps in the file's clock take up over nine tenths of the time. Choose one stretch "
            "with the reading options start_s and end_s.",
        )
    places = np.repeat([gap.before_sample for gap in stream.gaps], lost)
    recorded = np.insert(np.ones(len(x), np.bool_), places, False)
    return Signal(np.insert(x, places, np.nan), rate_hz, recorded)
