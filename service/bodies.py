"""Reads request bodies as they arrive, within their limits."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from store.errors import Malformed, Stalled, TooLarge
from store.settings import MIB, Settings

Body = TypeVar("Body", bound=BaseModel)

MAX_JSON_BYTES = 4 * MIB


@dataclass(frozen=True, slots=True)
class Part:
    """The start of one part of a form. Its content follows as bytes."""

    name: str
    filename: str | None


@contextmanager
def callers_fault() -> Iterator[None]:
    """Within this, a model that does not validate is a 422 rather than a fault of ours."""
    try:
        yield
    except ValidationError as error:
        raise RequestValidationError(error.errors(include_input=False)) from error


def declared_bytes(request: Request) -> int:
    return int(request.headers.get("content-length", 0))


def json_too_large() -> TooLarge:
    return TooLarge(
        "request_too_large",
        f"JSON and form fields are limited to {MAX_JSON_BYTES // MIB} MiB a request. "
        "Samples go in a file, to /v1/signals.",
    )


async def chunks(request: Request, settings: Settings) -> AsyncIterator[bytes]:
    """Each byte earns a little time to wait, up to one stall. Only our waiting spends it."""
    stream, patience_s = request.stream(), settings.upload_stall_s
    while True:
        asked = time.monotonic()
        try:
            async with asyncio.timeout(patience_s):
                chunk = await anext(stream, None)
        except TimeoutError:
            raise Stalled(
                "upload_stalled",
                f"The body paused for {settings.upload_stall_s:g} s, or arrived at under "
                f"{settings.upload_min_bytes_per_s:,} bytes a second. Nothing was stored.",
            ) from None
        if chunk is None:
            return
        earned_s = len(chunk) / settings.upload_min_bytes_per_s - (time.monotonic() - asked)
        patience_s = min(patience_s + earned_s, settings.upload_stall_s)
        yield chunk


async def json_body(request: Request, model: type[Body], settings: Settings) -> Body:
    if declared_bytes(request) > MAX_JSON_BYTES:
        raise json_too_large()
    body = bytearray()
    async for chunk in chunks(request, settings):
        body += chunk
        if len(body) > MAX_JSON_BYTES:
            raise json_too_large()
    with callers_fault():
        return model.model_validate_json(body)


def form_boundary(request: Request) -> bytes | None:
    """None unless the body is a multipart form."""
    media_type, options = parse_options_header(request.headers.get("content-type"))
    if media_type.lower() != b"multipart/form-data":
        return None
    if not options.get(b"boundary"):
        raise Malformed(
            "malformed_request",
            "The multipart Content-Type has no boundary. Let your HTTP library set that header.",
        )
    return options[b"boundary"]


async def form_pieces(body: AsyncIterator[bytes], boundary: bytes) -> AsyncIterator[Part | bytes]:
    """A multipart form as it arrives. Starlette's own parser would spool each file to /tmp."""
    pieces: list[Part | bytes] = []
    header, disposition, complete = bytearray(), b"", False

    def add_to_header(data: bytes, start: int, end: int) -> None:
        header.extend(data[start:end])

    def end_header() -> None:
        nonlocal disposition
        if header.lower().startswith(b"content-disposition"):
            disposition = bytes(header[len(b"content-disposition") :])
        header.clear()

    def begin_content() -> None:
        nonlocal disposition
        options = {
            name: value.decode(errors="replace")
            for name, value in parse_options_header(disposition)[1].items()
        }
        pieces.append(Part(options.get(b"name", ""), options.get(b"filename")))
        disposition = b""

    def end_form() -> None:
        nonlocal complete
        complete = True

    try:
        parser = MultipartParser(
            boundary,
            {
                "on_header_field": add_to_header,
                "on_header_value": add_to_header,
                "on_header_end": end_header,
                "on_headers_finished": begin_content,
                "on_part_data": lambda data, start, end: pieces.append(data[start:end]),
                "on_end": end_form,
            },
        )
        async for chunk in body:
            parser.write(chunk)
            for piece in pieces:
                yield piece
            pieces.clear()
    except FormParserError as error:
        raise Malformed("malformed_request", "The body is not a valid multipart form.") from error
    if not complete:
        raise Malformed("malformed_request", "The form is cut off before its closing boundary.")
