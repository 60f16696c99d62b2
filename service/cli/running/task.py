"""What the command was asked to run, and what came of it, wherever it ran."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sigfactor.analyses.base import Role, Spec
from sigfactor.readers.options import ReadOptions

JOB_FILE = "job.json"
REPORTS = ("report.html", "report.pdf")


@dataclass(frozen=True, slots=True)
class Task:
    spec: Spec
    inputs: Sequence[tuple[Role, str]]  # each a file, an earlier --out folder or a job's id
    options: ReadOptions  # for the data files
    labels: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return Path(self.inputs[0][1]).name


@dataclass(frozen=True, slots=True)
class Done:
    job: Mapping[str, Any]  # with the fields that the API gives a job
    files: Sequence[str]
    save: Callable[[str, Path], object]  # writes the named file to a path


class Failure(Exception):
    def __init__(self, code: str, detail: str, *, status: int = 1) -> None:
        super().__init__(f"{code}: {detail}")
        self.code = code
        self.detail = detail
        self.status = status
