"""The commands and their options."""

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
    from sigfactor.catalog import load_all

    load_all()


@app.command()
def run(
    analysis: Annotated[str, typer.Argument(help="Such as inspect, nmf or synergies.")],
    files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)],
    spec: Annotated[str, typer.Option(help="The analysis's parameters, as JSON.")] = "{}",
    options: Annotated[str, typer.Option(help="Reading options, as JSON.")] = "{}",
    json: Annotated[bool, typer.Option("--json", help="Print the result alone.")] = False,
) -> None:
    """Run an analysis in this process, with no server."""
    from service.cli.run import run_here

    run_here(analysis, files, spec, options, as_json=json)


@app.command()
def sample(path: Annotated[Path, typer.Argument(dir_okay=False)] = Path("walk.csv")) -> None:
    """Write a generated EMG recording of walking, to try the service with."""
    from service.cli.sample import write_sample

    write_sample(path)


app.add_typer(admin.app)
