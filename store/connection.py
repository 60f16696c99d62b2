"""Where Redis is, and clients for it."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

import redis
import redis.asyncio
import redis.asyncio.retry
import redis.retry
from redis.backoff import NoBackoff

from store.errors import StartupError
from store.settings import Settings

OUTAGE = (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError)
SOCKET_TIMEOUT_S = 5

_OPTIONS: dict[str, Any] = {
    "decode_responses": True,
    "protocol": 2,
    "socket_timeout": SOCKET_TIMEOUT_S,
}


def redis_url(settings: Settings) -> str:
    if settings.redis_url:
        return settings.redis_url.get_secret_value()
    return f"unix://{local_socket(settings)}"


def local_socket(settings: Settings) -> Path:
    """The socket of the Redis that `serve` starts."""
    socket = settings.data_dir / "redis" / "socket"
    # A socket's path has about 100 bytes at most, and this one must also survive in a URL.
    if re.fullmatch(r"[\w./-]{,100}", str(socket), re.ASCII):
        return socket
    folder = Path(f"/tmp/sigfactor-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise StartupError(f"{folder} is open to other users. Remove it and start again.")
    return folder / hashlib.sha256(os.fsencode(socket)).hexdigest()[:32]


# Both clients try a command twice, which mends a connection left stale by a restart of Redis.
# Every script is safe to repeat.


def connect(settings: Settings) -> redis.Redis:
    retry = redis.retry.Retry(NoBackoff(), 1, (redis.ConnectionError,))
    return redis.Redis.from_url(redis_url(settings), retry=retry, **_OPTIONS)


def connect_async(settings: Settings) -> redis.asyncio.Redis:
    pool = redis.asyncio.BlockingConnectionPool.from_url(
        redis_url(settings),
        max_connections=8,
        timeout=SOCKET_TIMEOUT_S,
        retry=redis.asyncio.retry.Retry(NoBackoff(), 1, (redis.ConnectionError,)),
        **_OPTIONS,
    )
    return redis.asyncio.Redis.from_pool(pool)
