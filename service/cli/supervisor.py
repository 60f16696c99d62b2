"""Keeps child processes running, and takes them all down with it."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import NoReturn, Self

import structlog

from service.cli.locks import lock_data_folder
from service.cli.watchdog import stop_groups

_MAX_PAUSE_S = 10
_HEALTHY_AFTER_S = 5

log = structlog.get_logger()


def python_module(name: str, *arguments: object) -> list[str]:
    # -P keeps a folder named `store` or `service` in the current directory from shadowing ours.
    return [sys.executable, "-P", "-m", name, *map(str, arguments)]


@dataclass(slots=True)
class Child:
    name: str
    command: Sequence[str]
    stops_last: bool = False  # Redis, which the others need to hand their jobs back
    descriptors: Sequence[int] = ()
    process: subprocess.Popen[bytes] | None = None
    started: float = 0.0
    restarts: int = 0
    pause_s: float = 0.0
    due: float = 0.0

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None


class Supervisor:
    """A context in which children run. With a data folder, it is that folder's only one."""

    def __init__(self, data_dir: Path | None = None) -> None:
        self.children: list[Child] = []
        self._lock = [lock_data_folder(data_dir)] if data_dir else []
        self._watchdog = self._start_watchdog()

    def __enter__(self) -> Self:
        for stop in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # nohup
                signal.signal(stop, _exit)
        return self

    def __exit__(self, *_: object) -> None:
        stop_groups(self._rounds())
        for child in self.children:
            if child.process:
                child.process.wait()
        self._watchdog.kill()
        self._watchdog.communicate()
        for lock in self._lock:
            os.close(lock)

    def start(self, child: Child) -> None:
        self.children.append(child)
        self._spawn(child)

    def run(self, until: Callable[[], bool] = lambda: False) -> None:
        """Restart any child that exits. Celery gives up with status 0, so the status is ignored."""
        while not until():
            for child in self.children:
                if child.process and not child.running:
                    self._note_exit(child, child.process)
                if child.process is None and time.monotonic() >= child.due:
                    child.restarts += 1
                    self._spawn(child)
            if self._watchdog.poll() is not None:
                self._watchdog = self._start_watchdog()
                self._tell_watchdog()
            time.sleep(0.1)

    def _spawn(self, child: Child) -> None:
        # In a session of its own, so that Ctrl-C reaches only us and we choose the order.
        child.process = subprocess.Popen(
            child.command,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            pass_fds=[*self._lock, *child.descriptors],
        )
        child.started = time.monotonic()
        self._tell_watchdog()

    def _note_exit(self, child: Child, process: subprocess.Popen[bytes]) -> None:
        log.warning("a process exited", name=child.name, status=process.returncode)
        stop_groups([[process.pid]])  # its own children may have outlived it
        was_healthy = time.monotonic() - child.started > _HEALTHY_AFTER_S
        child.pause_s = 0 if was_healthy else min(2 * child.pause_s + 0.1, _MAX_PAUSE_S)
        child.process, child.due = None, time.monotonic() + child.pause_s
        self._tell_watchdog()

    def _rounds(self) -> list[list[int]]:
        return [
            [c.process.pid for c in self.children if c.process and c.stops_last == last]
            for last in (False, True)
        ]

    def _start_watchdog(self) -> subprocess.Popen[bytes]:
        command = python_module("service.cli.watchdog")
        return subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)

    def _tell_watchdog(self) -> None:
        assert self._watchdog.stdin
        with suppress(BrokenPipeError):  # it is started again, and told then
            self._watchdog.stdin.write(f"{json.dumps(self._rounds())}\n".encode())


def _exit(_number: int, _frame: FrameType | None) -> NoReturn:
    raise SystemExit(0)
