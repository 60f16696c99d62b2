"""The commands and their options."""

import atexit
import gc
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from service.cli import admin
from service.cli.options import DataDir, settings_from

app = typer.Typer(
    help="Takes signals apart. Settings also come from SIGFACTOR_* environment variables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Host = Annotated[str | None, typer.Option(help="The address to listen on; loopback by default.")]
Port = Annotated[int | None, typer.Option(help="8000 by default; 0 takes a free one.")]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Short jobs at once; by default, the cores.")
]
Companion = Annotated[list[str] | None, typer.Option(help="Once for each file, in order.")]


class QueueName(StrEnum):
    short = "short"
    long = "long"


@app.command()
def serve(
    data_dir: DataDir = None, host: Host = None, port: Port = None, workers: Workers = None
) -> None:
    """Run the whole service on this machine: Redis, the workers and the API."""
    from service.cli.roles import serve_all

    with settings_from(data_dir=data_dir, host=host, port=port) as settings:
        serve_all(settings, workers)


@app.command()
def api(
    data_dir: DataDir = None,
    host: Host = None,
    port: Port = None,
    socket_fd: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run the API alone, on the Redis at SIGFACTOR_REDIS_URL."""
    import socket

    from service.cli.roles import bind
    from service.server import run_api

    with settings_from(data_dir=data_dir, host=host, port=port) as settings:
        run_api(settings, socket.socket(fileno=socket_fd) if socket_fd else bind(settings))


@app.command()
def worker(
    queue: Annotated[QueueName | None, typer.Option(help="One queue; by default, both.")] = None,
    data_dir: DataDir = None,
    workers: Workers = None,
    check: Annotated[
        bool, typer.Option("--check", help="Start nothing; fail unless a worker runs on this host.")
    ] = False,
) -> None:
    """Run workers alone, on the Redis at SIGFACTOR_REDIS_URL."""
    from service.cli.roles import check_worker, serve_workers

    with settings_from(data_dir=data_dir) as settings:
        if check:
            check_worker(settings)
        else:
            serve_workers(settings, queue and queue.value, workers)


@app.command("compile")
def compile_kernels() -> None:
    """Compile the solvers now, rather than when a worker first starts."""
    from multiprocessing import get_context

    from sigfactor.runner import load_all

    other = get_context("spawn").Process(target=load_all, kwargs={"backwards": True})
    other.start()
    load_all()
    other.join()


@app.command()
def run(
    analysis: Annotated[str, typer.Argument(help="Such as inspect, synergies, bearing or ica.")],
    files: Annotated[
        list[str], typer.Argument(help="Recordings; or earlier runs, as --out folders or job ids.")
    ],
    spec: Annotated[str, typer.Option(help="The analysis's parameters: JSON, or @FILE.")] = "{}",
    options: Annotated[str, typer.Option(help="Reading options: JSON, or @FILE.")] = "{}",
    events: Companion = None,
    confounds: Companion = None,
    sidecar: Companion = None,
    mask: Annotated[str | None, typer.Option(help="A brain mask.")] = None,
    reference: Annotated[list[str] | None, typer.Option(help="An earlier run.")] = None,
    each: Annotated[bool, typer.Option("--each", help="One analysis per file.")] = False,
    out: Annotated[Path | None, typer.Option(help="A folder for the report and tables.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the result alone.")] = False,
    url: Annotated[
        str | None, typer.Option(help="Run on this server, with the key in SIGFACTOR_API_KEY.")
    ] = None,
    label: Annotated[list[str] | None, typer.Option(help="name:value")] = None,
) -> None:
    """Run an analysis in this process, or on a server.

    Exit status: 0 succeeded, 1 an analysis failed, 2 wrong usage, 3 the server cannot be used.
    """
    # Imports leave no garbage, and looking for it, then and at exit, takes a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from service.cli.running import command

    with command.exit_on_failure():
        tasks = command.plan_tasks(
            analysis,
            {
                "data": files,
                "events": events or [],
                "confounds": confounds or [],
                "sidecar": sidecar or [],
                "mask": [mask] if mask else [],
                "reference": reference or [],
            },
            spec=spec,
            options=options,
            labels=label or [],
            each=each,
            remote=url is not None,
        )
        with command.runner_for(url) as runner:
            if each or len(tasks) > 1:
                command.run_each(runner, tasks, out, as_json=json)
            else:
                command.run_one(runner, tasks[0], out, as_json=json)


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="Where the recordings and reports go.")] = Path(
        "sigfactor-demo"
    ),
    url: Annotated[
        str | None, typer.Option(help="Use this server, rather than start one for the occasion.")
    ] = None,
) -> None:
    """Run every analysis on generated recordings, through a real service, and keep the reports."""
    from service.cli.demo import run_demo
    from service.cli.running.command import exit_on_failure

    with exit_on_failure():
        run_demo(out, url)


@app.command()
def sample(
    path: Annotated[Path, typer.Argument(help="A new CSV file; with --all, a folder.")] = Path(
        "walk.csv"
    ),
    everything: Annotated[bool, typer.Option("--all", help="One for each analysis.")] = False,
) -> None:
    """Write a generated EMG recording of walking, to try the service with."""
    import shutil
    import tempfile

    from sigfactor.simulate.samples import write_all, write_walk

    with tempfile.TemporaryDirectory() as scratch:
        write_all(Path(scratch)) if everything else write_walk(Path(scratch, "walk"))
        targets = {
            made: path / made.name if everything else path for made in Path(scratch).iterdir()
        }
        for made, target in targets.items():
            if target.exists() and (target.is_dir() or target.read_bytes() != made.read_bytes()):
                raise SystemExit(f"{target} exists. Choose another place.")
        try:
            for made, target in targets.items():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(made, target)
        except OSError as error:
            raise SystemExit(f"Cannot write {path}: {error.strerror}.") from None


app.add_typer(admin.app)
