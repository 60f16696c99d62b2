"""Checks, before a process serves, that the store is ours and will keep what it is given."""

import secrets
import time
from typing import Any

import redis
import structlog

from store.audit import Audit
from store.blobs.base import Blobs
from store.blobs.folder import FolderBlobs
from store.blobs.keys import SHARDS
from store.connection import OUTAGE, connect
from store.errors import StartupError
from store.settings import Settings

FORMAT_VERSION = 1
RESTORING = "restoring"
_STORE = "store"
_MARKER = "store-id"
_PATIENCE_S = 30

log = structlog.get_logger()


def open_blobs(settings: Settings) -> Blobs:
    if settings.blob_url is None:
        return FolderBlobs(settings.data_dir / "blobs")
    from store.blobs.s3 import S3Blobs  # spares everyone else the import of obstore

    return S3Blobs(settings.blob_url, scratch=settings.data_dir / "scratch")


def prepare_store(settings: Settings, *, restoring: bool = False) -> None:
    with connect(settings) as db:
        _check_redis(db, _await_redis(db))
        if (found := db.hget(_STORE, "format")) is None:
            db.hset(_STORE, "format", FORMAT_VERSION)
        else:
            check_format(int(found))
        if not restoring and db.exists(RESTORING):
            raise StartupError("A restore into this store has not finished. Run it again.")
        blobs = open_blobs(settings)
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            Audit(settings).folder.mkdir(mode=0o700, exist_ok=True)
            blobs.prepare()
            _pair(db, blobs)
        except OSError as error:
            raise StartupError(f"{blobs} cannot be used: {error}") from error


def paired(db: redis.Redis, blobs: Blobs) -> bool:
    """Whether this Redis holds the records of these blobs."""
    marker = _marker(blobs)
    return marker is not None and marker == db.hget(_STORE, "id")


def _await_redis(db: redis.Redis) -> dict[str, Any]:
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        try:
            db.exists(_STORE)
            return db.info()
        except redis.BusyLoadingError:
            pass  # a large store may take longer than our patience, and is worth the wait
        except redis.AuthenticationError as error:
            raise StartupError("Redis refuses the password in SIGFACTOR_REDIS_URL.") from error
        except OUTAGE as error:
            if time.monotonic() > deadline:
                raise StartupError(
                    f"Redis does not answer: {error} Set SIGFACTOR_REDIS_URL, or use "
                    "`sigfactor serve`, which starts a Redis of its own."
                ) from error
        time.sleep(0.05)


def _check_redis(db: redis.Redis, info: dict[str, Any]) -> None:
    if int(str(info["redis_version"]).partition(".")[0]) < 7:
        raise StartupError(f"Redis 7 or later is needed; this is {info['redis_version']}.")
    if info["maxmemory_policy"] != "noeviction":
        raise StartupError(
            f"Redis may evict jobs: its maxmemory-policy is {info['maxmemory_policy']}. "
            "Set it to noeviction."
        )
    if not info["aof_enabled"]:
        log.warning("a restart of Redis loses jobs: set appendonly yes and appendfsync always")
    elif not _may_rewrite(db):
        log.warning("Redis refuses BGREWRITEAOF, so erased records stay in its append-only file")


def _may_rewrite(db: redis.Redis) -> bool:
    """Queue the command in a transaction and discard it, so that Redis judges it unrun."""
    with db.pipeline(transaction=False) as batch:
        for command in ("MULTI", "BGREWRITEAOF", "DISCARD"):
            batch.execute_command(command)  # type: ignore[no-untyped-call]
        return not isinstance(batch.execute(raise_on_error=False)[1], redis.ResponseError)


def check_format(found: int) -> None:
    if found > FORMAT_VERSION:
        raise StartupError(
            f"The store has format {found}, and this version of sigfactor knows up to "
            f"{FORMAT_VERSION}. Upgrade sigfactor."
        )


def _pair(db: redis.Redis, blobs: Blobs) -> None:
    """Tie a new Redis to one new blob store. With the wrong Redis, a sweep would erase it all."""
    if not db.hexists(_STORE, "paired"):
        with db.lock("turn:pair", timeout=_PATIENCE_S):
            empty = not any(any(blobs.list(f"{shard}/")) for shard in SHARDS)
            if empty and not db.hexists(_STORE, "paired"):
                db.hset(_STORE, "id", store_id := secrets.token_hex(16))
                blobs.put(_MARKER, store_id.encode())
                db.hset(_STORE, "paired", 1)
    if not paired(db, blobs):
        raise StartupError(
            f"Redis and {blobs} do not belong to the same store. "
            "Give SIGFACTOR_REDIS_URL and the data folder or bucket that were used together."
        )


def _marker(blobs: Blobs) -> str | None:
    try:
        return blobs.get(_MARKER).decode()
    except FileNotFoundError:
        return None
