"""`sigfactor demo`: every analysis on generated recordings, through a real service."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from service.cli.running.command import Runner, runner_for
from service.cli.running.output import headline, progress_bar, save_all, say
from service.cli.running.task import Failure, Task
from service.cli.supervisor import python_module
from sigfactor.analyses.base import Role
from sigfactor.catalog import SPEC_ADAPTER
from sigfactor.readers.options import ReadOptions
from sigfactor.simulate.samples import CONTROLS, write_all
from sigfactor.simulate.vibration import Machine
from store.keys import new_key


def run_demo(out: Path, url: str | None) -> None:
    recordings = out / "recordings"
    if out.exists() and any(out.iterdir()) and not recordings.is_dir():
        raise Failure("cannot_write", f"{out} holds other files. Choose another --out.")
    write_all(recordings)
    with _service(url) as (address, key), runner_for(address, key) as runner:
        _tour(_Guide(runner, out))
    say(
        f"The recordings are in {recordings}. Each folder beside it has the PDF and the tables too."
    )


class _Guide:
    def __init__(self, runner: Runner, out: Path) -> None:
        self._runner = runner
        self._out = out

    def run(
        self, spec: dict[str, Any], *inputs: tuple[Role, str], shown: bool = True, **options: Any
    ) -> str:
        """Returns the job's id."""
        paths = [
            (role, name if name.startswith("job_") else str(self._out / "recordings" / name))
            for role, name in inputs
        ]
        task = Task(
            SPEC_ADAPTER.validate_python(spec), paths, ReadOptions(**options), {"demo": "yes"}
        )
        with progress_bar(task.spec.analysis) as progress:
            done = self._runner(task, progress)
        if shown:
            save_all(done, folder := self._out / task.spec.analysis)
            say(f"{task.spec.analysis}: {headline(done)}\n  {folder / 'report.html'}\n")
        return str(done.job["id"])

    def visit(self, name: str, *, shown: bool) -> str:
        files: list[tuple[Role, str]] = [("data", f"{name}.csv"), ("events", f"{name}-events.csv")]
        return self.run({"analysis": "synergies"}, *files, shown=shown)


def _tour(guide: _Guide) -> None:
    guide.run({"analysis": "inspect"}, ("data", "walk.csv"))
    patient = guide.visit("patient", shown=True)
    controls: list[tuple[Role, str]] = [
        ("data", guide.visit(name, shown=False)) for name in CONTROLS
    ]
    cohort = guide.run({"analysis": "cohort"}, *controls)
    guide.run({"analysis": "compare"}, ("data", patient), ("reference", cohort))

    bearing = {"analysis": "bearing", "shaft_hz": Machine().shaft_hz, "orders": Machine().orders}
    baseline = guide.run(bearing, ("data", "healthy.wav"), shown=False, unit="g")
    guide.run(bearing, ("data", "worn.wav"), ("reference", baseline), unit="g")

    guide.run({"analysis": "fmri"}, ("data", "bold.nii.gz"), ("events", "events.tsv"))
    guide.run({"analysis": "ica", "highpass_hz": 1, "remove": [0]}, ("data", "eeg.edf"))
    guide.run({"analysis": "nmf"}, ("data", "matrix.npy"))
    guide.run({"analysis": "shift_nmf", "rank": 3}, ("data", "delayed.npy"), rate_hz=1000)
    guide.run({"analysis": "robust_nmf"}, ("data", "impulses.wav"))


@contextmanager
def _service(url: str | None) -> Iterator[tuple[str, str | None]]:
    """An address and a key. Without a URL, a service of our own that touches no other's store."""
    if url:
        yield url, None
        return
    say("Starting a service for the occasion. A first start compiles the solvers.\n", aside=True)
    kept = {k: v for k, v in os.environ.items() if not k.startswith("SIGFACTOR_") or "CACHE" in k}
    key = new_key()
    with (
        tempfile.TemporaryDirectory() as folder,
        (log := Path(folder) / "log").open("w") as errors,
        subprocess.Popen(
            python_module("service.cli", "serve", "--data-dir", folder, "--port", 0),
            env=kept | {"SIGFACTOR_API_KEY": key},
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as service,
    ):
        try:
            addresses = (re.search(r"ready at (\S+)", line) for line in service.stdout or ())
            if not (address := next(filter(None, addresses), None)):
                raise Failure(
                    "unreachable", f"The service did not start.\n{log.read_text()}", status=3
                )
            yield address[1], key
        finally:
            service.terminate()
            service.communicate()
