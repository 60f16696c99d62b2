"""Backup, restore and retention."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.jobs import BRIEF, NOISE, QUICK, TINY
from tests.support.live import Caller, Service, until

SECOND = 1 / 86_400  # in days


def test_a_backup_of_a_busy_service_restores_whole(service, api, tmp_path):
    repeated = {"content": NOISE, "headers": {"Idempotency-Key": "k"}}
    signal = api.post("/v1/signals", **repeated).json()
    done = api.analyze(TINY, QUICK, labels='{"patient": "p17"}', pinned="true")
    request = {"inputs": [{"signal": signal["id"]}], "spec": BRIEF}
    batch = api.post("/v1/batches", json={"jobs": [request]}).json()
    child = service.holder(batch["jobs"][0])
    child.suspend()
    backup = str(tmp_path / "backup.tar")
    with ThreadPoolExecutor(1) as pool:
        copying = pool.submit(service.cli, "backup", backup)
        while not copying.done():
            api.delete(f"/v1/jobs/{api.analyze(TINY, QUICK)['id']}")
    child.resume()
    assert copying.result().returncode == 0, copying.result().stderr
    restored = Service(tmp_path, workers=1)

    assert restored.cli("restore", backup).returncode == 0

    with restored:
        same = Caller(restored.address, api.headers["Authorization"].split()[1])
        assert same.get("/v1/jobs?label=patient:p17&status=succeeded").json()["items"] == [done]
        assert (
            same.get(done["artifacts"][0]["url"]).content
            == api.get(done["artifacts"][0]["url"]).content
        )
        assert same.post("/v1/signals", **repeated).json() == signal
        ended = same.get(f"/v1/batches/{batch['id']}", headers={"Prefer": "wait=60"}).json()
        assert ended["counts"]["succeeded"] == 1
        assert same.job(batch["jobs"][0])["result"] == api.ended(batch["jobs"][0])["result"]
        assert "not empty" in restored.cli("restore", backup).stderr

    (tmp_path / "cut.tar").write_bytes((tmp_path / "backup.tar").read_bytes()[:-12_288])
    assert "cut.tar" in Service(tmp_path / "new").cli("restore", str(tmp_path / "cut.tar")).stderr


def test_retention_takes_uploads_then_artifacts_then_records_but_spares_pins(tmp_path):
    days = {"uploads": SECOND, "artifacts": 3 * SECOND, "records": 8 * SECOND}
    settings = {f"keep_{kind}_days": kept for kind, kept in days.items()}
    with Service(tmp_path, workers=1, sweep_every_s=1, **settings) as service:
        api = service.operator
        pinned = api.analyze(TINY, QUICK, pinned="true")
        job = api.analyze(TINY, QUICK)
        api.get(job["conversions"][0]["url"])

        until(lambda: api.get(f"/v1/signals/{job['inputs'][0]['signal']}").status_code == 404)
        expired = until(lambda: (now := api.job(job["id"]))["artifacts_expired"] and now)
        assert (expired["result"], expired["artifacts"]) == (job["result"], [])
        assert api.get(job["artifacts"][0]["url"]).json()["code"] == "artifacts_expired"
        until(lambda: api.get(f"/v1/jobs/{job['id']}").status_code == 404)

        assert api.job(pinned["id"]) == pinned
        assert len(service.blobs()) == 1 + len(pinned["artifacts"])
        assert api.delete(f"/v1/jobs/{pinned['id']}/pin").json()["pinned"] is False
        until(lambda: not service.blobs() and not api.get("/v1/jobs").json()["items"])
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
        expected = api.analyze(NOISE, BRIEF)["result"]
        job_id = api.submit(api.upload(NOISE), BRIEF)
        child = service.holder(job_id)
        child.suspend()
        stored = service.blobs()
        (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - 2**22))
        child.resume()
        until(lambda: child.cpu_percent(0.5) < 2)
        assert (api.job(job_id)["status"], service.blobs()) == ("running", stored)  # it waits
        with pytest.raises(OSError, match="No space"):
            (small_disk / "filler").write_bytes(bytes(48 * 2**20))

        assert api.post("/v1/signals", content=TINY).json()["code"] in (
            "storage_low",
            "redis_unreachable",
        )
        until(lambda: "a process exited" in service.log)  # Redis, when it cannot write
        (small_disk / "filler").unlink()

        assert api.ended(job_id)["result"] == expected
        assert api.arrays({"id": job_id})["W"].shape == (16, 6)
