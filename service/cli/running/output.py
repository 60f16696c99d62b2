"""Shows and saves what came of a task."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from service.cli.running.task import JOB_FILE, Done, Failure
from sigfactor.catalog import ANALYSES
from sigfactor.reporting import finding
from sigfactor.reports.key_figures import key_figures


def say(text: str, *, aside: bool = False) -> None:
    """A file's names are text here too: no escape code in them reaches the terminal."""
    plain = "".join(char if char.isprintable() or char == "\n" else " " for char in text)
    print(plain, file=sys.stderr if aside else sys.stdout, flush=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        bar = bars.add_task(ascii(title)[1:-1] if not title.isprintable() else title, total=1)
        yield lambda done: bars.update(bar, completed=done)


def headline(done: Done) -> str:
    analysis = ANALYSES[done.job["spec"]["analysis"]]
    with suppress(ValidationError):  # a server of a later version may give fields that we lack
        return finding(analysis.spec(**done.job["spec"]), analysis.result(**done.job["result"]))
    return "Succeeded."


def summary(done: Done) -> str:
    figures = {name: v for name, v in key_figures(done.job["result"]).items() if v is not None}
    if "id" in done.job:
        figures = {"job": done.job["id"], **figures}
    # A sentence in the result is already part of the headline.
    shown = {name: f"{v:.4g}" if isinstance(v, float) else str(v) for name, v in figures.items()}
    shown = {name: text for name, text in shown.items() if len(text) <= 60}
    width = max(map(len, shown), default=0)
    return "\n".join([headline(done), "", *(f"  {n:{width}}  {text}" for n, text in shown.items())])


def save_all(done: Done, folder: Path) -> None:
    """An earlier run's files are replaced. Anybody else's are not."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        clashes = [name for name in done.files if (folder / name).exists()]
        if clashes and JOB_FILE not in clashes:
            raise Failure("cannot_write", f"{folder / clashes[0]} exists. Choose another --out.")
        for name in done.files:
            done.save(name, folder / name)
    except OSError as error:
        raise Failure("cannot_write", f"{folder}: {error.strerror}.") from error
