"""Backup, restore and retention."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

from tests.support.jobs import QUICK, TINY
from tests.support.live import Caller, Service, until


def test_a_backup_of_a_busy_service_restores_whole(service, api, tmp_path):
    repeated = {"content": TINY, "headers": {"Idempotency-Key": "k"}}
    signal = api.post("/v1/signals", **repeated).json()
    done = api.analyze(TINY, QUICK, labels='{"patient": "p17"}', pinned="true")
    request = {"jobs": [{"inputs": [{"signal": signal["id"]}], "spec": QUICK}]}
    held = service.hold(
        signal["id"], lambda: api.post("/v1/batches", json=request).json()["jobs"][0]
    )
    backup = str(tmp_path / "backup.tar")
    with ThreadPoolExecutor(1) as pool:
        copying = pool.submit(service.cli, "backup", backup)
        while not copying.done():
            api.delete(f"/v1/jobs/{api.analyze(TINY, QUICK)['id']}")
    held.release()
    assert copying.result().returncode == 0, copying.result().stderr
    restored = Service(tmp_path, workers=1)

    assert restored.cli("restore", backup).returncode == 0

    with restored:
        same = Caller(restored.address, api.key)
        assert same.get("/v1/jobs?label=patient:p17&status=succeeded").json()["items"] == [done]
        assert (
            same.get(done["artifacts"][0]["url"]).content
            == api.get(done["artifacts"][0]["url"]).content
        )
        assert same.post("/v1/signals", **repeated).json() == signal
        job = same.ended(held.id)
        assert job["result"] == done["result"] == api.ended(held.id)["result"]
        assert same.get(f"/v1/batches/{job['batch']}").json()["counts"]["succeeded"] == 1
        assert "not empty" in restored.cli("restore", backup).stderr

    (tmp_path / "cut.tar").write_bytes((tmp_path / "backup.tar").read_bytes()[:-12_288])
    assert "cut.tar" in Service(tmp_path / "new").cli("restore", str(tmp_path / "cut.tar")).stderr


def test_retention_takes_uploads_then_artifacts_then_records_but_spares_pins(service, api):
    pinned = api.analyze(TINY, QUICK, pinned="true")
    job = api.analyze(TINY, QUICK)
    api.get(job["conversions"][0]["url"])
    upload, kept_upload = (each["inputs"][0]["signal"] for each in (job, pinned))
    ours = (pinned["id"], kept_upload, job["id"], upload)

    def pass_days(days):
        for kind, aged in product(("uploads", "artifacts", "records"), ours):
            service.db.zadd(f"age:{kind}", {aged: -days * 86_400}, xx=True, incr=True)

    def files():
        return [name for name in service.blobs() if name.startswith(ours)]

    pass_days(2)
    until(lambda: api.get(f"/v1/signals/{upload}").status_code == 404)
    assert api.job(job["id"]) == job
    pass_days(2)
    expired = until(lambda: (now := api.job(job["id"]))["artifacts_expired"] and now)
    assert (expired["result"], expired["artifacts"]) == (job["result"], [])
    assert api.get(job["artifacts"][0]["url"]).json()["code"] == "artifacts_expired"
    pass_days(2)
    until(lambda: api.get(f"/v1/jobs/{job['id']}").status_code == 404)

    assert api.job(pinned["id"]) == pinned
    until(lambda: len(files()) == 1 + len(pinned["artifacts"]))
    assert api.delete(f"/v1/jobs/{pinned['id']}/pin").json()["pinned"] is False
    pass_days(1)  # what was spared is looked at again after an hour
    until(lambda: not files() and not api.get("/v1/jobs").json()["items"])
    assert api.get("/v1/account").json()["usage"]["stored_bytes"] == 0


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "data"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=48m,mode=700", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_low_or_full_disk_loses_no_job(small_disk):
    with Service(small_disk.parent, workers=1) as service:
        api = service.operator
        expected, signal_id = api.analyze(TINY, QUICK)["result"], api.upload(TINY)
        held = service.hold(signal_id, lambda: api.submit(signal_id, QUICK))
        stored = service.blobs()
        (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - 2**22))
        held.release()
        until(lambda: held.child.status() == "sleeping" and held.child.cpu_percent(0.3) < 2)
        assert (api.job(held.id)["status"], service.blobs()) == ("running", stored)  # it waits
        with pytest.raises(OSError, match="No space"):
            (small_disk / "filler").write_bytes(bytes(48 * 2**20))

        assert api.post("/v1/signals", content=TINY).json()["code"] in (
            "storage_low",
            "redis_unreachable",
        )
        until(lambda: "a process exited" in service.log)  # Redis, when it cannot write
        (small_disk / "filler").unlink()

        assert api.ended(held.id)["result"] == expected
        assert api.arrays({"id": held.id})["W"].shape == (6, 2)
