"""Whether the service can take new work."""

import shutil
import time
from typing import Any

import redis.asyncio

from store.errors import Unavailable
from store.queues import QUEUES
from store.scripts import AsyncScripts
from store.settings import MIB, Settings

_REDIS_FULL_SHARE = 0.9  # what is left lets the accepted jobs store their results
_RECHECK_S = 1.0


class Capacity:
    def __init__(self, db: redis.asyncio.Redis, settings: Settings) -> None:
        self._db = db
        self._scripts = AsyncScripts(db)
        self._data_dir = settings.data_dir
        self._floor = settings.min_free_disk_bytes
        self._redis_fine_until = 0.0

    def require_disk(self, incoming_bytes: int = 0) -> None:
        """Redis exits when it cannot write, so the disk must never come close to full."""
        if shutil.disk_usage(self._data_dir).free - incoming_bytes < self._floor:
            raise Unavailable(
                "storage_low",
                f"The service keeps {self._floor // MIB} MiB of disk free and has no room for "
                "this. Erase signals or jobs, or ask the operator for more space.",
            )

    async def require_room(self, incoming_bytes: int = 0) -> None:
        self.require_disk(incoming_bytes)
        if time.monotonic() < self._redis_fine_until:
            return
        memory = await self._db.info("memory")
        # With no limit of its own, half the machine: a rewrite of its file may need as much again.
        limit = memory["maxmemory"] or memory.get("total_system_memory", 0) / 2
        if 0 < _REDIS_FULL_SHARE * limit < memory["used_memory"]:
            raise redis_full()
        self._redis_fine_until = time.monotonic() + _RECHECK_S

    async def require_workers(self) -> None:
        workers = await self._scripts.run("workers", queues=QUEUES)
        if queues := [queue for queue in QUEUES if not workers[queue]]:
            raise Unavailable(
                "no_worker",
                f"No worker is ready for {' or '.join(queues)} jobs. Jobs are accepted and wait.",
            )

    async def census(self) -> dict[str, Any]:
        """The queues as they stand, and the counts of all that has ended."""
        return await self._scripts.run("census", queues=QUEUES)


def redis_full() -> Unavailable:
    return Unavailable(
        "storage_low",
        "Redis is close to its memory limit. Erase jobs, or ask the operator to raise maxmemory.",
    )
