import io
import select
import shutil
import socket

import numpy as np
import pytest

from store.errors import StartupError
from store.settings import Settings
from store.startup import FORMAT_VERSION, prepare_store
from tests.support.jobs import ENDLESS, NOISE, QUICK, TINY
from tests.support.live import Service


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    # A path too long for a socket, with characters that a URL or a shell would take for its own.
    folder = tmp_path_factory.mktemp("limits") / ("a folder's #1 " + "x" * 90)
    folder.mkdir()
    limits = {"job_time_limit_s": 4, "job_memory_limit_bytes": "600MiB", "upload_stall_s": 1}
    with Service(folder, workers=1, api_key="from-the-environment", **limits) as running:
        yield running


def test_the_operators_key_may_come_from_the_environment(service):
    assert service.operator.get("/v1/jobs").status_code == 200
    assert not (service.data_dir / "api-key").exists()
    assert "from-the-environment" not in service.log


def test_a_job_past_the_time_limit_fails_once(api):
    job = api.analyze(NOISE, ENDLESS)
    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 1, "time_limit")


def test_a_job_past_the_memory_limit_fails_once(api):
    np.savez_compressed(file := io.BytesIO(), np.ones((32, 3_000_000), np.uint8))

    job = api.analyze(file.getvalue(), ENDLESS)

    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 1, "memory_limit")
    assert api.analyze(TINY, QUICK)["status"] == "succeeded"


@pytest.mark.parametrize("trickle", [b"", b"x"], ids=["stalled", "slow"])
def test_a_stalled_or_slow_upload_times_out(service, trickle):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.sendall(
            f"POST /v1/signals HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {service.key}\r\n"
            "Content-Length: 100\r\n\r\nthe start".encode()
        )
        while not select.select([connection], [], [], 0.2)[0]:
            connection.sendall(trickle)
        assert connection.recv(4096).startswith(b"HTTP/1.1 408")


def test_new_work_is_refused_before_redis_is_full_and_erasure_still_works(service, api):
    job = api.analyze(TINY, QUICK)
    service.db.config_set("maxmemory", 1)
    try:
        refused = api.post("/v1/signals", content=TINY)
        erased = api.delete(f"/v1/jobs/{job['id']}")
    finally:
        service.db.config_set("maxmemory", 0)

    assert (refused.status_code, refused.json()["code"]) == (503, "storage_low")
    assert erased.status_code == 204


def _settings(service, **changes):
    return Settings(data_dir=service.data_dir, **changes)


def test_start_up_refuses_a_redis_that_may_evict(service):
    service.db.config_set("maxmemory-policy", "allkeys-lru")
    try:
        with pytest.raises(StartupError, match="maxmemory-policy is allkeys-lru"):
            prepare_store(_settings(service))
    finally:
        service.db.config_set("maxmemory-policy", "noeviction")


def test_start_up_refuses_a_store_from_a_later_version(service):
    service.db.hset("store", "format", FORMAT_VERSION + 1)
    try:
        with pytest.raises(StartupError, match="Upgrade sigfactor"):
            prepare_store(_settings(service))
    finally:
        service.db.hset("store", "format", FORMAT_VERSION)


def test_start_up_refuses_blobs_and_records_that_do_not_belong_together(service, api, tmp_path):
    api.upload(TINY)
    url = f"unix://{service.db.get_connection_kwargs()['path']}"

    for settings in (
        Settings(data_dir=tmp_path, redis_url=url),
        _settings(service, redis_url=f"{url}?db=5"),
    ):
        with pytest.raises(StartupError, match="do not belong to the same store"):
            prepare_store(settings)


def test_a_new_redis_pairs_with_one_folder_only(service, tmp_path):
    url = f"unix://{service.db.get_connection_kwargs()['path']}?db=6"
    prepare_store(Settings(data_dir=tmp_path / "first", redis_url=url))
    with pytest.raises(StartupError, match="do not belong to the same store"):
        prepare_store(Settings(data_dir=tmp_path / "second", redis_url=url))


def test_a_worker_check_tells_whether_one_runs_here(service):
    assert service.cli("worker", "--check").returncode == 0
    assert Service(service.data_dir / "elsewhere").cli("worker", "--check").returncode == 1


def test_a_low_disk_refuses_uploads_but_serves_what_is_stored(tmp_path):
    low = Service(tmp_path, workers=1, min_free_disk_bytes=shutil.disk_usage(tmp_path).total)
    clinic = low.tenant("clinic")  # made while the service is down

    with low:
        refused = clinic.post("/v1/signals", content=TINY)
        assert (refused.status_code, refused.json()["code"]) == (503, "storage_low")
        assert "Retry-After" in refused.headers
        assert clinic.get("/v1/signals").json() == {"items": [], "next": None}
