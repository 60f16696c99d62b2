import io
import json
from itertools import groupby

import numpy as np
import openpyxl
import scipy.io
from prometheus_client.parser import text_string_to_metric_families

from tests.support.jobs import ENDLESS, NOISE, QUICK, TINY

NAMES = ["=SUM(A1)", "'=quoted", "007", "胫骨前肌", "http://a.example"]
TABLE = "\n".join(
    [",".join(NAMES), *(",".join(str(row * step % 7) for step in range(1, 6)) for row in range(40))]
).encode()


def test_tables_come_as_xlsx_and_arrays_as_mat_with_names_as_text(api, service):
    job = api.analyze(TABLE, QUICK)
    urls = {item["name"]: item["url"] for item in job["conversions"]}
    W = api.arrays(job)["W"]

    sheet = openpyxl.load_workbook(io.BytesIO(api.get(urls["tables.xlsx"]).content))["weights"]
    mat = scipy.io.loadmat(io.BytesIO(api.get(urls["factors.mat"]).content), squeeze_me=True)

    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:]] == [(n, "s") for n in NAMES]
    np.testing.assert_allclose([cell.value for cell in sheet["D"][1:]], W[:, 0], atol=1e-5)
    assert list(mat["channels"]) == NAMES
    np.testing.assert_array_equal(mat["W"], W)


def _conversion_files(service, job):
    """The blobs of the internal jobs that made them."""
    exports = service.db.smembers(f"exports:{job['id']}")
    return [path for export in exports for path in service.data_dir.glob(f"blobs/*/{export}.*")]


def test_a_conversion_is_made_once_unlisted_and_erased_with_its_job(api, service):
    job = api.analyze(TINY, QUICK)
    url = job["conversions"][0]["url"]

    first, (made,) = api.get(url).content, _conversion_files(service, job)

    assert (api.get(url).content, _conversion_files(service, job)) == (first, [made])
    for query in ("", "?status=succeeded"):
        assert api.get(f"/v1/jobs{query}").json()["items"] == [job]
    api.delete(f"/v1/jobs/{job['id']}")
    assert not made.exists()
    assert api.get("/v1/account").json()["usage"] == {"stored_bytes": 0, "queued_jobs": 0}


def _metrics(service):
    families = text_string_to_metric_families(service.operator.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_metrics_follow_the_queues_and_the_endings(service, api):
    before = _metrics(service)
    api.analyze(TINY, QUICK)
    api.analyze(b"", QUICK)
    signal_id = api.upload(NOISE)
    jobs = [api.submit(signal_id, ENDLESS) for _ in range(4)]
    api.running(jobs[0])

    after = _metrics(service)

    for counter in [
        ("sigfactor_ended_jobs_total", "nmf", "succeeded"),
        ("sigfactor_failed_jobs_total", "empty_file"),
        ("sigfactor_job_duration_seconds_count", "nmf"),
        ("sigfactor_job_duration_seconds_bucket", "nmf", "64.0"),
    ]:
        assert after[counter] - before.get(counter, 0) == 1
    assert (after["sigfactor_queued_jobs", "long"], after["sigfactor_running_jobs",]) == (3, 1)
    assert after["sigfactor_oldest_queued_job_age_seconds", "long"] > 0
    assert after["sigfactor_workers", "short"] == 1
    assert api.get("/metrics").status_code == 403


def test_the_audit_log_says_who_read_and_erased_what(service, api):
    job = api.analyze(TINY, QUICK, labels='{"patient": "Hidden"}')
    api.job(job["id"])
    api.arrays(job)
    api.delete("/v1/jobs?label=patient:Hidden")

    text = "".join(path.read_text() for path in sorted((service.data_dir / "audit").iterdir()))
    entries = [
        entry for entry in map(json.loads, text.splitlines()) if entry["tenant"] == api.tenant
    ]

    # A repeated read is noted again in a new hour.
    assert [done for done, _ in groupby((entry["action"], entry["ids"]) for entry in entries)] == [
        ("read", [job["id"]]),
        ("download", [job["id"]]),
        ("erase", [job["id"], job["inputs"][0]["signal"]]),
    ]
    assert {entry["by"] for entry in entries} == {f"key_{api.tenant}"}
    assert "Hidden" not in text


def test_a_conversion_waits_for_no_long_job_and_is_made_again_if_damaged(api, service):
    signal_id = api.upload(NOISE)
    job = api.ended(api.submit(signal_id, ENDLESS | {"max_iter": 2, "min_rank": 12}))
    assert service.db.hget(f"record:{job['id']}", "queue") == "long"
    api.running(api.submit(signal_id, ENDLESS))
    url = job["conversions"][0]["url"]

    assert api.get(url).status_code == 200
    (made,) = _conversion_files(service, job)
    made.unlink()

    assert [api.get(url).status_code for _ in range(2)] == [500, 200]
