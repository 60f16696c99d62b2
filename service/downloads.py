"""Sends a blob to the client, checked against its checksum on the way."""

import asyncio
from itertools import chain
from urllib.parse import quote

from fastapi.responses import StreamingResponse

from service.backend import Backend
from store.records import Artifact

BINARY = "application/octet-stream"


async def download(store: Backend, key: str, file: Artifact) -> StreamingResponse:
    """Always an attachment, so that a browser never runs what a user uploaded."""
    chunks = store.blobs.checked_chunks(key, file.sha256)
    # Damage in a small blob shows here, as an error. In a large one it cuts the answer short.
    first = await asyncio.to_thread(next, chunks)
    headers = attachment(file.name) | {
        "ETag": f'"{file.sha256}"',
        "Content-Length": str(file.bytes),
    }
    return StreamingResponse(chain([first], chunks), headers=headers, media_type=file.media_type)


def attachment(name: str) -> dict[str, str]:
    safe = quote(name, safe="")
    spelling = f'filename="{name}"' if safe == name else f"filename*=utf-8''{safe}"
    return {"Content-Disposition": f"attachment; {spelling}"}
