"""The console: static files that call the public API."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from service.pages import CONSOLE_POLICY
from store.errors import NotFound

_FILES = {path.name: path for path in (Path(__file__).parents[1] / "console").iterdir()}
_HEADERS = {"Content-Security-Policy": CONSOLE_POLICY, "Cache-Control": "no-cache"}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def show_console() -> FileResponse:
    return FileResponse(_FILES["index.html"], headers=_HEADERS)


@router.get("/console/{name}")
async def send_console_file(name: str) -> FileResponse:
    if name not in _FILES:
        raise NotFound("not_found", "The console has no such file.")
    return FileResponse(_FILES[name], headers=_HEADERS)
