"""Streams a request's files into the blob store. A request that fails leaves nothing behind."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from fastapi import Request

from api_schemas.requests import MAX_INPUTS
from service.backend import Backend
from service.bodies import (
    MAX_JSON_BYTES,
    Part,
    chunks,
    declared_bytes,
    form_boundary,
    form_pieces,
    json_too_large,
)
from sigfactor.errors import listing
from store.blobs import signal_key
from store.errors import Invalid, TooLarge
from store.records import SIGNAL_PREFIX, Upload, new_id
from store.settings import MIB

MAX_NAME_LENGTH = 255
_MAX_PARTS = 2 * MAX_INPUTS
_WRITE_BYTES = MIB


@dataclass(frozen=True, slots=True)
class Form:
    files: list[tuple[str, Upload]] = field(default_factory=list)  # by part name, in order
    fields: list[tuple[str, bytearray]] = field(default_factory=list)

    @property
    def uploads(self) -> list[Upload]:
        return [upload for _, upload in self.files]


class _IncomingFile:
    def __init__(self, store: Backend, part: Part) -> None:
        self.part = part
        self.id = new_id(SIGNAL_PREFIX)
        self._capacity = store.capacity
        self._writer = store.blobs.writer(signal_key(self.id))
        self._pending = bytearray()

    async def add(self, chunk: bytes) -> None:
        self._pending += chunk
        if len(self._pending) >= _WRITE_BYTES:
            self._capacity.require_disk()
            await asyncio.to_thread(self._flush)

    async def store(self) -> Upload:
        await asyncio.to_thread(self._commit)
        return Upload(
            id=self.id,
            name=(self.part.filename or "")[-MAX_NAME_LENGTH:] or None,
            bytes=self._writer.bytes,
            sha256=self._writer.sha256,
        )

    def abandon(self) -> None:
        self._writer.close()

    def _flush(self) -> None:
        self._writer.write(self._pending)
        self._pending.clear()

    def _commit(self) -> None:
        self._flush()
        self._writer.commit()


@asynccontextmanager
async def receive(
    request: Request, store: Backend, *, file_parts: Collection[str], text_parts: Collection[str]
) -> AsyncIterator[Form]:
    """Store the body's files, and delete them again if the block raises.

    A body that is no form counts as the one part `file`. Hand the files to the store after the
    block, because from then on only the store knows whether a record names them.
    """
    form, incoming = Form(), list[_IncomingFile]()
    try:
        await _fill(form, incoming, request, store, file_parts, text_parts)
        yield form
    except BaseException:
        for file in incoming:
            file.abandon()
        store.blobs.delete(signal_key(file.id) for file in incoming)
        raise


async def _fill(
    form: Form,
    incoming: list[_IncomingFile],
    request: Request,
    store: Backend,
    file_parts: Collection[str],
    text_parts: Collection[str],
) -> None:
    file: _IncomingFile | None = None
    file_bytes = text_bytes = 0
    async for piece in _pieces(request, store):
        if isinstance(piece, Part):
            if file:
                form.files.append((file.part.name, await file.store()))
            _check_part(piece, len(form.files) + len(form.fields), [*file_parts, *text_parts])
            file = _IncomingFile(store, piece) if piece.name in file_parts else None
            if file:
                incoming.append(file)
            else:
                form.fields.append((piece.name, bytearray()))
        elif file:
            _check_size(file_bytes := file_bytes + len(piece), store)
            await file.add(piece)
        elif (text_bytes := text_bytes + len(piece)) <= MAX_JSON_BYTES:
            form.fields[-1][1].extend(piece)
        else:
            raise json_too_large()
    if file:
        form.files.append((file.part.name, await file.store()))


async def _pieces(request: Request, store: Backend) -> AsyncIterator[Part | bytes]:
    boundary = form_boundary(request)
    overhead = MAX_JSON_BYTES if boundary else 0
    _check_size(declared_bytes(request) - overhead, store)
    await store.capacity.require_room(declared_bytes(request))

    async def body() -> AsyncIterator[bytes]:
        received = 0
        async for chunk in chunks(request, store.settings.upload_stall_s):
            _check_size((received := received + len(chunk)) - overhead, store)
            yield chunk

    if boundary is None:
        yield Part("file", None)
    async for piece in form_pieces(body(), boundary) if boundary else body():
        yield piece


def _check_part(part: Part, parts_before: int, known: list[str]) -> None:
    if part.name not in known:
        raise Invalid(
            "invalid_request",
            f"{part.name[:80]}: the form has no such part. Its parts are {listing(known)}.",
        )
    if parts_before >= _MAX_PARTS:
        raise TooLarge("request_too_large", f"A form is limited to {_MAX_PARTS} parts.")


def _check_size(size: int, store: Backend) -> None:
    limit = store.settings.max_upload_bytes
    if size > limit:
        raise TooLarge(
            "upload_too_large",
            f"Uploads are limited to {limit.human_readable()} a request. Send a shorter "
            "recording, or have the operator raise SIGFACTOR_MAX_UPLOAD_BYTES.",
        )
