"""EEGLAB's .set, a .mat with agreed fields. Its samples are inside it, or in an .fdt."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sigfactor.errors import InputError, Notice
from sigfactor.readers.arrays import as_float, check_type
from sigfactor.readers.choose import Stored, load_chosen
from sigfactor.readers.damage import cut_short, damaged, missing_part
from sigfactor.readers.interleaved import read_rows
from sigfactor.readers.limits import check_channel_count
from sigfactor.readers.marks import boundary_gaps, is_trigger
from sigfactor.readers.matlab.tree import Node, Struct
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.variables import Variable
from sigfactor.recording import Channel, Event, Recording

Finder = Callable[[str], Path | None]  # the file of this name, if it came with the dataset

_FIELDS = {"data", "srate", "nbchan", "pnts", "chanlocs"}
_KIND = "an EEGLAB dataset"


def dataset_in(tree: Struct) -> Struct | None:
    """Newer versions save the fields by themselves, older ones in a struct."""
    structs = (tree, tree.get("EEG"))
    return next((s for s in structs if isinstance(s, dict) and s.keys() >= _FIELDS), None)


def read(dataset: Struct, find: Finder, options: ReadOptions) -> Recording:
    count, points = int(_value(dataset, "nbchan")), int(_value(dataset, "pnts"))
    rate_hz = float(_value(dataset, "srate"))
    if count < 1 or points < 1 or not 1e-6 <= rate_hz <= 1e10:
        raise damaged(_KIND, "it states no channels, samples or rate")
    if int(_value(dataset, "trials") or 1) > 1:
        raise InputError(
            "unsupported_array",
            "The EEGLAB dataset is cut into epochs. Save the continuous recording instead.",
        )
    check_channel_count(count)
    load, present = _samples(dataset["data"], find, count, points)
    names = [str(_value(place, "labels") or "").strip() for place in _structs(dataset["chanlocs"])]
    channels = [
        Channel(name, None, "trigger") if is_trigger(name) else Channel(name, "uV")
        for name in (names if len(names) == count else [""] * count)
    ]
    marks = [mark for item in _structs(dataset.get("event", [])) if (mark := _event(item, rate_hz))]
    gaps, events = boundary_gaps(marks, rate_hz, present)
    streams = load_chosen([Stored(load, channels, rate_hz, gaps=gaps)], options)
    warnings: tuple[Notice, ...] = cut_short(points, present, "samples")
    return Recording("eeglab", streams, events, warnings)


def _samples(
    data: Node, find: Finder, count: int, points: int
) -> tuple[Callable[[list[int]], np.ndarray], int]:
    """What loads some channels, and how many samples they have."""
    if not isinstance(data, Variable):
        raise damaged(_KIND, "its data are no array")
    if data.dtype.kind != "U":
        check_type(data.dtype)
        return partial(_inside, data, (count, points)), points
    if (file := find(str(data.load()))) is None:
        raise missing_part("an EEGLAB .set whose samples are in an .fdt", "both")
    present = min(file.stat().st_size // (4 * count), points)
    if not present:
        raise damaged(_KIND, "its .fdt is empty")
    return partial(read_rows, file, np.dtype("<f4"), (present, count)), present


def _inside(data: Variable, shape: tuple[int, int], rows: list[int]) -> np.ndarray:
    array = data.load().reshape(shape)
    return as_float(array if rows == list(range(len(array))) else array[rows])


def _event(fields: Struct, rate_hz: float) -> Event | None:
    latency, duration = _value(fields, "latency"), _value(fields, "duration") or 0
    if latency is None or not math.isfinite(latency):
        return None
    kind = _value(fields, "type")
    label = f"{kind:g}" if isinstance(kind, float) else "" if kind is None else str(kind).strip()
    duration_s = duration / rate_hz if 0 < duration < 1e15 else 0.0
    return Event((latency - 1) / rate_hz, label, duration_s=duration_s)


def _structs(node: Node) -> list[Struct]:
    return [item for item in (node if isinstance(node, list) else [node]) if isinstance(item, dict)]


def _value(fields: Struct, name: str) -> Any:
    node = fields.get(name)
    return node.load().item() if isinstance(node, Variable) and node.size == 1 else None
