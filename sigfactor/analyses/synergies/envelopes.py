"""From one recording to the screened envelopes of its muscles, not yet normalised."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from sigfactor.analyses.synergies import notices, screening
from sigfactor.analyses.synergies.channels import Choice, choose_muscles, require_enough
from sigfactor.analyses.synergies.conditioning import Chain, chain_for, condition
from sigfactor.analyses.synergies.findings import Exclusion, Processing
from sigfactor.analyses.synergies.screening import Muscle
from sigfactor.analyses.synergies.spec import SynergiesSpec
from sigfactor.analyses.synergies.timeline import Columns, Track, columns_for
from sigfactor.dsp.heartbeat import SEARCH_S
from sigfactor.errors import InputError, Notice
from sigfactor.recording import Recording
from sigfactor.threads import parallel_map

# Sampled this finely, an envelope gives the VAF of its full rate to about 1e-4.
_COLUMNS_PER_CYCLE = 16  # of the low-pass cut-off
_LEAST_COLUMN_HZ = 100.0
_SHIFT_COLUMN_HZ = 500.0  # a shift is a whole number of columns
_LEAST_COLUMNS = 1000
_GIVEN_ENVELOPE_HZ = 20.0  # the cut-off assumed for an envelope made elsewhere
_HIGHEST_FLOOR = 0.6  # of an envelope's peak; even that of steady noise dips further
_MOST_CLIPPED = 0.2  # of a burst's samples, which takes over a tenth off its height


@dataclass(frozen=True, slots=True)
class Envelopes:
    muscles: list[str]
    tracks: list[Track]  # every channel that was taken for EMG, even if it was then excluded
    # These five are (muscles, columns).
    values: np.ndarray  # in the file's unit; NaN where missing
    peaks: np.ndarray  # the highest value within each column
    smooth: np.ndarray  # at the cut-off that screening's limits hold for
    artefacts: np.ndarray
    clipped: np.ndarray  # the share of the samples
    times_s: np.ndarray | None  # on the file's clock; None if it has no rate
    usable: np.ndarray  # the columns that are not lost, an artefact or rest
    rest: np.ndarray
    processing: Processing
    excluded: list[Exclusion]
    warnings: list[Notice]

    def take(self, rows: list[int], gains: np.ndarray) -> Self:
        """These muscles, in this order, each multiplied by its gain."""
        return replace(
            self,
            muscles=[self.muscles[row] for row in rows],
            values=self.values[rows] * gains[:, None],
            peaks=self.peaks[rows] * gains[:, None],
            smooth=self.smooth[rows] * gains[:, None],
            artefacts=self.artefacts[rows],
            clipped=self.clipped[rows],
        )


def envelopes_of(recording: Recording, spec: SynergiesSpec, *, chosen: bool) -> Envelopes:
    choice = choose_muscles(recording, spec, chosen=chosen)
    rates = [track.stream.rate_hz for track in choice.tracks]
    if choice.kind == "finished" or (choice.kind == "envelope" and None in rates):
        return _as_given(recording, choice, spec)

    lowpass_hz = _GIVEN_ENVELOPE_HZ if choice.kind == "envelope" else spec.lowpass_hz
    least_hz = max(
        _SHIFT_COLUMN_HZ if spec.shift else _LEAST_COLUMN_HZ, _COLUMNS_PER_CYCLE * lowpass_hz
    )
    columns = columns_for(choice.tracks, least_hz=least_hz, least_count=_LEAST_COLUMNS)
    _require_duration(columns.count / columns.rate_hz, spec, "The recording lasts")
    chain = chain_for(choice.kind, spec, min(rate for rate in rates if rate))

    def prepare(chain: Chain, index: int) -> Muscle:
        track = choice.tracks[index]
        trace = condition(track, chain, columns)
        activity = screening.activity_of(trace, columns.rate_hz)
        artefacts, suspect = np.zeros((2, columns.count), dtype=bool)
        if spec.remove_artefacts:
            surges = screening.find_artefacts(activity, columns.rate_hz, spec.lowpass_hz)
            jolts = screening.find_jolts(trace, columns.rate_hz, spec.lowpass_hz)
            artefacts, suspect = surges | jolts
        hump_db = choice.looks[index].hump_db if chain.kind == "raw" else np.nan
        return Muscle(track.channel.name, trace, activity, artefacts, suspect, hump_db)

    muscles = parallel_map(partial(prepare, chain), range(len(choice.tracks)))
    hearts = [muscle.trace.beats_s for muscle in muscles if muscle.trace.beats_s is not None]
    if hearts and columns.count / columns.rate_hz < SEARCH_S:
        # In a short record, a muscle's bursts can hide too many beats for it to be judged alone.
        others = [index for index, muscle in enumerate(muscles) if muscle.trace.beats_s is None]
        again = partial(prepare, replace(chain, beats_s=max(hearts, key=len)))
        for index, muscle in zip(others, parallel_map(again, others), strict=True):
            muscles[index] = muscle
    return _screen(screening.with_shared_surges(muscles), choice, chain, columns)


def _screen(muscles: list[Muscle], choice: Choice, chain: Chain, columns: Columns) -> Envelopes:
    spec, excluded = chain.spec, list(choice.excluded)
    while True:
        # A channel that is dropped must have no say in which time is used, so judge again.
        require_enough([muscle.name for muscle in muscles], excluded)
        usable, artefacts, rest = _divide_time(muscles, spec, columns)
        _require_duration(usable.sum() / columns.rate_hz, spec, "The usable signal lasts")
        judge = partial(_judge, usable=usable, rate_hz=columns.rate_hz, spec=spec)
        verdicts, contrasts = map(list, zip(*parallel_map(judge, muscles), strict=True))
        if not any(verdicts):
            break
        excluded += filter(None, verdicts)
        muscles = [muscle for muscle, verdict in zip(muscles, verdicts, strict=True) if not verdict]

    _require_activity(contrasts, chain)
    if chain.kind == "envelope":
        _require_no_offset([muscle.activity.smooth[usable] for muscle in muscles], spec)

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
        heartbeat_removed=[muscle.name for muscle in muscles if muscle.trace.beats_s is not None],
        envelope_rate_hz=columns.rate_hz,
        analysed_s=round(usable.sum() / columns.rate_hz, 3),
        artefact_s=round(artefacts.sum() / columns.rate_hz, 3),
        rest_s=round(rest.sum() / columns.rate_hz, 3),
    )
    warnings = [
        *choice.warnings,
        *notices.flatness_warnings(muscles, contrasts),
        *notices.processing_warnings(processing, muscles, spec),
        *notices.time_warnings(muscles, artefacts, columns),
    ]
    rows = [(m.trace.envelope, m.trace.peaks, m.activity.smooth, m.trace.clipped) for m in muscles]
    values, peaks, smooth, clipped = parallel_map(np.stack, list(zip(*rows, strict=True)))
    return Envelopes(
        muscles=[muscle.name for muscle in muscles],
        tracks=choice.tracks,
        values=values,
        peaks=peaks,
        smooth=smooth,
        artefacts=np.array([muscle.artefacts for muscle in muscles]),
        clipped=clipped,
        times_s=columns.times_s,
        usable=usable,
        rest=rest,
        processing=processing,
        excluded=excluded,
        warnings=warnings,
    )


def _divide_time(
    muscles: list[Muscle], spec: SynergiesSpec, columns: Columns
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The usable columns, those with an artefact, and those at rest."""
    seen = 2 * np.sum([muscle.activity.seen for muscle in muscles], axis=0) > len(muscles)
    artefacts = seen & np.any([muscle.artefacts for muscle in muscles], axis=0)
    usable, rest = seen & ~artefacts, np.zeros_like(seen)
    if spec.remove_rest:
        activities = [muscle.activity for muscle in muscles]
        rest = usable & screening.find_rest(activities, usable, columns.rate_hz)
    return usable & ~rest, artefacts, rest


def _judge(
    muscle: Muscle, usable: np.ndarray, rate_hz: float, spec: SynergiesSpec
) -> tuple[Exclusion | None, float]:
    """Why the muscle must go, if it must, and its contrast."""
    if (present := muscle.activity.seen[usable].mean()) < 0.5:
        detail = f"it has samples for only {present:.0%} of the analysed time"
        return Exclusion(channel=muscle.name, reason="mostly_missing", detail=detail), 1.0
    if not muscle.activity.smooth[usable].any():
        detail = "it is zero throughout the analysed time"
        return Exclusion(channel=muscle.name, reason="dead", detail=detail), 1.0
    contrast = screening.contrast(muscle.activity, usable)
    if not spec.exclude_noise:
        return None, contrast
    verdict = screening.judge(muscle.name, contrast, muscle.hump_db, muscle.trace.hum)
    if not verdict and (share := screening.clipped_share(muscle, usable, rate_hz)) > _MOST_CLIPPED:
        detail = f"{share:.0%} of the samples in its bursts lie at the recorder's limit"
        verdict = Exclusion(channel=muscle.name, reason="clipped", detail=detail)
    return verdict, contrast


def _require_duration(seconds: float, spec: SynergiesSpec, subject: str) -> None:
    if seconds < spec.min_duration_s - 1e-9:
        raise InputError(
            "too_short",
            f"{subject} {seconds:.3g} s, and part of one movement looks simpler than the whole. "
            f"Give at least {spec.min_duration_s:g} s, check the rate, or lower min_duration_s if "
            "the movement is that brief.",
        )


def _require_activity(contrasts: list[float], chain: Chain) -> None:
    """Noise can pass for a tonic muscle, but not on every channel at once."""
    flat = max(contrasts) < screening.FLAT_CONTRAST
    is_noise = flat and np.median(contrasts) < screening.NOISE_CONTRAST
    if is_noise and chain.kind != "envelope" and chain.spec.exclude_noise:
        raise InputError(
            "no_activity",
            "Every channel is as steady as noise, which one synergy would seem to explain. Check "
            "the electrodes, and that the recording holds the movement. If the muscles really "
            "held steady, set exclude_noise to false.",
        )


def _require_no_offset(envelopes: Iterable[np.ndarray], spec: SynergiesSpec) -> None:
    lows = [np.nanmin(row) / (np.nanmax(row) or 1) for row in envelopes]
    if np.median(lows) > _HIGHEST_FLOOR and spec.exclude_noise:
        raise InputError(
            "no_activity",
            f"The envelopes never fall below {np.median(lows):.0%} of their peaks, and one synergy "
            "would seem to explain such a level. Subtract their offset or, if the muscles really "
            "held steady, set exclude_noise to false.",
        )


def dominant(values: np.ndarray) -> int | None:
    """The muscle that is so much larger than the rest that a fit would see little else."""
    peaks = np.fmax.reduce(values, axis=1)
    return int(peaks.argmax()) if peaks.max() > 5 * np.median(peaks) else None


def _as_given(recording: Recording, choice: Choice, spec: SynergiesSpec) -> Envelopes:
    """Take each sample as a column, with no filter and no screening of time."""
    if len({id(track.stream) for track in choice.tracks}) > 1:
        recording.stream()  # refuses, and lists the rates and lengths
    stream = choice.tracks[0].stream
    values = np.array([track.stream.data[track.row] for track in choice.tracks], dtype=np.float64)
    values[np.isinf(values)] = np.nan
    np.maximum(values, 0, out=values)
    kind, warnings = choice.kind, choice.warnings
    if kind == "finished" and spec.input_kind == "auto" and (loud := dominant(values)) is not None:
        kind = "envelope"
        detail = (
            f"{choice.tracks[loud].channel.name} peaks at over five times the typical muscle, so "
            "the matrix was taken for envelopes and normalised. To fit it as it is, set input_kind "
            "to finished."
        )
        warnings = [*warnings, Notice("uneven_scales", detail)]
    _require_no_offset(values, spec)
    skipped = dict.fromkeys(Processing.model_fields)
    done: dict[str, object] = {
        "input_kind": kind,
        "normalization": "none" if kind == "finished" else spec.normalization,
        "hum_removed": [],
        "heartbeat_removed": [],
        "envelope_rate_hz": stream.rate_hz,
    }
    return Envelopes(
        muscles=[track.channel.name for track in choice.tracks],
        tracks=choice.tracks,
        values=values,
        peaks=values,
        smooth=np.nan_to_num(values),
        artefacts=np.zeros(values.shape, dtype=bool),
        clipped=np.zeros(values.shape, dtype=np.float32),
        times_s=stream.times_s() if stream.rate_hz else None,
        usable=np.isfinite(values).sum(axis=0) > 0,
        rest=np.zeros(values.shape[1], dtype=bool),
        processing=Processing.model_validate(skipped | done),
        excluded=choice.excluded,
        warnings=warnings,
    )
