"""The Redis that `serve` runs as a child."""

import re
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from service.cli import conda
from service.cli.supervisor import Child, Supervisor
from store.connection import OUTAGE, connect, local_socket
from store.errors import StartupError
from store.settings import Settings

_CONFIGURATION = {
    "port": "0",
    "unixsocketperm": "600",
    # A write is on disk before Redis answers.
    "appendonly": "yes",
    "appendfsync": "always",
    # A snapshot would keep a copy of erased records.
    "save": "",
    # Plain commands load in any later or earlier Redis; the binary preamble does not.
    "aof-use-rdb-preamble": "no",
    "maxmemory-policy": "noeviction",
    "loglevel": "warning",
    "logfile": "redis.log",
}


def redis_command(folder: Path, socket: Path) -> list[str]:
    options = {**_CONFIGURATION, "dir": str(folder), "unixsocket": str(socket)}
    return [_binary(), *(word for name, value in options.items() for word in (f"--{name}", value))]


def start_redis(settings: Settings, supervisor: Supervisor) -> None:
    folder = settings.data_dir / "redis"
    folder.mkdir(mode=0o700, exist_ok=True)
    child = Child("redis", redis_command(folder, local_socket(settings)), stops_last=True)
    supervisor.start(child)
    while not redis_answers(settings):
        if not child.running:
            raise StartupError(f"Redis did not start. {folder / 'redis.log'} says why.")
        time.sleep(0.02)


def redis_answers(settings: Settings) -> bool:
    with suppress(*OUTAGE), connect(settings) as db:
        db.dbsize()  # unlike a ping, refused while Redis loads its file
        return True
    return False


def _binary() -> str:
    on_path = shutil.which("redis-server")
    if on_path:
        banner = subprocess.run([on_path, "--version"], capture_output=True, text=True).stdout
        if (major := re.search(r"v=(\d+)", banner)) and int(major[1]) >= 7:
            return on_path
    try:
        return str(conda.install("redis-server") / "redis-server")
    except Exception as error:
        raise StartupError(
            f"Redis could not be installed: {error}\nPut redis-server (7 or later) on PATH, "
            "or set SIGFACTOR_REDIS_URL."
        ) from error
