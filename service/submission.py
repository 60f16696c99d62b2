"""From a valid request to a stored job, and the wait for its end."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Header

from api_schemas.requests import JobRequest
from service.backend import Backend
from sigfactor.analyses.base import FILE
from store.connection import OUTAGE
from store.jobs import Plan
from store.records import JobInput, JobRecord, Submission, Upload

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
IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1,
        max_length=255,
        description="Makes a retry safe: the same key and content give the same object.",
    ),
]


async def plan_job(
    store: Backend, tenant: str, asked: JobRequest, uploads: Sequence[Upload] = ()
) -> Plan:
    """Look up the inputs, check them against the analysis, and choose a queue."""
    asked.spec.check_inputs([(ref.role, FILE) for ref in asked.inputs])
    fresh = {upload.id: upload for upload in uploads}
    inputs = [
        JobInput(
            role=ref.role,
            options=ref.options(),
            signal=fresh.get(ref.signal) or await store.signals.get(tenant, ref.signal),
        )
        for ref in asked.inputs
    ]
    submission = Submission(
        inputs=inputs,
        spec=asked.spec.model_dump(mode="json", by_alias=True),
        labels=asked.labels,
        measured_at=asked.measured_at,
    )
    cost_s = asked.spec.cost_s(sum(item.signal.bytes for item in inputs))
    return Plan(submission, "long" if cost_s > store.settings.long_job_s else "short", uploads)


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
