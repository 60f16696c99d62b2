"""The API's connections to the store, opened once per process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, Request

from service.rates import Rates
from store.audit import Audit
from store.batches import Batches
from store.capacity import Capacity
from store.connection import connect_async
from store.endings import Endings
from store.jobs import Jobs
from store.keys import Keys, key_hash
from store.ledger import Ledger
from store.quotas import Tenants
from store.settings import Settings
from store.signals import Signals
from store.startup import open_blobs
from store.webhooks import Webhooks


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._db = connect_async(settings)
        self.blobs = open_blobs(settings)
        self.audit = Audit(settings)
        self.tenants = Tenants(self._db, settings)
        self.rates = Rates(self.tenants)
        self.webhooks = Webhooks(self._db)
        ledger = Ledger(self._db, self.blobs, self.tenants.defaults)
        self.batches = Batches(ledger)
        self.signals = Signals(ledger)
        self.jobs = Jobs(ledger)
        self.keys = Keys(self._db)
        self.endings = Endings(self._db)
        self.capacity = Capacity(self._db, settings)
        self.operator_key_hash = _operator_key_hash(settings)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        listener = asyncio.create_task(self.endings.listen())
        try:
            yield
        finally:
            listener.cancel()
            await asyncio.wait([listener], timeout=1)
            await self._db.aclose()


def _operator_key_hash(settings: Settings) -> str | None:
    if settings.api_key:
        key = settings.api_key.get_secret_value()
    else:
        key = settings.key_file.read_text() if settings.key_file.exists() else ""
    return key_hash(key.strip()) if key.strip() else None


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


Store = Annotated[Backend, Depends(_backend)]
