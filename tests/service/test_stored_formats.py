"""What each release stored still opens, whole. `tests/support/stored_format.py` makes a fixture."""

import hashlib
import json
import tarfile
from pathlib import Path

import pytest

from store.startup import FORMAT_VERSION
from tests.support.live import Caller, Service

FIXTURES = Path(__file__).parent / "stored_formats"


def _contains(now, then):
    """A later version may add fields, but not lose or change any."""
    if isinstance(then, dict):
        return all(name in now and _contains(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(_contains, now, then))
    return now == then


@pytest.mark.parametrize("form", ["folder", "backup"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_an_earlier_store_opens_whole(tmp_path, version, form):
    with tarfile.open(FIXTURES / f"{version}.tar.xz") as tar:
        tar.extractall(tmp_path / "fixture", filter="data")
    then = json.loads((tmp_path / "fixture" / "answers.json").read_text())
    service = Service(tmp_path, workers=1)
    if form == "folder":
        (tmp_path / "fixture" / "data").rename(service.data_dir)
    else:
        assert service.cli("restore", str(tmp_path / "fixture" / "backup.tar")).returncode == 0

    with service, Caller(service.address, then["key"]) as api:
        for path, answer in then["answers"].items():
            assert _contains(api.get(path).json(), answer), path
        for job in then["answers"]["/v1/jobs?label=state:ended"]["items"]:
            for artifact in job["artifacts"]:
                content = api.get(artifact["url"]).content
                assert hashlib.sha256(content).hexdigest() == artifact["sha256"]
        repeated = api.post("/v1/jobs", json=then["retry"], headers={"Idempotency-Key": "k"})
        assert api.ended(repeated.json()["id"])["id"] == then["queued"]
        assert api.job(then["queued"])["status"] == "succeeded"
        if form == "folder":  # the backup has just been shown to hold the same jobs and files
            _use_as_inputs(api, then)


def _use_as_inputs(api, then):
    for job in then["answers"]["/v1/jobs?label=state:ended"]["items"]:
        if job["status"] == "succeeded":
            assert api.get(f"/v1/jobs/{job['id']}/report?format=json").status_code == 200
    for request in then["follow_ups"]:
        job_id = api.post("/v1/jobs", json=request).json()["id"]
        assert api.ended(job_id)["status"] == "succeeded"
