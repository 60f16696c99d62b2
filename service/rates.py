"""Each tenant's request rate."""

import math
import time
from dataclasses import dataclass

from store.errors import OverQuota
from store.quotas import Tenants

_WINDOW_S = 60
_QUOTA_FRESH_S = 1


@dataclass(slots=True)
class _Window:
    ends: float = 0.0
    requests: int = 0
    limit: int = 0
    limit_known_until: float = 0.0


class Rates:
    """Counted in this process, because a count in Redis would sync its disk on every request."""

    def __init__(self, tenants: Tenants) -> None:
        self._tenants = tenants
        self._windows: dict[str, _Window] = {}

    async def admit(self, tenant: str) -> None:
        window, now = self._windows.setdefault(tenant, _Window()), time.monotonic()
        if now >= window.limit_known_until:
            window.limit = (await self._tenants.quotas(tenant)).requests_per_minute
            window.limit_known_until = now + _QUOTA_FRESH_S
        if now >= window.ends:
            window.ends, window.requests = now + _WINDOW_S, 0
        window.requests += 1
        if window.requests > window.limit:
            raise OverQuota(
                "rate_limit",
                f"The tenant is limited to {window.limit:,} requests a minute. "
                "Batches and `Prefer: wait` need fewer.",
                retry_after_s=math.ceil(window.ends - now),
            )
