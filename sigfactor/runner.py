"""Reads, runs and times an analysis, for the worker, the command and the library alike."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sigfactor.analyses.base import FILE, Role, Spec
from sigfactor.analyses.outcome import Inputs, Outcome, Progress
from sigfactor.catalog import ANALYSES, SPEC_ADAPTER
from sigfactor.errors import InputError, Notice
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.read import read_recording
from sigfactor.recording import Recording

Source = str | os.PathLike[str] | np.ndarray | Recording


@dataclass(frozen=True, slots=True)
class Input:
    source: Source
    options: ReadOptions = field(default_factory=ReadOptions)
    role: Role = "data"
    name: str | None = None  # the file's own name, where the path does not carry it


@dataclass(frozen=True, slots=True)
class Run:
    spec: Spec
    outcome: Outcome
    warnings: Sequence[Notice]  # from reading, then from the analysis
    read: Sequence[Mapping[str, Any]]  # each input as it was understood
    read_s: float
    compute_s: float


def analyze(
    spec: Spec | Mapping[str, Any],
    *inputs: Input | Source,
    progress: Progress = lambda done: None,
) -> Run:
    """Run the analysis that `spec` names on files, arrays or recordings.

    Raises `pydantic.ValidationError` for a wrong spec and `InputError` for unusable data.
    """
    spec = SPEC_ADAPTER.validate_python(spec)
    given = [item if isinstance(item, Input) else Input(item) for item in inputs]
    spec.check_inputs([(item.role, FILE) for item in given])
    run = ANALYSES[spec.analysis].load()

    started = time.perf_counter()
    # With several inputs, a message must say which one it is about.
    prefixes = [f"Input {i}: " if len(given) > 1 else "" for i in range(len(given))]
    recordings = [_read(item, prefix) for item, prefix in zip(given, prefixes, strict=True)]
    read_warnings = [
        Notice(notice.code, prefix + notice.detail)
        for recording, prefix in zip(recordings, prefixes, strict=True)
        for notice in recording.warnings
    ]
    read = time.perf_counter()
    chosen_channels = all(item.options.channels for item in given)
    outcome = run(Inputs(recordings, chosen_channels), spec, progress)
    return Run(
        spec=spec,
        outcome=outcome,
        warnings=[*read_warnings, *outcome.warnings],
        read=[_describe(recording) for recording in recordings],
        read_s=read - started,
        compute_s=time.perf_counter() - read,
    )


def _read(item: Input, prefix: str) -> Recording:
    source = Path(item.source) if isinstance(item.source, str | os.PathLike) else item.source
    try:
        return read_recording(source, item.options, name=item.name)
    except InputError as error:
        raise InputError(error.code, prefix + error.detail) from error


def _describe(recording: Recording) -> dict[str, Any]:
    first, *others = recording.streams
    return {
        "format": recording.format,
        "channels": sum(len(stream.channels) for stream in recording.streams),
        "samples": max(stream.samples for stream in recording.streams),
        "rate_hz": None if others else first.rate_hz,
        "start_s": first.start_s,
    }
