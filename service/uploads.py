"""Streams a request's files into the blob store. A request that fails leaves nothing behind."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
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
from store.blobs.base import CHUNK_BYTES
from store.blobs.keys import signal_key
from store.cleanup import UNRECORDED_GRACE_S
from store.errors import Invalid, TooLarge
from store.quotas import over_quota
from store.records import SIGNAL_PREFIX, Upload, new_id

MAX_NAME_LENGTH = 255
_MAX_PARTS = 2 * MAX_INPUTS
_RENEW_EVERY_S = UNRECORDED_GRACE_S / 10


@dataclass(frozen=True, slots=True)
class Form:
    files: list[tuple[str, Upload]] = field(default_factory=list)  # by part name, in order
    fields: list[tuple[str, bytearray]] = field(default_factory=list)

    @property
    def uploads(self) -> list[Upload]:
        return [upload for _, upload in self.files]


@asynccontextmanager
async def receive(
    request: Request,
    store: Backend,
    tenant: str,
    file_parts: Collection[str],
    text_parts: Collection[str],
) -> AsyncIterator[Form]:
    """Store the body's files, and delete them again if the block raises.

    A body that is no form counts as the one part `file`. Hand the files to the store after the
    block, because from then on only the store knows whether a record names them.
    """
    receiver = _Receiver(store, tenant, file_parts, text_parts)
    try:
        yield await receiver.read(request)
    except BaseException:
        with suppress(OSError):  # a sweep gets them later
            await receiver.discard()
        raise


@dataclass(frozen=True, slots=True)
class _Quota:
    limit: int
    room: int


class _IncomingFile:
    """A thread checksums and writes each megabyte while the next one arrives."""

    def __init__(self, store: Backend, part: Part) -> None:
        self.part = part
        self.id = new_id(SIGNAL_PREFIX)
        self._store = store
        self._writer = store.blobs.writer(signal_key(self.id))
        self._pending: list[bytes] = []
        self._pending_bytes = 0
        self._writing: asyncio.Task[None] | None = None

    async def add(self, content: bytes) -> None:
        self._pending.append(content)
        self._pending_bytes += len(content)
        if self._pending_bytes >= CHUNK_BYTES:
            await self._written()
            self._store.capacity.require_disk()
            write = asyncio.to_thread(self._writer.writelines, self._pending)
            self._writing, self._pending, self._pending_bytes = asyncio.create_task(write), [], 0

    async def commit(self) -> Upload:
        def finish() -> None:
            self._writer.writelines(self._pending)
            self._store.blobs.commit(self._writer)

        await self._written()
        await asyncio.to_thread(finish)
        name = (self.part.filename or "")[-MAX_NAME_LENGTH:] or None
        return Upload(id=self.id, name=name, bytes=self._writer.bytes, sha256=self._writer.sha256)

    async def discard(self) -> None:
        with suppress(OSError):
            await self._written()
        await asyncio.to_thread(self._writer.close)

    async def _written(self) -> None:
        if self._writing:
            await asyncio.shield(self._writing)  # a thread cannot be cancelled


class _Receiver:
    def __init__(
        self, store: Backend, tenant: str, file_parts: Collection[str], text_parts: Collection[str]
    ) -> None:
        self._store = store
        self._tenant = tenant
        self._file_parts = file_parts
        self._known_parts = [*file_parts, *text_parts]
        self._form = Form()
        self._file: _IncomingFile | None = None
        self._file_bytes = self._text_bytes = 0
        self._quota: _Quota | None = None
        self._key: str | None = None
        self._renew_at = time.monotonic() + _RENEW_EVERY_S

    async def read(self, request: Request) -> Form:
        boundary, self._key = form_boundary(request), request.headers.get("Idempotency-Key")
        overhead = MAX_JSON_BYTES if boundary else 0
        await self._check_size(declared_bytes(request) - overhead)
        await self._store.capacity.require_room(declared_bytes(request))
        body = self._body(request, overhead)
        if boundary is None:
            await self._begin(Part("file", None))
        async for piece in form_pieces(body, boundary) if boundary else body:
            await (self._begin(piece) if isinstance(piece, Part) else self._add(piece))
        await self._end_file()
        return self._form

    async def discard(self) -> None:
        if self._file:
            await self._file.discard()
        keys = [signal_key(upload.id) for upload in self._form.uploads]
        await asyncio.to_thread(self._store.blobs.delete, keys)

    async def _body(self, request: Request, overhead: int) -> AsyncIterator[bytes]:
        received = 0
        async for chunk in chunks(request, self._store.settings):
            await self._check_size((received := received + len(chunk)) - overhead)
            if time.monotonic() > self._renew_at:
                self._renew_at = time.monotonic() + _RENEW_EVERY_S
                ids = [upload.id for upload in self._form.uploads]
                await self._store.signals.keep_arriving(
                    [*ids, self._file.id] if self._file else ids
                )
            yield chunk

    async def _begin(self, part: Part) -> None:
        await self._end_file()
        if part.name not in self._known_parts:
            raise Invalid(
                "invalid_request",
                f"{part.name[:80]}: the form has no such part. "
                f"Its parts are {listing(self._known_parts)}.",
            )
        if len(self._form.files) + len(self._form.fields) >= _MAX_PARTS:
            raise TooLarge("request_too_large", f"A form is limited to {_MAX_PARTS} parts.")
        if part.name in self._file_parts:
            self._file = _IncomingFile(self._store, part)
        else:
            self._form.fields.append((part.name, bytearray()))

    async def _add(self, content: bytes) -> None:
        if self._file is None:
            self._text_bytes += len(content)
            if self._text_bytes > MAX_JSON_BYTES:
                raise json_too_large()
            self._form.fields[-1][1].extend(content)
            return
        self._file_bytes += len(content)
        await self._check_size(self._file_bytes)
        await self._file.add(content)

    async def _end_file(self) -> None:
        if self._file:
            self._form.files.append((self._file.part.name, await self._file.commit()))
            self._file = None

    async def _check_size(self, size: int) -> None:
        limit = self._store.settings.max_upload_bytes
        if size > limit:
            raise TooLarge(
                "upload_too_large",
                f"Uploads are limited to {limit.human_readable()} a request. Send a shorter "
                "recording, or have the operator raise SIGFACTOR_MAX_UPLOAD_BYTES.",
            )
        # The store checks the quota as it makes the record. A large body should not get that far.
        if size > CHUNK_BYTES:
            self._quota = self._quota or await self._look_up_quota()
            if size > self._quota.room:
                raise over_quota("stored_bytes", self._quota.limit)

    async def _look_up_quota(self) -> _Quota:
        tenants = self._store.tenants
        limit = (await tenants.quotas(self._tenant)).stored_bytes
        if await self._store.signals.is_retry(self._tenant, self._key):
            return _Quota(limit, room=limit)  # its first copy is already counted
        return _Quota(limit, room=limit - (await tenants.usage(self._tenant)).stored_bytes)
