"""Runs the app under uvicorn."""

import gc
import socket

import uvicorn

from service.app import create_app
from service.backend import Backend
from service.http_heads import BoundedHttp
from store.logs import configure_logs
from store.settings import Settings
from store.startup import prepare_store


def run_api(settings: Settings, listener: socket.socket) -> None:
    configure_logs("api")
    prepare_store(settings)
    backend = Backend(settings)

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            backend.endings.close()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        create_app(backend),
        log_config=None,
        access_log=False,  # it would print `?name=` and `?label=`
        server_header=False,
        http=BoundedHttp,
        ws="none",
        timeout_keep_alive=75,  # longer than proxies keep an idle connection
        timeout_graceful_shutdown=3,
    )
    gc.freeze()
    Server(config).run([listener])
