import hashlib
from urllib.parse import quote

import pytest

from tests.support.jobs import QUICK, TINY
from tests.support.live import until

CONTENT = bytes(range(256)) * 12_000 + b"\r\n--"
LIMIT = 8 * 2**20


@pytest.mark.parametrize("as_form", [False, True], ids=["raw", "multipart"])
def test_an_upload_comes_back_byte_for_byte(api, as_form):
    if as_form:
        answer = api.post("/v1/signals", files={"file": ("walk.c3d", CONTENT)})
    else:
        answer = api.post("/v1/signals?name=walk.c3d", content=CONTENT)

    signal = answer.json()
    assert answer.status_code == 201
    assert (signal["name"], signal["bytes"]) == ("walk.c3d", len(CONTENT))
    assert signal["sha256"] == hashlib.sha256(CONTENT).hexdigest()
    assert api.get(answer.headers["Location"]).json() == signal
    assert api.get(f"/v1/signals/{signal['id']}/content").content == CONTENT


@pytest.mark.parametrize("name", ['../../a"b\r\nSet-Cookie: x=1', "步态 1.csv", "<b>.html"])
def test_a_file_name_stays_text(api, name):
    signal_id = api.upload(b"<script>", name)

    download = api.get(f"/v1/signals/{signal_id}/content")

    assert api.get(f"/v1/signals/{signal_id}").json()["name"] == name
    assert (
        download.headers["Content-Disposition"]
        == f"attachment; filename*=utf-8''{quote(name, safe='')}"
    )
    assert download.headers["Content-Type"] == "application/octet-stream"
    assert "Set-Cookie" not in download.headers


def test_a_form_keeps_a_chinese_file_name(api):
    answer = api.post("/v1/signals", files={"file": ("步态.csv", b"1")})
    assert answer.json()["name"] == "步态.csv"


def test_pages_hold_every_signal_once(api):
    ids = [api.upload(b"%d" % number) for number in range(5)]

    first = api.get("/v1/signals", params={"limit": 3}).json()
    second = api.get("/v1/signals", params={"limit": 3, "cursor": first["next"]}).json()

    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]
    assert second["next"] is None


def test_erasing_a_signal_removes_its_blob_and_keeps_ended_jobs(api, service):
    signal_id = api.upload(TINY)
    job = api.ended(api.submit(signal_id, QUICK))

    assert api.delete(f"/v1/signals/{signal_id}").status_code == 204

    assert api.get(f"/v1/signals/{signal_id}").status_code == 404
    assert signal_id not in service.blobs()
    assert api.job(job["id"]) == job


def test_a_signal_that_an_unfinished_job_needs_cannot_be_erased(api, held):
    signal_id = api.job(held.id)["inputs"][0]["signal"]

    refused = api.delete(f"/v1/signals/{signal_id}")
    api.post(f"/v1/jobs/{held.id}/cancel")

    assert (refused.status_code, refused.json()["code"]) == (409, "in_use")
    assert api.delete(f"/v1/signals/{signal_id}").status_code == 204


def test_a_repeated_upload_gives_the_same_signal_until_it_is_erased(api, service):
    def upload(content):
        return api.post("/v1/signals", content=content, headers={"Idempotency-Key": "k"})

    first = upload(b"one")
    stored = service.uploads()

    assert upload(b"one").json() == first.json()
    assert upload(b"two").json()["code"] == "idempotency_conflict"
    assert service.uploads() <= stored
    api.delete(first.headers["Location"])
    assert upload(b"two").status_code == 201


@pytest.mark.parametrize(
    ("length", "good_key", "status"), [(LIMIT + 1, True, 413), (9, False, 401)]
)
def test_a_refusal_comes_before_the_body_is_sent(api, service, length, good_key, status):
    with service.begin_upload(api.key if good_key else "wrong", length) as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 %d" % status)


def test_the_limit_holds_for_a_body_of_unstated_length(api, service):
    stored = service.uploads()

    chunked = api.post("/v1/signals", content=(b"x" * 2**20 for _ in range(9)))
    form = api.post("/v1/signals", files={"file": b"x" * (LIMIT + 1)})

    assert [answer.json()["code"] for answer in (chunked, form)] == ["upload_too_large"] * 2
    assert service.uploads() <= stored
    assert api.post("/v1/signals", files={"file": b"x" * LIMIT}).status_code == 201


def test_an_aborted_upload_leaves_nothing(api, service):
    stored = service.uploads()
    with service.begin_upload(api.key, LIMIT) as connection:
        connection.sendall(b"x" * 3 * 2**20)
        until(lambda: service.uploads() - stored)

    until(lambda: service.uploads() <= stored)
    assert api.get("/v1/signals").json()["items"] == []


@pytest.mark.parametrize(
    "body",
    [b"nonsense", b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\nhalf of it'],
    ids=["garbled", "cut off"],
)
def test_a_broken_form_stores_nothing(api, body):
    headers = {"Content-Type": "multipart/form-data; boundary=b"}

    answer = api.post("/v1/signals", content=body, headers=headers)

    assert (answer.status_code, answer.json()["code"]) == (400, "malformed_request")
    assert api.get("/v1/signals").json()["items"] == []
