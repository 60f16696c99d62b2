"""Writes the fixture of this release's store: `python -m tests.support.stored_format`.

Run it once for each new format version, and never again for one that has been released.
"""

import json
import os
import shutil
import signal
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from sigfactor.catalog import ANALYSES
from sigfactor.client import Client, Input
from sigfactor.simulate.emg import walking_emg
from sigfactor.simulate.fmri import task_scan
from sigfactor.simulate.mixtures import ideal_mixture
from sigfactor.simulate.samples import write_scan
from sigfactor.simulate.shifts import delayed_muscles
from sigfactor.simulate.vibration import Machine
from store.startup import FORMAT_VERSION
from tests.support.jobs import QUICK, TINY_MATRIX
from tests.support.live import Service, until

TARGET = Path(__file__).parents[1] / "service" / "stored_formats" / f"{FORMAT_VERSION}.tar.xz"
ENDED = {"state": "ended"}


def _small(samples):
    return np.round(samples * 120 / np.abs(samples).max()).astype(np.int8)


def _run_everything(client, folder):
    """Returns requests that use these jobs as inputs."""

    def run(analysis, *inputs, spec=(), **options):
        return client.analyze(
            {"analysis": analysis, **dict(spec)}, *inputs, labels=ENDED, **options
        )

    def visit(person):
        emg = walking_emg(seconds=3, seed=person, person=person).recording.stream().data[:6]
        return run("synergies", _small(emg), rate_hz=1000)

    machine = Machine(seconds=1, rate_hz=12_800)
    vibration = _small(machine.healthy() + machine.fault("outer", ring_hz=4000))
    bearing = {"shaft_hz": machine.shaft_hz, "orders": machine.orders}
    write_scan(folder, task_scan(shape=(10, 10, 8), volumes=60))
    visits = [visit(person) for person in (1, 2)]
    references = [
        run("nmf", TINY_MATRIX, spec={"rank": 2}, pinned=True),
        run("ica", _small(ideal_mixture(3, 1000).X)),
        run("bearing", vibration, spec=bearing, rate_hz=machine.rate_hz),
        visits[0],
    ]
    cohort = run("cohort", *visits)
    comparison = run("compare", visits[0], Input(cohort, role="reference"))
    run("inspect", TINY_MATRIX)
    run("robust_nmf", TINY_MATRIX, spec={"rank": 2})
    delayed = _small(delayed_muscles(muscles=6, samples=600, rank=2).trials[0])
    run("shift_nmf", delayed, spec={"rank": 2}, rate_hz=1000)
    scan = folder / "bold.nii.gz", Input(folder / "events.tsv", role="events")
    run("fmri", *scan, spec={"components": 4})
    assert {job.spec["analysis"] for job in client.jobs()} == set(ANALYSES)
    return [
        *({"inputs": job.inputs, "spec": job.spec} for job in (cohort, comparison)),
        *(
            {"inputs": [*job.inputs, {"job": job.id, "role": "reference"}], "spec": job.spec}
            for job in references
        ),
    ]


def write(folder):
    fixture = folder / "fixture"
    fixture.mkdir()
    with Service(folder, workers=1) as service:
        api = service.tenant("clinic")
        with Client(service.address, api.key) as client:
            follow_ups = _run_everything(client, folder)
            request = {"inputs": [{"signal": client.upload(TINY_MATRIX).id}], "spec": QUICK}
        api.analyze(b"", QUICK, labels=json.dumps(ENDED))
        batch = api.post("/v1/batches", json={"jobs": [request]}, headers={"Prefer": "wait=60"})
        paths = ["/v1/jobs?label=state:ended", "/v1/signals", batch.headers["Location"]]
        answers = {path: api.get(path).json() for path in paths}

        workers = [service.child(queue).pid for queue in ("short", "long")]
        for worker in workers:
            os.killpg(worker, signal.SIGSTOP)
        until(lambda: not api.get("/readyz").is_success)
        queued = api.post("/v1/jobs", json=request, headers={"Idempotency-Key": "k"}).json()["id"]
        assert service.cli("backup", str(fixture / "backup.tar")).returncode == 0
        # The rewritten file holds the records alone, and not the names of this machine's workers.
        service.db.delete(
            "short", "long", *service.db.keys("workers:*"), *service.db.keys("held:*")
        )
        service.db.bgrewriteaof()
        until(lambda: not service.db.info("persistence")["aof_rewrite_in_progress"])
        for part in ("blobs", "redis/appendonlydir"):
            shutil.copytree(service.data_dir / part, fixture / "data" / part)
        for worker in workers:
            os.killpg(worker, signal.SIGKILL)

    stored = {"key": api.key, "retry": request, "queued": queued, "follow_ups": follow_ups}
    (fixture / "answers.json").write_text(json.dumps(stored | {"answers": answers}))
    TARGET.parent.mkdir(exist_ok=True)
    with tarfile.open(TARGET, "w:xz") as tar:
        for path in sorted(path for path in fixture.rglob("*") if path.is_file()):
            tar.add(path, path.relative_to(fixture))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch))
