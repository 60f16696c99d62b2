"""Jobs: submit, poll, list, cancel and erase."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse

from api_schemas.jobs import Erased, JobView
from api_schemas.pages import PageOf
from api_schemas.requests import EraseQuery, JobQuery, JobRequest
from service.analyze_form import FILE_PARTS, TEXT_PARTS, job_request
from service.auth import Tenant
from service.backend import Store
from service.bodies import callers_fault, form_boundary, json_bytes
from service.downloads import download
from service.openapi import ANALYZE_BODY, DOWNLOAD, JOB_BODY
from service.planning import IdempotencyKey, plan_job
from service.polling import Wait, await_end
from service.problems import problems
from service.uploads import receive
from store.errors import Conflict, Malformed, NotFound, Stalled, TooLarge

router = APIRouter(prefix="/v1", tags=["jobs"])
_SUBMIT_PROBLEMS = problems(Malformed, NotFound, Stalled, Conflict, TooLarge)


@router.post("/jobs", status_code=202, openapi_extra=JOB_BODY, responses=_SUBMIT_PROBLEMS)
async def submit_job(
    request: Request,
    response: Response,
    tenant: Tenant,
    store: Store,
    wait_s: Wait,
    idempotency_key: IdempotencyKey = None,
) -> JobView:
    """Analyse stored files. A 202 means that the job is stored and will end exactly once."""
    await store.capacity.require_room()
    with callers_fault():
        asked = JobRequest.model_validate_json(
            await json_bytes(request, store.settings.upload_stall_s)
        )
    plan = await plan_job(store, tenant, asked)
    job = await store.jobs.create(tenant, plan, idempotency_key)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return JobView.from_record(await await_end(store, job, wait_s))


@router.post("/analyze", status_code=202, openapi_extra=ANALYZE_BODY, responses=_SUBMIT_PROBLEMS)
async def upload_and_submit(
    request: Request,
    response: Response,
    tenant: Tenant,
    store: Store,
    wait_s: Wait,
    idempotency_key: IdempotencyKey = None,
) -> JobView:
    """Upload files and analyse them in one call. They are erased with their job."""
    if form_boundary(request) is None:
        raise Malformed(
            "malformed_request", "Send a multipart form. With curl: -F data=@FILE -F spec=JSON."
        )
    async with receive(request, store, file_parts=FILE_PARTS, text_parts=TEXT_PARTS) as form:
        plan = await plan_job(store, tenant, job_request(form), form.uploads)
    job = await store.jobs.create(tenant, plan, idempotency_key)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return JobView.from_record(await await_end(store, job, wait_s))


@router.get("/jobs")
async def list_jobs(
    tenant: Tenant, store: Store, query: Annotated[JobQuery, Query()]
) -> PageOf[JobView]:
    """List jobs with their results, by `measured_at` or else by creation."""
    page = await store.jobs.page(tenant, query.wanted(), query.window())
    return PageOf[JobView](items=list(map(JobView.from_record, page.items)), next=page.next)


@router.delete("/jobs", responses=problems(Conflict))
async def erase_jobs(tenant: Tenant, store: Store, query: Annotated[EraseQuery, Query()]) -> Erased:
    """Erase every job that has these labels, such as all of one patient's."""
    return Erased(erased=await store.jobs.erase_all(tenant, query.wanted()))


@router.get("/jobs/{job_id}", responses=problems(NotFound))
async def get_job(job_id: str, tenant: Tenant, store: Store, wait_s: Wait) -> JobView:
    """The job, with its result once it has one."""
    return JobView.from_record(await await_end(store, await store.jobs.get(tenant, job_id), wait_s))


@router.post("/jobs/{job_id}/cancel", responses=problems(NotFound))
async def cancel_job(job_id: str, tenant: Tenant, store: Store) -> JobView:
    """Stop a queued or running job. A job that has ended is returned unchanged."""
    return JobView.from_record(await store.jobs.cancel(tenant, job_id))


@router.delete("/jobs/{job_id}", status_code=204, responses=problems(NotFound, Conflict))
async def erase_job(job_id: str, tenant: Tenant, store: Store) -> None:
    """Cancel the job and erase it, with its artifacts and the files sent with it."""
    await store.jobs.erase(tenant, job_id)


@router.get(
    "/jobs/{job_id}/artifacts/{name}",
    response_class=FileResponse,
    responses=DOWNLOAD | problems(NotFound),
)
async def download_artifact(job_id: str, name: str, tenant: Tenant, store: Store) -> FileResponse:
    """One of the arrays or tables that the job lists under `artifacts`."""
    artifact, key = await store.jobs.artifact(tenant, job_id, name)
    return download(store, key, artifact.name, artifact.media_type, artifact.sha256)
