"""Runs a task in this process."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from service.cli.running.task import JOB_FILE, REPORTS, Done, Failure, Task
from sigfactor.analyses.base import Role
from sigfactor.analyses.outcome import Earlier, Progress
from sigfactor.catalog import ANALYSES
from sigfactor.errors import InputError
from sigfactor.readers.options import ReadOptions
from sigfactor.reporting import Subject, report_file
from sigfactor.reports.formats import FACTORS
from sigfactor.runner import Input, Run, analyze
from sigfactor.versions import versions


def run_here(task: Task, progress: Progress) -> Done:
    inputs = [input_of(role, Path(given), task.options) for role, given in task.inputs]
    try:
        run = analyze(task.spec, *inputs, progress=progress)
    except InputError as error:
        raise Failure(error.code, error.detail) from error
    job = {
        "spec": run.spec.model_dump(mode="json", by_alias=True),
        "labels": task.labels,
        "result": run.outcome.result.model_dump(mode="json"),
        "warnings": [asdict(warning) for warning in run.warnings],
        "timings": {"read_s": run.read_s, "compute_s": run.compute_s},
    }
    artifacts = run.outcome.artifacts()
    described = cache(lambda: list(_described(inputs, run)))  # checksums, only if they are kept

    def save(name: str, path: Path) -> None:
        if name == JOB_FILE:
            path.write_text(json.dumps({**job, "inputs": described(), "versions": versions()}))
            return
        subject = Subject(run.as_input(), run.warnings, described(), task.labels, versions())
        file = artifacts.get(name) or report_file(subject, name)
        with path.open("wb") as stream:
            file.write(stream)

    return Done(job, [JOB_FILE, *artifacts, *REPORTS], save)


def input_of(role: Role, path: Path, options: ReadOptions) -> Input:
    """A file, or the earlier run in a folder."""
    if not path.is_dir():
        return Input(path, options if role == "data" else ReadOptions(), role, path.name)
    try:
        job = json.loads((path / JOB_FILE).read_text())
        analysis = ANALYSES[job["spec"]["analysis"]]
        spec, result = analysis.spec(**job["spec"]), analysis.result(**job["result"])
        with np.load(path / FACTORS) as arrays:
            return Input(Earlier(spec, result, dict(arrays), path.name), role=role)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Failure("invalid_inputs", f"{path} is not a folder that --out wrote.") from error


def _described(inputs: list[Input], run: Run) -> Iterator[Mapping[str, Any]]:
    for item, read in zip(inputs, run.read, strict=True):
        if isinstance(item.source, Earlier):
            yield {"job": item.source.id, "role": item.role}
        elif isinstance(item.source, Path):
            with item.source.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            file_facts = {"name": item.name, "bytes": item.source.stat().st_size, "sha256": sha256}
            options = item.options.model_dump(exclude_none=True)
            yield {"role": item.role, **options, **file_facts, "read": read}
