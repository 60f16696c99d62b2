"""Wakes long polls when their jobs end, all over one subscription."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import redis
import redis.asyncio

from store.connection import SOCKET_TIMEOUT_S


class Endings:
    """A wake-up is only a hint to read the record again."""

    def __init__(self, db: redis.asyncio.Redis) -> None:
        self.closing = False
        self._db = db
        self._watchers: defaultdict[str, set[asyncio.Event]] = defaultdict(set)

    @contextmanager
    def watch(self, job_id: str) -> Iterator[asyncio.Event]:
        """Enter before reading the record, or a notice could slip between the two."""
        event = asyncio.Event()
        self._watchers[job_id].add(event)
        try:
            yield event
        finally:
            self._watchers[job_id].discard(event)
            if not self._watchers[job_id]:
                del self._watchers[job_id]

    def close(self) -> None:
        """Let every poll answer now, so that the server can stop."""
        self.closing = True
        self._wake(*self._watchers)

    async def listen(self) -> None:
        while True:
            with suppress(redis.RedisError, OSError):
                await self._follow_subscription()
            await asyncio.sleep(0.2)

    async def _follow_subscription(self) -> None:
        async with self._db.pubsub() as notices:
            await notices.subscribe("ended")
            pinged = False
            while True:
                notice = await notices.get_message(timeout=SOCKET_TIMEOUT_S)
                if notice is None:
                    if pinged:
                        return  # the connection has died in silence
                    await notices.ping()
                elif notice["type"] == "subscribe":
                    self._wake(*self._watchers)  # notices were missed while we were away
                elif notice["type"] == "message":
                    self._wake(notice["data"])
                pinged = notice is None

    def _wake(self, *job_ids: str) -> None:
        for job_id in job_ids:
            for event in self._watchers.get(job_id, ()):
                event.set()
