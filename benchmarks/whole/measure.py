"""One case through the library, the command, HTTP and the peer, all on one core."""

import json
import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.harness import best_within
from benchmarks.whole.cases import EARLIER, Made, Series
from sigfactor.client import Client, Input
from tests.support.live import COMMAND

# A peer is stopped once it has had both this long, and so many times our command's time.
_PATIENCE_S, _PATIENCE = 15, 4


@dataclass(frozen=True, slots=True)
class Process:
    seconds: float
    peak_bytes: int
    printed: str
    stopped: bool = False


@dataclass(frozen=True, slots=True)
class Peer:
    script: Process
    seconds: float  # after its imports
    score: float | None  # None if it was stopped


@dataclass(frozen=True, slots=True)
class Measured:
    library_s: float
    two_cores_s: float | None
    growth_bytes: int
    stages_s: dict[str, float]
    command: Process
    http_s: float
    score: float | None
    peer: Peer | None


def measure(series: Series, made: Made, client: Client, folder: Path) -> Measured:
    spec, options, found = json.dumps(series.spec), json.dumps(series.options), folder / "found.npz"
    given = [f"{role}={path}" for role, path in made.inputs]
    library = json.loads(_fresh(_module("probe", spec, options, found, *given)).printed)
    score = made.score(np.load(found)) if series.quality else None

    words = [path if role == "data" else f"--{role}={path}" for role, path in made.inputs]
    words += ["--spec", spec, "--options", options, "--json"]
    command, _ = best_within(lambda: _fresh([*COMMAND, "run", series.spec["analysis"], *words]), 3)
    timings, http_s = _over_http(series, made, client)
    stages_s = {stage: share * library["seconds"] for stage, share in library["shares"].items()}
    stages_s["write"] = timings["write_s"]
    stages_s["service"] = http_s - sum(
        timings[f"{part}_s"] for part in ("read", "compute", "write")
    )
    return Measured(
        library_s=library["seconds"],
        two_cores_s=library.get("two_cores_s"),
        growth_bytes=library["growth"],
        stages_s=stages_s,
        command=command,
        http_s=http_s,
        score=score,
        peer=_peer(series, made, found, command.seconds) if series.quality else None,
    )


def _over_http(series: Series, made: Made, client: Client) -> tuple[dict[str, float], float]:
    """From the first byte of the upload to the result."""

    @cache
    def source(path: Path):
        if path not in EARLIER:
            return path
        analysis, inputs = EARLIER[path]
        return client.analyze({"analysis": analysis}, *as_inputs(inputs))

    def as_inputs(inputs):
        return [Input(source(path), role=role, **series.options) for role, path in inputs]

    inputs, jobs = as_inputs(made.inputs), []
    job, seconds = best_within(
        lambda: jobs.append(client.analyze(series.spec, *inputs)) or jobs[-1]
    )
    for each in jobs:
        each.erase()
    return job.document["timings"], seconds


def _peer(series: Series, made: Made, found: Path, ours_s: float) -> Peer:
    limit_s = max(_PATIENCE_S, _PATIENCE * ours_s)
    files = [path for _, path in made.inputs]
    command = _module("peers", series.spec["analysis"], json.dumps(series.spec), found, *files)
    runs = []
    script, _ = best_within(lambda: runs.append(_fresh(command, limit_s)) or runs[-1], 3)
    if script.stopped:
        return Peer(script, limit_s, None)
    return Peer(script, min(float(run.printed) for run in runs), made.score(np.load(found)))


def _module(name: str, *arguments: object) -> list[object]:
    return [sys.executable, "-m", f"benchmarks.whole.{name}", *arguments]


def _fresh(command: list[object], limit_s: float | None = None) -> Process:
    """The limit counts from the first line that the process prints."""
    started, peak, ended = time.perf_counter(), 0, threading.Event()
    with subprocess.Popen(list(map(str, command)), stdout=-1, stderr=-1, text=True) as process:

        def watch() -> None:
            # The peak that wait4 reports would start from our own, so ask while it runs.
            nonlocal peak
            while not ended.wait(0.02):
                peak = max(peak, _peak_bytes(process.pid))

        threading.Thread(target=watch).start()
        try:
            if limit_s:
                os.read(process.stdout.fileno(), 1)
            printed, errors = process.communicate(timeout=limit_s)
        except subprocess.TimeoutExpired:
            process.kill()
            return Process(time.perf_counter() - started, peak, "", stopped=True)
        finally:
            ended.set()
    assert process.returncode == 0, errors
    return Process(time.perf_counter() - started, peak, printed)


def _peak_bytes(pid: int) -> int:
    try:
        return 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
    except (OSError, IndexError):  # it has ended
        return 0
