"""From one recording to the screened envelopes of its muscles, not yet normalised."""

from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.synergies import screening
from sigfactor.analyses.synergies.channels import Choice, choose_muscles, require_enough
from sigfactor.analyses.synergies.conditioning import Chain, Trace, chain_for, condition
from sigfactor.analyses.synergies.spec import Exclusion, Processing, SynergiesSpec
from sigfactor.analyses.synergies.timeline import Columns, columns_for
from sigfactor.dsp.runs import runs_of
from sigfactor.errors import InputError, Notice, listing
from sigfactor.recording import Recording
from sigfactor.threads import parallel_map

# Sampled this finely, an envelope gives the VAF of its full rate to about 1e-4.
_COLUMNS_PER_CYCLE = 16  # of the low-pass cut-off
_LEAST_COLUMN_HZ = 100.0
_LEAST_COLUMNS = 1000
_GIVEN_ENVELOPE_HZ = 20.0  # the cut-off assumed for an envelope made elsewhere
_FEW_CYCLES_S = 2.0


@dataclass(frozen=True, slots=True)
class Envelopes:
    muscles: list[str]
    values: np.ndarray  # (muscles, columns), in the file's unit; NaN where missing
    peaks: np.ndarray  # the highest value within each column
    times_s: np.ndarray | None  # on the file's clock; None if it has no rate
    usable: np.ndarray  # the columns that are not lost, an artefact or rest
    processing: Processing
    excluded: list[Exclusion]
    warnings: list[Notice]


@dataclass(frozen=True, slots=True)
class _Muscle:
    name: str
    trace: Trace
    activity: screening.Activity
    artefacts: np.ndarray


def envelopes_of(recording: Recording, spec: SynergiesSpec, *, chosen: bool) -> Envelopes:
    choice = choose_muscles(recording, spec, chosen=chosen)
    rates = [track.stream.rate_hz for track in choice.tracks]
    if choice.kind == "finished" or (choice.kind == "envelope" and None in rates):
        return _as_given(recording, choice, spec)

    lowpass_hz = _GIVEN_ENVELOPE_HZ if choice.kind == "envelope" else spec.lowpass_hz
    least_hz = max(_LEAST_COLUMN_HZ, _COLUMNS_PER_CYCLE * lowpass_hz)
    columns = columns_for(choice.tracks, least_hz=least_hz, least_count=_LEAST_COLUMNS)
    _require_duration(columns.count / columns.rate_hz, spec, "The recording lasts")
    chain = chain_for(choice.kind, spec, min(rate for rate in rates if rate))

    def prepare(index: int) -> _Muscle:
        track = choice.tracks[index]
        trace = condition(track, chain, columns)
        activity = screening.activity_of(trace, columns.rate_hz)
        artefacts = np.zeros(columns.count, dtype=bool)
        if spec.remove_artefacts:
            artefacts = screening.find_artefacts(activity, columns.rate_hz, spec.lowpass_hz)
        return _Muscle(track.channel.name, trace, activity, artefacts)

    return _screen(parallel_map(prepare, range(len(choice.tracks))), choice, chain, columns)


def _screen(muscles: list[_Muscle], choice: Choice, chain: Chain, columns: Columns) -> Envelopes:
    spec, excluded = chain.spec, list(choice.excluded)
    while True:
        # A channel that is dropped must have no say in which time is used, so judge again.
        require_enough([muscle.name for muscle in muscles], excluded)
        usable, artefacts, rest = _divide_time(muscles, spec, columns)
        _require_duration(usable.sum() / columns.rate_hz, spec, "The usable signal lasts")
        verdicts = [_judge(muscle, usable, spec) for muscle in muscles]
        if not any(verdicts):
            break
        excluded += filter(None, verdicts)
        muscles = [muscle for muscle, verdict in zip(muscles, verdicts, strict=True) if not verdict]

    hums = {muscle.name: muscle.trace.hum.mains_hz for muscle in muscles if muscle.trace.hum}
    band_passed, smoothed = chain.kind == "raw", chain.kind != "envelope"
    processing = Processing(
        input_kind=chain.kind,
        band_low_hz=spec.band_low_hz if band_passed else None,
        band_high_hz=chain.band_high_hz if band_passed else None,
        band_order=spec.band_order if band_passed else None,
        lowpass_hz=spec.lowpass_hz if smoothed else None,
        lowpass_order=spec.lowpass_order if smoothed else None,
        normalization=spec.normalization,
        mains_hz=round(float(np.median(list(hums.values()))), 1) if hums else None,
        hum_removed=list(hums),
        heartbeat_removed=[muscle.name for muscle in muscles if muscle.trace.heartbeat],
        envelope_rate_hz=columns.rate_hz,
        analysed_s=round(usable.sum() / columns.rate_hz, 3),
        artefact_s=round(artefacts.sum() / columns.rate_hz, 3),
        rest_s=round(rest.sum() / columns.rate_hz, 3),
    )
    warnings = [
        *choice.warnings,
        *_flatness_warnings(muscles, usable, chain),
        *_processing_warnings(processing, muscles, spec),
        *_time_warnings(muscles, artefacts, columns),
    ]
    return Envelopes(
        muscles=[muscle.name for muscle in muscles],
        values=np.array([muscle.trace.envelope for muscle in muscles]),
        peaks=np.array([muscle.trace.peaks for muscle in muscles]),
        times_s=columns.times_s,
        usable=usable,
        processing=processing,
        excluded=excluded,
        warnings=warnings,
    )


def _divide_time(
    muscles: list[_Muscle], spec: SynergiesSpec, columns: Columns
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The usable columns, those with an artefact, and those at rest."""
    seen = 2 * np.sum([muscle.activity.seen for muscle in muscles], axis=0) > len(muscles)
    artefacts = seen & np.any([muscle.artefacts for muscle in muscles], axis=0)
    usable, rest = seen & ~artefacts, np.zeros_like(seen)
    if spec.remove_rest:
        activities = [muscle.activity for muscle in muscles]
        rest = usable & screening.find_rest(activities, usable, columns.rate_hz)
    return usable & ~rest, artefacts, rest


def _judge(muscle: _Muscle, usable: np.ndarray, spec: SynergiesSpec) -> Exclusion | None:
    if (present := muscle.activity.seen[usable].mean()) < 0.5:
        detail = f"it has samples for only {present:.0%} of the analysed time"
        return Exclusion(channel=muscle.name, reason="mostly_missing", detail=detail)
    if not muscle.activity.smooth[usable].any():
        detail = "it is zero throughout the analysed time"
        return Exclusion(channel=muscle.name, reason="dead", detail=detail)
    if not spec.exclude_noise:
        return None
    return screening.judge(muscle.name, muscle.trace, screening.contrast(muscle.activity, usable))


def _require_duration(seconds: float, spec: SynergiesSpec, subject: str) -> None:
    if seconds < spec.min_duration_s - 1e-9:
        raise InputError(
            "too_short",
            f"{subject} {seconds:.3g} s, and part of one movement looks simpler than the whole. "
            f"Give at least {spec.min_duration_s:g} s, check the rate, or lower min_duration_s if "
            "the movement is that brief.",
        )


def _flatness_warnings(muscles: list[_Muscle], usable: np.ndarray, chain: Chain) -> list[Notice]:
    contrasts = np.array([screening.contrast(muscle.activity, usable) for muscle in muscles])
    flat = contrasts < screening.FLAT_CONTRAST
    is_noise = flat.all() and np.median(contrasts) < screening.NOISE_CONTRAST
    if is_noise and chain.kind != "envelope" and chain.spec.exclude_noise:
        raise InputError(
            "no_activity",
            "Every channel is as steady as noise, which one synergy would seem to explain. Check "
            "the electrodes, and that the recording holds the movement. If the muscles really "
            "held steady, set exclude_noise to false.",
        )
    if not flat.any():
        return []
    names = listing(muscle.name for muscle, is_flat in zip(muscles, flat, strict=True) if is_flat)
    detail = (
        f"These channels hardly vary, and were kept as tonic muscles: {names}. If they hold only "
        "noise they raise tVAF1, so leave them out with the reading option channels."
    )
    return [Notice("flat_channels", detail)]


def _processing_warnings(
    done: Processing, muscles: list[_Muscle], spec: SynergiesSpec
) -> list[Notice]:
    warnings = []
    if done.band_high_hz and done.band_high_hz < spec.band_high_hz:
        detail = f"The sampling rate limits the band-pass to {done.band_high_hz:g} Hz."
        warnings.append(Notice("band_clamped", detail))
    if any(muscle.trace.hum and muscle.trace.hum.share > 0.01 for muscle in muscles):
        detail = f"Hum at {done.mains_hz:g} Hz was removed from {listing(done.hum_removed)}."
        warnings.append(Notice("hum_removed", detail))
    if done.heartbeat_removed:
        detail = f"The heartbeat was removed from {listing(done.heartbeat_removed)}."
        warnings.append(Notice("heartbeat_removed", detail))
    if done.rest_s:
        detail = f"{done.rest_s:g} s of rest was left out."
        warnings.append(Notice("rest_left_out", detail))
    if done.analysed_s and done.analysed_s < _FEW_CYCLES_S:
        detail = f"Only {done.analysed_s:g} s was analysed. Several cycles give steadier figures."
        warnings.append(Notice("short_recording", detail))
    return warnings


def _time_warnings(muscles: list[_Muscle], artefacts: np.ndarray, columns: Columns) -> list[Notice]:
    warnings, times = [], columns.times_s
    if artefacts.any():
        spans = (f"{times[a]:.2f} to {times[b - 1]:.2f} s" for a, b in runs_of(artefacts))
        names = (muscle.name for muscle in muscles if muscle.artefacts.any())
        detail = f"Artefacts on {listing(names)} were left out: {listing(spans, most=10)}."
        warnings.append(Notice("artefacts_left_out", detail))
    if gappy := [muscle for muscle in muscles if muscle.trace.missing_share]:
        shares = (f"{muscle.name} ({muscle.trace.missing_share:.2%})" for muscle in gappy)
        detail = f"Missing samples and dropouts were left out of the fit: {listing(shares)}."
        warnings.append(Notice("dropouts_left_out", detail))
    return warnings


def _as_given(recording: Recording, choice: Choice, spec: SynergiesSpec) -> Envelopes:
    """Take each sample as a column, with no filter and no screening of time."""
    if len({track.length for track in choice.tracks}) > 1:
        recording.stream()
    stream = choice.tracks[0].stream
    values = np.array([track.stream.data[track.row] for track in choice.tracks], dtype=np.float64)
    values[np.isinf(values)] = np.nan
    np.maximum(values, 0, out=values)
    skipped = dict.fromkeys(Processing.model_fields)
    done = {
        "input_kind": choice.kind,
        "normalization": "none" if choice.kind == "finished" else spec.normalization,
        "hum_removed": [],
        "heartbeat_removed": [],
        "envelope_rate_hz": stream.rate_hz,
    }
    return Envelopes(
        muscles=[track.channel.name for track in choice.tracks],
        values=values,
        peaks=values,
        times_s=stream.times_s() if stream.rate_hz else None,
        usable=~np.isnan(values).all(axis=0),
        processing=Processing.model_validate(skipped | done),
        excluded=choice.excluded,
        warnings=choice.warnings,
    )
