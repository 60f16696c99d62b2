"""The files that come with a recording: its events, its confounds and its sidecar."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sigfactor.errors import InputError, Notice
from sigfactor.readers.adjust import apply_options
from sigfactor.readers.arrays import check_type
from sigfactor.readers.choose import choose_channels
from sigfactor.readers.formats import FORMATS, detect_format
from sigfactor.readers.limits import check_companion_size
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.read import read_recording
from sigfactor.readers.table.assemble import Table
from sigfactor.readers.table.events import events_from_rows
from sigfactor.recording import Channel, Event, Recording, Stream

Source = Path | np.ndarray | Recording

_TABLES = ("text", "xlsx")  # their readers also have `read_cells` and `read_table`


def read_events(
    source: Source, options: ReadOptions, name: str | None = None, end_s: float = math.inf
) -> tuple[tuple[Event, ...], tuple[Notice, ...]]:
    """The events of a table, or those that another recording holds, and any warnings.

    `end_s` is where the recording ends that they belong to.
    """
    if isinstance(source, np.ndarray):
        rows = [[*map(repr, row)] for row in _rows(source).tolist()]
        return events_from_rows(rows, ",", options, end_s)
    form = detect_format(source, name) if isinstance(source, Path) else None
    if form in _TABLES:
        rows, separator = FORMATS[form].reader().read_cells(source, options)
        return events_from_rows(rows, separator, options, end_s)
    recording = read_recording(source, options, name=name)
    if not recording.events:
        raise InputError(
            "invalid_events",
            f"The events input is a recording ({recording.format}) that marks no events. Give a "
            "table of them, as text or xlsx.",
        )
    return recording.events, ()


def read_confounds(source: Source, options: ReadOptions, name: str | None = None) -> Recording:
    """A channel for each column and a sample for each row. No column is taken for time."""
    form = detect_format(source, name) if isinstance(source, Path) else None
    if isinstance(source, np.ndarray):
        data = _rows(source) if options.layout == "channels_first" else _rows(source).T
        recording = Recording("array", (Stream(data, (Channel(""),) * len(data)),))
    elif form in _TABLES:
        every_column = options.model_copy(update={"channels": None})
        recording = _confounds(FORMATS[form].reader().read_table(source, every_column), options)
    else:
        return read_recording(source, options, name=name)
    return apply_options(choose_channels(recording, options), options)


def read_sidecar(source: Source, name: str | None = None) -> dict[str, Any]:
    if isinstance(source, Path) and detect_format(source, name) == "json":
        check_companion_size(source.stat().st_size)
        if isinstance(content := FORMATS["json"].reader().load(source), dict):
            return content
    raise InputError(
        "invalid_sidecar", 'A sidecar is a JSON object, such as {"RepetitionTime": 2.0}.'
    )


def _rows(array: np.ndarray) -> np.ndarray:
    check_type(array.dtype)
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(
            "unsupported_array", f"The array has shape {array.shape}. Give rows and columns."
        )
    return array.reshape(len(array), -1).astype(float)


def _confounds(table: Table, options: ReadOptions) -> Recording:
    outline, block = table.outline, table.block
    names = outline.names or [""] * outline.width
    empty = np.isnan(block.values).all(axis=0)
    kept = [
        at
        for at, name in enumerate(names)
        if at not in block.text_columns and (name or not (empty[at] or outline.names))
    ]
    if not kept:
        raise InputError("no_channels", "The confounds hold no numbers. Export them again.")
    data, names = block.values[:, kept].T, [names[at] for at in kept]
    labelled = len(block.row_labels) == data.shape[1]
    if options.layout == "channels_first" or (not options.layout and labelled and not any(names)):
        data, names = data.T, list(block.row_labels) if labelled else [""] * data.shape[1]
    recording = Recording(table.format, (Stream(data, tuple(map(Channel, names))),))
    return replace(recording, warnings=tuple(block.warnings), skipped=tuple(block.skipped))
