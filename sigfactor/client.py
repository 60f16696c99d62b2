"""A client of the service. It needs only httpx and NumPy, so this file can be copied alone."""

import io
import json
import os
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any, Self

import httpx
import numpy as np

Json = dict[str, Any]
Progress = Callable[[float], None]
StrPath = str | os.PathLike[str]

_LONG_POLL_S = 30
_FIRST_CONTACT_S = 2  # a wrong address should fail soon
_RETRIED = (408, 429, 502, 503, 504)


class ServiceError(Exception):
    """The service refused a request, or could not be reached. `problem` is its problem document."""

    def __init__(self, problem: Json) -> None:
        super().__init__(problem)
        self.problem = problem
        self.code: str = problem["code"]
        self.detail: str = problem["detail"]

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


class JobFailed(ServiceError):
    """The job ended without a result."""

    def __init__(self, job: "Job") -> None:
        super().__init__(job.error or {"code": "cancelled", "detail": "The job was cancelled."})
        self.job = job


class Input:
    """A source with its role and reading options, such as `Input("steps.csv", role="events")`.

    The source is a path, an array, a `Signal`, a `Job`, or a selector of jobs: `{"labels": ...}`.
    """

    def __init__(self, source: "Source", *, role: str = "data", **options: Any) -> None:
        self.source = source
        self.fields = {"role": role, **options}


@dataclass(frozen=True, slots=True)
class Signal:
    id: str
    name: str | None
    bytes: int
    sha256: str


class Job:
    """A job as it was last seen. Its fields are attributes, and all of them are in `document`."""

    id: str
    status: str
    progress: float
    result: Json
    warnings: list[Json]
    error: Json | None

    def __init__(self, client: "Client", document: Json) -> None:
        self._client = client
        self.document = document

    def __getattr__(self, field: str) -> Any:
        try:
            return vars(self)["document"][field]
        except KeyError:
            raise AttributeError(field) from None

    def __repr__(self) -> str:
        return f"<Job {self.id} {self.spec['analysis']} {self.status}>"

    def wait(self, *, timeout_s: float | None = None, progress: bool | Progress = False) -> Self:
        """Raises `JobFailed` unless it succeeds, and `TimeoutError` with the job left running."""
        deadline = time.monotonic() + (timeout_s if timeout_s is not None else float("inf"))
        with _reporter(progress) as report:
            while self.status in ("queued", "running"):
                if (left_s := deadline - time.monotonic()) <= 0:
                    raise TimeoutError(f"{self.id} is still {self.status}")
                report(self.progress)
                wait_s = min(_poll_s(progress), left_s)
                self.document = self._client.request("GET", self._path, wait_s=wait_s).json()
        if self.status != "succeeded":
            raise JobFailed(self)
        return self

    def cancel(self) -> None:
        self.document = self._client.request("POST", f"{self._path}/cancel").json()

    def erase(self) -> None:
        self._client.request("DELETE", self._path)

    def arrays(self) -> dict[str, np.ndarray]:
        """The contents of factors.npz."""
        with tempfile.SpooledTemporaryFile(2**26) as file:
            self._client.fetch(f"{self._path}/artifacts/factors.npz", file)
            with np.load(file, allow_pickle=False) as arrays:
                return dict(arrays)

    def download(self, name: str, path: StrPath | None = None) -> Path:
        """Save an artifact, a conversion such as tables.xlsx, report.html or report.pdf."""
        stem, _, form = name.partition(".")
        route = f"report?format={form}" if stem == "report" else f"artifacts/{name}"
        target = Path(path or Path(name).name)
        with tempfile.TemporaryFile(dir=target.parent) as file:  # a failure spoils no earlier copy
            self._client.fetch(f"{self._path}/{route}", file)
            with target.open("wb") as saved:
                shutil.copyfileobj(file, saved)
        return target

    @property
    def _path(self) -> str:
        return f"/v1/jobs/{self.id}"


Source = StrPath | np.ndarray | Signal | Job | Mapping[str, Any]


class Client:
    """Every request is safe to repeat, and is retried through outages of up to `patience_s`."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        patience_s: float = 120,
        **http: Any,
    ) -> None:
        """By default `SIGFACTOR_URL` and `SIGFACTOR_API_KEY`. `http` goes to `httpx.Client`."""
        url = url or os.environ.get("SIGFACTOR_URL", "http://127.0.0.1:8000")
        if not (key := (key or os.environ.get("SIGFACTOR_API_KEY", "")).strip()):
            raise ServiceError(
                {"code": "unauthorized", "detail": "Give a key, or set SIGFACTOR_API_KEY."}
            )
        self._http = httpx.Client(base_url=url, **{"timeout": httpx.Timeout(90, connect=5), **http})
        self._http.headers["Authorization"] = f"Bearer {key}"
        self._patience_s = patience_s
        self._has_answered = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def analyze(
        self,
        spec: Mapping[str, Any],
        *inputs: Input | Source,
        timeout_s: float | None = None,
        progress: bool | Progress = False,
        **fields: Any,
    ) -> Job:
        """Submit a job and wait for its result. `progress` draws a bar, or takes the share done."""
        wait_s = min(_poll_s(progress), _LONG_POLL_S if timeout_s is None else timeout_s)
        job = self.submit(spec, *inputs, wait_s=wait_s, **fields)
        return job.wait(timeout_s=timeout_s and timeout_s - wait_s, progress=progress)

    def submit(
        self,
        spec: Mapping[str, Any],
        *inputs: Input | Source,
        labels: Mapping[str, str] | None = None,
        measured_at: datetime | str | None = None,
        webhook: str | None = None,
        pinned: bool = False,
        wait_s: float = 0,
        **options: Any,
    ) -> Job:
        """Upload and submit. `options` are the reading options of files that are no `Input`."""
        form = {"spec": spec, "labels": labels or None, "pinned": pinned or None}
        data = {name: _as_json(value) for name, value in form.items() if value is not None}
        data |= {"measured_at": str(measured_at or ""), "webhook": webhook or ""}
        entries, files = [], []
        with ExitStack() as stack:
            for item in inputs:
                source, fields = (
                    (item.source, item.fields) if isinstance(item, Input) else (item, {})
                )
                if isinstance(source, Job):
                    entries.append({"job": source.id, **fields})
                elif isinstance(source, Mapping):
                    entries.append({"jobs": source, **fields})
                elif isinstance(source, Signal):
                    entries.append({"signal": source.id, **(fields or options)})
                else:
                    entries.append(fields or options)
                    files.append(("data", stack.enter_context(_opened(source))))
            parts = [("inputs", (None, io.BytesIO(_as_json(entries).encode()))), *files]
            data = {name: text for name, text in data.items() if text}
            answer = self.request("POST", "/v1/analyze", data=data, files=parts, wait_s=wait_s)
        return Job(self, answer.json())

    def upload(self, source: StrPath | np.ndarray) -> Signal:
        """Store a file for many jobs to use."""
        with _opened(source) as file:
            found = self.request("POST", "/v1/signals", files={"file": file}).json()
        return Signal(found["id"], found["name"], found["bytes"], found["sha256"])

    def batch(self, jobs: Sequence[Mapping[str, Any]]) -> list[Json]:
        """Run up to 1,000 job requests together, and give a row of key figures for each."""
        body = _as_json({"jobs": jobs})
        batch = self.request("POST", "/v1/batches", content=body, wait_s=_LONG_POLL_S).json()
        while batch["status"] != "ended":
            batch = self.request("GET", f"/v1/batches/{batch['id']}", wait_s=_LONG_POLL_S).json()
        table = batch["table"]
        return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]

    def job(self, job_id: str) -> Job:
        return Job(self, self.request("GET", f"/v1/jobs/{job_id}").json())

    def jobs(self, labels: Mapping[str, str] | None = None, **filters: Any) -> Iterator[Job]:
        """Every job that matches, newest first. `filters` are those of GET /v1/jobs."""
        query = {"label": [f"{name}:{value}" for name, value in (labels or {}).items()], **filters}
        while True:
            page = self.request("GET", "/v1/jobs", params=query).json()
            yield from (Job(self, document) for document in page["items"])
            if page["next"] is None:
                return
            query["cursor"] = page["next"]

    def request(
        self, method: str, path: str, *, wait_s: float = 0, **content: Any
    ) -> httpx.Response:
        """Any route, with retries. Raises `ServiceError` for a refusal."""
        headers = {"Idempotency-Key": uuid.uuid4().hex} if method == "POST" else {}
        headers |= {"Prefer": f"wait={wait_s:.3f}"} if wait_s > 0 else {}
        return self._insist(lambda: self._http.request(method, path, headers=headers, **content))

    def fetch(self, path: str, file: IO[bytes]) -> None:
        """Stream a download into a file, and rewind it. Waits for one that is still being made."""

        def attempt() -> httpx.Response:
            with closing(
                self._http.send(self._http.build_request("GET", path), stream=True)
            ) as answer:
                if answer.status_code != httpx.codes.OK:
                    answer.read()
                    return answer
                file.seek(0)
                file.truncate()
                file.writelines(answer.iter_bytes())
                file.seek(0)
                return answer

        while self._insist(attempt).status_code == httpx.codes.ACCEPTED:
            time.sleep(1)

    def _insist(self, attempt: Callable[[], httpx.Response]) -> httpx.Response:
        pause_s, failing_since = 0.1, None
        while True:
            asked_s, started = 0.0, time.monotonic()
            try:
                answer = attempt()
            except httpx.TransportError as error:
                detail = f"{self._http.base_url} does not answer: {error}"
                problem = {"code": "unreachable", "detail": detail}
            else:
                self._has_answered = True
                # An erasure whose first answer was lost finds nothing the second time.
                erased = failing_since and answer.request.method == "DELETE"
                if answer.is_success or (erased and answer.status_code == httpx.codes.NOT_FOUND):
                    return answer
                problem, after = _problem(answer), answer.headers.get("Retry-After", "")
                asked_s = float(after) if after.isdecimal() else 0.0
                if answer.status_code not in _RETRIED or problem["code"] == "storage_quota":
                    raise ServiceError(problem)
            # A long upload that breaks is no long outage, but a server that never speaks is.
            failing_since = failing_since or (time.monotonic() if self._has_answered else started)
            patience_s = self._patience_s if self._has_answered else _FIRST_CONTACT_S
            sleep_s = max(pause_s, asked_s)
            if pause_s > 0.1 and time.monotonic() + sleep_s - failing_since > patience_s:
                raise ServiceError(problem)
            time.sleep(sleep_s)
            pause_s = min(2 * pause_s, 5)


def _problem(answer: httpx.Response) -> Json:
    if answer.headers.get("Content-Type") == "application/problem+json":
        return dict(answer.json())
    detail = f"{answer.url} answered {answer.status_code}, and not as sigfactor does."
    return {"status": answer.status_code, "code": "unexpected_answer", "detail": detail}


def _as_json(value: object) -> str:
    def plain(item: Any) -> object:
        if isinstance(item, np.generic | np.ndarray):
            return item.tolist()
        return (
            item.model_dump(mode="json", by_alias=True)
            if hasattr(item, "model_dump")
            else str(item)
        )

    return json.dumps(value, default=plain)


@contextmanager
def _opened(source: StrPath | np.ndarray) -> Iterator[tuple[str, IO[bytes]]]:
    """A name and a stream, which httpx sends in pieces and rewinds for a retry."""
    if not isinstance(source, np.ndarray):
        with Path(source).open("rb") as file:
            yield Path(source).name, file
        return
    with io.BytesIO() if source.nbytes < 2**24 else tempfile.TemporaryFile() as buffer:
        np.save(buffer, source, allow_pickle=False)
        buffer.flush()
        yield "array.npy", buffer


def _poll_s(progress: bool | Progress) -> float:
    return 0.5 if progress else _LONG_POLL_S


@contextmanager
def _reporter(progress: bool | Progress) -> Iterator[Progress]:
    def draw(done: float) -> None:
        print(f"\r[{'#' * round(30 * done):30}] {done:4.0%}", end="", file=sys.stderr, flush=True)

    if progress is not True:
        yield progress or (lambda done: None)
        return
    try:
        yield draw
    finally:
        print(f"\r{'':40}\r", end="", file=sys.stderr)
