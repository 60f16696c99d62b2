import io

import numpy as np
import pytest
import scipy.io
from obstore.store import S3Store

from tests.support.cluster import BUCKET, Cluster
from tests.support.jobs import BRIEF, NOISE, QUICK, TINY, TINY_MATRIX
from tests.support.live import npy, until


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), lease_s=3, long_job_s=1e12) as running:
        running.first_worker = running.machine("worker", "--queue", "short", "--workers", 1)
        running.apis = running.api(), running.api()
        yield running


def _objects(cluster):
    config = {name.lower(): value for name, value in cluster.aws.items()}
    bucket = S3Store(BUCKET, config=config, client_options={"allow_http": True})
    return [entry["path"] for entry in bucket.list("site").collect()]


def test_what_one_machine_stores_another_serves_and_erases(cluster):
    one, other = cluster.apis
    before = _objects(cluster)
    large = np.tile(TINY_MATRIX, 6000)  # several parts in S3
    signal_id = one.upload(npy(large))

    job = other.ended(one.submit(signal_id, QUICK))

    factors = other.arrays(job)
    np.testing.assert_allclose(factors["W"] @ factors["H"], large, atol=0.01)
    assert other.get(f"/v1/signals/{signal_id}/content").content == npy(large)
    as_mat = scipy.io.loadmat(io.BytesIO(one.get(job["conversions"][0]["url"]).content))
    np.testing.assert_array_equal(as_mat["W"], factors["W"])
    for path in (f"/v1/jobs/{job['id']}", f"/v1/signals/{signal_id}"):
        assert other.delete(path).status_code == 204
    assert _objects(cluster) == before
    kept = [path.parent.name for path in cluster.folder.glob("machine-*/**/*") if path.is_file()]
    assert set(kept) == {"audit"}


def test_workers_join_and_leave_under_load(cluster):
    one, other = cluster.apis
    spec = BRIEF | {"max_iter": 2000}
    expected = one.analyze(NOISE, spec)["result"]
    signal_id, jobs = one.upload(NOISE), []

    def busy_until(condition):
        while not condition():
            jobs.extend(api.submit(signal_id, spec) for api in (one, other))
            other.ended(jobs[-2])

    joiner = cluster.machine("worker", "--queue", "short", "--workers", 2)
    busy_until(lambda: cluster.db.hget("slots", "short") == "3")
    jobs += [one.submit(signal_id, spec) for _ in range(10)]
    cluster.first_worker.terminate()
    busy_until(lambda: cluster.first_worker.poll() is not None)

    assert all(other.ended(job_id)["result"] == expected for job_id in jobs)
    assert {other.job(job_id)["attempts"] for job_id in jobs} == {1}
    assert joiner.poll() is None
    until(lambda: cluster.db.hget("slots", "short") == "2")


def test_readiness_knows_that_a_queue_has_no_worker(cluster):
    assert cluster.apis[0].analyze(TINY, QUICK)["status"] == "succeeded"
    problem = cluster.apis[0].get("/readyz").json()
    assert (problem["status"], problem["code"]) == (503, "no_worker")
    assert "ready for long jobs" in problem["detail"]
    assert "ss-4711" not in cluster.log
