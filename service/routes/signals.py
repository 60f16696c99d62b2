"""Uploaded files."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from api_schemas.pages import PageOf, PageQuery
from api_schemas.signals import SignalView
from service.auth import Caller
from service.backend import Store
from service.downloads import BINARY, download
from service.openapi import DOWNLOAD, SIGNAL_BODY
from service.problems import problems
from service.submitting import IdempotencyKey
from service.uploads import MAX_NAME_LENGTH, receive
from store.blobs.keys import signal_key
from store.errors import Conflict, Invalid, Malformed, NotFound, Stalled, TooLarge
from store.records import Artifact

router = APIRouter(prefix="/v1/signals", tags=["signals"])


@router.post(
    "",
    status_code=201,
    openapi_extra=SIGNAL_BODY,
    responses=problems(Malformed, Stalled, Conflict, TooLarge),
)
async def upload_signal(
    request: Request,
    response: Response,
    caller: Caller,
    store: Store,
    name: Annotated[str | None, Query(max_length=MAX_NAME_LENGTH)] = None,
    idempotency_key: IdempotencyKey = None,
) -> SignalView:
    """Store a file: the raw body, or the multipart field `file`."""
    async with receive(request, store, caller.tenant, file_parts=["file"], text_parts=[]) as form:
        if len(form.uploads) != 1:
            raise Invalid("invalid_request", "file: the form must hold exactly one file.")
    upload = form.uploads[0].model_copy(update={"name": name} if name else None)
    signal = await store.signals.create(caller.tenant, upload, idempotency_key)
    response.headers["Location"] = f"/v1/signals/{signal.id}"
    return SignalView.from_record(signal)


@router.get("")
async def list_signals(
    caller: Caller, store: Store, query: Annotated[PageQuery, Query()]
) -> PageOf[SignalView]:
    """List uploads, newest first."""
    page = await store.signals.page(caller.tenant, query.window())
    caller.note("read", [signal.id for signal in page.items])
    return PageOf[SignalView](items=list(map(SignalView.from_record, page.items)), next=page.next)


@router.get("/{signal_id}", responses=problems(NotFound))
async def get_signal(signal_id: str, caller: Caller, store: Store) -> SignalView:
    """Describe an upload. The analysis `inspect` tells what is in it."""
    signal = await store.signals.get(caller.tenant, signal_id)
    caller.note("read", [signal.id])
    return SignalView.from_record(signal)


@router.get(
    "/{signal_id}/content", response_class=Response, responses=DOWNLOAD | problems(NotFound)
)
async def download_signal(signal_id: str, caller: Caller, store: Store) -> Response:
    """The file, as it was uploaded."""
    signal = await store.signals.get(caller.tenant, signal_id)
    caller.note("download", [signal.id])
    name = signal.name or signal.id
    file = Artifact(name=name, media_type=BINARY, bytes=signal.bytes, sha256=signal.sha256)
    return await download(store, signal_key(signal.id), file)


@router.delete("/{signal_id}", status_code=204, responses=problems(NotFound, Conflict))
async def erase_signal(signal_id: str, caller: Caller, store: Store) -> None:
    """Erase an upload, unless an unfinished job needs it. Ended jobs keep their results."""
    caller.note("erase", await store.signals.erase(caller.tenant, signal_id))
