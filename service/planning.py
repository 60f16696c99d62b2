"""From a valid request to a job that is ready to be stored."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from types import MappingProxyType
from typing import Any

from api_schemas.requests import MAX_INPUTS, InputRef, JobRequest, JobSelector
from service.backend import Backend
from sigfactor.analyses.base import FILE, Role
from sigfactor.errors import InputError
from store.errors import Conflict, Invalid, NotFound, Refusal, TooLarge
from store.jobs import JobFilter, Plan
from store.ledger import Window
from store.records import JobInput, JobRecord, Submission, Upload
from store.webhooks import allowed_url

MAX_BATCH_INPUTS = 50_000


async def plan_job(
    store: Backend,
    tenant: str,
    asked: JobRequest,
    uploads: Sequence[Upload] = (),
    known: Mapping[str, Upload] = MappingProxyType({}),
) -> Plan:
    """Look up the inputs, check them against the analysis, and choose a queue."""
    if asked.webhook:
        allowed_url(asked.webhook, store.settings)
    fresh = {upload.id: upload for upload in uploads}
    inputs: list[JobInput] = []
    kinds: list[tuple[Role, str]] = []
    # A retry has new uploads, and a selector may match more by then. Neither makes it another job.
    identities: list[Any] = []
    for ref in asked.inputs:
        identity = ref.model_dump(mode="json", include={"role", "job", "jobs"})
        if ref.signal is not None:
            signal = fresh.get(ref.signal) or known.get(ref.signal)
            signal = signal or await store.signals.get(tenant, ref.signal)
            options = ref.options()
            inputs.append(JobInput(role=ref.role, options=options, signal=signal))
            kinds.append((ref.role, FILE))
            identity |= {"sha256": signal.sha256, "options": options}
        for job in await _earlier_jobs(store, tenant, asked, ref):
            inputs.append(JobInput(role=ref.role, options={}, job=job.id))
            kinds.append((ref.role, job.analysis))
        identities.append(identity)
        if len(inputs) > MAX_INPUTS:
            raise Invalid("invalid_inputs", f"inputs: a job is limited to {MAX_INPUTS}.")
    asked.spec.check_inputs(kinds)

    submission = Submission(
        inputs=inputs,
        spec=asked.spec.model_dump(mode="json", by_alias=True),
        labels=asked.labels,
        measured_at=asked.measured_at,
    )
    cost_s = asked.spec.cost_s(sum(item.signal.bytes for item in inputs if item.signal))
    return Plan(
        submission,
        queue="long" if cost_s > store.settings.long_job_s else "short",
        identity=submission.model_dump(mode="json", exclude={"inputs"})
        | {"inputs": identities, "webhook": asked.webhook, "pinned": asked.pinned},
        uploads=uploads,
        webhook=asked.webhook,
        pinned=asked.pinned,
    )


async def plan_or_repeat(
    store: Backend, tenant: str, asked: JobRequest, idempotency_key: str | None
) -> Plan:
    """A retry finds its job even if the files that it names have been erased since."""
    try:
        return await plan_job(store, tenant, asked)
    except NotFound:
        if not (earlier := await store.jobs.made_under(tenant, idempotency_key)):
            raise
    known = {item.id: item.signal for item in earlier.submission.inputs if item.signal}
    return await plan_job(store, tenant, asked, known=known)


async def plan_batch(store: Backend, tenant: str, jobs: Sequence[JobRequest]) -> list[Plan]:
    plans: list[Plan] = []
    inputs = 0
    named = {ref.signal for asked in jobs for ref in asked.inputs if ref.signal}
    known = await store.signals.among(tenant, list(named))
    for index, asked in enumerate(jobs):
        await asyncio.sleep(0)  # other requests are answered meanwhile
        try:
            plans.append(await plan_job(store, tenant, asked, known=known))
        except (Refusal, InputError) as error:
            error.detail = f"jobs.{index}: {error.detail}"
            raise
        if (inputs := inputs + len(plans[-1].submission.inputs)) > MAX_BATCH_INPUTS:
            raise TooLarge(
                "request_too_large", f"A batch is limited to {MAX_BATCH_INPUTS:,} inputs in all."
            )
    return plans


async def _earlier_jobs(
    store: Backend, tenant: str, asked: JobRequest, ref: InputRef
) -> list[JobRecord]:
    if ref.jobs is not None:
        return await _select(store, tenant, asked, ref.role, ref.jobs)
    if ref.job is None:
        return []
    job = await store.jobs.get(tenant, ref.job)
    if job.status != "succeeded":
        raise Conflict(
            "job_not_succeeded",
            f"{job.id} has the status {job.status}. Only a job that has succeeded can be an input.",
        )
    return [job]


async def _select(
    store: Backend, tenant: str, asked: JobRequest, role: Role, selector: JobSelector
) -> list[JobRecord]:
    takes = asked.spec.takes.get(role)
    analyses = [source for source in takes.sources if source != FILE] if takes else []
    if not takes or not analyses:
        raise Invalid(
            "invalid_inputs", f"inputs: {asked.spec.analysis} takes no earlier jobs as {role}."
        )
    limit, descending = selector.limit or takes.most, selector.order == "desc"
    until = selector.until or asked.measured_at or datetime.now(UTC)
    found: list[JobRecord] = []
    for analysis in analyses:
        wanted = JobFilter("succeeded", analysis, list(selector.labels.items()))
        window = Window(limit, None, descending, selector.since, until)
        found += await store.jobs.first(tenant, wanted, window)
    return sorted(found, key=lambda job: job.time, reverse=descending)[:limit]
