"""A tenant's jobs, as the API handles them. The workers' side is in `leases.py`."""

import asyncio
import json
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sigfactor.errors import Notice
from store.blobs.base import Blobs, CorruptBlob
from store.errors import TooLarge
from store.ledger import Ledger, Page, Window, digest, idempotency, not_found, sortable
from store.queues import Queue
from store.records import (
    JOB_PREFIX,
    Findings,
    JobInput,
    JobRecord,
    Status,
    Submission,
    Upload,
    new_id,
    record_key,
)

_ERASED_AT_ONCE = 500  # Redis serves nobody else while a script runs
_LONG_EXPORT_BYTES = 2**31
_MAX_SUBMISSION_BYTES = 500_000


@dataclass(frozen=True, slots=True)
class JobFilter:
    status: Status | None = None
    analysis: str | None = None
    labels: Sequence[tuple[str, str]] = ()

    def facets(self) -> list[str]:
        """The indexes that a job stands in if it matches."""
        facets = [f"label:{digest(label)[:32]}" for label in self.labels]
        facets += [f"analysis:{self.analysis}"] if self.analysis else []
        facets += [f"status:{self.status}"] if self.status else []
        return facets or ["jobs"]


@dataclass(frozen=True, slots=True)
class Plan:
    """A job that is ready to be stored."""

    submission: Submission
    queue: Queue
    identity: object  # what a repeated request must share with this one
    uploads: Sequence[Upload] = ()  # these become signals that are erased with the job
    webhook: str | None = None
    pinned: bool = False

    def fields(self, job_id: str) -> dict[str, str]:
        asked = self.submission
        analysis = asked.spec["analysis"]
        found_by = JobFilter(None, analysis, list(asked.labels.items()))
        fields = _new_job(job_id, analysis, asked, self.queue) | {
            "facets": " ".join(["jobs", *found_by.facets()]),
            "owns": " ".join(upload.id for upload in self.uploads),
            "heading": json.dumps(asked.heading()),
        }
        if asked.measured_at:
            fields["position"] = sortable(asked.measured_at)
        if self.webhook:
            fields |= {"webhook": self.webhook, "delivery": "pending"}
        return fields | ({"pinned": "1"} if self.pinned else {})


def _new_job(job_id: str, analysis: str, asked: Submission, queue: Queue) -> dict[str, str]:
    submission = asked.model_dump_json()
    if len(submission) > _MAX_SUBMISSION_BYTES:
        raise TooLarge(
            "request_too_large",
            f"A job's inputs, options and spec are limited to {_MAX_SUBMISSION_BYTES // 1000} kB.",
        )
    return {
        "id": job_id,
        "status": "queued",
        "analysis": analysis,
        "queue": queue,
        "submission": submission,
        "needs": " ".join(item.id for item in asked.inputs),
        "attempts": "0",
        "token": "0",
        "progress": "0",
    }


class Jobs:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    async def create(self, tenant: str, plan: Plan, idempotency_key: str | None) -> JobRecord:
        """Store a job and send it."""
        job_id = new_id(JOB_PREFIX)
        fields = await self._ledger.create(
            "create_jobs",
            [upload.id for upload in plan.uploads],
            tenant=tenant,
            id=job_id,
            jobs=[plan.fields(job_id)],
            uploads=[upload.fields() for upload in plan.uploads],
            idempotency=idempotency(tenant, idempotency_key, plan.identity),
        )
        return await self._whole(fields)

    async def has_export(self, job: JobRecord, name: str) -> bool:
        return bool(await self._ledger.db.hexists(record_key(job.id), f"export:{name}"))

    async def export(self, job: JobRecord, name: str) -> JobRecord:
        """The internal job that makes this file from a result, started on first request."""
        source = JobInput(role="data", options={}, job=job.id)
        asked = Submission(inputs=[source], spec={}, labels={}, measured_at=None)
        large = sum(artifact.bytes for artifact in job.artifacts) > _LONG_EXPORT_BYTES
        queue: Queue = "long" if large else "short"
        fields = _new_job(new_id(JOB_PREFIX), "export", asked, queue) | {"export": name}
        answer = await self._ledger.run(
            "export", tenant=job.tenant, parent=job.id, job=fields, quotas=self._ledger.quotas
        )
        return JobRecord.model_validate(answer["record"])

    async def get(self, tenant: str, job_id: str) -> JobRecord:
        return await self._whole(await self._ledger.get(tenant, JOB_PREFIX, job_id))

    async def made_under(self, tenant: str, idempotency_key: str | None) -> JobRecord | None:
        made = await self._ledger.made_under(tenant, idempotency_key)
        return await self.get(tenant, made) if made and made.startswith(JOB_PREFIX) else None

    async def page(self, tenant: str, wanted: JobFilter, window: Window) -> Page[JobRecord]:
        page = await self._ledger.page(tenant, wanted.facets(), window)
        return Page([await self._whole(fields) for fields in page.items], page.next)

    async def first(self, tenant: str, wanted: JobFilter, window: Window) -> list[JobRecord]:
        """The window's jobs up to its limit, however many pages that takes, less their results."""
        found: list[JobRecord] = []
        while True:
            page = await self._ledger.page(tenant, wanted.facets(), window)
            found += [
                JobRecord.model_validate(fields | {"findings": None}) for fields in page.items
            ]
            if page.next is None or len(page.items) == window.limit:
                return found
            window = replace(window, limit=window.limit - len(page.items), cursor=page.next)

    async def cancel(self, tenant: str, job_id: str) -> JobRecord:
        return await self._change("cancel", tenant, job_id)

    async def pin(self, tenant: str, job_id: str, *, pinned: bool) -> JobRecord:
        return await self._change("pin", tenant, job_id, pinned=pinned)

    async def erase(self, tenant: str, job_id: str) -> list[str]:
        """Returns the ids of all that went."""
        await self._ledger.get(tenant, JOB_PREFIX, job_id)
        return await self._ledger.erase(tenant, [job_id])

    async def erase_all(
        self, tenant: str, wanted: JobFilter
    ) -> AsyncIterator[tuple[int, list[str]]]:
        """Erase every job that matches. Each round gives its count of jobs, and all that went."""
        window = Window(_ERASED_AT_ONCE)
        while True:
            page = await self._ledger.page(tenant, wanted.facets(), window, ids_only=True)
            yield len(page.items), await self._ledger.erase(tenant, page.items)
            if page.next is None:
                return
            window = Window(_ERASED_AT_ONCE, page.next)

    async def _change(self, script: str, tenant: str, job_id: str, **args: Any) -> JobRecord:
        if not job_id.startswith(JOB_PREFIX):
            raise not_found(job_id)
        answer = await self._ledger.run(script, tenant=tenant, id=job_id, **args)
        return await self._whole(answer["record"])

    async def _whole(self, fields: dict[str, str]) -> JobRecord:
        job = JobRecord.model_validate(fields)
        if not job.overflow:
            return job
        try:
            findings = await asyncio.to_thread(findings_of, job, self._ledger.blobs)
        except (FileNotFoundError, CorruptBlob):  # one job must not spoil a whole list
            lost = Notice(
                "stored_file_damaged", "The result is missing from storage, or has changed."
            )
            return job.model_copy(update={"error": lost})
        return job.model_copy(update={"findings": findings})


def findings_of(job: JobRecord, blobs: Blobs) -> Findings:
    """A succeeded job's findings, from their blob if they were too large for Redis."""
    return job.findings or Findings.model_validate_json(
        b"".join(blobs.checked_chunks(str(job.overflow), job.overflow_sha256))
    )
