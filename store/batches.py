"""Many jobs, submitted and polled together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import Json

from sigfactor.errors import Notice
from store.jobs import Plan
from store.ledger import Ledger, idempotency, not_found
from store.records import BATCH_PREFIX, JOB_PREFIX, Status, Stored, Timestamp, new_id


class Member(Stored):
    """As much of a job as a batch's table shows."""

    id: str
    status: Status
    heading: Json[dict[str, Any]]
    figures: Json[dict[str, Any]] | None = None
    error: Json[Notice] | None = None


class BatchRecord(Stored):
    id: str
    tenant: str
    created: Timestamp


@dataclass(frozen=True, slots=True)
class Batch:
    record: BatchRecord
    members: list[Member]


class Batches:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    async def create(
        self, tenant: str, plans: Sequence[Plan], idempotency_key: str | None
    ) -> BatchRecord:
        batch_id = new_id(BATCH_PREFIX)
        jobs = [plan.fields(new_id(JOB_PREFIX)) | {"batch": batch_id} for plan in plans]
        fields = await self._ledger.create(
            "create_jobs",
            [],
            tenant=tenant,
            id=batch_id,
            batch={"id": batch_id, "owns": " ".join(job["id"] for job in jobs)},
            jobs=jobs,
            uploads=[],
            idempotency=idempotency(tenant, idempotency_key, [plan.identity for plan in plans]),
        )
        return BatchRecord.model_validate(fields)

    async def get(self, tenant: str, batch_id: str) -> Batch:
        answer = await self._run("batch", tenant, batch_id, fields=[*Member.model_fields])
        return Batch(
            BatchRecord.model_validate(answer["record"]),
            [Member.model_validate(job) for job in answer["jobs"]],
        )

    async def unfinished(self, tenant: str, batch_id: str) -> bool:
        await self._ledger.get(tenant, BATCH_PREFIX, batch_id)
        return bool(await self._ledger.db.exists(f"unfinished:{batch_id}"))

    async def cancel(self, tenant: str, batch_id: str) -> None:
        await self._run("cancel", tenant, batch_id)

    async def erase(self, tenant: str, batch_id: str) -> list[str]:
        await self._ledger.get(tenant, BATCH_PREFIX, batch_id)
        return await self._ledger.erase(tenant, [batch_id])

    async def _run(self, script: str, tenant: str, batch_id: str, **args: Any) -> dict[str, Any]:
        if not batch_id.startswith(BATCH_PREFIX):
            raise not_found(batch_id)
        return await self._ledger.run(script, tenant=tenant, id=batch_id, **args)
