import shutil
import subprocess

import pytest

from store.errors import StartupError
from store.settings import Settings
from store.startup import FORMAT_VERSION, prepare_store
from tests.support.jobs import QUICK, TINY
from tests.support.live import Service, gone, until


def test_a_job_past_the_time_limit_fails_once(service, api, held):
    service.db.hincrbyfloat(f"record:{held.id}", "started", -3600)

    job = api.ended(held.id)

    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 1, "time_limit")
    until(lambda: gone(held.child))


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


def test_a_worker_refuses_to_start_without_the_gpu_that_it_was_promised(service):
    no_gpu = {"SIGFACTOR_DEVICE": "gpu", "CUDA_VISIBLE_DEVICES": ""}
    command = [*service.command, "worker", "--data-dir", service.data_dir]
    ended = subprocess.run(command, env=service.environment | no_gpu, capture_output=True)
    assert (ended.returncode, b"CuPy reaches none" in ended.stderr) == (1, True)
    assert b"Traceback" not in ended.stderr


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


def test_a_worker_check_tells_whether_one_runs_here(service, tmp_path):
    assert service.cli("worker", "--check").returncode == 0
    assert Service(tmp_path).cli("worker", "--check").returncode == 1


def test_a_low_disk_refuses_uploads_but_serves_what_is_stored(tmp_path):
    low = Service(tmp_path, workers=1, min_free_disk_bytes=shutil.disk_usage(tmp_path).total)
    clinic = low.tenant("clinic")  # made while the service is down

    with low:
        refused = clinic.post("/v1/signals", content=TINY)
        assert (refused.status_code, refused.json()["code"]) == (503, "storage_low")
        assert "Retry-After" in refused.headers
        assert clinic.get("/v1/signals").json() == {"items": [], "next": None}
