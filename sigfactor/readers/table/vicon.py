"""Vicon Nexus exports: sections that each open with a title, a rate, devices, names and units."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from sigfactor.readers.limits import check_channel_count
from sigfactor.readers.table.cells import Row, to_number
from sigfactor.readers.table.columns import Column
from sigfactor.readers.table.outline import Outline, padded
from sigfactor.recording import Event, Side

_FORCE_PLATE = re.compile(r"force ?plat|treadmill| - (?:force|moment|cop)$", re.IGNORECASE)
_INPUT_NAME = re.compile(r"(?:IM )?EMG ?\d*|v", re.IGNORECASE)
_UNNAMED_OUTPUT = re.compile(r"|Sensor \d+|Voltage|EMG", re.IGNORECASE)
_SIDES: dict[str, Side] = {"left": "left", "right": "right"}


@dataclass(frozen=True, slots=True)
class Section:
    outline: Outline
    columns: list[Column]
    events: tuple[Event, ...]


def find_section(rows: Sequence[Row]) -> Section | None:
    """The first section of samples, if these are the opening rows of a Nexus export."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    opening = [[cell.casefold() for cell in rows[at][:2]] for at in filled]
    if ["frame", "sub frame"] not in opening[2:]:
        return None
    at = opening.index(["frame", "sub frame"], 2)
    rate_at = next((i for i in range(at - 2, -1, -1) if opening[i][0][:1].isdigit()), 0)
    rate_row, devices, names = (rows[filled[i]] for i in (rate_at, rate_at + 1, at))
    rate_hz = _number(rate_row[0])
    if not rate_hz or not 1e-6 < rate_hz < math.inf:
        return None
    width = max(i for i, name in enumerate(names) if name) + 1
    check_channel_count(width - 2)
    has_units = at + 1 < len(filled) and not opening[at + 1][0]
    units = padded(rows[filled[at + 1]] if has_units else [], width)
    devices = padded(devices, width)
    for i in range(1, width):
        devices[i] = devices[i] or devices[i - 1]
    columns = [
        Column(name, unit or None, "force_plate" if _FORCE_PLATE.search(device) else None, rate_hz)
        for name, unit, device in zip(_names(names[:width], devices), units, devices, strict=True)
    ]
    titles = [rows[i] for i in filled[:at]]
    outline = Outline(filled[at + has_units] + 1, width, width, titles, in_sections=True)
    return Section(outline, columns, _events(titles))


def _names(names: Row, devices: Row) -> list[str]:
    """A column's own name, behind its device's where that alone says too little."""
    counts = Counter(names)
    full = []
    for name, device in zip(names, devices, strict=True):
        output = device.rpartition(" - ")[2]
        if _INPUT_NAME.fullmatch(name) and not _UNNAMED_OUTPUT.fullmatch(output):
            full.append(f"{output}.{name}")  # the lab named the output for its muscle
        elif device and name and (counts[name] > 1 or name.isdigit()):
            full.append(f"{device}.{name}")
        else:
            full.append(name)
    return full


def _events(titles: Sequence[Row]) -> tuple[Event, ...]:
    heading = ["subject", "context", "name", "time (s)"]
    rows = [padded(row, 4) for row in titles]
    at = next((i for i, row in enumerate(rows) if [c.casefold() for c in row] == heading), None)
    events = (
        Event(time_s, label, _SIDES.get(context.casefold()))
        for _, context, label, time in takewhile(lambda row: row[3], rows[at + 1 :] if at else [])
        if (time_s := _number(time)) is not None and math.isfinite(time_s)
    )
    return tuple(sorted(events, key=lambda event: event.time_s))


def _number(cell: str) -> float | None:
    return to_number(cell.replace(",", "."), ".")


def frames_to_time(data: np.ndarray, columns: list[Column]) -> list[Column]:
    """Overwrite `Frame` with seconds from the start of capture, the clock that events use."""
    frame, sub_frame = data[:2]
    with np.errstate(all="ignore"):
        per_frame = np.fmax.reduce(sub_frame) + 1
        data[0] = ((frame - 1) * per_frame + sub_frame) / (columns[0].rate_hz or 1)
    return [replace(columns[0], stamped=True), *columns[1:]]
