"""Many jobs, submitted and polled together."""

from collections import Counter
from datetime import datetime
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, Field

from api_schemas.requests import JobRequest
from sigfactor.models import Model
from store.batches import Batch, Member
from store.records import Status

MAX_BATCH_JOBS = 1000
_MAX_COLUMNS = 500


class BatchRequest(Model):
    jobs: list[JobRequest] = Field(min_length=1, max_length=MAX_BATCH_JOBS)


class ResultTable(BaseModel):
    """A row per job: what tells it apart, and its result's single values by dotted path."""

    columns: list[str]
    rows: list[list[Any]]

    @classmethod
    def of(cls, members: list[Member]) -> Self:
        parts = [
            [
                {"job": job.id, "status": job.status, "error": job.error and job.error.code}
                for job in members
            ],
            [job.figures or {} for job in members],
            [job.heading for job in members],
        ]
        # Labels come last, since they are what a table that is too wide can best spare.
        names = {"job": None, "file": None} | {
            name: None for part in parts for row in part for name in row
        }
        columns = list(names)[:_MAX_COLUMNS]
        # The job's own columns win over a figure of the same name.
        rows = [figures | heading | state for state, figures, heading in zip(*parts, strict=True)]
        return cls(columns=columns, rows=[[row.get(name) for name in columns] for row in rows])


class BatchView(BaseModel):
    id: str = Field(examples=["bat_9a1d3f5b7c2e4a6c8e0b2d4f6a8c0e1f"])
    status: Literal["running", "ended"]
    created_at: datetime
    counts: dict[Status, int]
    jobs: list[str] = Field(description="Their ids in the order given, less any that are erased.")
    table: ResultTable

    @classmethod
    def from_record(cls, batch: Batch) -> Self:
        counts = Counter(job.status for job in batch.members)
        return cls(
            id=batch.record.id,
            status="running" if counts["queued"] or counts["running"] else "ended",
            created_at=batch.record.created,
            counts={status: counts[status] for status in get_args(Status)},
            jobs=[job.id for job in batch.members],
            table=ResultTable.of(batch.members),
        )
