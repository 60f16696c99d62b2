"""The time and size of reports, for a usual recording and one ten times as long."""

import io
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Row, best_of, duration
from sigfactor.readers.options import ReadOptions
from sigfactor.reporting import Subject, report_file
from sigfactor.runner import Input, Run, analyze
from sigfactor.simulate.emg import both_legs, walking_emg
from sigfactor.simulate.fmri import task_scan
from sigfactor.simulate.mixtures import blinking_eeg
from sigfactor.simulate.shifts import delayed_muscles
from sigfactor.simulate.vibration import ORDERS_6205, Machine

_MOST_S, _MOST_BYTES = 2, 2_000_000
_LOADING = (
    "import time, sigfactor.reporting; start = time.perf_counter(); "
    "import sigfactor.reports.page, sigfactor.reports.pdf, sigfactor.analyses.synergies.figures; "
    "print(time.perf_counter() - start)"
)


def _synergies(scale: int) -> Run:
    walk = partial(walking_emg, seconds=10 * scale)
    trials = (both_legs(walk(side="left", seed=n), walk(side="right", seed=n)) for n in range(3))
    return analyze({"analysis": "synergies"}, *trials)


def _vibration(spec: dict[str, object], scale: int) -> Run:
    machine = Machine(seconds=5 * scale)
    x = machine.healthy() + machine.fault("inner")
    return analyze(spec, Input(x, ReadOptions(rate_hz=machine.rate_hz, unit="g")))


def _ica(scale: int) -> Run:
    return analyze({"analysis": "ica", "remove": [0]}, blinking_eeg(32, 120 * scale)[0])


def _fmri(scale: int) -> Run:
    side = np.cbrt(scale)
    shape = round(40 * side), round(48 * side), round(24 * side)
    return analyze({"analysis": "fmri"}, task_scan(shape).recording())


def _nmf(scale: int) -> Run:
    return analyze({"analysis": "nmf"}, delayed_muscles(samples=20_000 * scale).trials[0])


_BEARING = {"analysis": "bearing", "shaft_hz": Machine.shaft_hz, "orders": ORDERS_6205}
_RUNS: dict[str, Callable[[int], Run]] = {
    "synergies, 24 muscles in 3 trials of 10 s": _synergies,
    "bearing, 5 s": partial(_vibration, _BEARING),
    "robust_nmf, 5 s": partial(_vibration, {"analysis": "robust_nmf"}),
    "ica, 32 channels for 2 min": _ica,
    "fmri, 40 x 48 x 24 x 120": _fmri,
    "nmf, 12 x 20,000": _nmf,
}


def _size(subject: Subject, name: str) -> int:
    file = io.BytesIO()
    report_file(subject, name).write(file)
    return file.tell()


def rows() -> Iterator[Row]:
    for what, make in _RUNS.items():
        for scale in (1, 10):
            run = make(scale)
            subject = Subject(run.as_input(), run.warnings)
            (html, html_s), (pdf, pdf_s) = (
                best_of(2, partial(_size, subject, name)) for name in ("report.html", "report.pdf")
            )
            yield Row(
                f"Report of {what}{', times ten' * (scale > 1)}: HTML; PDF",
                ours=f"{duration(html_s)}; {duration(pdf_s)}",
                figure=f"{html / 1e6:.2f} MB; {pdf / 1e6:.2f} MB",
                target="2 s, 2 MB",
                met=max(html_s, pdf_s) < _MOST_S and max(html, pdf) < _MOST_BYTES,
            )
    loading = subprocess.run([sys.executable, "-c", _LOADING], capture_output=True, check=True)
    yield Row("Loading the drawing libraries, once a process", duration(float(loading.stdout)))
