"""Signals and jobs as they are stored. Each is one Redis hash, whose nested values are JSON."""

import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Json

from sigfactor.analyses.base import Role
from sigfactor.errors import Notice
from store.blobs.keys import artifact_key, signal_key
from store.queues import Queue

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Timestamp = Annotated[
    datetime, BeforeValidator(lambda seconds: datetime.fromtimestamp(float(seconds), UTC))
]
SIGNAL_PREFIX = "sig_"
JOB_PREFIX = "job_"
BATCH_PREFIX = "bat_"


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(16)


def record_key(object_id: str) -> str:
    return f"record:{object_id}"


class Stored(BaseModel):
    """Specs, options and results stay plain JSON, so a later version opens them as they were."""

    model_config = ConfigDict(frozen=True)


class Upload(Stored):
    """A file that is safely in the blob store."""

    id: str
    name: str | None = None
    bytes: int
    sha256: str

    def fields(self) -> dict[str, str]:
        given = {name: str(value) for name, value in self if value is not None}
        return given | {"facets": "signals", "blobs": signal_key(self.id)}


class SignalRecord(Upload):
    created: Timestamp


class JobInput(Stored):
    role: Role
    options: dict[str, Any]
    signal: Upload | None = None
    job: str | None = None

    @property
    def id(self) -> str:
        return self.signal.id if self.signal else str(self.job)


class Submission(Stored):
    inputs: list[JobInput]
    spec: dict[str, Any]
    labels: dict[str, str]
    measured_at: datetime | None

    def heading(self) -> dict[str, str | None]:
        """What tells this job apart in a table of many."""
        return {
            "file": next((item.signal.name for item in self.inputs if item.signal), None),
            "measured_at": self.measured_at.isoformat() if self.measured_at else None,
            **{f"labels.{name}": value for name, value in self.labels.items()},
        }


class Artifact(Stored):
    name: str
    media_type: str
    bytes: int
    sha256: str


class Findings(Stored):
    result: dict[str, Any]
    warnings: list[Notice]
    read: list[Mapping[str, Any] | None]


class Work(Stored):
    """What a successful run left behind, and what it cost."""

    artifacts: list[Artifact]
    read_s: float
    compute_s: float
    write_s: float
    versions: dict[str, str]


class JobRecord(Stored):
    id: str
    tenant: str
    status: Status
    analysis: str
    queue: Queue
    submission: Json[Submission]
    progress: float
    attempts: int
    token: int
    created: Timestamp
    started: Timestamp | None = None
    ended: Timestamp | None = None
    findings: Json[Findings] | None = None
    work: Json[Work] | None = None
    error: Json[Notice] | None = None
    overflow: str | None = None  # the blob of findings that were too large for Redis
    overflow_sha256: str = ""
    export: str | None = None  # an internal job: the file that it makes from its input
    batch: str | None = None
    pinned: bool = False
    expired: bool = False  # its artifacts
    webhook: str | None = None
    delivery: Literal["pending", "delivered", "failed"] = "pending"
    delivery_attempts: int = 0

    def artifact_key(self, name: str) -> str:
        return artifact_key(self.id, self.token, name)

    @property
    def artifacts(self) -> list[Artifact]:
        return self.work.artifacts if self.work and not self.expired else []

    @property
    def time(self) -> datetime:
        """The job's place in lists and trends."""
        return self.submission.measured_at or self.created

    @property
    def unfinished(self) -> bool:
        return self.status in ("queued", "running")
