"""What goes into an analysis's `run(inputs, spec, progress)` and what comes out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from sigfactor.analyses.base import Result
from sigfactor.errors import Notice
from sigfactor.recording import Recording
from sigfactor.reports.exports import Table

Progress = Callable[[float], None]  # takes the share done, from 0 to 1


@dataclass(frozen=True, slots=True)
class Outcome:
    result: Result
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)  # becomes factors.npz
    tables: Mapping[str, Table] = field(default_factory=dict)  # each becomes NAME.csv
    warnings: Sequence[Notice] = ()


@dataclass(frozen=True, slots=True)
class Inputs:
    recordings: Sequence[Recording]  # the files with the role `data`
    chosen_channels: bool = False  # the caller picked the channels, so do not pick again
