"""A job's files: artifacts, its report and its figures."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Response

from service.artifacts import send_artifact, send_drawing
from service.auth import Caller
from service.backend import Store
from service.openapi import DOWNLOAD, NOT_YET
from service.pages import REPORT_POLICY
from service.problems import problems
from store.errors import Conflict, Gone, NotFound

router = APIRouter(
    prefix="/v1/jobs/{job_id}",
    tags=["results"],
    default_response_class=Response,
    responses=DOWNLOAD | NOT_YET | problems(NotFound, Conflict, Gone),
)


@router.get("/artifacts/{name}")
async def download_artifact(job_id: str, name: str, caller: Caller, store: Store) -> Response:
    """One of the files that the job lists under `artifacts` or `conversions`."""
    return await send_artifact(store, caller, await store.jobs.get(caller.tenant, job_id), name)


@router.get("/report")
async def get_report(
    job_id: str,
    caller: Caller,
    store: Store,
    form: Annotated[Literal["html", "pdf", "json"], Query(alias="format")] = "html",
) -> Response:
    """One self-contained page, or a PDF. As `json`: its finding, methods and figures' names."""
    job = await store.jobs.get(caller.tenant, job_id)
    response = await send_drawing(store, caller, job, f"report.{form}")
    if form != "pdf":
        del response.headers["Content-Disposition"]
        response.headers["Content-Security-Policy"] = REPORT_POLICY
    return response


@router.get("/figures/{name}")
async def get_figure(
    job_id: str,
    name: Annotated[str, Path(pattern="^[a-z0-9_]{1,60}$")],
    caller: Caller,
    store: Store,
    form: Annotated[Literal["svg", "png"], Query(alias="format")] = "svg",
) -> Response:
    """One figure of the report, alone."""
    job = await store.jobs.get(caller.tenant, job_id)
    return await send_drawing(store, caller, job, f"figure-{name}.{form}")
