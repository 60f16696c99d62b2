"""Probes, which need no key, and metrics, which need the operator's."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from service.auth import Caller
from service.backend import Store
from service.metrics import render_metrics
from service.problems import problems
from store.errors import Forbidden, Unauthorized, Unavailable

router = APIRouter(tags=["probes"])


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    """The API process is up."""
    return {"status": "ok"}


@router.get("/readyz", responses=problems(Unavailable))
async def check_readiness(store: Store) -> dict[str, str]:
    """A job would run now: Redis answers, there is room, and both queues have a warm worker."""
    await store.capacity.require_workers()
    await store.capacity.require_room()
    return {"status": "ready"}


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    responses=problems(Unauthorized, Forbidden, Unavailable),
)
async def get_metrics(caller: Caller, store: Store) -> Response:
    """For Prometheus: queues, durations by analysis, and failures by code."""
    caller.require_operator()
    return Response(render_metrics(await store.capacity.census()), media_type=CONTENT_TYPE_LATEST)
