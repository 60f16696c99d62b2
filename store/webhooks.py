"""Where notices of ended jobs may go, the secrets that sign them, and those still to send."""

import base64
import secrets
from typing import Literal

import httpx
import redis.asyncio

from store.errors import Invalid
from store.records import JobRecord
from store.scripts import AsyncScripts
from store.settings import Settings

_SECRETS = "webhook-secrets"


def allowed_url(text: str, settings: Settings) -> httpx.URL:
    """Parsed by the library that will send to it, so the two cannot disagree about the host."""
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, ValueError) as error:
        raise Invalid("invalid_request", "webhook: is not a valid URL.") from error
    if url.scheme not in ("http", "https") or url.userinfo or not 0 <= (url.port or 0) < 2**16:
        raise Invalid(
            "invalid_request", "webhook: must be a valid http or https URL, with no password."
        )
    host = url.raw_host.decode()
    host = f"[{host}]" if ":" in host else host
    port = url.port or (443 if url.scheme == "https" else 80)
    if not {host, f"{host}:{port}"} & set(settings.webhook_hosts):
        raise Invalid(
            "webhook_not_allowed",
            "webhook: its host is not allowed. Ask the operator to list it in "
            "SIGFACTOR_WEBHOOK_HOSTS.",
        )
    return url


class Webhooks:
    def __init__(self, db: redis.asyncio.Redis) -> None:
        self._db = db
        self._scripts = AsyncScripts(db)

    async def secret(self, tenant: str) -> str:
        """Made on first use."""
        if not (known := await self._db.hget(_SECRETS, tenant)):
            fresh = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
            await self._db.hsetnx(_SECRETS, tenant, fresh)
            known = await self._db.hget(_SECRETS, tenant)
        return str(known)

    async def take_due(self, most: int, hold_s: float) -> list[JobRecord]:
        answer = await self._scripts.run("take_deliveries", most=most, hold_s=hold_s)
        return [JobRecord.model_validate(fields) for fields in answer["jobs"]]

    async def report(
        self, job: JobRecord, state: Literal["pending", "delivered", "failed"], pause_s: float = 0
    ) -> None:
        attempts = job.delivery_attempts + 1
        await self._scripts.run(
            "report_delivery", id=job.id, state=state, attempts=attempts, pause_s=pause_s
        )
