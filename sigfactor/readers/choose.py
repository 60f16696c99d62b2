"""Applies `rename` and `channels` before any sample is loaded, where the format allows it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sigfactor.errors import InputError, listing
from sigfactor.readers.limits import check_channel_count, check_decoded_size
from sigfactor.readers.names import NameIndex, unique_names
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.table import labels
from sigfactor.recording import Channel, Gap, Recording, Stream

_LEADING_COLUMNS = 2  # a clock may stand here under any name


@dataclass(frozen=True, slots=True)
class Stored:
    """A stream whose samples are still in the file."""

    load: Callable[[list[int]], np.ndarray]  # these rows, as (channels, samples)
    channels: Sequence[Channel]
    rate_hz: float | None = None
    start_s: float = 0.0
    gaps: tuple[Gap, ...] = ()


def load_chosen(stored: Sequence[Stored], options: ReadOptions) -> tuple[Stream, ...]:
    """The chosen channels, under unique names."""
    places = [(s, row) for s, part in enumerate(stored) for row in range(len(part.channels))]
    check_channel_count(len(places))
    names = unique_names([channel.name for part in stored for channel in part.channels])
    if options.rename:
        names = _renamed(names, options.rename)
    positions: Sequence[int] = range(len(names))
    if options.channels:
        index = NameIndex(names)
        found = (i for item in options.channels for i in index.find(item, "channels"))
        positions = list(dict.fromkeys(found))
    chosen: dict[int, dict[int, Channel]] = {}
    for position in positions:
        s, row = places[position]
        chosen.setdefault(s, {})[row] = replace(stored[s].channels[row], name=names[position])
    streams: list[Stream] = []
    size = 0
    for s, rows in chosen.items():
        part = stored[s]
        data = part.load(list(rows))
        streams.append(Stream(data, tuple(rows.values()), part.rate_hz, part.start_s, part.gaps))
        check_decoded_size(size := size + data.nbytes)
    return tuple(streams)


def choose_channels(recording: Recording, options: ReadOptions) -> Recording:
    """The same, for samples that are already in memory."""
    return replace(recording, streams=load_chosen(stored_streams(recording), options))


def stored_streams(recording: Recording) -> list[Stored]:
    return [
        Stored(partial(_rows_of, s), s.channels, s.rate_hz, s.start_s, s.gaps)
        for s in recording.streams
    ]


def columns_needed(names: Sequence[str], options: ReadOptions) -> list[int]:
    """The columns of a table that the chosen channels may be, and those that may be their clock.

    Positions and repeated names depend on which columns turn out to be channels, so need them all.
    """
    every = list(range(len(names)))
    wanted = [item for item in options.channels or () if isinstance(item, str)]
    times = [at for at, name in enumerate(names) if labels.names_time(name)]
    plain = all(names[1:]) and len(set(names)) == len(names) and len(times) <= 1
    if not (wanted and wanted == options.channels and plain) or options.rename:
        return every
    index = NameIndex(names)
    found = [index.lookup(item) for item in wanted]
    if not all(set(matches) - {0, *times} for matches in found):
        return every  # so that an error can list the channels
    clocks = (
        at for at, n in enumerate(names) if labels.names_counter(n) or labels.mentions_time(n)
    )
    return sorted({*every[:_LEADING_COLUMNS], *times, *clocks}.union(*found))


def _rows_of(stream: Stream, rows: list[int]) -> np.ndarray:
    return stream.take(rows).data


def _renamed(names: list[str], rename: Mapping[str, str]) -> list[str]:
    index = NameIndex(names)
    renamed = list(names)
    for old, new in rename.items():
        position, *others = found = index.find(old, "rename")
        if others:
            raise InputError(
                "invalid_rename",
                f"rename: {old!r} matches {listing(names[i] for i in found)}. Give one in full.",
            )
        renamed[position] = new
    if repeats := [name for name, count in Counter(renamed).items() if count > 1]:
        raise InputError(
            "invalid_rename",
            f"rename: several channels would be called {listing(repeats)}. Give each its own name.",
        )
    return renamed
