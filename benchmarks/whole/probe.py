"""Times one case through the library, in a process of its own: SPEC OPTIONS OUT ROLE=FILE..."""

import json
import os
import re
import signal
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.harness import best_within
from service.cli.running.here import input_of
from sigfactor.readers.options import ReadOptions
from sigfactor.runner import analyze, load_all
from sigfactor.threads import limit_threads

# The first that matches a module on the stack. What matches none prepares or describes.
STAGES = {
    "read": r"sigfactor\.inputs",
    "validate": r"\.(validation|nulls|chance)\b",
    "solve": r"sigfactor\.solvers",
}


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def stage_shares(action):
    """Samples the stack. A signal waits for a kernel to return, so each counts its whole wait."""
    spent, last = Counter(), time.perf_counter()

    def sample(_, frame):
        nonlocal last
        modules = ""
        while frame:
            modules, frame = f"{modules} {frame.f_globals.get('__name__')}", frame.f_back
        stage = next((name for name, at in STAGES.items() if re.search(at, modules)), "prepare")
        spent[stage] += time.perf_counter() - last
        last = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, 2e-4)

    signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, 2e-4)
    action()
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    return {stage: seconds / spent.total() for stage, seconds in spent.items()}


def main(spec, options, out, *given):
    reading = ReadOptions(**json.loads(options))

    def run():
        pairs = (item.split("=", 1) for item in given)
        inputs = [input_of(role, Path(path), reading) for role, path in pairs]
        return analyze(json.loads(spec), *inputs)

    load_all()
    limit_threads(1)
    before, arrays = resident("VmRSS"), run().outcome.arrays
    figures = {"growth": resident("VmHWM") - before}
    np.savez(out, **{name: array for name, array in arrays.items() if name != "sources"})
    del arrays
    figures["seconds"] = best_within(lambda: bool(run()))[1]
    figures["shares"] = stage_shares(run)
    if figures["seconds"] > 0.3:
        os.sched_setaffinity(0, sorted(json.loads(os.environ["BENCH_CORES"]))[:2])
        limit_threads(2)
        figures["two_cores_s"] = best_within(lambda: bool(run()))[1]
    print(json.dumps(figures))


main(*sys.argv[1:])
