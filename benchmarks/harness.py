"""What every benchmark shares. A `bench_NAME` module has `rows()`, which yields `Row`s."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Value = TypeVar("Value")

DATA = Path(os.environ.get("SIGFACTOR_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")


@dataclass(frozen=True, slots=True)
class Row:
    what: str
    ours: str = ""
    peer: str = ""
    figure: str = ""
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True, slots=True)
class Table:
    """What `rows()` yields instead, for figures that need columns of their own."""

    header: Sequence[str]
    lines: Sequence[Sequence[str]]


def speedup(what: str, ours_s: float, peer_s: float, target: float | None, note: str = "") -> Row:
    ratio = peer_s / ours_s
    return Row(
        what,
        ours=duration(ours_s),
        peer=duration(peer_s),
        figure=f"{ratio:.3g}x{f'; {note}' if note else ''}",
        target=f"{target:g}x" if target else "",
        met=ratio >= target if target else None,
    )


def share(what: str, ours_s: float, peer_s: float, most: float) -> Row:
    ratio = ours_s / peer_s
    figure = f"{ratio:.2f} of its time"
    return Row(what, duration(ours_s), duration(peer_s), figure, f"{most:g}", ratio <= most)


def within(what: str, seconds: float, target_s: float) -> Row:
    return Row(what, duration(seconds), target=duration(target_s), met=seconds <= target_s)


def skipped(what: str) -> Row:
    return Row(what, figure="skipped: set SIGFACTOR_TEST_DATA to the real recordings")


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def best_of(repeats: int, action: Callable[[], Value]) -> tuple[Value, float]:
    """The action's value and its shortest time on the clock."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        value = action()
        times.append(time.perf_counter() - started)
    return value, min(times)


def best_within(action: Callable[[], Value], most: int = 7) -> tuple[Value, float]:
    """The value and time of its quickest run. It runs again until 4 s are spent."""
    runs = [best_of(1, action)]
    while len(runs) < most and sum(seconds for _, seconds in runs) < 4:
        runs.append(best_of(1, action))
    return min(runs, key=lambda run: run[1])
