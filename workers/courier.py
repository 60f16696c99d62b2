"""Delivers webhook notices. A process of its own, so that a slow receiver holds up no job."""

import asyncio
import json
from contextlib import suppress
from datetime import UTC, datetime

import httpx
import redis
import structlog
from standardwebhooks import Webhook

from store.connection import connect_async
from store.logs import configure_logs
from store.records import JobRecord
from store.settings import Settings
from store.webhooks import Webhooks, allowed_url

PAUSES_S = (1, 5, 30, 300, 1800, 7200, 18_000, 36_000, 86_400)  # before each further attempt
_TIMEOUT_S = 10
_AT_ONCE = 200

log = structlog.get_logger()


async def deliver_for_ever(settings: Settings) -> None:
    webhooks, sending = Webhooks(connect_async(settings)), set[asyncio.Task[None]]()
    limits = httpx.Limits(max_connections=_AT_ONCE)
    async with httpx.AsyncClient(timeout=_TIMEOUT_S, limits=limits, follow_redirects=False) as http:
        while True:
            with suppress(redis.RedisError):
                for job in await webhooks.take_due(_AT_ONCE - len(sending), 3 * _TIMEOUT_S):
                    sending.add(
                        task := asyncio.create_task(_deliver(job, http, webhooks, settings))
                    )
                    task.add_done_callback(sending.discard)
            await asyncio.sleep(0.2)


async def _deliver(
    job: JobRecord, http: httpx.AsyncClient, webhooks: Webhooks, settings: Settings
) -> None:
    with suppress(redis.RedisError):  # the notice comes due again
        if await _send(job, http, await webhooks.secret(job.tenant), settings):
            await webhooks.report(job, "delivered")
        elif job.delivery_attempts < len(PAUSES_S):
            await webhooks.report(job, "pending", PAUSES_S[job.delivery_attempts])
        else:
            log.warning("a webhook was given up", job=job.id)
            await webhooks.report(job, "failed")


async def _send(job: JobRecord, http: httpx.AsyncClient, secret: str, settings: Settings) -> bool:
    # Ids only: the receiver fetches the result with its key.
    body = json.dumps(
        {
            "type": f"job.{job.status}",
            "timestamp": job.ended.isoformat() if job.ended else None,
            "data": {"id": job.id, "status": job.status, "url": f"/v1/jobs/{job.id}"},
        }
    )
    now = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": job.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(job.id, now, body),
    }
    with suppress(Exception):  # any failure must count as an attempt, or they would never end
        url = allowed_url(str(job.webhook), settings)  # the list may have changed since
        # A request of its own carries none of the cookies that the client has been sent.
        request = httpx.Request("POST", url, content=body, headers=headers)
        async with asyncio.timeout(_TIMEOUT_S):
            answer = await http.send(request, stream=True)  # its body is never read
            await answer.aclose()
        return answer.is_success
    return False


if __name__ == "__main__":
    configure_logs("courier")
    asyncio.run(deliver_for_ever(Settings()))
