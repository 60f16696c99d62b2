"""A job as clients see it."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, PlainValidator

from api_schemas.requests import InputRef
from sigfactor.catalog import AnyResult, AnySpec
from sigfactor.errors import Notice
from sigfactor.reports.formats import conversions
from store.records import Artifact, JobInput, JobRecord, Status


def _documented_as(model: Any) -> PlainValidator:
    """Give stored JSON as it was stored, whichever version wrote it, under today's schema."""
    return PlainValidator(lambda stored: stored, json_schema_input_type=model)


class ArtifactView(Artifact):
    url: str


class Conversion(BaseModel):
    name: str
    url: str


class WebhookView(BaseModel):
    url: str
    state: Literal["pending", "delivered", "failed"]
    attempts: int


class Timings(BaseModel):
    queued_s: float | None = Field(description="From creation to the start of the last attempt.")
    read_s: float | None
    compute_s: float | None
    write_s: float | None


class JobView(BaseModel):
    id: str = Field(examples=["job_0b7e3c5a9d1f4e6b8a2c4d6e8f0a1b3c"])
    status: Status
    progress: float = Field(description="From 0 to 1.")
    attempts: int = Field(description="More than 1 only where a worker died.")
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    measured_at: datetime | None
    inputs: list[Annotated[dict[str, Any], _documented_as(InputRef)]]
    spec: Annotated[dict[str, Any], _documented_as(AnySpec)] = Field(
        description="With every default filled in."
    )
    labels: dict[str, str]
    result: Annotated[dict[str, Any], _documented_as(AnyResult)] | None = Field(
        description="Null until the job has succeeded."
    )
    warnings: list[Notice]
    error: Notice | None
    artifacts: list[ArtifactView]
    conversions: list[Conversion] = Field(description="Further files, made on first request.")
    artifacts_expired: bool
    pinned: bool
    batch: str | None
    webhook: WebhookView | None
    timings: Timings
    versions: dict[str, str] = Field(description="Of the software that computed the result.")

    @classmethod
    def from_record(cls, job: JobRecord) -> Self:
        asked, findings, work = job.submission, job.findings, job.work
        read = findings.read if findings else [None] * len(asked.inputs)
        files = f"/v1/jobs/{job.id}/artifacts/"
        return cls(
            id=job.id,
            status=job.status,
            progress=job.progress,
            attempts=job.attempts,
            created_at=job.created,
            started_at=job.started,
            ended_at=job.ended,
            measured_at=asked.measured_at,
            inputs=[_input(*pair) for pair in zip(asked.inputs, read, strict=True)],
            spec=asked.spec,
            labels=asked.labels,
            result=findings.result if findings else None,
            warnings=findings.warnings if findings else [],
            error=job.error,
            artifacts=[ArtifactView(url=files + item.name, **dict(item)) for item in job.artifacts],
            conversions=[
                Conversion(name=name, url=files + name)
                for name in conversions([item.name for item in job.artifacts])
            ],
            artifacts_expired=job.expired,
            pinned=job.pinned,
            batch=job.batch,
            webhook=WebhookView(url=job.webhook, state=job.delivery, attempts=job.delivery_attempts)
            if job.webhook
            else None,
            timings=Timings(
                queued_s=(job.started - job.created).total_seconds() if job.started else None,
                read_s=work.read_s if work else None,
                compute_s=work.compute_s if work else None,
                write_s=work.write_s if work else None,
            ),
            versions=work.versions if work else {},
        )


def _input(item: JobInput, read: object) -> dict[str, Any]:
    if item.signal is None:
        return {"job": item.job, "role": item.role}
    file = item.signal.model_dump(exclude={"id"})
    return {"signal": item.signal.id, "role": item.role, **item.options, **file, "read": read}


class Erased(BaseModel):
    erased: int = Field(description="How many jobs.")
