"""Jobs: submit, poll, list, cancel, pin and erase."""

from typing import Annotated

from fastapi import APIRouter, Query

from api_schemas.jobs import Erased, JobView
from api_schemas.pages import PageOf
from api_schemas.requests import EraseQuery, JobQuery, JobRequest
from service.analyze_form import FILE_PARTS, TEXT_PARTS, job_request
from service.auth import Caller, Identity
from service.backend import Store
from service.bodies import form_boundary
from service.openapi import ANALYZE_BODY, JOB_BODY
from service.planning import plan_job, plan_or_repeat
from service.polling import Wait, await_job
from service.problems import SUBMIT_PROBLEMS, problems
from service.submitting import Call, Submitting
from service.uploads import receive
from store.errors import Conflict, Malformed, NotFound
from store.jobs import Plan
from store.records import JobRecord

router = APIRouter(prefix="/v1", tags=["jobs"])


@router.post("/jobs", status_code=202, openapi_extra=JOB_BODY, responses=SUBMIT_PROBLEMS)
async def submit_job(call: Submitting) -> JobView:
    """Analyse stored files. A 202 means that the job is stored and will end exactly once."""
    asked = await call.body(JobRequest)
    plan = await plan_or_repeat(call.store, call.caller.tenant, asked, call.idempotency_key)
    return await _submit(call, plan)


@router.post("/analyze", status_code=202, openapi_extra=ANALYZE_BODY, responses=SUBMIT_PROBLEMS)
async def upload_and_submit(call: Submitting) -> JobView:
    """Upload files and analyse them in one call. They are erased with their job."""
    if form_boundary(call.request) is None:
        raise Malformed(
            "malformed_request", "Send a multipart form. With curl: -F data=@FILE -F spec=JSON."
        )
    store, tenant = call.store, call.caller.tenant
    async with receive(call.request, store, tenant, FILE_PARTS, TEXT_PARTS) as form:
        plan = await plan_job(store, tenant, job_request(form), form.uploads)
    return await _submit(call, plan)


@router.get("/jobs")
async def list_jobs(
    caller: Caller, store: Store, query: Annotated[JobQuery, Query()]
) -> PageOf[JobView]:
    """List jobs with their results, by `measured_at` or else by creation."""
    page = await store.jobs.page(caller.tenant, query.wanted(), query.window())
    caller.note("read", [job.id for job in page.items])
    return PageOf[JobView](items=list(map(JobView.from_record, page.items)), next=page.next)


@router.delete("/jobs", responses=problems(Conflict))
async def erase_jobs(caller: Caller, store: Store, query: Annotated[EraseQuery, Query()]) -> Erased:
    """Erase every job that has these labels, such as all of one patient's."""
    total = 0
    async for jobs, ids in store.jobs.erase_all(caller.tenant, query.wanted()):
        caller.note("erase", ids)
        total += jobs
    return Erased(erased=total)


@router.get("/jobs/{job_id}", responses=problems(NotFound))
async def get_job(job_id: str, caller: Caller, store: Store, wait_s: Wait) -> JobView:
    """The job, with its result once it has one."""
    job = await store.jobs.get(caller.tenant, job_id)
    return _show(caller, await await_job(store, job, wait_s))


@router.post("/jobs/{job_id}/cancel", responses=problems(NotFound))
async def cancel_job(job_id: str, caller: Caller, store: Store) -> JobView:
    """Stop a queued or running job. A job that has ended is returned unchanged."""
    return _show(caller, await store.jobs.cancel(caller.tenant, job_id))


@router.put("/jobs/{job_id}/pin", responses=problems(NotFound))
async def pin_job(job_id: str, caller: Caller, store: Store) -> JobView:
    """Spare a job, such as a cohort or a baseline, and its inputs from the operator's retention."""
    return _show(caller, await store.jobs.pin(caller.tenant, job_id, pinned=True))


@router.delete("/jobs/{job_id}/pin", responses=problems(NotFound))
async def unpin_job(job_id: str, caller: Caller, store: Store) -> JobView:
    """Let the job expire like any other."""
    return _show(caller, await store.jobs.pin(caller.tenant, job_id, pinned=False))


@router.delete("/jobs/{job_id}", status_code=204, responses=problems(NotFound, Conflict))
async def erase_job(job_id: str, caller: Caller, store: Store) -> None:
    """Cancel the job and erase it, with its artifacts and the files sent with it."""
    caller.note("erase", await store.jobs.erase(caller.tenant, job_id))


async def _submit(call: Call, plan: Plan) -> JobView:
    job = await call.store.jobs.create(call.caller.tenant, plan, call.idempotency_key)
    call.response.headers["Location"] = f"/v1/jobs/{job.id}"
    return _show(call.caller, await await_job(call.store, job, call.wait_s))


def _show(caller: Identity, job: JobRecord) -> JobView:
    caller.note("read", [job.id])
    return JobView.from_record(job)
