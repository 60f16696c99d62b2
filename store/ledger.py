"""What signals and jobs share: lookup by tenant, idempotent creation, pages and erasure."""

import asyncio
import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, TypeVar

import redis.asyncio

from store.blobs.base import Blobs
from store.blobs.keys import signal_key
from store.errors import Conflict, NotFound, Refusal
from store.queues import SWEEP
from store.quotas import Quotas, over_quota
from store.records import record_key
from store.scripts import AsyncScripts

Item = TypeVar("Item")

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# A cursor is a bound on an index, with its punctuation made safe for a URL.
CURSOR_PATTERN = r"^[xy][0-9]{17}-(sig|job)_[0-9a-f]{32}$"
_TO_CURSOR = str.maketrans("([:", "xy-")
_FROM_CURSOR = str.maketrans("xy-", "([:")


@dataclass(frozen=True, slots=True)
class Window:
    """Which part of a list to give."""

    limit: int
    cursor: str | None = None
    descending: bool = True
    since: datetime | None = None
    until: datetime | None = None  # not included

    def bounds(self) -> tuple[str, str]:
        """Where the walk over an index starts and stops, as Redis spells them."""
        low = f"[{sortable(self.since)}" if self.since else "-"
        high = f"({sortable(self.until)}" if self.until else "+"
        start, stop = (high, low) if self.descending else (low, high)
        return self.cursor.translate(_FROM_CURSOR) if self.cursor else start, stop


@dataclass(frozen=True, slots=True)
class Page(Generic[Item]):
    items: list[Item]
    next: str | None


def sortable(time: datetime) -> str:
    microseconds = (time - EPOCH) // timedelta(microseconds=1)
    return f"{min(max(microseconds, 0), 10**17 - 1):017d}"


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def idempotency(tenant: str, key: str | None, content: object) -> dict[str, str] | None:
    if key is None:
        return None
    return {"key": f"idempotency:{tenant}:{digest(key)}", "fingerprint": digest(content)}


def belongs(fields: Mapping[str, str], tenant: str, prefix: str) -> bool:
    """Another tenant's record, or one of another kind, is as missing as one that never was."""
    return fields.get("tenant") == tenant and fields["id"].startswith(prefix)


def not_found(object_id: str) -> NotFound:
    return NotFound(
        "not_found", f"There is no {object_id[:80]!r} under this key. It may have been erased."
    )


class Ledger:
    def __init__(self, db: redis.asyncio.Redis, blobs: Blobs, quotas: Quotas) -> None:
        self.blobs = blobs
        self.quotas = quotas.model_dump()  # for tenants that have none of their own
        self.db = db
        self._scripts = AsyncScripts(db)

    async def run(self, script: str, /, **args: Any) -> dict[str, Any]:
        answer = await self._scripts.run(script, **args)
        if "refused" in answer:
            raise _refusal(answer)
        return answer

    async def get(self, tenant: str, prefix: str, object_id: str) -> dict[str, str]:
        fields: Any = await self.db.hgetall(record_key(object_id))
        if not belongs(fields, tenant, prefix):
            raise not_found(object_id)
        return dict(fields)

    async def create(self, script: str, uploaded: Sequence[str], /, **args: Any) -> dict[str, str]:
        """Run a create script, and drop the uploaded blobs if it has no use for them.

        Where Redis gives no answer the record may exist, so the blobs are left to the sweep.
        """
        keys = [signal_key(signal_id) for signal_id in uploaded]
        try:
            fields: dict[str, str] = (await self.run(script, quotas=self.quotas, **args))["record"]
        except Refusal:
            await asyncio.to_thread(self.blobs.delete, keys)
            raise
        if fields["id"] != args["id"]:
            await asyncio.to_thread(self.blobs.delete, keys)
        return fields

    async def page(
        self, tenant: str, facets: Sequence[str], window: Window, *, ids_only: bool = False
    ) -> Page[Any]:
        start, stop = window.bounds()
        answer = await self.run(
            "page",
            tenant=tenant,
            facets=facets,
            start=start,
            stop=stop,
            descending=window.descending,
            limit=window.limit,
            ids_only=ids_only,
        )
        cursor = answer["next"].translate(_TO_CURSOR) if "next" in answer else None
        return Page(answer["found"], cursor)

    async def erase(self, tenant: str, ids: Sequence[str]) -> list[str]:
        """Returns the ids of all that went, which includes what these owned."""
        erased = (await self.run("erase", tenant=tenant, ids=ids))["erased"]
        keys = [key for entry in erased for key in entry["blobs"].split()]
        try:
            await asyncio.to_thread(self.blobs.delete, keys)
        except OSError:  # the records have gone, so the erasure stands and workers finish it
            with suppress(redis.RedisError):  # every shard has its turn anyway
                for shard in {key.partition("/")[0] for key in keys}:
                    await self.run("chore", task=SWEEP, keywords={"prefix": f"{shard}/"})
        return [entry["id"] for entry in erased]

    async def made_under(self, tenant: str, idempotency_key: str | None) -> str | None:
        asked = idempotency(tenant, idempotency_key, None)
        return str(made) if asked and (made := await self.db.get(asked["key"])) else None


def _refusal(answer: dict[str, Any]) -> Refusal:
    match answer["refused"]:
        case "idempotency_conflict":
            return Conflict(
                "idempotency_conflict",
                f"This Idempotency-Key made {answer['id']} from a different request. "
                "Use a new key for a new request.",
            )
        case "quota":
            return over_quota(answer["what"], int(answer["limit"]))
        case "in_use":
            return Conflict(
                "in_use",
                f"{answer['id']} is an input of {answer['by']}, which has not ended. "
                "Wait for that job or cancel it first.",
            )
    return not_found(answer["id"])
