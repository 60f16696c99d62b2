"""Stops the supervisor's children when the supervisor goes, even if it is killed outright.

Each line on standard input lists the children's process groups, in rounds to stop one after
another. The end of the input means that the supervisor has gone.
"""

import json
import os
import signal
import sys
import time
from contextlib import suppress

import psutil

_PATIENCE_S = 6


def stop_groups(rounds: list[list[int]]) -> None:
    for leaders in rounds:
        _signal_groups(leaders, signal.SIGTERM)
        deadline = time.monotonic() + _PATIENCE_S
        while any(map(alive, leaders)) and time.monotonic() < deadline:
            time.sleep(0.02)
        _signal_groups(leaders, signal.SIGKILL)


def alive(pid: int) -> bool:
    with suppress(psutil.Error):
        return pid > 0 and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def _signal_groups(leaders: list[int], how: signal.Signals) -> None:
    for leader in leaders:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, how)


if __name__ == "__main__":
    latest = "[]"
    for line in sys.stdin:
        latest = line
    stop_groups(json.loads(latest))
