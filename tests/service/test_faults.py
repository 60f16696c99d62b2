"""Whatever dies, each accepted job ends once, with the right result."""

import io
import json
import os
import select
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest

from store import cleanup
from store.blobs.folder import FolderBlobs
from store.blobs.keys import artifact_key, signal_key
from store.queues import QUEUES
from store.records import new_id
from store.scripts import Scripts
from tests.support.jobs import ENDLESS, NOISE, QUICK, TINY
from tests.support.live import Service, gone, until

LEASE_S = 3
STREAK_S = 0.25  # for this long after a message, a child stays with its tenant


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Every job is short, with one slot, so that a test knows which child has it."""
    # A path too long for a socket, with characters that a URL or a shell would take for its own.
    folder = tmp_path_factory.mktemp("faults") / ("a folder's #1 " + "x" * 90)
    folder.mkdir()
    settings = {
        "api_key": "from-the-environment",
        "lease_s": LEASE_S,
        "scrub_every_s": 1,
        "long_job_s": 1e12,
        "job_memory_limit_bytes": "600MiB",
        "upload_stall_s": 2,
    }
    with Service(folder, workers=1, **settings) as running:
        yield running


@pytest.fixture(autouse=True)
def _recovered(service, expected):
    service.await_ready()


@pytest.fixture(scope="module")
def expected(service):
    return service.operator.analyze(TINY, QUICK)["result"]


def _outcome(job):
    return job["status"], job["attempts"], job["result"]


def _outwait(deadline):
    time.sleep(max(deadline - time.time(), 0))


def test_a_killed_child_is_replaced_and_its_job_runs_again(api, held, expected):
    held.child.kill()
    assert _outcome(api.ended(held.id)) == ("succeeded", 2, expected)


def test_a_job_that_kills_every_child_fails_after_three_attempts(service, api):
    job_id = api.submit(api.upload(NOISE), ENDLESS)
    for attempt in (1, 2, 3):
        until(lambda attempt=attempt: api.job(job_id)["attempts"] == attempt)
        service.holder(job_id).send_signal(signal.SIGSEGV)

    job = api.ended(job_id)

    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 3, "worker_lost")
    assert api.analyze(TINY, QUICK)["status"] == "succeeded"


def test_a_job_that_outlasts_its_lease_runs_once(service, api, held, expected):
    _outwait(service.db.zscore("leases", held.id))
    Scripts(service.db).run("reap", queues=QUEUES)
    held.release()
    assert _outcome(api.ended(held.id)) == ("succeeded", 1, expected)


def test_a_killed_workers_job_runs_again(service, api, held, expected):
    service.child("short").kill()
    assert _outcome(api.ended(held.id)) == ("succeeded", 2, expected)
    assert gone(held.child)


def test_a_stopping_worker_hands_its_job_back_unspent(service, api, held, expected):
    os.killpg(service.child("short").pid, signal.SIGTERM)
    assert _outcome(api.ended(held.id)) == ("succeeded", 1, expected)


def test_a_worker_that_froze_past_its_lease_cannot_store_a_result(service, api, held, expected):
    worker = service.child("short")
    worker.suspend()
    try:
        until(lambda: api.job(held.id)["status"] == "queued")
        held.release()
        until(lambda: gone(held.child))  # it computes to the end, is refused, and exits
        assert api.job(held.id)["result"] is None
        assert _files_of_first_attempt(service, held.id)
    finally:
        worker.resume()

    assert _outcome(api.ended(held.id)) == ("succeeded", 2, expected)
    until(lambda: not _files_of_first_attempt(service, held.id))
    assert api.arrays({"id": held.id})["W"].shape == (6, 2)


def _files_of_first_attempt(service, job_id):
    return [name for name in service.blobs() if name.startswith(f"{job_id}.1.")]


def _message_of(service, job_id):
    (message,) = [text for text in service.db.lrange("short", 0, -1) if job_id in text]
    return message


def test_a_doubled_message_is_harmless(service, api, held):
    doubled = api.submit(api.upload(TINY), QUICK)
    service.db.lpush("short", _message_of(service, doubled))
    held.release()

    job = api.ended(doubled)

    assert api.analyze(TINY, QUICK)["status"] == "succeeded"  # which came after both messages
    assert (job["attempts"], api.job(doubled)) == (1, job)


def test_a_lost_message_is_sent_again(service, api, held, expected):
    lost = api.submit(api.upload(TINY), QUICK)
    assert service.db.lrem("short", 0, _message_of(service, lost)) == 1
    held.release()
    assert _outcome(api.ended(lost)) == ("succeeded", 1, expected)


def test_one_tenants_backlog_does_not_hold_up_another(service, api, new_tenant, held):
    until(lambda: service.db.hget("slots", "short") == "1")  # a killed worker counts for a while
    signal_id, other = api.upload(NOISE), new_tenant()
    second, *_ = [api.submit(signal_id, ENDLESS) for _ in range(8)]
    latecomer = other.submit(other.upload(TINY), QUICK)
    time.sleep(STREAK_S)

    held.release()
    api.running(second)
    api.post(f"/v1/jobs/{second}/cancel")

    assert other.ended(latecomer)["status"] == "succeeded"


def test_a_running_job_outlives_redis(service, api, held, expected):
    queued = api.submit(api.upload(TINY), QUICK)
    supervisor = psutil.Process(service.process.pid)
    supervisor.suspend()
    try:
        (redis := service.child("redis")).kill()
        until(lambda: gone(redis))
        lease_ends = time.time() + LEASE_S
        held.release()
        during = api.get(f"/v1/jobs/{held.id}")
        _outwait(lease_ends)
    finally:
        supervisor.resume()

    assert (during.status_code, during.json()["code"]) == (503, "redis_unreachable")
    assert _outcome(api.ended(held.id)) == ("succeeded", 1, expected)
    assert api.ended(queued)["status"] == "succeeded"


def test_workers_and_long_polls_go_on_after_their_connections_are_reset(service, api, held):
    with ThreadPoolExecutor(1) as pool:
        waiting = {"headers": {"Prefer": "wait=60"}, "timeout": 45}
        poll = pool.submit(api.get, f"/v1/jobs/{held.id}", **waiting)
        time.sleep(0.2)
        for kind in ("normal", "pubsub"):
            service.db.client_kill_filter(_type=kind, skipme=True)
        held.release()

    assert poll.result().json()["status"] == "succeeded"
    assert api.analyze(TINY, QUICK)["status"] == "succeeded"


def test_a_killed_api_comes_back(service, api, held):
    service.child("api").kill()
    held.release()
    assert api.ended(held.id)["status"] == "succeeded"


@pytest.mark.parametrize(("how", "attempts"), [("stopped", 1), ("killed", 1), ("power cut", 2)])
def test_a_restart_loses_nothing(service, api, expected, how, attempts):
    done = api.analyze(TINY, QUICK)
    signal_id = api.upload(TINY)
    running = service.hold(signal_id, lambda: api.submit(signal_id, QUICK))
    queued = [api.submit(signal_id, QUICK) for _ in range(4)]
    processes = service.processes()

    if how == "power cut":
        service.cut_power()
    else:
        service.stop(signal.SIGTERM if how == "stopped" else signal.SIGKILL)
    service.start()
    running.release()

    assert all(map(gone, processes))
    assert api.job(done["id"]) == done
    assert api.arrays(done)["W"].shape == (6, 2)
    assert _outcome(api.ended(running.id)) == ("succeeded", attempts, expected)
    assert {api.ended(job_id)["status"] for job_id in queued} == {"succeeded"}


def test_the_operators_key_may_come_from_the_environment(service):
    assert service.operator.get("/v1/jobs").status_code == 200
    assert not (service.data_dir / "api-key").exists()
    assert "from-the-environment" not in service.log


def test_a_job_past_the_memory_limit_fails_once(api):
    np.savez_compressed(file := io.BytesIO(), np.ones((32, 3_000_000), np.uint8))

    job = api.analyze(file.getvalue(), ENDLESS)

    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 1, "memory_limit")
    assert api.analyze(TINY, QUICK)["status"] == "succeeded"


def test_a_stalled_or_slow_upload_times_out(service):
    with (
        service.begin_upload(service.key, 1000) as stalled,
        service.begin_upload(service.key, 1000) as slow,
    ):
        while not select.select([slow], [], [], 0.2)[0]:
            slow.sendall(b"x")
        for connection in (stalled, slow):
            assert connection.recv(4096).startswith(b"HTTP/1.1 408")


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
