"""Long polling: `Prefer: wait=N`."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Header

from service.backend import Backend
from store.connection import OUTAGE
from store.records import JobRecord

MAX_WAIT_S = 60


async def _wait_s(
    prefer: Annotated[
        list[str] | None,
        Header(
            description=f"`wait=N` holds the answer until the job ends or N seconds pass "
            f"({MAX_WAIT_S} at most).",
        ),
    ] = None,
) -> float:
    # RFC 7240: a preference that is not understood is ignored.
    asked = re.search(r'(?i)(?:^|,)\s*wait\s*=\s*"?([0-9]+\.?[0-9]*)', ",".join(prefer or []))
    return min(float(asked[1]), MAX_WAIT_S) if asked else 0


Wait = Annotated[float, Depends(_wait_s)]


async def await_job(store: Backend, job: JobRecord, wait_s: float) -> JobRecord:
    """The job once it has ended, or as it stands when the time is up."""

    async def unfinished() -> bool:
        nonlocal job
        job = await store.jobs.get(job.tenant, job.id)
        return job.unfinished

    if job.unfinished:
        await _wait(store, job.id, unfinished, wait_s)
    return job


async def await_batch(store: Backend, tenant: str, batch_id: str, wait_s: float) -> None:
    await _wait(store, batch_id, lambda: store.batches.unfinished(tenant, batch_id), wait_s)


async def _wait(
    store: Backend, object_id: str, unfinished: Callable[[], Awaitable[bool]], wait_s: float
) -> None:
    if not wait_s:
        return
    deadline, last_look = asyncio.get_running_loop().time() + wait_s, False
    with store.endings.watch(object_id) as woken:
        while True:
            with suppress(*OUTAGE):  # a new job is stored, so an outage must not hide its id
                if not await unfinished():
                    return
            if last_look or store.endings.closing:
                return
            try:
                async with asyncio.timeout_at(deadline):
                    await woken.wait()
            except TimeoutError:
                last_look = True
            woken.clear()
