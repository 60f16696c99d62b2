"""A tenant's jobs, as the API handles them. The workers' side is in `leases.py`."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from store.blobs import Blobs, artifact_key
from store.broker import Queue
from store.errors import NotFound
from store.ledger import Ledger, Page, Window, digest, idempotency, not_found, sortable
from store.records import (
    JOB_PREFIX,
    OVERFLOW,
    Artifact,
    Findings,
    JobRecord,
    Status,
    Submission,
    Upload,
    new_id,
)

_ERASED_AT_ONCE = 500  # Redis serves nobody else while a script runs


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


class Jobs:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    async def create(self, tenant: str, plan: Plan, idempotency_key: str | None) -> JobRecord:
        """Store a job and send it."""
        submission, uploads = plan.submission, plan.uploads
        found_by = JobFilter(None, submission.spec["analysis"], list(submission.labels.items()))
        fields = await self._ledger.create(
            "create_job",
            [upload.id for upload in uploads],
            tenant=tenant,
            id=new_id(JOB_PREFIX),
            fields={"queue": plan.queue, "submission": submission.model_dump_json()},
            facets=["jobs", *found_by.facets()],
            time_us=sortable(submission.measured_at) if submission.measured_at else None,
            needs=[item.id for item in submission.inputs],
            uploads={upload.id: upload.fields() for upload in uploads},
            idempotency=idempotency(tenant, idempotency_key, plan.identity),
        )
        return await self._whole(fields)

    async def get(self, tenant: str, job_id: str) -> JobRecord:
        return await self._whole(await self._ledger.get(tenant, JOB_PREFIX, job_id))

    async def page(self, tenant: str, wanted: JobFilter, window: Window) -> Page[JobRecord]:
        page = await self._ledger.page(tenant, wanted.facets(), window)
        return Page([await self._whole(fields) for fields in page.items], page.next)

    async def first(self, tenant: str, wanted: JobFilter, window: Window) -> list[JobRecord]:
        """The window's jobs up to its limit, however many pages that takes."""
        found: list[JobRecord] = []
        while True:
            page = await self.page(tenant, wanted, window)
            found += page.items
            if page.next is None or len(page.items) == window.limit:
                return found
            window = replace(window, limit=window.limit - len(page.items), cursor=page.next)

    async def artifact(self, tenant: str, job_id: str, name: str) -> tuple[Artifact, str]:
        """An artifact and the key of its blob."""
        job = await self.get(tenant, job_id)
        artifacts = {item.name: item for item in job.work.artifacts} if job.work else {}
        if name not in artifacts:
            offered = ", ".join(artifacts) or f"none; its status is {job.status}"
            raise NotFound("not_found", f"The job has no artifact of that name. It has {offered}.")
        return artifacts[name], artifact_key(job.id, job.token, name)

    async def cancel(self, tenant: str, job_id: str) -> JobRecord:
        if not job_id.startswith(JOB_PREFIX):
            raise not_found(job_id)
        answer = await self._ledger.run("cancel", tenant=tenant, id=job_id)
        return await self._whole(answer["record"])

    async def erase(self, tenant: str, job_id: str) -> None:
        await self._ledger.get(tenant, JOB_PREFIX, job_id)
        await self._ledger.erase(tenant, [job_id])

    async def erase_all(self, tenant: str, wanted: JobFilter) -> int:
        """Erase every job that matches, and count them."""
        erased, window = 0, Window(_ERASED_AT_ONCE)
        while True:
            page = await self._ledger.page(tenant, wanted.facets(), window, ids_only=True)
            await self._ledger.erase(tenant, page.items)
            erased += len(page.items)
            if page.next is None:
                return erased
            window = Window(_ERASED_AT_ONCE, page.next)

    async def _whole(self, fields: dict[str, str]) -> JobRecord:
        job = JobRecord.model_validate(fields)
        if job.status != "succeeded" or job.findings is not None:
            return job
        findings = await asyncio.to_thread(findings_of, job, self._ledger.blobs)
        return job.model_copy(update={"findings": findings})


def findings_of(job: JobRecord, blobs: Blobs) -> Findings:
    """A succeeded job's findings, from their blob if they were too large for Redis."""
    return job.findings or Findings.model_validate_json(
        blobs.get(artifact_key(job.id, job.token, OVERFLOW))
    )
