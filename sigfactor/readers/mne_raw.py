"""What the formats that MNE reads share: its `Raw` as a recording."""

from functools import partial
from typing import Any

import numpy as np

from sigfactor.readers.choose import Stored, load_chosen
from sigfactor.readers.limits import check_decoded_size
from sigfactor.readers.marks import boundary_gaps, is_trigger
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.sides import side_of
from sigfactor.recording import Channel, Event, Recording

VOLT = 107
_UNITS = {VOLT: "V", 112: "T", 201: "T/m"}  # by FIFF's codes


def recording_from_raw(form: str, raw: Any, options: ReadOptions, *, gain: float = 1) -> Recording:
    """With a `gain` of a million, which `raw` has applied to every channel, volts are uV."""
    rate_hz, samples = float(raw.info["sfreq"]), int(raw.n_times)
    if not (samples > 0 and 1e-6 <= rate_hz <= 1e10):
        raise ValueError("no samples or no rate")
    units = _UNITS | ({VOLT: "uV"} if gain == 1e6 else {})
    channels = [
        Channel(info["ch_name"], None, "trigger")
        if kind == "stim" or is_trigger(info["ch_name"])
        else Channel(info["ch_name"], units.get(info["unit"]))
        for info, kind in zip(raw.info["chs"], raw.get_channel_types(), strict=True)
    ]
    notes = raw.annotations
    marks = [
        Event(round(onset - raw.first_time, 9), label, side_of(label), duration)
        for onset, duration, label in zip(
            notes.onset.tolist(), notes.duration.tolist(), notes.description.tolist(), strict=True
        )
    ]
    gaps, events = boundary_gaps(marks, rate_hz, samples)
    stored = Stored(partial(_load, raw, marks, gain), channels, rate_hz, gaps=gaps)
    return Recording(form, load_chosen([stored], options), events)


def _load(raw: Any, marks: list[Event], gain: float, rows: list[int]) -> np.ndarray:
    check_decoded_size(8 * len(rows) * int(raw.n_times))
    data = np.asarray(raw.get_data(picks=rows, verbose="error"))
    if data.dtype.kind != "f":
        raise ValueError("complex samples")
    for values, row in zip(data, rows, strict=True):
        if gain != 1 and raw.info["chs"][row]["unit"] != VOLT:
            values /= gain
    for mark in marks:
        if mark.label == "BAD_ACQ_SKIP":  # nothing was recorded, and MNE fills in zeros
            bounds = np.array([mark.time_s, mark.time_s + mark.duration_s]) * raw.info["sfreq"]
            data[:, slice(*np.rint(bounds).clip(0).astype(int))] = np.nan
    return data
