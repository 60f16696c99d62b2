"""Long polling: `Prefer: wait=N`."""

import asyncio
import re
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


async def await_end(store: Backend, job: JobRecord, wait_s: float) -> JobRecord:
    """The job once it has ended, or as it stands when the time is up."""
    if not wait_s or not job.unfinished:
        return job
    deadline = asyncio.get_running_loop().time() + wait_s
    with store.endings.watch(job.id) as woken:
        last_look = False
        while True:
            with suppress(*OUTAGE):  # the job is stored, so an outage must not hide its id
                job = await store.jobs.get(job.tenant, job.id)
            if not job.unfinished or last_look or store.endings.closing:
                return job
            try:
                async with asyncio.timeout_at(deadline):
                    await woken.wait()
            except TimeoutError:
                last_look = True
            woken.clear()
