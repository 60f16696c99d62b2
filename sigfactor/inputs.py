"""Reads an analysis's inputs, each as its role asks."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from sigfactor.analyses.base import FILE, Role
from sigfactor.analyses.outcome import Companions, Earlier, Inputs
from sigfactor.errors import InputError, Notice
from sigfactor.readers.adjust import events_in_window
from sigfactor.readers.companions import read_confounds, read_events, read_sidecar
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.read import read_recording
from sigfactor.recording import Recording

Source = str | os.PathLike[str] | np.ndarray | Recording | Earlier


@dataclass(frozen=True, slots=True)
class Input:
    source: Source
    options: ReadOptions = field(default_factory=ReadOptions)
    role: Role = "data"
    name: str | None = None  # the file's own name, where the path does not carry it

    @property
    def kind(self) -> str:
        """FILE, or the analysis of an earlier run."""
        return self.source.spec.analysis if isinstance(self.source, Earlier) else FILE


@dataclass(slots=True)
class Gathered:
    recordings: list[Recording] = field(default_factory=list)
    companions: list[Companions] = field(default_factory=list)
    mask: Recording | None = None
    members: list[Earlier] = field(default_factory=list)
    references: list[Earlier] = field(default_factory=list)
    chosen_channels: bool = True
    data_options: ReadOptions = field(default_factory=ReadOptions)  # of the latest recording
    warnings: list[Notice] = field(default_factory=list)
    read: list[Mapping[str, Any] | None] = field(default_factory=list)  # each file as understood

    def inputs(self) -> Inputs:
        return Inputs(
            self.recordings,
            self.chosen_channels,
            self.companions,
            self.mask,
            self.members,
            self.references,
        )


def gather(given: Sequence[Input]) -> Gathered:
    """Read inputs that `Spec.check_inputs` has passed."""
    gathered = Gathered()
    for index, item in enumerate(given):
        # With several inputs, a message must say which one it is about.
        prefix = f"Input {index}: " if len(given) > 1 else ""
        with _prefixed(prefix):
            read, warnings = _add(item, gathered)
        gathered.read.append(read)
        gathered.warnings += [Notice(notice.code, prefix + notice.detail) for notice in warnings]
    return gathered


@contextmanager
def _prefixed(prefix: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.code, prefix + error.detail) from error


def _add(item: Input, gathered: Gathered) -> tuple[Mapping[str, Any] | None, Sequence[Notice]]:
    if isinstance(item.source, Earlier):
        (gathered.members if item.role == "data" else gathered.references).append(item.source)
        return None, ()
    source = Path(item.source) if isinstance(item.source, str | os.PathLike) else item.source
    if item.role == "events":
        end_s = _end_s(gathered.recordings[-1])
        events, warnings = read_events(source, item.options, item.name, end_s)
        events = events_in_window(events, gathered.data_options)
        own = gathered.recordings[-1].events
        gathered.companions[-1] = replace(gathered.companions[-1], replaced_events=own)
        gathered.recordings[-1] = replace(gathered.recordings[-1], events=events)
        return {"events": len(events)}, warnings
    if item.role == "sidecar":
        sidecar = read_sidecar(source, item.name)
        gathered.companions[-1] = replace(gathered.companions[-1], sidecar=sidecar)
        return {"format": "json"}, ()
    if item.role == "confounds":
        recording = read_confounds(source, item.options, item.name)
    else:
        recording = read_recording(source, item.options, name=item.name)
    if item.role == "data":
        gathered.recordings.append(recording)
        gathered.companions.append(Companions())
        gathered.data_options = item.options
        gathered.chosen_channels &= bool(item.options.channels)
    elif item.role == "confounds":
        gathered.companions[-1] = replace(gathered.companions[-1], confounds=recording)
    else:
        gathered.mask = recording
    return _describe(recording), recording.warnings


def _end_s(recording: Recording) -> float:
    """Infinite where it is not known. An image's own TR is often wrong."""
    if recording.grid or not all(stream.rate_hz for stream in recording.streams):
        return math.inf
    return recording.uncropped_end_s or max(stream.end_s() for stream in recording.streams)


def _describe(recording: Recording) -> dict[str, Any]:
    first, *others = recording.streams
    return {
        "format": recording.format,
        "channels": sum(len(stream.channels) for stream in recording.streams),
        "samples": max(stream.samples for stream in recording.streams),
        "rate_hz": None if others else first.rate_hz,
        "start_s": first.start_s,
    }
