"""Turns a job's recordings into trials with the same channels and rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.shift_nmf.clock import Clock
from sigfactor.analyses.shift_nmf.spec import ShiftNmfSpec
from sigfactor.errors import InputError, listing
from sigfactor.recording import Stream

_SAME_RATE = 1e-3  # rates worked out from rounded time stamps differ this little
_MOST_TRIALS = 100_000


@dataclass(frozen=True, slots=True)
class Trials:
    arrays: list[np.ndarray]  # each (channels, samples)
    names: list[str]
    clock: Clock


def gather_trials(streams: Sequence[Stream], spec: ShiftNmfSpec) -> Trials:
    names = streams[0].names
    arrays = [
        trial
        for index, stream in enumerate(streams)
        for trial in _cut(_in_order(stream, names, index), spec, index)
    ]
    if not spec.time_normalised:
        return Trials(arrays, names, Clock(ms_per_sample=_common_ms(streams)))
    if len(lengths := dict.fromkeys(trial.shape[1] for trial in arrays)) > 1:
        raise InputError(
            "unequal_trials",
            f"Time-normalised cycles have one length, but these have {listing(lengths, most=10)} "
            "samples. If an input holds several, give the samples of one as trial_samples.",
        )
    return Trials(arrays, names, Clock(pct_per_sample=100 / arrays[0].shape[1]))


def _in_order(stream: Stream, names: list[str], index: int) -> Stream:
    if stream.names == names:
        return stream
    rows = {name: row for row, name in enumerate(stream.names)}
    if len(rows) != len(names) or rows.keys() != set(names):
        odd = sorted(rows.keys() ^ set(names))
        raise InputError(
            "trials_differ",
            f"Inputs 0 and {index} differ in their channels: only one has {listing(odd, most=10)}. "
            "Choose the shared ones with the reading option channels, or match them with rename.",
        )
    return stream.take([rows[name] for name in names])


def _cut(stream: Stream, spec: ShiftNmfSpec, index: int) -> list[np.ndarray]:
    if stream.gaps and (spec.model == "trial" or spec.trial_samples or spec.time_normalised):
        raise InputError(
            "gap_in_trial",
            f"The clock of input {index} skips time before sample {stream.gaps[0].before_sample}, "
            "so what follows would seem early. Keep the lost samples as empty rows, or choose an "
            "unbroken part with the reading options start_s and end_s.",
        )
    if spec.trial_samples is None:
        return [stream.data[:, stretch] for stretch in stream.stretches()]
    count, rest = divmod(stream.samples, spec.trial_samples)
    if rest:
        raise InputError(
            "unequal_trials",
            f"Input {index} has {stream.samples} samples, which is no whole number of trials of "
            f"{spec.trial_samples}. Check trial_samples and the reading option layout.",
        )
    if count > _MOST_TRIALS:
        raise InputError(
            "too_large_to_shift",
            f"trial_samples cuts input {index} into {count} trials, and the limit is "
            f"{_MOST_TRIALS}. Check trial_samples.",
        )
    return np.split(stream.data, count, axis=1)


def _common_ms(streams: Sequence[Stream]) -> float | None:
    first = streams[0].rate_hz
    for index, stream in enumerate(streams):
        if not math.isclose(stream.rate_hz or 0, first or 0, rel_tol=_SAME_RATE):
            rates = (f"{rate:g} Hz" if rate else "no rate" for rate in (first, stream.rate_hz))
            raise InputError(
                "trials_differ",
                f"Inputs 0 and {index} differ in their rate: {' and '.join(rates)}. Resample one, "
                "or give a missing or wrong rate as the reading option rate_hz.",
            )
    return 1000 / first if first else None
