import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from store.errors import Invalid
from store.settings import Settings
from store.webhooks import allowed_url
from tests.support.jobs import QUICK, TINY
from tests.support.live import until


@pytest.fixture
def receiver():
    """Answers with its `statuses` in turn, and keeps what it is sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.calls.append((self.path, dict(self.headers), body))
            self.send_response(server.statuses.pop(0))
            self.send_header("Location", "/elsewhere")
            self.send_header("Set-Cookie", "session=1")
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.url = [], f"http://127.0.0.1:{server.server_port}/ended"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def _delivered(api, job):
    return until(lambda: (hook := api.job(job["id"])["webhook"])["state"] == "delivered" and hook)


def test_a_notice_is_signed_with_its_tenants_secret(api, new_tenant, receiver):
    receiver.statuses = [204]
    job = api.analyze(b"", QUICK, webhook=receiver.url, labels='{"patient": "p17"}')

    assert _delivered(api, job)["attempts"] == 1

    ((_, headers, body),) = receiver.calls
    own, other = (c.get("/v1/account/webhook-secret").json()["secret"] for c in (api, new_tenant()))
    notice = Webhook(own).verify(body, headers)
    assert (notice["type"], notice["data"]["id"]) == ("job.failed", job["id"])
    assert b"p17" not in body
    with pytest.raises(WebhookVerificationError):
        Webhook(other).verify(body, headers)


def test_a_redirect_is_not_followed_but_retried(api, receiver):
    receiver.statuses = [307, 200]
    job = api.analyze(TINY, QUICK, webhook=receiver.url)

    assert _delivered(api, job)["attempts"] == 2

    assert [path for path, *_ in receiver.calls] == ["/ended", "/ended"]
    assert {headers["webhook-id"] for _, headers, _ in receiver.calls} == {job["id"]}
    assert "Cookie" not in receiver.calls[1][1]


def test_a_job_with_an_unlisted_host_is_refused(api, receiver):
    request = {"inputs": [{"signal": api.upload(TINY)}], "spec": QUICK}
    answer = api.post(
        "/v1/jobs", json=request | {"webhook": receiver.url.replace("127.0.0.1", "localhost")}
    )
    assert (answer.status_code, answer.json()["code"]) == (422, "webhook_not_allowed")


# These only parse the address. Nothing is sent.
@pytest.mark.parametrize(
    "url",
    [
        "https://clinic.example.other.example/",
        "https://clinic.example@other.example/",
        "https://other.example\\@clinic.example/",
        "https://other.example/#clinic.example",
        "https://plant.example/",
        "https://clinic.example:106669/",
        "ftp://clinic.example/",
        "https://clinic.example:x/",
        "https://\x00/",
        "",
    ],
)
def test_only_listed_hosts_and_ports_are_allowed(url):
    listed = Settings(webhook_hosts="Clinic.example, plant.example:8443")
    assert allowed_url("https://CLINIC.example/a", listed).host == "clinic.example"
    assert allowed_url("https://plant.example:8443/", listed).port == 8443
    for text, settings in ((url, listed), ("https://clinic.example/", Settings())):
        with pytest.raises(Invalid):
            allowed_url(text, settings)
