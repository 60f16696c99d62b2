import json
import re
import stat
import subprocess
import sys
from contextlib import suppress

import httpx

from sigfactor.catalog import ANALYSES
from tests.support.jobs import QUICK, TINY
from tests.support.live import Caller, until


def test_every_route_needs_a_key(service):
    with httpx.Client(base_url=service.address, trust_env=False) as stranger:
        for method, path in service.operations():
            for headers in ({}, {"Authorization": "Bearer guess"}):
                answer = stranger.request(method, path, headers=headers, content=b"{")
                assert (answer.status_code, answer.json()["code"]) == (401, "unauthorized"), path
                assert answer.headers["WWW-Authenticate"] == "Bearer"


def test_another_tenants_id_is_as_missing_as_an_unknown_one(service, api, new_tenant):
    job = api.analyze(TINY, QUICK, labels=json.dumps({"patient": api.tenant}))
    batch = api.post(
        "/v1/batches", json={"jobs": [{"inputs": job["inputs"], "spec": QUICK}]}
    ).json()
    ids = {
        "batch_id": batch["id"],
        "job_id": job["id"],
        "signal_id": job["inputs"][0]["signal"],
        "name": "factors",
    }

    assert api.get(f"/v1/jobs/{job['id']}/artifacts/factors.npz").is_success
    for other in (new_tenant(), service.operator):
        for method, path in service.operations():
            if "{" in path:
                answer = other.request(method, path.format_map(ids))
                assert (answer.status_code, "under this key" in answer.text) == (404, True), path
        borrowed = {"inputs": [{"signal": ids["signal_id"]}], "spec": QUICK}
        assert other.post("/v1/jobs", json=borrowed).status_code == 404
        assert other.post("/v1/batches", json={"jobs": [borrowed]}).status_code == 404
        assert other.get(f"/v1/jobs?label=patient:{api.tenant}").json()["items"] == []
        assert other.delete(f"/v1/jobs?label=patient:{api.tenant}").json() == {"erased": 0}

    assert api.job(job["id"]) == job


def test_a_signals_id_is_no_jobs_id(api):
    signal_id = api.upload(TINY)
    for method, path in [("GET", ""), ("DELETE", ""), ("POST", "/cancel")]:
        assert api.request(method, f"/v1/jobs/{signal_id}{path}").status_code == 404


def test_a_key_is_made_listed_and_revoked_from_the_command_line(service):
    key = service.cli("keys", "create", "revoked-clinic").stdout.splitlines()[-1]
    clinic = Caller(service.address, key)
    assert clinic.get("/v1/jobs").status_code == 200
    assert key not in json.dumps(service.db.hgetall("keys"))

    listed = service.cli("keys", "list").stdout  # with the keys of other tests
    (key_id,) = re.findall(r"(key_\w+)  revoked-clinic\s", listed)
    assert service.cli("keys", "revoke", key_id).returncode == 0

    assert clinic.get("/v1/jobs").status_code == 401


def test_the_data_folder_is_its_owners_alone(service, api):
    api.analyze(TINY, QUICK)
    modes = {}
    for path in (service.data_dir, *service.data_dir.rglob("*")):
        with suppress(FileNotFoundError):  # Redis and the sweep remove files meanwhile
            modes[path] = path.stat().st_mode
    assert [path for path, mode in modes.items() if mode & (stat.S_IRWXG | stat.S_IRWXO)] == []


def test_logs_hold_ids_but_no_keys_labels_or_names(service, api):
    earlier = len(service.log)
    signal_id = api.upload(b"Secret,Sample\n1,Confidential\n2,3\n", "Private.csv")
    job = api.ended(api.submit(signal_id, QUICK, labels={"patient": "Hidden"}))
    answers = api.get("/v1/jobs?label=patient:Hidden"), api.get("/v1/jobs/Hidden")

    # A line is written after its answer has been sent, by the worker as by the API.
    marks = [f'"job": "{job["id"]}"', *(answer.headers["X-Request-Id"] for answer in answers)]
    until(lambda: all(mark in service.log for mark in marks))
    for text in ("Secret", "Confidential", "Private", "Hidden", api.key):
        assert text not in service.log[earlier:]
    assert service.key not in service.log


def test_the_reference_types_every_spec_and_result(service):
    document = service.operator.get("/openapi.json").json()
    schemas = document["components"]["schemas"]
    offered = service.operator.get("/v1/analyses").json()["items"]

    assert set(re.findall(r"#/components/schemas/([\w-]+)", json.dumps(document))) <= set(schemas)
    for model in ("JobRequest", "JobView"):
        mapping = schemas[model]["properties"]["spec"]["discriminator"]["mapping"]
        assert set(mapping) == set(ANALYSES)
    for entry, analysis in zip(offered, ANALYSES.values(), strict=True):
        assert analysis.result.__name__ in json.dumps(schemas["JobView"]["properties"]["result"])
        assert entry["spec"]["examples"]
        for example in entry["spec"]["examples"]:
            assert analysis.spec.model_validate(example).analysis == entry["name"]
    assert "://" not in service.operator.get("/docs").text


def test_an_unknown_route_or_method_gives_a_problem_document(api):
    assert api.get("/v1/job").json()["code"] == "not_found"
    assert api.put("/v1/jobs").json()["code"] == "method_not_allowed"


def test_the_api_process_loads_no_solver_no_reader_and_no_celery(service, api):
    api.analyze(TINY, {"analysis": "synergies"})
    listing = "import sys, service.server; print(*sys.modules)"

    imported = subprocess.check_output([sys.executable, "-c", listing], text=True).split()

    assert not {"celery", "numba", "scipy", "sigfactor.readers.read"} & set(imported)
    if sys.platform == "linux":
        assert not [m for m in service.child("api").memory_maps() if "llvmlite" in m.path]
