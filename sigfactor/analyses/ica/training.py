"""The copy of a recording that is fitted: filtered, standardised, and without its bad samples."""

import math
import re
from dataclasses import dataclass
from functools import partial

import numpy as np

from sigfactor.analyses.ica.channels import Selection
from sigfactor.analyses.ica.faults import code_channels, wild_samples
from sigfactor.analyses.ica.rounding import rounding_error
from sigfactor.analyses.ica.rows import map_rows
from sigfactor.analyses.ica.spec import IcaSpec
from sigfactor.dsp.filters import butterworth, zero_phase
from sigfactor.errors import InputError, Notice, listing
from sigfactor.recording import Recording, Stream
from sigfactor.runs import blocks_of, bridged, mask_of, widened
from sigfactor.solvers.ica.tiles import Tiles
from sigfactor.threads import parallel_map

_EEG_FORMATS = ("edf", "bdf", "brainvision", "eeglab", "fif")
_VOLTS = re.compile(r"[num]?v|(?:micro|milli)?volts?", re.IGNORECASE)
_ELECTRODE = re.compile(r"(?:e[eckox]g.*|fp[12z]|[fcpo]z)(?:-.+)?", re.IGNORECASE)
_USUAL_HIGHPASS_HZ, _SLOWEST_FILTERED_HZ = 1.0, 50
_AMPLITUDE_MARGIN_S = 0.25
_FEWEST_SAMPLES = 20
_FLAT = 1e-6  # of a channel's own spread: less than this is left only by the filter's rounding
_EXTREMES = 1e-150, 1e150  # their squares are still floats


@dataclass(frozen=True, slots=True)
class Training:
    X: Tiles  # channels by the samples used: zero mean and unit variance, or all zero
    references: Tiles  # the same for the channels to correlate with
    spread: np.ndarray  # each channel's standard deviation; 0 if it is flat or missing
    rounding: np.ndarray  # the share of its variance that quantisation accounts for
    wild: np.ndarray  # for each sample of the recording, whether a channel has a glitch there
    highpass_hz: float
    warnings: list[Notice]


def usual_highpass_hz(recording: Recording, selection: Selection) -> float:
    """Electrode drift is no linear mixture of a few sources, and would take up the components."""
    rate_hz = selection.stream.rate_hz
    electrical = (
        recording.format in _EEG_FORMATS
        or any(map(_VOLTS.fullmatch, selection.units))
        or any(map(_ELECTRODE.fullmatch, selection.names))
    )
    return _USUAL_HIGHPASS_HZ if electrical and rate_hz and rate_hz >= _SLOWEST_FILTERED_HZ else 0.0


def prepare(
    recording: Recording, selection: Selection, spec: IcaSpec, highpass_hz: float
) -> Training:
    stream, count = selection.stream, len(selection.rows)
    if highpass_hz:
        _check_highpass(highpass_hz, stream.require_rate())
    skipped = _skipped(recording, stream, spec)
    rows = [*selection.rows, *selection.references]
    X, references = (Tiles.empty(n, stream.samples) for n in (count, len(rows) - count))
    places = [(tiles, i) for tiles in (X, references) for i in range(tiles.rows)]
    missing, wild, too_large = np.zeros((3, stream.samples), bool)
    codes = code_channels(selection)

    def condition(left_out: np.ndarray, i: int, x: np.ndarray) -> tuple[float, float]:
        """Store a channel with unit variance. Returns its deviation and its rounding error."""
        tiles, place = places[i]
        holes = np.isnan(x)
        ignored = holes | left_out
        if i in codes or 2 * np.count_nonzero(holes) > len(x) or _constant(_without(x, ignored)):
            tiles.put_row(place, x[:0])
            return 0.0, 0.0
        glitches = wild_samples(x, ignored)
        ignored |= glitches
        known = _without(x, ignored)
        _check_magnitude(known, stream.channels[rows[i]].name)
        # Bridged first, so that a skipped artefact does not ring into its neighbours.
        y = bridged(x.astype(np.float64), ignored)
        deviation = unfiltered = _centre(y)
        if highpass_hz:
            _highpass(y, stream, highpass_hz)
            deviation = _centre(y)
        if i < count:
            missing[holes] = wild[glitches] = True
            if spec.max_amplitude:
                too_large[abs(y - _without(y, ignored).mean()) > spec.max_amplitude] = True
        return _store(tiles, place, y, deviation, _FLAT * unfiltered), rounding_error(known)

    measured = map_rows(partial(condition, skipped), stream.data, rows)
    if too_large.any():
        too_large |= widened(too_large, round(_AMPLITUDE_MARGIN_S * (stream.rate_hz or 0)))
        measured = map_rows(partial(condition, skipped | too_large), stream.data, rows)
    spread, errors = np.array(measured[:count]).T
    used = ~(skipped | missing | wild | too_large)
    _check_samples_left(used, skipped, missing, too_large)
    if not used.all():
        spread *= parallel_map(lambda place: _close_up(*place, used), places)[:count]
        X, references = X.cut(int(used.sum())), references.cut(int(used.sum()))
    rounding = (errors / np.where(spread > 0, spread, np.inf)) ** 2
    warnings = _notices(selection, spread, missing, wild & ~(skipped | too_large), too_large)
    if spec.highpass_hz is None and not highpass_hz:
        warnings += _drift_notices(X, stream.rate_hz or 0)
    return Training(X, references, spread, rounding, wild, highpass_hz, warnings)


def _without(x: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    return x[~ignored] if ignored.any() else x


def _constant(x: np.ndarray) -> bool:
    return bool((x == x[:1]).all())


def _centre(y: np.ndarray) -> float:
    """Subtract the mean in place, and return the standard deviation."""
    y -= y.mean()
    return math.sqrt(y @ y / len(y))


def _store(tiles: Tiles, i: int, y: np.ndarray, deviation: float, flat: float) -> float:
    """Put y in row i with unit variance, or zeros if it is flat. Returns its deviation, or 0."""
    tiles.put_row(i, y, 1 / deviation if deviation > flat else 0)
    return deviation if deviation > flat else 0.0


def _close_up(tiles: Tiles, i: int, used: np.ndarray) -> float:
    y = tiles.row(i)[used].astype(np.float64)
    return _store(tiles, i, y, _centre(y), _FLAT)


def _check_highpass(highpass_hz: float, rate_hz: float) -> None:
    if not 1e-6 * rate_hz <= highpass_hz < 0.45 * rate_hz:
        raise InputError(
            "invalid_highpass",
            f"highpass_hz is {highpass_hz:g}, but at {rate_hz:g} Hz it must lie between "
            f"{1e-6 * rate_hz:g} and {0.45 * rate_hz:g}, or be 0. Check it and the rate.",
        )


def _check_magnitude(x: np.ndarray, name: str) -> None:
    peak = float(max(x.max(), -x.min()))
    if not _EXTREMES[0] < peak < _EXTREMES[1]:
        raise InputError(
            "extreme_values",
            f"Channel {name[:80]} peaks at {peak:.3g}, outside {_EXTREMES[0]:g} to "
            f"{_EXTREMES[1]:g}. Mark missing samples as NaN, or use the reading option scale.",
        )


def _highpass(x: np.ndarray, stream: Stream, highpass_hz: float) -> None:
    rate_hz = stream.require_rate()
    sections = butterworth(4, rate_hz, above_hz=highpass_hz)
    pad = round(3 * rate_hz / highpass_hz)
    for stretch in stream.stretches():
        x[stretch] = zero_phase(sections, x[stretch], pad=pad, reflect="odd")


def _skipped(recording: Recording, stream: Stream, spec: IcaSpec) -> np.ndarray:
    """The spans in `skip`, and those annotated as bad in the way of MNE and EEGLAB."""
    spans = spec.skip + [
        [event.time_s, event.time_s + event.duration_s]
        for event in recording.events
        if stream.rate_hz and event.label.casefold().startswith("bad")
    ]
    if not spans:
        return np.zeros(stream.samples, bool)
    times = stream.times_s()
    for start_s, end_s in spec.skip:
        if start_s > times[-1] or end_s <= times[0]:
            raise InputError(
                "skip_outside",
                f"skip: {start_s:g} to {end_s:g} s lies outside the recording, which runs from "
                f"{times[0]:g} to {times[-1]:g} s. Give seconds on the file's clock, not samples.",
            )
    return mask_of(np.searchsorted(times, spans), stream.samples)


def _check_samples_left(
    used: np.ndarray, skipped: np.ndarray, missing: np.ndarray, too_large: np.ndarray
) -> None:
    if used.sum() < _FEWEST_SAMPLES:
        raise InputError(
            "too_few_samples",
            f"Of {len(used)} samples, {used.sum()} are left for ICA: {skipped.sum()} are skipped, "
            f"{missing.sum()} are missing in some channel and {too_large.sum()} lie near a value "
            "over max_amplitude. Send a longer recording, check the unit of max_amplitude, or name "
            "a broken channel in exclude.",
        )


def _drift_notices(X: Tiles, rate_hz: float) -> list[Notice]:
    """With nothing to show that they are EEG, slow waves may be the sources themselves."""
    if not _SLOWEST_FILTERED_HZ <= rate_hz <= X.samples / 10:
        return []
    second = np.full(round(rate_hz), 1 / round(rate_hz), np.float32)
    slow = np.median(
        parallel_map(lambda i: (blocks_of(X.row(i), len(second)) @ second).var(), range(X.rows))
    )
    detail = (
        f"{slow:.0%} of a typical channel's variance is slower than a second, and was fitted. If "
        "it is electrode drift, it spoils the components: set highpass_hz to 1. Otherwise set 0."
    )
    return [Notice("slow_drift", detail)] if slow > 0.5 else []


def _notices(
    selection: Selection,
    spread: np.ndarray,
    missing: np.ndarray,
    wild: np.ndarray,
    too_large: np.ndarray,
) -> list[Notice]:
    notices = []
    if flat := [name for name, size in zip(selection.names, spread, strict=True) if not size]:
        detail = (
            "Constant, mostly missing, or stepping between levels as a trigger does, so not "
            f"separated or changed: {listing(flat, most=10)}."
        )
        notices.append(Notice("constant_channels", detail))
    if missing.any():
        detail = (
            f"{missing.sum()} samples ({missing.mean():.2%}) are missing in some channel. They are "
            "left out of the fit, the sources are NaN there, and nothing is removed there."
        )
        notices.append(Notice("missing_values", detail))
    if wild.any():
        detail = (
            f"{wild.sum()} samples, the first at index {wild.argmax()}, lie far outside a "
            "channel's usual range, as glitches, dropouts and saturation do. They "
            "are left out of the fit and the means, and nothing is removed there."
        )
        notices.append(Notice("wild_samples", detail))
    if too_large.mean() > 0.5:
        detail = (
            f"max_amplitude leaves out {too_large.mean():.0%} of the recording. Check its unit, or "
            "name a noisy channel in exclude."
        )
        notices.append(Notice("mostly_rejected", detail))
    return notices
