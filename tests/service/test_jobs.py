import csv
import hashlib
import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.jobs import ENDLESS, NOISE, QUICK, TINY, TINY_MATRIX
from tests.support.live import gone, npy, until

TABLE = b"time,TA,SOL,GM,=SUM(A1)\n" + b"".join(
    b"%g,%d,%d,%d,%d\n" % (row / 100, row % 7, row % 5, row % 3, row % 4) for row in range(60)
)


def test_a_job_gives_factors_that_rebuild_its_input(api):
    request = {"inputs": [{"signal": api.upload(TINY, "v.npy")}], "spec": QUICK}

    answer = api.post("/v1/jobs", json=request, headers={"Prefer": "wait=60"})

    job = answer.json()
    assert (answer.status_code, job["status"], job["progress"]) == (202, "succeeded", 1)
    assert api.get(answer.headers["Location"]).json() == job
    assert job["spec"]["starts"] == 20
    assert job["inputs"][0]["sha256"] == hashlib.sha256(TINY).hexdigest()
    assert job["inputs"][0]["read"]["samples"] == 50
    assert job["created_at"] <= job["started_at"] <= job["ended_at"]
    assert min(job["timings"].values()) >= 0
    factors = api.arrays(job)
    np.testing.assert_allclose(factors["W"] @ factors["H"], TINY_MATRIX, atol=0.01)
    for artifact in job["artifacts"]:
        assert hashlib.sha256(api.get(artifact["url"]).content).hexdigest() == artifact["sha256"]


def test_a_jobs_inputs_and_spec_can_be_posted_back(api):
    job = api.analyze(TABLE, {"analysis": "nmf"}, channels="TA, sol,GM", start_s="0.1")

    again = api.post("/v1/jobs", json={"inputs": job["inputs"], "spec": job["spec"]})

    assert job["inputs"][0]["read"]["channels"] == 3
    assert api.ended(again.json()["id"])["result"] == job["result"]


@pytest.mark.parametrize(
    "fields",
    [
        {"channels": '["TA", 1]', "rate_hz": "200"},
        {"channels": ["TA", "SOL"], "rate_hz": "200", "unit": ""},
        {"inputs": '[{"channels": ["TA", "SOL"]}]', "rate_hz": "200"},
    ],
    ids=["json", "repeated", "inputs part"],
)
def test_a_form_takes_reading_options_in_each_spelling(api, fields):
    result = api.analyze(TABLE, {"analysis": "inspect"}, **fields)["result"]
    assert ([c["name"] for c in result["channels"]], result["rate_hz"]) == (["TA", "SOL"], 200)


def test_a_channel_named_like_a_formula_stays_text_in_a_table(api):
    job = api.analyze(TABLE, QUICK)
    text = api.get(f"/v1/jobs/{job['id']}/artifacts/weights.csv").content.decode("utf-8-sig")
    assert [row[0] for row in csv.reader(io.StringIO(text))][1:] == ["TA", "SOL", "GM", "'=SUM(A1)"]


def test_a_result_too_large_for_redis_comes_back_whole(api, service):
    names = [f"{'m' * 250}{number}" for number in range(250)]
    table = "\n".join(map(",".join, [names, *[["0.5"] * 250] * 300]))

    job = api.analyze(table.encode(), {"analysis": "inspect"})

    assert [channel["name"] for channel in job["result"]["channels"]] == names
    assert api.get("/v1/jobs").json()["items"] == [job]
    assert service.db.memory_usage(f"record:{job['id']}") < 10_000
    used = api.get("/v1/account").json()["usage"]["stored_bytes"]
    assert used > len(table) + sum(artifact["bytes"] for artifact in job["artifacts"]) + 64_000

    next(service.data_dir.glob(f"blobs/*/{job['id']}.*.result.json")).write_text("{}")

    (listed,) = api.get("/v1/jobs").json()["items"]
    assert (listed["result"], listed["error"]["code"]) == (None, "stored_file_damaged")
    assert api.delete(f"/v1/jobs/{job['id']}").status_code == 204


@pytest.mark.parametrize(
    ("change", "field", "hint"),
    [
        ({"spec": QUICK | {"rnak": 2}}, "spec.rnak", "did you mean rank?"),
        ({"spec": QUICK | {"starts": 0}}, "spec.starts", "greater than or equal to 1"),
        ({"spec": {"analysis": "pca"}}, "spec.analysis", "nmf"),
        ({"spec": {}}, "spec.analysis", "synergies"),
        ({"spec": {"analysis": "nmf", "min_rank": 5, "max_rank": 2}}, "spec", "min_rank"),
        ({"inputs": [{"signal": "x", "rate": 5}]}, "inputs.0.rate", "did you mean rate_hz?"),
        ({"inputs": [{"signal": "x", "channels": [-1]}]}, "inputs.0.channels.0", ""),
        ({"inputs": []}, "inputs", "at least 1"),
        ({"labels": {"a": 1}}, "labels.a", "string"),
        ({"measured_at": "2026-11-03T09:30:00"}, "measured_at", "timezone"),
    ],
)
def test_a_wrong_request_is_a_422_that_names_the_field(api, change, field, hint):
    answer = api.post("/v1/jobs", json={"inputs": [{"signal": "x"}], "spec": QUICK} | change)

    problem = answer.json()
    assert (answer.status_code, problem["code"]) == (422, "invalid_request")
    assert answer.headers["Content-Type"] == "application/problem+json"
    assert problem["errors"][0]["field"] == field
    assert problem["detail"].startswith(f"{field}: ")
    assert hint in problem["detail"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 422),
        (b"", 422),
        (b"\xff", 422),
        (b"[" * 100_000, 422),
        (b'{"labels": {"\\ud800": ""}}', 422),
        (b'{"inputs": [{"signal": "x"}], "spec": {"analysis": "nmf", "tol": NaN}}', 422),
        (b" " * 5_000_000, 413),
    ],
    ids=["cut off", "empty", "not text", "deep", "lone surrogate", "NaN", "huge"],
)
def test_a_body_that_is_no_request_is_refused(api, body, status):
    assert api.post("/v1/jobs", content=body).json()["status"] == status


@pytest.mark.parametrize(
    ("fields", "files", "named"),
    [
        ({"spec": "{"}, ["data"], "spec"),
        ({}, ["data"], "spec"),
        ({"spec": json.dumps(QUICK), "rate_hz": "fast"}, ["data"], "rate_hz"),
        ({"spec": json.dumps(QUICK)}, ["data", "recording"], "recording"),
        ({"spec": json.dumps(QUICK)}, ["data", "mask"], "inputs.1.role"),
        ({"spec": json.dumps(QUICK)}, ["data", "data"], "inputs"),
        ({"spec": json.dumps(QUICK), "inputs": "[{}, {}]"}, ["data"], "inputs.1"),
    ],
)
def test_a_wrong_form_names_its_part_and_stores_nothing(api, service, fields, files, named):
    stored = service.uploads()

    answer = api.post("/v1/analyze", data=fields, files=[(name, TINY) for name in files])

    assert answer.status_code == 422
    assert answer.json()["detail"].startswith(f"{named}: ")
    assert service.uploads() <= stored


@pytest.mark.parametrize(
    "content",
    [b"", TINY[:200], b"%PDF-1.7\n" + bytes(range(256)) * 9, npy(TINY_MATRIX - 0.5)],
    ids=["empty", "cut off", "wrong type", "negative"],
)
def test_a_bad_file_fails_its_job_once_with_a_cause(api, content):
    job = api.analyze(content, QUICK)

    assert (job["status"], job["attempts"], job["result"]) == ("failed", 1, None)
    assert job["error"]["code"] not in ("internal_error", "storage_error", "worker_lost")
    assert len(job["error"]["detail"]) > 20


def test_a_job_used_as_an_input_must_have_succeeded(api):
    failed = api.analyze(b"", QUICK)
    inputs = [{"signal": api.upload(TINY)}, {"job": failed["id"], "role": "reference"}]

    answer = api.post("/v1/jobs", json={"inputs": inputs, "spec": QUICK})

    assert (answer.status_code, answer.json()["code"]) == (409, "job_not_succeeded")


def test_retries_under_one_key_make_one_job(api, new_tenant):
    def submit(caller, content=TINY, **fields):
        data = {"spec": json.dumps(QUICK), **fields}
        headers = {"Idempotency-Key": "visit-2"}
        return caller.post("/v1/analyze", files={"data": content}, data=data, headers=headers)

    with ThreadPoolExecutor(6) as pool:
        ids = {answer.json()["id"] for answer in pool.map(submit, [api] * 6)}

    assert len(ids) == 1
    assert len(api.get("/v1/signals").json()["items"]) == 1
    for different in (submit(api, NOISE), submit(api, scale="2"), submit(api, labels='{"a":"b"}')):
        assert (different.status_code, different.json()["code"]) == (409, "idempotency_conflict")
    assert submit(new_tenant()).json()["id"] not in ids


def test_a_retry_finds_its_job_after_the_signal_is_erased(api):
    signal_id = api.upload(TINY)
    request = {"inputs": [{"signal": signal_id}], "spec": QUICK}
    headers = {"Idempotency-Key": "k", "Prefer": "wait=60"}
    job = api.post("/v1/jobs", json=request, headers=headers).json()

    assert api.delete(f"/v1/signals/{signal_id}").status_code == 204

    assert api.post("/v1/jobs", json=request, headers=headers).json() == job
    assert api.post("/v1/jobs", json=request).status_code == 404


def test_a_long_poll_answers_when_its_time_is_up_or_the_job_ends(api, held):
    job_id = held.id

    timed_out = api.get(f"/v1/jobs/{job_id}", headers={"Prefer": "respond-async, wait=0.2"})
    with ThreadPoolExecutor(30) as pool:
        waiting = {"headers": {"Prefer": "wait=60"}, "timeout": 30}
        polls = [pool.submit(api.get, f"/v1/jobs/{job_id}", **waiting) for _ in range(30)]
        api.get(f"/v1/jobs/{job_id}", headers={"Prefer": "wait=0.3"})
        assert not any(poll.done() for poll in polls)
        api.post(f"/v1/jobs/{job_id}/cancel")

    assert (timed_out.status_code, timed_out.json()["status"]) == (200, "running")
    assert {poll.result().json()["status"] for poll in polls} == {"cancelled"}


def test_cancel_stops_the_child_and_frees_its_slot(api, service):
    signal_id = api.upload(NOISE)
    first, second = (api.submit(signal_id, ENDLESS) for _ in range(2))
    child = service.holder(first)

    assert api.job(second)["status"] == "queued"  # long jobs run one at a time
    assert api.analyze(TINY, QUICK)["status"] == "succeeded"  # and hold up no short one
    assert api.post(f"/v1/jobs/{first}/cancel").json()["status"] == "cancelled"

    until(lambda: gone(child))
    assert api.running(second)["attempts"] == 1
    assert api.delete(f"/v1/jobs/{second}").status_code == 204


def test_cancelling_an_ended_job_changes_nothing(api):
    job = api.analyze(TINY, QUICK)
    assert api.post(f"/v1/jobs/{job['id']}/cancel").json() == job


def test_progress_rises_while_a_job_runs(api):
    job_id = api.submit(api.upload(NOISE), ENDLESS | {"starts": 1, "max_iter": 20_000})
    assert 0 < until(lambda: api.job(job_id)["progress"]) < 1


def test_erasing_a_job_takes_its_own_uploads_and_every_key_with_it(api, service):
    job = api.analyze(TINY, QUICK, labels='{"patient": "p17"}')
    signal_id = job["inputs"][0]["signal"]

    assert api.delete(f"/v1/jobs/{job['id']}").status_code == 204

    assert api.get(f"/v1/jobs/{job['id']}").status_code == 404
    assert not [name for name in service.blobs() if name.startswith((job["id"], signal_id))]
    for pattern in (f"*:{api.tenant}", f"*:{api.tenant}:*", f"*{job['id']}*", f"*{signal_id}*"):
        assert service.db.keys(pattern) == []


def test_erasing_by_label_takes_only_that_patient(api):
    signal_id = api.upload(TINY)
    kept, *_ = (api.submit(signal_id, QUICK, labels={"patient": p}) for p in ("p1", "p17", "p17"))

    assert api.delete("/v1/jobs").status_code == 422
    assert api.delete("/v1/jobs?label=patient:p17&status=failed").status_code == 422
    assert api.delete("/v1/jobs?label=patient:p17").json() == {"erased": 2}
    assert [job["id"] for job in api.get("/v1/jobs").json()["items"]] == [kept]


def test_lists_agree_with_filtering_by_hand(api):
    rng, signal_id, jobs = np.random.default_rng(1), api.upload(TINY), []
    for day in rng.permutation(28) + 1:
        spec = [QUICK, {"analysis": "inspect"}, QUICK | {"rank": 40}][rng.integers(3)]
        labels = {"point": f"A:{rng.integers(2)}", "site": f"北{rng.integers(3)}"}
        measured_at = f"2026-02-{day:02}T08:00:00+08:00"
        jobs.append(api.submit(signal_id, spec, labels=labels, measured_at=measured_at))
    jobs = sorted(map(api.ended, jobs), key=lambda job: job["measured_at"])
    conditions = [
        (("status", "failed"), lambda job: job["status"] == "failed"),
        (("analysis", "nmf"), lambda job: job["spec"]["analysis"] == "nmf"),
        (("label", "point:A:1"), lambda job: job["labels"]["point"] == "A:1"),
        (("label", "site:北0"), lambda job: job["labels"]["site"] == "北0"),
        (("since", "2026-02-05T00:00:00Z"), lambda job: job["measured_at"] >= "2026-02-05"),
        (("until", "2026-02-20T00:00:00Z"), lambda job: job["measured_at"] < "2026-02-20"),
    ]

    for _ in range(40):
        chosen = [condition for condition in conditions if rng.random() < 0.4]
        order = rng.choice(["asc", "desc"])
        query = [*(pair for pair, _ in chosen), ("order", order), ("limit", rng.integers(1, 9))]
        pages = [api.get("/v1/jobs", params=query).json()]
        while cursor := pages[-1]["next"]:
            pages.append(api.get("/v1/jobs", params=[*query, ("cursor", cursor)]).json())

        expected = [job for job in jobs if all(holds(job) for _, holds in chosen)]
        found = [job for page in pages for job in page["items"]]
        assert found == (expected if order == "asc" else expected[::-1])
