"""Many jobs, submitted and polled together."""

import io
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from api_schemas.batches import BatchRequest, BatchView
from service.auth import Caller, Identity
from service.backend import Backend, Store
from service.downloads import attachment
from service.openapi import BATCH_BODY
from service.planning import plan_batch
from service.polling import Wait, await_batch
from service.problems import SUBMIT_PROBLEMS, problems
from service.submitting import Submitting
from sigfactor.reports.exports import Table, write_csv
from store.errors import Conflict, NotFound

router = APIRouter(prefix="/v1/batches", tags=["batches"])


@router.post("", status_code=202, openapi_extra=BATCH_BODY, responses=SUBMIT_PROBLEMS)
async def submit_batch(call: Submitting) -> BatchView:
    """Submit up to 1,000 jobs: all of them, or none. Each then succeeds or fails alone."""
    store, caller = call.store, call.caller
    plans = await plan_batch(store, caller.tenant, (await call.body(BatchRequest)).jobs)
    batch = await store.batches.create(caller.tenant, plans, call.idempotency_key)
    call.response.headers["Location"] = f"/v1/batches/{batch.id}"
    return await _view(store, caller, batch.id, call.wait_s)


@router.get(
    "/{batch_id}",
    response_model=BatchView,
    responses={200: {"content": {"text/csv": {}}}} | problems(NotFound),
)
async def get_batch(
    batch_id: str,
    caller: Caller,
    store: Store,
    wait_s: Wait,
    form: Annotated[Literal["json", "csv"], Query(alias="format")] = "json",
) -> BatchView | Response:
    """Counts by status and one table of the results; as `csv`, the table alone."""
    view = await _view(store, caller, batch_id, wait_s)
    if form == "json":
        return view
    write_csv(Table(view.table.columns, view.table.rows), file := io.BytesIO())
    return Response(file.getvalue(), headers=attachment(f"{view.id}.csv"), media_type="text/csv")


@router.post("/{batch_id}/cancel", responses=problems(NotFound))
async def cancel_batch(batch_id: str, caller: Caller, store: Store) -> BatchView:
    """Stop those of its jobs that have not ended."""
    await store.batches.cancel(caller.tenant, batch_id)
    return await _view(store, caller, batch_id, 0)


@router.delete("/{batch_id}", status_code=204, responses=problems(NotFound, Conflict))
async def erase_batch(batch_id: str, caller: Caller, store: Store) -> None:
    """Erase the batch and all its jobs."""
    caller.note("erase", await store.batches.erase(caller.tenant, batch_id))


async def _view(store: Backend, caller: Identity, batch_id: str, wait_s: float) -> BatchView:
    await await_batch(store, caller.tenant, batch_id, wait_s)
    batch = await store.batches.get(caller.tenant, batch_id)
    caller.note("read", [batch_id, *(job.id for job in batch.members)])
    return BatchView.from_record(batch)
