"""Whatever dies, each accepted job ends once, with the right result."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from store import cleanup
from store.blobs.folder import FolderBlobs
from store.blobs.keys import artifact_key, signal_key
from store.records import new_id
from tests.support.jobs import BRIEF, ENDLESS, NOISE, QUICK, TINY
from tests.support.live import Service, gone, until


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Every job is short, with one slot, so that a test knows which child has it."""
    settings = {"lease_s": 3, "scrub_every_s": 1, "long_job_s": 1e12}
    with Service(tmp_path_factory.mktemp("faults"), workers=1, **settings) as running:
        yield running


@pytest.fixture(autouse=True)
def _recovered(service):
    service.await_ready()


@pytest.fixture(scope="module")
def expected(service):
    return service.operator.analyze(NOISE, BRIEF)["result"]


@pytest.fixture
def caught(service, api, expected):
    """A job in mid-run, and its child, frozen so that the job cannot end before the fault."""
    job_id = api.submit(api.upload(NOISE), BRIEF)
    child = service.holder(job_id)
    child.suspend()
    assert api.job(job_id)["status"] == "running"
    yield job_id, child
    with suppress(psutil.NoSuchProcess):
        child.resume()


def _outcome(job):
    return job["status"], job["attempts"], job["result"]


def test_a_killed_child_is_replaced_and_its_job_runs_again(api, caught, expected):
    job_id, child = caught
    child.kill()
    assert _outcome(api.ended(job_id)) == ("succeeded", 2, expected)


def test_a_job_that_kills_every_child_fails_after_three_attempts(service, api):
    job_id = api.submit(api.upload(NOISE), ENDLESS)
    for attempt in (1, 2, 3):
        until(lambda attempt=attempt: api.job(job_id)["attempts"] == attempt)
        service.holder(job_id).send_signal(signal.SIGSEGV)

    job = api.ended(job_id)

    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 3, "worker_lost")
    assert api.analyze(TINY, QUICK)["status"] == "succeeded"


def test_a_job_that_outlasts_its_lease_runs_once(api, caught, expected):
    job_id, child = caught
    time.sleep(5)
    child.resume()
    assert _outcome(api.ended(job_id)) == ("succeeded", 1, expected)


def test_a_killed_workers_job_runs_again(service, api, caught, expected):
    job_id, child = caught
    service.child("short").kill()
    assert _outcome(api.ended(job_id)) == ("succeeded", 2, expected)
    assert gone(child)


def test_a_stopping_worker_hands_its_job_back_unspent(service, api, caught, expected):
    job_id, _ = caught
    os.killpg(service.child("short").pid, signal.SIGTERM)
    assert _outcome(api.ended(job_id)) == ("succeeded", 1, expected)


def test_a_worker_that_froze_past_its_lease_cannot_store_a_result(service, api, caught, expected):
    job_id, child = caught
    worker = service.child("short")
    worker.suspend()
    try:
        until(lambda: api.job(job_id)["status"] == "queued")
        child.resume()
        until(lambda: gone(child))  # it computes to the end, is refused, and exits
        assert api.job(job_id)["result"] is None
    finally:
        worker.resume()

    assert _outcome(api.ended(job_id)) == ("succeeded", 2, expected)
    until(lambda: not [name for name in service.blobs() if name.startswith(f"{job_id}.1.")])
    assert api.arrays({"id": job_id})["W"].shape == (16, 6)


def test_a_lost_message_is_sent_again_and_a_doubled_one_is_harmless(service, api, caught):
    _, child = caught
    signal_id = api.upload(TINY)
    doubled = api.submit(signal_id, QUICK)
    (message,) = [text for text in service.db.lrange("short", 0, -1) if doubled in text]
    service.db.lpush("short", message)
    child.resume()
    assert api.ended(doubled)["attempts"] == 1

    blocker = api.submit(api.upload(NOISE), ENDLESS)
    api.running(blocker)
    lost = api.submit(signal_id, QUICK)
    assert service.db.delete("short") == 1
    api.post(f"/v1/jobs/{blocker}/cancel")

    assert _outcome(api.ended(lost))[:2] == ("succeeded", 1)
    assert api.job(doubled)["attempts"] == 1


def test_one_tenants_backlog_does_not_hold_up_another(api, new_tenant, caught):
    _, child = caught
    signal_id, other = api.upload(NOISE), new_tenant()
    backlog = [api.submit(signal_id, BRIEF | {"max_iter": 10_000}) for _ in range(8)]
    latecomer = other.submit(other.upload(TINY), QUICK)
    child.resume()

    started = other.ended(latecomer)["started_at"]

    assert sum(api.ended(job_id)["started_at"] < started for job_id in backlog) <= 3


def test_a_running_job_outlives_redis(service, api, caught, expected):
    job_id, child = caught
    queued = api.submit(api.upload(TINY), QUICK)
    supervisor = psutil.Process(service.process.pid)
    supervisor.suspend()
    try:
        service.child("redis").kill()
        child.resume()
        during = api.get(f"/v1/jobs/{job_id}")
        time.sleep(4)  # past the lease
    finally:
        supervisor.resume()

    assert (during.status_code, during.json()["code"]) == (503, "redis_unreachable")
    assert _outcome(api.ended(job_id)) == ("succeeded", 1, expected)
    assert api.ended(queued)["status"] == "succeeded"


def test_workers_and_long_polls_go_on_after_their_connections_are_reset(service, api, caught):
    job_id, child = caught
    with ThreadPoolExecutor(1) as pool:
        held = {"headers": {"Prefer": "wait=60"}, "timeout": 45}
        poll = pool.submit(api.get, f"/v1/jobs/{job_id}", **held)
        time.sleep(0.2)
        for kind in ("normal", "pubsub"):
            service.db.client_kill_filter(_type=kind, skipme=True)
        child.resume()

    assert poll.result().json()["status"] == "succeeded"
    assert api.analyze(TINY, QUICK)["status"] == "succeeded"


def test_a_killed_api_comes_back(service, api, caught):
    job_id, child = caught
    service.child("api").kill()
    child.resume()
    assert api.ended(job_id)["status"] == "succeeded"


@pytest.mark.parametrize(("how", "attempts"), [("stopped", 1), ("killed", 1), ("power cut", 2)])
def test_a_restart_loses_nothing(service, api, expected, how, attempts):
    done = api.analyze(TINY, QUICK)
    signal_id = api.upload(NOISE)
    running = api.submit(signal_id, BRIEF)
    service.holder(running).suspend()
    queued = [api.submit(signal_id, QUICK) for _ in range(4)]
    processes = service.processes()

    if how == "power cut":
        service.cut_power()
    else:
        service.stop(signal.SIGTERM if how == "stopped" else signal.SIGKILL)
    service.start()

    assert all(map(gone, processes))
    assert api.job(done["id"]) == done
    assert api.arrays(done)["W"].shape == (6, 2)
    assert _outcome(api.ended(running)) == ("succeeded", attempts, expected)
    assert {api.ended(job_id)["status"] for job_id in queued} == {"succeeded"}


def test_a_second_service_on_the_same_folder_is_refused(service):
    second = service.cli("serve", "--port", "0")
    assert second.returncode == 1
    assert "already serves" in second.stderr
    assert service.operator.get("/readyz").is_success


def test_an_erased_label_leaves_redis_files_too(service, api):
    def copies():
        with suppress(FileNotFoundError):  # a rewrite swaps the files
            files = [path for path in service.data_dir.rglob("*") if path.is_file()]
            return sum(path.read_bytes().count(b"patient-4711") for path in files)

    job = api.analyze(TINY, QUICK, labels=json.dumps({"patient": "patient-4711"}))
    assert copies()

    api.delete(f"/v1/jobs/{job['id']}")

    until(lambda: copies() == 0)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(TINY[:-1] + b"!")])
def test_a_missing_or_changed_upload_is_never_analysed_or_served(service, api, damage):
    signal_id = api.upload(TINY)
    damage(service.data_dir / "blobs" / signal_key(signal_id))

    job = api.ended(api.submit(signal_id, QUICK))
    download = api.get(f"/v1/signals/{signal_id}/content")

    assert (job["attempts"], job["error"]["code"]) == (1, "stored_file_damaged")
    assert (download.status_code, download.json()["code"]) == (500, "stored_file_damaged")
    assert api.delete(f"/v1/signals/{signal_id}").status_code == 204


def test_a_large_changed_blob_never_arrives_whole(service, api):
    signal_id = api.upload(bytes(3 * 2**20))
    (service.data_dir / "blobs" / signal_key(signal_id)).write_bytes(b"!" + bytes(3 * 2**20 - 1))
    with pytest.raises(httpx.RemoteProtocolError):
        api.get(f"/v1/signals/{signal_id}/content")


def test_a_sweep_takes_only_what_no_record_names(service, api):
    job = api.analyze(TINY, QUICK)
    blobs = FolderBlobs(folder := service.data_dir / "blobs")
    arriving, abandoned = signal_key(new_id("sig_")), signal_key(new_id("sig_"))
    strays = [abandoned, artifact_key(job["id"], 11, "x"), artifact_key(new_id("job_"), 1, "x")]
    for key in (arriving, *strays):
        blobs.put(key, b"x")
    for key in (abandoned, signal_key(job["inputs"][0]["signal"])):
        os.utime((folder / key), (0, 0))

    for shard in cleanup.SHARDS:
        cleanup.sweep(service.db, blobs, f"{shard}/")

    assert not any((folder / key).exists() for key in strays)
    assert (folder / arriving).exists()
    assert api.arrays(job)["W"].shape == (6, 2)
    assert api.get(f"/v1/signals/{job['inputs'][0]['signal']}/content").content == TINY
