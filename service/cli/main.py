"""The commands and their options."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from store.settings import Settings

app = typer.Typer(
    help="Takes signals apart. Settings also come from SIGFACTOR_* environment variables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
keys = typer.Typer(help="Tenants' keys.", no_args_is_help=True)
app.add_typer(keys, name="keys")

DataDir = Annotated[
    Path | None, typer.Option(help="Where uploads, results and Redis's files live.")
]
Host = Annotated[str | None, typer.Option(help="The address to listen on; loopback by default.")]
Port = Annotated[int | None, typer.Option(help="8000 by default; 0 takes a free one.")]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Short jobs at once; by default, the cores.")
]


class QueueName(StrEnum):
    short = "short"
    long = "long"


@contextmanager
def _settings(**options: object) -> Iterator["Settings"]:
    """The settings, with errors shown as one line. Options reach children by the environment."""
    from pydantic import ValidationError

    from store.errors import Refusal, StartupError
    from store.settings import Settings

    os.umask(0o077)
    for name, value in options.items():
        if value is not None:
            os.environ[f"SIGFACTOR_{name.upper()}"] = str(value)
    try:
        settings = Settings()
    except ValidationError as error:
        wrong = (f"SIGFACTOR_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise SystemExit("\n".join(wrong)) from None
    try:
        yield settings
    except StartupError as error:
        raise SystemExit(str(error)) from None
    except Refusal as error:
        raise SystemExit(error.detail) from None


@app.command()
def serve(
    data_dir: DataDir = None, host: Host = None, port: Port = None, workers: Workers = None
) -> None:
    """Run the whole service on this machine: Redis, the workers and the API."""
    from service.cli.roles import serve_all

    with _settings(data_dir=data_dir, host=host, port=port) as settings:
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

    with _settings(data_dir=data_dir, host=host, port=port) as settings:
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

    with _settings(data_dir=data_dir) as settings:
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


@keys.command("create")
def create_key(tenant: str, data_dir: DataDir = None) -> None:
    """Make a key for a tenant. It is shown this once, alone on the last line."""
    from service.cli.keys import with_keys

    with _settings(data_dir=data_dir) as settings:
        record, key = with_keys(settings, lambda store: store.create(tenant))
    typer.echo(f"{record.id} for {record.tenant}:", err=True)
    typer.echo(key)


@keys.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Show each key's id, tenant and date."""
    from service.cli.keys import with_keys

    with _settings(data_dir=data_dir) as settings:
        for record in with_keys(settings, lambda store: store.all()):
            typer.echo(f"{record.id}  {record.tenant}  {record.created_at:%Y-%m-%d}")


@keys.command("revoke")
def revoke_key(
    key: Annotated[str, typer.Argument(help="The key's id, or the key.")], data_dir: DataDir = None
) -> None:
    """Stop a key from working, at once. Its tenant's data stays."""
    from service.cli.keys import with_keys

    with _settings(data_dir=data_dir) as settings:
        record = with_keys(settings, lambda store: store.revoke(key))
    typer.echo(f"Revoked {record.id} of {record.tenant}.")
