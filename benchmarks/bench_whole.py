"""Every analysis through the library, the command and HTTP, at three sizes, beside its peer."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import Table, duration
from benchmarks.whole.cases import SERIES, Series
from benchmarks.whole.measure import Measured, measure
from sigfactor.client import Client
from tests.support.live import Service

STAGES = ("read", "prepare", "solve", "validate", "write", "service")
Line = tuple[Series, str, Measured]


def rows(only: str = "") -> Iterator[Table]:
    lines: list[Line] = []
    with (
        _one_core(),
        tempfile.TemporaryDirectory() as home,
        Service(Path(home), workers=1) as service,
        Client(service.address, service.key) as client,
    ):
        for series in (series for series in SERIES if only in series.name):
            for size in series.sizes:
                with tempfile.TemporaryDirectory() as folder:
                    made = series.make(Path(folder), size)
                    lines.append((series, made.shape, measure(series, made, client, Path(folder))))
                    print(*_times(*lines[-1])[:5], sep="; ", file=sys.stderr)  # as progress

    yield Table(
        ("Task", "Input", "Library", "Command", "HTTP", "Peak", *map(str.title, STAGES)),
        [_times(*line) for line in lines],
    )
    yield Table(
        ("Task", "Input", "Peer", "As a script", "Its peak", "Library", "Command", "HTTP", "Error"),
        [_against_peer(*line) for line in lines if line[2].peer],
    )
    groups = ([line for line in lines if line[0] is series] for series in SERIES)
    yield Table(
        ("Task", "Ten times the data: library", "Command", "HTTP", "Memory", "Two cores"),
        [_scaling(group) for group in groups if group],
    )


@contextmanager
def _one_core() -> Iterator[None]:
    """Every process started meanwhile sees one core, and sizes its threads to it."""
    cores = sorted(os.sched_getaffinity(0))
    os.environ["BENCH_CORES"] = json.dumps(cores)
    os.sched_setaffinity(0, cores[:1])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _megabytes(count: int) -> str:
    return f"{count / 1e6:,.0f} MB"


def _ours_s(ours: Measured) -> tuple[float, float, float]:
    return ours.library_s, ours.command.seconds, ours.http_s


def _times(series: Series, shape: str, ours: Measured) -> list[str]:
    stages = (f"{1000 * s:,.0f}" if (s := ours.stages_s.get(stage)) else "" for stage in STAGES)
    peak = _megabytes(ours.command.peak_bytes)
    return [series.name, shape, *map(duration, _ours_s(ours)), peak, *stages]


def _against_peer(series: Series, shape: str, ours: Measured) -> list[str]:
    peer = ours.peer
    over = "over " * peer.script.stopped
    theirs_s = peer.seconds, peer.script.seconds, peer.seconds
    return [
        series.name,
        shape,
        *(over + duration(seconds) for seconds in theirs_s[:2]),
        _megabytes(peer.script.peak_bytes),
        *(f"{over}{a / b:.1f}x" for a, b in zip(theirs_s, _ours_s(ours), strict=True)),
        f"{series.quality} {ours.score:.4g}" + ("" if over else f" against {peer.score:.4g}"),
    ]


def _scaling(group: list[Line]) -> list[str]:
    series, _, large = group[-1]
    growth = [""] * 4
    if len(group) == 3:
        usual = group[1][2]
        sizes = ((*_ours_s(each), max(each.growth_bytes, 1)) for each in (large, usual))
        growth = [f"{a / b:.1f}x" for a, b in zip(*sizes, strict=True)]
    gain = f"{large.library_s / large.two_cores_s:.2f}x" if large.two_cores_s else ""
    return [series.name, *growth, gain]
