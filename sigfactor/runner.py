"""Reads, runs and times an analysis, for the worker, the command and the library alike."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sigfactor.analyses.base import Spec
from sigfactor.analyses.outcome import Earlier, Outcome, Progress
from sigfactor.catalog import ANALYSES, SPEC_ADAPTER
from sigfactor.devices import noting_gpus
from sigfactor.errors import Notice
from sigfactor.inputs import Input, Source, gather
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.read import load_readers

__all__ = ["Input", "Run", "analyze"]


@dataclass(frozen=True, slots=True)
class Run:
    spec: Spec
    outcome: Outcome
    warnings: Sequence[Notice]  # from reading, then from the analysis
    read: Sequence[Mapping[str, Any] | None]  # each input file as it was understood
    read_s: float
    compute_s: float
    measured_at: datetime | None

    def as_input(self) -> Earlier:
        """This run, as a member or the reference of another analysis."""
        return Earlier(self.spec, self.outcome.result, self.outcome.arrays, None, self.measured_at)


def analyze(
    spec: Spec | Mapping[str, Any],
    *inputs: Input | Source,
    measured_at: datetime | None = None,
    progress: Progress = lambda done: None,
    **options: Any,
) -> Run:
    """Run the analysis that `spec` names on files, arrays, recordings or earlier runs.

    `options` are the reading options of the inputs that are no `Input`.
    Raises `pydantic.ValidationError` for a wrong spec and `InputError` for unusable data.
    """
    spec = SPEC_ADAPTER.validate_python(spec)
    shared = ReadOptions.model_validate(options)
    given = [item if isinstance(item, Input) else Input(item, shared) for item in inputs]
    spec.check_inputs([(item.role, item.kind) for item in given])
    run = ANALYSES[spec.analysis].load()

    started = time.perf_counter()
    gathered = gather(given)
    read = time.perf_counter()
    with noting_gpus() as gpus:
        outcome = run(replace(gathered.inputs(), measured_at=measured_at), spec, progress)
    if gpus:
        outcome = replace(outcome, result=outcome.result.model_copy(update={"device": gpus[0]}))
    return Run(
        spec=spec,
        outcome=outcome,
        warnings=[*gathered.warnings, *outcome.warnings],
        read=gathered.read,
        read_s=read - started,
        compute_s=time.perf_counter() - read,
        measured_at=measured_at,
    )


def load_all(*, backwards: bool = False) -> None:
    """Import every reader and analysis, which compiles its kernels or finds them in the cache.

    Two processes that go opposite ways share the compiling.
    """
    loads = [load_readers, *(analysis.load for analysis in ANALYSES.values())]
    for load in reversed(loads) if backwards else loads:
        load()
