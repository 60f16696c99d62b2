"""The Celery app that brings messages to the children. A job's record decides everything else."""

import os

import celery

from store.connection import SOCKET_TIMEOUT_S, redis_url
from store.settings import Settings
from workers.pool import Prefork


def celery_app(settings: Settings) -> celery.Celery:
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]  # these would override the address given here
    app = celery.Celery("sigfactor", broker=_broker_url(redis_url(settings)))
    app.conf.update(
        imports=["workers.tasks"],
        accept_content=["json"],
        task_ignore_result=True,
        # Leases are the only source of retries, so Celery keeps no unacknowledged messages.
        task_acks_late=False,
        broker_transport_options={"ack_emulation": False, "socket_timeout": SOCKET_TIMEOUT_S},
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        worker_pool=Prefork,
        worker_disable_prefetch=True,  # pop a message only for a free child
        worker_enable_prefetch_count_reduction=False,
        # It cancels only late-acknowledged tasks, so none of ours. Left unset, Celery warns.
        worker_cancel_long_running_tasks_on_connection_loss=True,
        worker_enable_remote_control=False,
        worker_proc_alive_timeout=60,
        worker_redirect_stdouts=False,
    )
    return app


def _broker_url(url: str) -> str:
    """Kombu spells a socket and its database differently, and checks no certificate unless told."""
    if url.startswith("unix://"):
        return "redis+socket" + url.removeprefix("unix").replace("?db=", "?virtual_host=")
    if url.startswith("rediss://") and "ssl_cert_reqs" not in url:
        return f"{url}{'&' if '?' in url else '?'}ssl_cert_reqs=required"
    return url
