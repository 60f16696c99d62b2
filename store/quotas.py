"""What each tenant may use, and how much it does."""

from typing import Any

import redis.asyncio

from store.errors import OverQuota
from store.records import Stored
from store.settings import Settings


class Quotas(Stored):
    stored_bytes: int
    queued_jobs: int
    requests_per_minute: int

    @classmethod
    def by_default(cls, settings: Settings) -> "Quotas":
        return cls(
            stored_bytes=settings.quota_stored_bytes,
            queued_jobs=settings.quota_queued_jobs,
            requests_per_minute=settings.quota_requests_per_minute,
        )


class Usage(Stored):
    stored_bytes: int = 0
    queued_jobs: int = 0


class Tenants:
    def __init__(self, db: redis.asyncio.Redis, settings: Settings) -> None:
        self.defaults = Quotas.by_default(settings)
        self._db = db

    async def quotas(self, tenant: str) -> Quotas:
        own: Any = await self._db.hgetall(f"quotas:{tenant}")
        return Quotas.model_validate(dict(self.defaults) | own)

    async def set_quotas(self, tenant: str, changes: dict[str, int | None]) -> None:
        """None goes back to the default."""
        for name, limit in changes.items():
            if limit is None:
                await self._db.hdel(f"quotas:{tenant}", name)
            else:
                await self._db.hset(f"quotas:{tenant}", name, limit)

    async def usage(self, tenant: str) -> Usage:
        return Usage.model_validate(await self._db.hgetall(f"usage:{tenant}"))


def over_quota(what: str, limit: int) -> OverQuota:
    if what == "stored_bytes":
        return OverQuota(
            "storage_quota",
            f"This would pass the tenant's quota of {limit:,} stored bytes. "
            "Erase signals or jobs, or ask the operator for more.",
        )
    return OverQuota(
        "job_quota",
        f"This would pass the tenant's quota of {limit:,} queued and running jobs. "
        "Wait for some to end, or ask the operator for more.",
    )
