"""LabVIEW's TDMS. Waveforms carry their own clock; other channels are read as a table."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sigfactor.errors import InputError, Notice, listing
from sigfactor.readers.arrays import float_type, seconds_of
from sigfactor.readers.choose import Stored, load_chosen, stored_streams
from sigfactor.readers.damage import reading
from sigfactor.readers.limits import check_channel_count, check_declared_size
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.table import labels
from sigfactor.readers.table.columns import Column, recording_from_columns
from sigfactor.recording import Channel, Recording


def read(path: Path, options: ReadOptions) -> Recording:
    from nptdms import TdmsFile

    # Given a path, the library would trust an index file beside it.
    with reading("a TDMS file"), path.open("rb") as file:
        tdms = TdmsFile.open(file)
        every = [channel for group in tdms.groups() for channel in group.channels()]
        check_channel_count(len(every))
        used = [c for c in every if len(c) and c.dtype.kind in "biufM"]
        if all(channel.dtype.kind == "M" for channel in used):
            raise InputError("no_channels", "The TDMS file holds no channel of numbers.")
        counts = Counter(channel.name for channel in used)
        names = {
            c.path: f"{c.group_name}.{c.name}" if counts[c.name] > 1 else c.name.strip()
            for c in used
        }
        clocks: dict[tuple[object, ...], list[Any]] = {}
        for channel in used:
            clock = _clock(channel) or (channel.group_name,)
            clocks.setdefault((len(channel), *clock), []).append(channel)
        stored: list[Stored] = []
        warnings: list[Notice] = []
        skipped: list[str] = []
        for channels in clocks.values():
            load = partial(_load, tdms, channels, path.stat().st_size)
            described = [Channel(names[c.path], _unit(c)) for c in channels]
            if waveform := _clock(channels[0]):
                stored.append(Stored(load, described, *waveform))
            elif table := _table(load([*range(len(channels))]), channels, described):
                stored += stored_streams(table)
                warnings += table.warnings
                skipped += table.skipped
        if not stored:
            raise InputError("no_channels", "The TDMS file holds only time and counters.")
        if others := [channel.name for channel in every if channel.path not in names]:
            skipped.append(f"channels with no numbers: {listing(others)}")
        if tdms.file_status.incomplete_final_segment:
            warnings.append(Notice("short_file", "The file is cut off. What came before was read."))
        return Recording("tdms", load_chosen(stored, options), (), (*warnings,), (*skipped,))


def _clock(channel: Any) -> tuple[float, float] | None:
    """A waveform's rate and start. A step of 1 is what LabVIEW writes when it knows none."""
    step, start = (channel.properties.get(key) for key in ("wf_increment", "wf_start_offset"))
    x_unit = str(channel.properties.get("wf_xunit_string") or "s")
    unit_s = labels.seconds_per_unit("", x_unit)
    if not (isinstance(step, float) and 1e-10 <= step <= 1e6 and step != 1 and unit_s):
        return None
    if channel.dtype.kind == "M" or labels.names_time(channel.name):
        return None
    start_s = start * unit_s if isinstance(start, float) and abs(start) < 1e15 else 0.0
    return float(f"{1 / (step * unit_s):.12g}"), start_s


def _unit(channel: Any) -> str | None:
    unit = str(channel.properties.get("unit_string") or "").strip()
    return "V" if unit == "Volts" else unit or None


def _table(data: np.ndarray, channels: Sequence[Any], described: list[Channel]) -> Recording | None:
    """None where there is only a clock, such as the one beside some waveforms."""
    columns = [
        Column(
            c.name if labels.names_time(c.name) else found.name,
            found.unit,
            stamped=c.dtype.kind == "M",
        )
        for c, found in zip(channels, described, strict=True)
    ]
    try:
        return recording_from_columns("tdms", data, columns)
    except InputError as error:
        if error.code == "no_channels":
            return None
        raise


def _load(tdms: Any, channels: Sequence[Any], file_size: int, rows: list[int]) -> np.ndarray:
    chosen = [channels[row] for row in rows]
    dtype = np.result_type(*(float_type(channel.dtype) for channel in chosen))
    check_declared_size(len(chosen) * len(chosen[0]) * dtype.itemsize, file_size)
    data = np.empty((len(chosen), len(chosen[0])), dtype)
    if 2 * len(chosen) <= len(channels) or any(c.dtype.kind == "M" for c in chosen):
        for values, channel in zip(data, chosen, strict=True):
            values[:] = seconds_of(channel[:]) if channel.dtype.kind == "M" else channel[:]
        return data
    for chunk in tdms.data_chunks():  # one pass, however the channels are interleaved
        for values, channel in zip(data, chosen, strict=True):
            if len(part := chunk[channel.group_name][channel.name]):
                values[part.offset : part.offset + len(part)] = part[:]
    return data
