"""From the command's words to tasks, and through them one by one."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import typer
from pydantic import Json, ValidationError

from api_schemas.problems import describe, field_errors
from service.cli.running.output import headline, progress_bar, save_all, say, summary
from service.cli.running.task import Done, Failure, Task
from sigfactor.analyses.base import COMPANION_ROLES, Role
from sigfactor.catalog import AnySpec
from sigfactor.models import Model
from sigfactor.readers.options import ReadOptions
from sigfactor.reports.exports import Table, write_csv
from sigfactor.reports.key_figures import key_figures

Runner = Callable[[Task, Callable[[float], None]], Done]

_USAGE = 2


class _Typed(Model):
    spec: Json[dict[str, Any]]
    options: Json[ReadOptions]


class _Named(Model):
    spec: AnySpec


@contextmanager
def exit_on_failure() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        say(failure.detail if failure.status == _USAGE else str(failure), aside=True)
        raise typer.Exit(failure.status) from None


def _misuse(detail: str) -> Failure:
    return Failure("invalid_request", detail, status=_USAGE)


def plan_tasks(
    analysis: str,
    given: Mapping[Role, Sequence[str]],
    *,
    spec: str,
    options: str,
    labels: Sequence[str],
    each: bool,
    remote: bool,
) -> list[Task]:
    try:
        typed = _Typed.model_validate({"spec": _text(spec), "options": _text(options)})
        chosen = _Named.model_validate({"spec": typed.spec | {"analysis": analysis}}).spec
    except ValidationError as error:
        raise _misuse(describe(field_errors(error.errors()))) from None
    if not all(re.match("[^:]+:", label) for label in labels):
        raise _misuse("Write each --label as name:value.")
    for path in (path for paths in given.values() for path in paths):
        if not (Path(path).is_file() if remote else Path(path).exists()) and not (
            remote and re.fullmatch("job_[0-9a-f]{32}", path)
        ):
            raise _misuse(f"There is no file {path}.")

    groups = _with_companions(given)
    shared = [(role, path) for role in ("mask", "reference") for path in given[role]]
    if not (each or chosen.takes["data"].most == 1):
        groups = [[item for group in groups for item in group]]
    tags = {name: value for name, _, value in (label.partition(":") for label in labels)}
    return [Task(chosen, [*group, *shared], typed.options, tags) for group in groups]  # type: ignore[list-item]


def _text(given: str) -> str:
    try:
        return Path(given[1:]).read_text("utf-8-sig") if given.startswith("@") else given
    except (OSError, UnicodeError) as error:
        raise _misuse(f"Cannot read {given[1:]}: {error}") from None


def _with_companions(given: Mapping[Role, Sequence[str]]) -> list[list[tuple[Role, str]]]:
    groups: list[list[tuple[Role, str]]] = [[("data", path)] for path in given["data"]]
    for role in COMPANION_ROLES:
        if len(given[role]) not in (0, len(groups)):
            raise _misuse(f"Give --{role} once for each file, in the same order.")
        for group, path in zip(groups, given[role], strict=False):
            group.append((role, path))
    return groups


@contextmanager
def runner_for(url: str | None, key: str | None = None) -> Iterator[Runner]:
    if url is None:
        from service.cli.running.here import run_here

        yield run_here
        return
    from service.cli.running.there import as_failure, run_there
    from sigfactor.client import Client

    with as_failure(), Client(url, key) as client:
        yield partial(run_there, client)


def run_one(run: Runner, task: Task, out: Path | None, *, as_json: bool) -> None:
    files = sum(role == "data" and Path(path).is_file() for role, path in task.inputs)
    if files > 1:
        say(f"These {files} files are analysed together. --each takes them one by one.", aside=True)
    with progress_bar(task.name) as progress:
        done = run(task, progress)
    _warn(done, "")
    print(json.dumps(done.job["result"])) if as_json else say(summary(done))
    if out:
        save_all(done, out)
        say(f"The report is {out / 'report.html'}", aside=True)


def run_each(run: Runner, tasks: Sequence[Task], out: Path | None, *, as_json: bool) -> None:
    """One bad file fails alone."""
    rows: list[dict[str, Any]] = []
    seen: Counter[str] = Counter()
    with progress_bar(f"{len(tasks)} files") as progress:
        for index, task in enumerate(tasks):
            file = task.inputs[0][1]
            seen[task.name] += 1
            folder = task.name if seen[task.name] == 1 else f"{task.name} ({seen[task.name]})"
            try:
                done = run(task, partial(_overall, progress, index, len(tasks)))
                if out:
                    save_all(done, out / f"{folder}.results")
            except Failure as failure:
                if failure.status != 1:
                    raise
                line: dict[str, Any] = {"error": {"code": failure.code, "detail": failure.detail}}
                rows.append({"file": file, "error": failure.code})
                say(f"{file}: {failure}", aside=True)
            else:
                line = {"result": done.job["result"]}
                rows.append({"file": file, "error": None} | key_figures(done.job["result"]))
                _warn(done, f"{file}: ")
                if not as_json:
                    say(f"{file}: {headline(done)}")
            if as_json:
                print(json.dumps({"file": file, **line}), flush=True)
    if out:
        _write_table(rows, out / "results.csv")
    if any(row["error"] for row in rows):
        raise typer.Exit(1)


def _overall(progress: Callable[[float], None], before: int, tasks: int, share: float) -> None:
    progress((before + share) / tasks)


def _warn(done: Done, prefix: str) -> None:
    for warning in done.job["warnings"]:
        say(f"{prefix}warning {warning['code']}: {warning['detail']}", aside=True)


def _write_table(rows: list[dict[str, Any]], path: Path) -> None:
    columns = list({name: None for row in rows for name in row})
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        write_csv(Table(columns, [[row.get(name) for name in columns] for row in rows]), file)
    say(f"The table is {path}", aside=True)
