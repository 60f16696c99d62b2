"""Reads request bodies as they arrive, within their limits."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from store.errors import Malformed, Stalled, TooLarge
from store.settings import MIB

MAX_JSON_BYTES = 2 * MIB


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


async def chunks(request: Request, stall_s: float) -> AsyncIterator[bytes]:
    stream = request.stream()
    while True:
        try:
            async with asyncio.timeout(stall_s):
                chunk = await anext(stream, None)
        except TimeoutError:
            raise Stalled(
                "upload_stalled", f"No data arrived for {stall_s:g} s. Nothing was stored."
            ) from None
        if chunk is None:
            return
        yield chunk


async def json_bytes(request: Request, stall_s: float) -> bytes:
    if declared_bytes(request) > MAX_JSON_BYTES:
        raise json_too_large()
    body = bytearray()
    async for chunk in chunks(request, stall_s):
        body += chunk
        if len(body) > MAX_JSON_BYTES:
            raise json_too_large()
    return bytes(body)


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
