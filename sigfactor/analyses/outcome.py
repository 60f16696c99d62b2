"""What goes into an analysis's `run(inputs, spec, progress)` and what comes out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from sigfactor.analyses.base import Result, Spec
from sigfactor.errors import Notice
from sigfactor.recording import Event, Recording
from sigfactor.reports.exports import File, Table, write_csv, write_npz
from sigfactor.reports.formats import FACTORS, MEDIA_TYPES

Progress = Callable[[float], None]  # takes the share done, from 0 to 1


def part(progress: Progress, start: float, end: float) -> Progress:
    """The progress of the work between these two shares of the whole."""
    return lambda done: progress(start + (end - start) * done)


@dataclass(frozen=True, slots=True)
class Outcome:
    result: Result
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)  # becomes factors.npz
    tables: Mapping[str, Table] = field(default_factory=dict)  # each becomes NAME.csv
    warnings: Sequence[Notice] = ()
    files: Mapping[str, File] = field(default_factory=dict)  # any other artifacts, by file name

    def artifacts(self) -> dict[str, File]:
        """Everything beside the result, as files."""
        arrays = File(MEDIA_TYPES[FACTORS], partial(write_npz, self.arrays))
        return {
            **({FACTORS: arrays} if self.arrays else {}),
            **{
                f"{name}.csv": File("text/csv", partial(write_csv, table))
                for name, table in self.tables.items()
            },
            **self.files,
        }


@dataclass(frozen=True, slots=True)
class Earlier:
    """An analysis that has already run, as the input of another."""

    spec: Spec
    result: Result
    arrays: Mapping[str, np.ndarray]  # a stored job's are read from disk at each lookup
    id: str | None = None
    measured_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Companions:
    """The files that belong to one recording. An events file is already in its `events`."""

    confounds: Recording | None = None
    sidecar: Mapping[str, Any] | None = None
    replaced_events: Sequence[Event] = ()  # its own, where an events file took their place


@dataclass(frozen=True, slots=True)
class Inputs:
    recordings: Sequence[Recording]  # the files with the role `data`
    chosen_channels: bool = False  # the caller picked the channels, so do not pick again
    companions: Sequence[Companions] = ()  # one per recording
    mask: Recording | None = None
    members: Sequence[Earlier] = ()  # the earlier jobs with the role `data`
    references: Sequence[Earlier] = ()
    measured_at: datetime | None = None
