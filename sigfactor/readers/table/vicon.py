"""Vicon Nexus exports: sections that each open with a title, a rate, devices, names and units."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from sigfactor.readers.limits import MAX_CHANNELS, check_channel_count
from sigfactor.readers.table.cells import Row, to_number
from sigfactor.readers.table.columns import Column
from sigfactor.readers.table.outline import Outline, padded
from sigfactor.recording import Event, Side

_FORCE_PLATE = re.compile(r"force ?plat|treadmill| - (?:force|moment|cop)$", re.IGNORECASE)
_PLATE_OUTPUT = re.compile(r"[fmc][xyz]", re.IGNORECASE)
_COUNTERS = ("frame", "sub frame")
_INPUT_NAME = re.compile(r"(?:IM )?EMG ?\d*|v", re.IGNORECASE)
_UNNAMED_OUTPUT = re.compile(r"|Sensor \d+|Voltage|EMG", re.IGNORECASE)
_SIDES: dict[str, Side] = {"left": "left", "right": "right"}


@dataclass(frozen=True, slots=True)
class Section:
    outline: Outline
    columns: list[Column]
    events: tuple[Event, ...]
    frame: int
    sub_frame: int


def find_section(rows: Sequence[Row]) -> Section | None:
    """The first section of samples, if these are the opening rows of a Nexus export."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    at = next((i for i in range(2, len(filled)) if _counters(rows[filled[i]])), None)
    if at is None:
        return None
    # Someone may have moved the columns, and the title and rate with them.
    rates = ((i, _lone_number(rows[filled[i]])) for i in range(at - 2, -1, -1))
    rate_at, rate_hz = next((found for found in rates if found[1] is not None), (0, None))
    if not rate_hz or not 1e-6 < rate_hz < math.inf:
        return None
    devices, names = rows[filled[rate_at + 1]], rows[filled[at]]
    frame, sub_frame = _counters(names)
    width = max(i for i, name in enumerate(names) if name) + 1
    check_channel_count(width - 2)
    has_units = at + 1 < len(filled) and not padded(rows[filled[at + 1]], width)[frame]
    units = padded(rows[filled[at + 1]] if has_units else [], width)
    devices = padded(devices, width)
    in_order = (frame, sub_frame) == (0, 1) and _in_export_order(devices, names, units)
    for i in range(3, width if in_order else 0):
        devices[i] = devices[i] or devices[i - 1]
    has_plates = any(map(_FORCE_PLATE.search, devices))
    plates = [
        _FORCE_PLATE.search(device) if device else has_plates and _PLATE_OUTPUT.fullmatch(name)
        for device, name in zip(devices, names, strict=False)
    ]
    columns = [
        Column(name, unit or None, "force_plate" if plate else None, rate_hz)
        for name, unit, plate in zip(_names(names[:width], devices), units, plates, strict=True)
    ]
    titles = [rows[i] for i in filled[:at]]
    outline = Outline(filled[at + has_units] + 1, width, width, titles, in_sections=True)
    return Section(outline, columns, _events(titles), frame, sub_frame)


def _counters(row: Row) -> tuple[int, ...]:
    """The places of `Frame` and `Sub Frame`, if the row has both."""
    cells = [cell.casefold() for cell in row[: MAX_CHANNELS + 2]]
    return tuple(map(cells.index, _COUNTERS)) if set(cells).issuperset(_COUNTERS) else ()


def _lone_number(row: Row) -> float | None:
    cells = [cell for cell in row if cell]
    return _number(cells[0]) if len(cells) == 1 else None


def _in_export_order(devices: Row, names: Row, units: Row) -> bool:
    """Whether a device's name holds for the blank cells to its right, as Nexus wrote them.

    Nexus starts a new name wherever the unit changes, and puts x before y before z.
    """
    for at in range(2, len(devices)):
        name, before = names[at].casefold(), names[at - 1].casefold()
        axis = _PLATE_OUTPUT.fullmatch(name) or _PLATE_OUTPUT.fullmatch(before)
        follows = name[:1] == before[:1] and before[1:] + name[1:] in ("xy", "yz", "zx")
        if not devices[at] and (at == 2 or units[at] != units[at - 1] or (axis and not follows)):
            return False
    return True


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


def frames_to_time(data: np.ndarray, section: Section) -> list[Column]:
    """Overwrite `Frame` with seconds from the start of capture, the clock that events use."""
    frame, sub_frame = data[section.frame], data[section.sub_frame]
    columns = list(section.columns)
    with np.errstate(all="ignore"):
        per_frame = np.fmax.reduce(sub_frame) + 1
        frame[:] = ((frame - 1) * per_frame + sub_frame) / (columns[section.frame].rate_hz or 1)
    columns[section.frame] = replace(columns[section.frame], stamped=True)
    return columns
