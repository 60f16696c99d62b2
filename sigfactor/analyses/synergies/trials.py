"""Brings several recordings to the same muscles, unit and processing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.outcome import Progress
from sigfactor.analyses.synergies.channels import FEWEST_MUSCLES
from sigfactor.analyses.synergies.envelopes import Envelopes, envelopes_of
from sigfactor.analyses.synergies.findings import Exclusion, Processing
from sigfactor.analyses.synergies.labels import volts_per_unit
from sigfactor.analyses.synergies.notices import about, errors_about
from sigfactor.analyses.synergies.spec import SynergiesSpec
from sigfactor.errors import InputError, Notice, listing
from sigfactor.recording import Event, Recording

_OTHER_UNIT_RATIO = 100.0  # no change of effort scales every muscle this much


@dataclass(frozen=True, slots=True)
class Trials:
    envelopes: list[Envelopes]  # each with the same muscles, in the same order
    events: list[tuple[Event, ...]]
    processing: Processing
    excluded: list[Exclusion]
    warnings: list[Notice]

    @property
    def muscles(self) -> list[str]:
        return self.envelopes[0].muscles


def trials_of(
    recordings: Sequence[Recording], spec: SynergiesSpec, progress: Progress, *, chosen: bool
) -> Trials:
    events = [recording.events for recording in recordings]
    if len(recordings) == 1:
        only = envelopes_of(recordings[0], spec, chosen=chosen)
        return Trials([only], events, only.processing, only.excluded, only.warnings)

    def prepare(index: int, spec: SynergiesSpec) -> Envelopes:
        with errors_about(f"Trial {index}"):
            return envelopes_of(recordings[index], spec, chosen=chosen)

    each = []
    for index in range(len(recordings)):
        each.append(prepare(index, spec))
        progress(len(each) / len(recordings))
    _require_one_kind(each)
    # The slowest trial limits the band of all, or their envelopes would differ in kind.
    if lowest := min(trial.processing.band_high_hz or 0 for trial in each):
        narrowed = spec.model_copy(update={"band_high_hz": lowest})
        for index, trial in enumerate(each):
            if trial.processing.band_high_hz != lowest:
                each[index] = prepare(index, narrowed)

    muscles, excluded = _shared_muscles(each)
    aligned = _in_one_unit(each, muscles)
    warnings = [
        notice
        for index, trial in enumerate(each)
        for notice in about(f"Trial {index}", trial.warnings)
        if notice.code != "short_recording"
    ]
    return Trials(aligned, events, _pooled([t.processing for t in each]), excluded, warnings)


def _require_one_kind(each: Sequence[Envelopes]) -> None:
    def kind(trial: Envelopes) -> str:
        return trial.processing.input_kind + (" with no rate" if trial.times_s is None else "")

    for index, trial in enumerate(each):
        if kind(trial) != kind(each[0]):
            raise InputError(
                "trials_differ",
                f"Trial 0 is {kind(each[0])} and trial {index} is {kind(trial)}. Export them "
                "alike, or set input_kind and rate_hz.",
            )


def _shared_muscles(each: Sequence[Envelopes]) -> tuple[list[str], list[Exclusion]]:
    """The muscles that every trial has, as the first spells them."""
    has = [{name.casefold() for name in trial.muscles} for trial in each]
    shared = set.intersection(*has)
    if len(shared) < FEWEST_MUSCLES:
        odd = min(range(1, len(each)), key=lambda index: len(has[index] & has[0]))
        raise InputError(
            "trials_differ",
            f"The trials share only {len(shared)} usable muscles. Trial 0 has "
            f"{listing(each[0].muscles, most=16)}; trial {odd} has "
            f"{listing(each[odd].muscles, most=16)}. Give them the same names with the reading "
            "option rename.",
        )
    excluded: dict[str, Exclusion] = {}
    for index, trial in enumerate(each):
        for item in trial.excluded:
            detail = f"in trial {index}, {item.detail}"
            excluded.setdefault(item.channel.casefold(), item.model_copy(update={"detail": detail}))
    for name in (name for trial in each for name in trial.muscles):
        if lacking := [index for index, names in enumerate(has) if name.casefold() not in names]:
            detail = f"trial {listing(lacking)} does not have it"
            absent = Exclusion(channel=name, reason="not_in_every_trial", detail=detail)
            excluded.setdefault(name.casefold(), absent)
    return [name for name in each[0].muscles if name.casefold() in shared], [*excluded.values()]


def _in_one_unit(each: Sequence[Envelopes], muscles: list[str]) -> list[Envelopes]:
    aligned, volts = [], []
    for trial in each:
        # Of two names that differ only in case, each keeps to its own.
        rows = {name.casefold(): row for row, name in enumerate(trial.muscles)}
        rows |= {name: row for row, name in enumerate(trial.muscles)}
        order = [rows.get(name, rows[name.casefold()]) for name in muscles]
        units = {track.channel.name: track.channel.unit for track in trial.tracks}
        volts.append(np.array([volts_per_unit(units[trial.muscles[row]]) for row in order]))
        aligned.append(trial.take(order, np.nan_to_num(volts[-1] / volts[0], nan=1)))

    levels = [np.median(trial.smooth[:, trial.usable].mean(axis=1)) for trial in aligned]
    if max(levels) > _OTHER_UNIT_RATIO * min(levels):
        raise InputError(
            "trials_differ",
            f"Trial {np.argmax(levels)} is over {_OTHER_UNIT_RATIO:g} times as large as trial "
            f"{np.argmin(levels)}, so their units or gains differ. State them with the reading "
            "option unit or scale.",
        )
    return aligned


def _pooled(each: Sequence[Processing]) -> Processing:
    pooled: dict[str, object] = {}
    for name in ("hum_removed", "heartbeat_removed"):
        pooled[name] = list(dict.fromkeys(x for done in each for x in getattr(done, name)))
    for name, pool in (
        ("mains_hz", np.median),
        ("envelope_rate_hz", np.min),
        ("analysed_s", np.sum),
        ("artefact_s", np.sum),
        ("rest_s", np.sum),
    ):
        values = [value for done in each if (value := getattr(done, name)) is not None]
        pooled[name] = round(float(pool(values)), 6) if values else None
    return each[0].model_copy(update=pooled)
