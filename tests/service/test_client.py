import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import httpx
import numpy as np
import pytest

import sigfactor.client
from sigfactor.client import Client, Input, JobFailed, ServiceError
from sigfactor.runner import analyze
from tests.support.jobs import BRIEF, ENDLESS, NOISE, QUICK, TINY, TINY_MATRIX
from tests.support.live import free_port


@pytest.fixture
def connect(service, api):
    return lambda **options: Client(service.address, api.key, verify=False, **options)


@pytest.fixture
def client(connect):
    with connect() as connected:
        yield connected


def test_an_array_or_a_path_gives_what_the_library_gives(client, tmp_path):
    (path := tmp_path / "v.npy").write_bytes(TINY)
    here = analyze(QUICK, TINY_MATRIX, channels=[0, 1, 2, 5]).outcome

    for source in (TINY_MATRIX, path, str(path), client.upload(path)):
        job = client.analyze(QUICK, source, channels=np.array([0, 1, 2, 5]))
        assert job.result == here.result.model_dump(mode="json")
        np.testing.assert_array_equal(job.arrays()["H"], here.arrays["H"])


def test_earlier_jobs_are_inputs_by_themselves_or_by_label(client):
    def measured(day, patient="p17"):
        return {"labels": {"patient": patient}, "measured_at": datetime(2026, 3, day, tzinfo=UTC)}

    visits = [client.analyze(QUICK, TINY_MATRIX, **measured(day)) for day in (1, 2, 9)]
    client.analyze(QUICK, TINY_MATRIX, **measured(3, "p18"))

    def reference_of(source):
        job = client.analyze(
            {"analysis": "nmf"}, TINY_MATRIX, Input(source, role="reference"), **measured(5, "x")
        )
        return [item["job"] for item in job.inputs[1:]]

    assert reference_of(visits[2]) == [visits[2].id]
    assert reference_of({"labels": {"patient": "p17"}}) == [visits[0].id]
    assert reference_of({"labels": {"patient": "p17"}, "order": "desc"}) == [visits[1].id]
    assert reference_of({"labels": {"patient": "nobody"}}) == []
    assert [job.id for job in client.jobs({"patient": "p17"}, limit=2)] == [
        v.id for v in visits[::-1]
    ]


def test_errors_carry_the_problem_document_or_the_job(client):
    with pytest.raises(ServiceError, match="did you mean rank") as refused:
        client.analyze(QUICK | {"rnak": 1}, TINY_MATRIX)
    with pytest.raises(JobFailed) as failed:
        client.analyze(QUICK, TINY_MATRIX - 1)

    assert refused.value.problem["errors"][0]["field"] == "spec.rnak"
    assert failed.value.code == failed.value.job.error["code"] == "negative_values"


def test_an_answer_that_is_lost_makes_no_second_job(connect, tmp_path):
    class Forgetful(httpx.HTTPTransport):
        """Lets each request through, but loses the first answer to it."""

        lost = False

        def handle_request(self, request):
            answer = super().handle_request(request)
            self.lost = not self.lost
            if self.lost:
                answer.close()
                raise httpx.ReadError("lost")
            return answer

    (path := tmp_path / "v.npy").write_bytes(TINY)
    with connect(transport=Forgetful(verify=False)) as client:
        job = client.analyze(QUICK, path)
        assert [found.id for found in client.jobs()] == [job.id]
        assert job.arrays()["W"].shape == (6, 2)


def test_a_wrong_address_fails_soon():
    with (
        Client(f"http://127.0.0.1:{free_port()}", "key") as client,
        pytest.raises(ServiceError, match="unreachable"),
    ):
        client.job("job_0")


def test_waiting_reports_progress_and_can_time_out(client, tmp_path, capsys):
    (path := tmp_path / "noise.npy").write_bytes(NOISE)
    job, seen = client.submit(ENDLESS, path), []

    with pytest.raises(TimeoutError):
        job.wait(timeout_s=0.6, progress=seen.append)
    job.cancel()

    assert seen
    with pytest.raises(JobFailed, match="cancelled"):
        job.wait()
    client.submit(BRIEF, path).wait(progress=True)
    assert "%" in capsys.readouterr().err


def test_a_batch_gives_a_row_for_each_job(client):
    request = {"inputs": [{"signal": client.upload(TINY_MATRIX).id}]}
    rows = client.batch([request | {"spec": QUICK | {"rank": rank}} for rank in (1, 2, 40)])
    assert [(row["status"], row["rank"]) for row in rows] == [
        ("succeeded", 1),
        ("succeeded", 2),
        ("failed", None),
    ]


def test_the_client_imports_nothing_of_ours():
    code = "import runpy, sys; runpy.run_path(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", code, Path(sigfactor.client.__file__)], text=True
    )
    assert not {"sigfactor", "pydantic", "scipy"} & set(loaded.split())
