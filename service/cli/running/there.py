"""Runs a task on a server."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from service.cli.running.task import JOB_FILE, REPORTS, Done, Failure, Task
from sigfactor.client import Client, Input, JobFailed, ServiceError

_UNUSABLE_SERVICE = 3


@contextmanager
def as_failure() -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        about_input = isinstance(error, JobFailed) or error.problem.get("status") in (409, 413, 422)
        raise Failure(
            error.code, error.detail, status=1 if about_input else _UNUSABLE_SERVICE
        ) from error


def run_there(client: Client, task: Task, progress: Callable[[float], None]) -> Done:
    options = task.options.model_dump(exclude_none=True)
    with as_failure():
        inputs = [
            Input(Path(given), role=role, **(options if role == "data" else {}))
            if Path(given).exists()
            else Input(client.job(given), role=role)
            for role, given in task.inputs
        ]
        job = client.submit(
            task.spec.model_dump(exclude_unset=True, by_alias=True),
            *inputs,
            labels=task.labels,
            wait_s=0.5,
        )
        try:
            job.wait(progress=progress)
        except KeyboardInterrupt:
            job.cancel()
            raise

    def save(name: str, path: Path) -> None:
        if name == JOB_FILE:
            path.write_text(json.dumps(job.document))
        else:
            with as_failure():
                job.download(name, path)

    artifacts = [Path(artifact["name"]).name for artifact in job.artifacts]
    return Done(job.document, [JOB_FILE, *artifacts, *REPORTS], save)
