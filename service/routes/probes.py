"""Probes, which need no key."""

from fastapi import APIRouter
from fastapi.responses import RedirectResponse

from service.backend import Store
from service.problems import problems
from store.errors import Unavailable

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


@router.get("/", include_in_schema=False)
async def show_reference() -> RedirectResponse:
    return RedirectResponse("docs")
