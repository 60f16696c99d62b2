"""A table's header and numbers become a recording, whichever way its channels run."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sigfactor.errors import InputError, Notice, listing
from sigfactor.readers.choose import choose_channels
from sigfactor.readers.limits import MAX_CHANNELS, check_channel_count
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.table import labels, vicon
from sigfactor.readers.table.columns import Column, recording_from_columns
from sigfactor.readers.table.headers import describe_columns, stated_rate
from sigfactor.readers.table.outline import Outline
from sigfactor.recording import Recording


@dataclass(frozen=True, slots=True)
class Block:
    """The rows under a table's header."""

    values: np.ndarray  # (rows, columns); NaN for text and for a missing sample
    line_of: Callable[[int], int]  # a row's line in the file, from 1
    text_columns: frozenset[int]
    row_labels: Sequence[str]  # the first column, if it is text and the rows are few
    hollow_rows: int  # rows of nothing but separators, between the first row and the last
    warnings: Sequence[Notice]
    skipped: Sequence[str]
    kept: Sequence[int] = ()  # which columns `values` holds, if not all


@dataclass(frozen=True, slots=True)
class Table:
    """A table as parsed, before any column is taken for time or for a channel."""

    format: str
    outline: Outline
    section: vicon.Section | None
    block: Block


def assemble(table: Table, options: ReadOptions) -> Recording:
    form, outline, section, block = table.format, table.outline, table.section, table.block
    if section is None and not block.kept and _channels_are_rows(outline, block, options):
        recording = _from_rows(form, outline, block)
    else:
        recording = _from_columns(form, outline, section, block)
    titles = [" ".join(filter(None, row[:32])) for row in outline.titles]
    above = [f"title rows: {listing(titles, most=5)}"] if titles else []
    return replace(
        choose_channels(recording, options),
        events=section.events if section else (),
        warnings=(*block.warnings, *recording.warnings),
        skipped=(*above, *recording.skipped, *block.skipped),
    )


def _from_columns(
    form: str, outline: Outline, section: vicon.Section | None, block: Block
) -> Recording:
    data = block.values.T
    columns = vicon.frames_to_time(data, section) if section else describe_columns(outline)
    columns = [columns[at] for at in block.kept] if block.kept else columns
    remarks = {at for at, column in enumerate(columns) if labels.names_remarks(column.name)}
    signals = {at for at in remarks if np.mean(data[at] > np.floor(data[at])) > 0.5}
    texts = sorted((block.text_columns | remarks) - signals)
    empty = np.array([not c.name and _is_empty(row) for c, row in zip(columns, data, strict=True)])
    # With no names, an empty column between others is a channel that recorded nothing.
    outer = np.logical_and.accumulate(empty) | np.logical_and.accumulate(empty[::-1])[::-1]
    padding = set(np.flatnonzero(empty if outline.names or section else outer).tolist())
    asides = _asides(data, empty) if outline.names else set()
    recording = recording_from_columns(
        form,
        data,
        columns,
        place=lambda row: f"line {block.line_of(row)}",
        ignored=frozenset(padding.union(texts, asides)),
    )
    warnings = list(recording.warnings)
    labelled = bool(outline.names) and not labels.mentions_time(columns[0].name)
    lost = [at for at in texts if at not in remarks and (at or not labelled)]
    if unexpected := [columns[at].name or at + 1 for at in lost]:
        detail = f"These columns hold text, not numbers, and were left out: {listing(unexpected)}."
        warnings.append(Notice("text_column", detail))
    if block.hollow_rows and not any("read as" in note for note in recording.skipped):
        detail = (
            f"{block.hollow_rows} rows of empty cells were skipped. If they stand for missing "
            "samples, write NaN in them or add a time column."
        )
        warnings.append(Notice("empty_rows", detail))
    names = listing(columns[at].name or f"number {at + 1}" for at in texts)
    skipped = (*recording.skipped, *([f"columns of text: {names}"] if texts else []))
    skipped += (f"notes beside the table, from column {min(asides) + 1} on",) if asides else ()
    return replace(recording, warnings=tuple(warnings), skipped=skipped)


def _asides(data: np.ndarray, empty: np.ndarray) -> set[int]:
    """People jot a mean or a subject's number to the right of a table, past an empty column."""
    spacers = np.flatnonzero(empty & ~np.logical_and.accumulate(empty))
    beyond = range(spacers[0] + 1, len(data)) if spacers.size else ()
    most = min(20, data.shape[1] / 10)
    asides = {at for at in beyond if np.count_nonzero(~np.isnan(data[at])) <= most}
    return {at for at in asides if not empty[at]} if len(asides) == len(beyond) else set()


def _is_empty(values: np.ndarray) -> bool:
    return bool(np.isnan(values[0]) and np.isnan(values).all())


def _channels_are_rows(outline: Outline, block: Block, options: ReadOptions) -> bool:
    if options.layout:
        return options.layout == "channels_first"
    names = [name for name in outline.names[bool(block.text_columns) :] if name]
    # `V1`, `V2`... and `0`, `1`... are what programs write over any matrix.
    numbered = len({re.sub(r"\d+$", "#", name) for name in names}) <= 1
    if names and not (numbered and (block.row_labels or re.fullmatch(r"[VX]?\d+", names[0]))):
        return False
    rows, width = len(block.values), _sample_columns(block).size
    if rows == width > 1 and not names and not block.row_labels:
        raise InputError(
            "ambiguous_layout",
            f"The table is {rows} by {width} and has no names, so channels may be its rows or its "
            "columns. Say which with the reading option layout.",
        )
    return width > rows and not outline.stamp_columns


def _sample_columns(block: Block) -> np.ndarray:
    """All but the columns of text, and the empty ones that trailing separators make."""
    kept = np.ones(block.values.shape[1], bool)
    empty = np.isnan(block.values[:MAX_CHANNELS]).all(axis=0)
    kept[np.logical_and.accumulate(empty[::-1])[::-1]] = False
    kept[list(block.text_columns)] = False
    return np.flatnonzero(kept)


def _from_rows(form: str, outline: Outline, block: Block) -> Recording:
    check_channel_count(len(block.values) - 1)
    kept = _sample_columns(block)
    saved_index = bool(outline.names) and labels.is_nameless(outline.names[0])
    if saved_index and kept.size and kept[0] == 0:
        kept = kept[1:]
    if not kept.size:
        raise InputError("no_channels", "The table's rows hold no samples. Export it again.")
    in_one_run = kept[-1] - kept[0] + 1 == len(kept)
    data = block.values[:, slice(kept[0], kept[-1] + 1) if in_one_run else kept]
    names = block.row_labels if len(block.row_labels) == len(data) else [""] * len(data)
    rate_hz = stated_rate(outline.titles)
    columns = [Column(name, labels.split_unit(name)[1], rate_hz=rate_hz) for name in names]
    return recording_from_columns(form, data, columns)
