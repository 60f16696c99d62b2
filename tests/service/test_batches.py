import csv
import io

from tests.support.jobs import ENDLESS, NOISE, QUICK, TINY

WAIT = {"Prefer": "wait=60"}


def _job(signal_id, spec=QUICK, **fields):
    return {"inputs": [{"signal": signal_id}], "spec": spec, **fields}


def test_a_full_batch_gives_one_table_in_which_a_bad_file_fails_alone(api):
    good, bad = api.upload(TINY, "good.npy"), api.upload(b"", "=bad.npy")
    jobs = [_job(bad if n == 7 else good, labels={"n": str(n)}) for n in range(1000)]

    answer = api.post("/v1/batches", json={"jobs": jobs})
    while (batch := api.get(answer.headers["Location"], headers=WAIT).json())["status"] != "ended":
        pass

    rows = [
        dict(zip(batch["table"]["columns"], row, strict=True)) for row in batch["table"]["rows"]
    ]
    assert answer.status_code == 202
    assert (batch["counts"]["succeeded"], batch["counts"]["failed"]) == (999, 1)
    assert [(row["job"], row["labels.n"]) for row in rows] == [
        (job_id, str(n)) for n, job_id in enumerate(batch["jobs"])
    ]
    assert (rows[7]["error"], rows[7]["vaf"]) == ("empty_file", None)
    assert rows[8]["vaf"] == api.job(batch["jobs"][8])["result"]["vaf"]
    listed = api.get("/v1/jobs?order=asc&limit=5").json()["items"]
    assert [job["id"] for job in listed] == batch["jobs"][:5]
    text = api.get(answer.headers["Location"], params={"format": "csv"}).content.decode("utf-8-sig")
    assert [row["file"] for row in csv.DictReader(io.StringIO(text))][6:8] == [
        "good.npy",
        "'=bad.npy",
    ]
    assert api.post("/v1/batches", json={"jobs": [*jobs, jobs[0]]}).status_code == 422


def test_a_wrong_job_refuses_its_whole_batch_by_its_place(api):
    good = _job(api.upload(TINY))

    unknown = api.post("/v1/batches", json={"jobs": [good, _job("sig_0")]}).json()
    wrong = api.post(
        "/v1/batches", json={"jobs": [good, good | {"spec": QUICK | {"rank": 0}}]}
    ).json()

    assert (unknown["status"], unknown["detail"][:8]) == (404, "jobs.1: ")
    assert wrong["errors"][0]["field"] == "jobs.1.spec.rank"
    assert api.get("/v1/jobs").json()["items"] == []


def test_a_batch_is_retried_cancelled_and_erased_as_one(api, service):
    signal_id = api.upload(NOISE)
    request = {
        "json": {"jobs": [_job(signal_id, ENDLESS)] * 5},
        "headers": {"Idempotency-Key": "k"},
    }
    batch = api.post("/v1/batches", **request).json()
    path = f"/v1/batches/{batch['id']}"

    assert api.post("/v1/batches", **request).json()["jobs"] == batch["jobs"]
    assert api.post(f"{path}/cancel").json()["counts"]["cancelled"] == 5
    api.delete(f"/v1/jobs/{batch['jobs'][0]}")
    assert api.get(path).json()["jobs"] == batch["jobs"][1:]
    assert api.delete(path).status_code == 204

    assert api.get(path).status_code == 404
    assert api.get("/v1/jobs").json()["items"] == []
    assert api.get("/v1/account").json()["usage"] == {"stored_bytes": len(NOISE), "queued_jobs": 0}
    assert service.db.keys(f"*{batch['id']}*") == []
