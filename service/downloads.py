"""Sends a blob to the client."""

from fastapi.responses import FileResponse

from service.backend import Backend
from service.problems import Fault

BINARY = "application/octet-stream"


def download(store: Backend, key: str, name: str, media_type: str, sha256: str) -> FileResponse:
    """Always an attachment, so that a browser never runs what a user uploaded."""
    path = store.blobs.path(key)
    try:
        found = path.stat()
    except FileNotFoundError:
        raise Fault(
            "storage_error", "The file is missing from the service's storage. Tell the operator."
        ) from None
    return FileResponse(
        path,
        headers={"ETag": f'"{sha256}"'},
        media_type=media_type,
        filename=name,
        stat_result=found,
    )
