"""Around every request: an id, safe headers, a log line, and a problem document for any error."""

import re
import secrets
import time

import structlog
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.problems import problem_response

_HEADERS = [(b"x-content-type-options", b"nosniff")]
_API_HEADERS = [*_HEADERS, (b"cache-control", b"no-store")]
_ID = re.compile(r"(?:sig|job|bat)_[0-9a-f]{32}")

log = structlog.get_logger()


class RequestScope:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request_id, started, status = secrets.token_hex(8), time.perf_counter(), None
        made = ""
        for_api = scope["path"].startswith("/v1/")

        async def send_marked(message: Message) -> None:
            nonlocal status, made
            if message["type"] == "http.response.start":
                status = message["status"]
                made = dict(message["headers"]).get(b"location", b"").decode()
                message["headers"] = [
                    *message["headers"],
                    *(_API_HEADERS if for_api else _HEADERS),
                    (b"x-request-id", request_id.encode()),
                ]
            await send(message)

        structlog.contextvars.clear_contextvars()
        with structlog.contextvars.bound_contextvars(request=request_id):
            try:
                await self._app(scope, receive, send_marked)
            except Exception as error:
                if status is not None:
                    raise
                await problem_response(error)(scope, receive, send_marked)
            if for_api:
                # The route's pattern, because the path and the query hold users' text.
                log.info(
                    "request",
                    method=scope["method"],
                    route=getattr(scope.get("route"), "path", None),
                    id=next(iter(_ID.findall(made or scope["path"])), None),
                    status=status,
                    ms=round(1000 * (time.perf_counter() - started), 1),
                )
