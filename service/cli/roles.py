"""Which processes `serve` and `worker` run."""

import os
import shlex
import socket
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import httpx

from service.cli.local_redis import start_redis
from service.cli.supervisor import Child, Supervisor, python_module
from sigfactor.errors import InputError
from sigfactor.threads import core_count
from store.connection import OUTAGE, connect
from store.errors import StartupError
from store.keys import new_key
from store.logs import configure_logs
from store.queues import QUEUES
from store.scripts import Scripts
from store.settings import Settings
from store.startup import prepare_store

_FAILED_STARTS = 3


def serve_all(settings: Settings, slots: int | None) -> None:
    configure_logs("supervisor")
    with Supervisor(settings.data_dir) as supervisor, bind(settings) as listener:
        if not settings.redis_url:
            start_redis(settings, supervisor)
        prepare_store(settings)
        if not settings.api_key and not settings.key_file.exists():
            _write_key(settings.key_file)
        _start_workers(supervisor, settings, QUEUES, slots)
        api = python_module("service.cli", "api", "--socket-fd", listener.fileno())
        supervisor.start(Child("api", api, descriptors=[listener.fileno()]))

        sample = settings.data_dir / "sample-walk.csv"
        if not sample.exists():
            print("Starting. The first start also compiles the solvers.", flush=True)
            subprocess.run(python_module("service.cli", "sample", sample), check=False)
        address = _address(listener)
        with httpx.Client(base_url=address, timeout=2, trust_env=False, verify=False) as client:
            supervisor.run(until=lambda: _ready(client, supervisor))
        print(_welcome(settings, address, sample), flush=True)
        supervisor.run()


def serve_workers(settings: Settings, queue: str | None, slots: int | None) -> None:
    configure_logs("supervisor")
    prepare_store(settings)
    with Supervisor() as supervisor:
        _start_workers(supervisor, settings, [queue] if queue else QUEUES, slots)
        supervisor.run()


def check_worker(settings: Settings) -> None:
    try:
        with connect(settings) as db:
            workers = Scripts(db).run("workers", queues=QUEUES)
    except OUTAGE as error:
        raise StartupError(f"Redis does not answer: {error}") from error
    here = f"{socket.gethostname()}/"
    if not any(worker.startswith(here) for queue in QUEUES for worker in workers[queue]):
        raise StartupError("No worker on this host is taking jobs.")


def bind(settings: Settings) -> socket.socket:
    """Bound but not listening, so that connections are refused until the API can answer."""
    listener = socket.socket(socket.AF_INET6 if ":" in settings.host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((settings.host, settings.port))
    except OSError as error:
        listener.close()
        raise StartupError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. "
            "Choose another --port."
        ) from error
    return listener


def _start_workers(
    supervisor: Supervisor, settings: Settings, queues: Sequence[str], slots: int | None
) -> None:
    """Short jobs get a core each. Long jobs run one at a time, on every core."""
    if settings.device == "gpu":
        _require_gpu()
    for queue in queues:
        count = (slots or core_count()) if queue == "short" else 1
        supervisor.start(Child(f"{queue} worker", python_module("workers", queue, count)))
    if settings.webhook_hosts and "short" in queues:
        supervisor.start(Child("courier", python_module("workers.courier")))


def _require_gpu() -> None:
    from sigfactor.devices import find_gpu  # loads NumPy

    try:
        find_gpu()
    except InputError as error:
        raise StartupError(error.detail) from error


def _write_key(path: Path) -> None:
    partial = path.with_suffix(".partial")
    with partial.open("w") as file:
        os.fchmod(file.fileno(), 0o600)
        print(new_key(), file=file, flush=True)
        os.fsync(file.fileno())
    partial.rename(path)


def _address(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _ready(client: httpx.Client, supervisor: Supervisor) -> bool:
    for child in supervisor.children:
        if child.restarts >= _FAILED_STARTS:
            raise StartupError(f"The {child.name} keeps exiting. Its messages are above.")
    with suppress(httpx.TransportError):
        answer = client.get("/readyz")
        # With storage low, results can still be read and erased.
        return answer.is_success or answer.json().get("code") == "storage_low"
    return False


def _welcome(settings: Settings, address: str, sample: Path) -> str:
    key_file = shlex.quote(str(settings.key_file))
    where = "SIGFACTOR_API_KEY" if settings.api_key else key_file
    key = "$SIGFACTOR_API_KEY" if settings.api_key else f"$(cat {key_file})"
    upload = shlex.quote(f"data=@{sample}")
    return (
        f"\nsigfactor is ready at {address} (the console; /docs is the API). Ctrl-C stops it.\n"
        f"Your key is in {where}\n\n"
        "Find the muscle synergies of a generated recording:\n\n"
        f"curl -sS {address}/v1/analyze -H \"Authorization: Bearer {key}\" -H 'Prefer: wait=60' "
        f'-F {upload} -F \'spec={{"analysis": "synergies"}}\'\n'
    )
