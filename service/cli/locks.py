"""File locks, which the system lets go when their last holder dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from service.cli.watchdog import alive
from store.errors import StartupError

_LEFTOVERS_S = 20


@contextmanager
def lock_file(path: Path) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def lock_data_folder(folder: Path) -> int:
    """Returns the lock's descriptor. Children inherit it, so it is held until the last has gone."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise StartupError(f"The data folder cannot be written: {error}") from error
    deadline = time.monotonic() + _LEFTOVERS_S
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.pwrite(lock, f"{os.getpid():<20}".encode(), 0)
            return lock
        holder = int(os.pread(lock, 20, 0) or 0)
        if alive(holder):
            raise StartupError(
                f"Process {holder} already serves {folder}. Stop it, or choose another --data-dir."
            )
        # The holder was killed outright, and its watchdog is stopping its children.
        if time.monotonic() > deadline:
            raise StartupError(
                f"Processes of an earlier run still hold {folder / 'lock'}. Stop them first."
            )
        time.sleep(0.05)
