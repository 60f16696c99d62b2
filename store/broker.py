"""The Celery app that carries job ids to workers. The job's record decides everything else."""

import os
from contextlib import suppress
from typing import Literal, get_args

import celery
import kombu.exceptions
import redis

from store.connection import SOCKET_TIMEOUT_S, redis_url
from store.settings import Settings

Queue = Literal["short", "long"]
QUEUES: tuple[Queue, ...] = get_args(Queue)
RUN_JOB = "sigfactor.run_job"
SWEEP = "sigfactor.sweep"
EXPIRE = "sigfactor.expire"


class Broker:
    def __init__(self, settings: Settings) -> None:
        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]  # these would override the address given here
        self.app = celery.Celery("sigfactor", broker=_broker_url(redis_url(settings)))
        self.app.conf.update(
            accept_content=["json"],
            task_ignore_result=True,
            # Leases are the only source of retries, so Celery keeps no unacknowledged messages.
            task_acks_late=False,
            broker_transport_options={"ack_emulation": False, "socket_timeout": SOCKET_TIMEOUT_S},
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
        )

    def send_chore(self, task: str, *arguments: str) -> None:
        """Blocks. A chore that cannot be sent has its turn again. The scripts send the jobs."""
        with suppress(redis.RedisError, kombu.exceptions.OperationalError):
            self.app.send_task(task, arguments, queue="short", ignore_result=True)


def _broker_url(url: str) -> str:
    """Kombu spells a socket and its database differently, and checks no certificate unless told."""
    if url.startswith("unix://"):
        return "redis+socket" + url.removeprefix("unix").replace("?db=", "?virtual_host=")
    if url.startswith("rediss://") and "ssl_cert_reqs" not in url:
        return f"{url}{'&' if '?' in url else '?'}ssl_cert_reqs=required"
    return url
