import socket

import pytest

from tests.support.jobs import ENDLESS, NOISE, QUICK, TINY
from tests.support.live import Caller


@pytest.fixture
def limited(service, new_tenant):
    """Makes a caller with a quota of its own."""

    def make(**quotas):
        tenant = (caller := new_tenant()).tenant
        service.db.hset(f"quotas:{tenant}", mapping=quotas)
        return caller

    return make


def _refusal(answer):
    assert int(answer.headers["Retry-After"]) > 0
    return answer.status_code, answer.json()["code"]


def test_stored_bytes_count_uploads_and_artifacts_until_they_are_erased(limited):
    api = limited(stored_bytes=len(TINY) + 100)
    job = api.analyze(TINY, QUICK)
    stored = len(TINY) + sum(artifact["bytes"] for artifact in job["artifacts"])

    refused = api.post("/v1/signals", content=b"x")

    assert api.get("/v1/account").json()["usage"]["stored_bytes"] == stored
    assert _refusal(refused) == (429, "storage_quota")
    assert f"{len(TINY) + 100:,}" in refused.json()["detail"]
    api.delete(f"/v1/jobs/{job['id']}")
    assert api.get("/v1/account").json()["usage"]["stored_bytes"] == 0
    assert api.post("/v1/signals", content=b"x").status_code == 201


def test_a_large_upload_over_the_quota_is_refused_unread(service, limited):
    with service.begin_upload(limited(stored_bytes=1000).key, 5_000_000) as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 429")


def test_unfinished_jobs_are_capped_for_that_tenant_alone(limited, api):
    capped = limited(queued_jobs=2)
    request = {"inputs": [{"signal": capped.upload(NOISE)}], "spec": ENDLESS, "labels": {"a": "b"}}

    assert _refusal(capped.post("/v1/batches", json={"jobs": [request] * 3})) == (429, "job_quota")
    batch = capped.post("/v1/batches", json={"jobs": [request] * 2}).json()
    assert _refusal(capped.post("/v1/jobs", json=request)) == (429, "job_quota")
    assert api.analyze(TINY, QUICK)["status"] == "succeeded"
    capped.post(f"/v1/jobs/{batch['jobs'][0]}/cancel")
    assert capped.post("/v1/jobs", json=request).status_code == 202
    assert capped.delete("/v1/jobs?label=a:b").json() == {"erased": 3}


def test_the_command_sets_a_request_rate_for_one_tenant(service, api, new_tenant):
    shown = service.cli("quotas", api.tenant, "--requests-per-minute", "3", "--stored-bytes", "2GB")

    answers = [api.get("/v1/jobs") for _ in range(4)]

    assert "stored_bytes: 0 of 2,000,000,000" in shown.stdout
    assert [answer.status_code for answer in answers[:3]] == [200] * 3
    assert _refusal(answers[3]) == (429, "rate_limit")
    assert new_tenant().get("/v1/jobs").status_code == 200


def test_a_read_only_key_reads_and_changes_nothing(service, api):
    job = api.analyze(TINY, QUICK)
    key = service.cli("keys", "create", api.tenant, "--read-only").stdout.splitlines()[-1]
    reader = Caller(service.address, key)

    for method, path in service.operations():
        if method != "get" or "secret" in path:
            answer = reader.request(method, path.replace("{job_id}", job["id"]))
            assert (answer.status_code, answer.json()["code"]) == (403, "forbidden"), path
    assert reader.job(job["id"]) == job
    assert reader.arrays(job)["W"].shape == (6, 2)


def test_a_retry_is_not_refused_for_the_room_that_its_first_copy_took(limited):
    api, request = (
        limited(stored_bytes=5_000_000),
        {"content": bytes(3_000_000), "headers": {"Idempotency-Key": "k"}},
    )
    assert api.post("/v1/signals", **request).json() == api.post("/v1/signals", **request).json()


def test_a_job_has_a_size_limit_and_a_page_of_large_ones_ends_early(api):
    signal_id = api.upload(TINY)

    def submit(names):
        inputs = [{"signal": signal_id, "channels": ["x" * 200] * names}]
        return api.post("/v1/jobs", json={"inputs": inputs, "spec": QUICK})

    assert submit(5000).json()["code"] == "request_too_large"
    assert {submit(2000).status_code for _ in range(15)} == {202}
    page = api.get("/v1/jobs").json()
    assert len(page["items"]) < 15
    assert (
        len(page["items"] + api.get("/v1/jobs", params={"cursor": page["next"]}).json()["items"])
        == 15
    )


def test_endless_headers_are_cut_off(service):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\n")
        with pytest.raises(ConnectionError):
            connection.sendall(b"X-Filler: " + b"x" * 50_000_000)
