"""Removes what is left of erased and interrupted work: stray blobs, and copies in Redis's file."""

import time
from contextlib import suppress
from typing import Any

import redis

from store.blobs import SHARDS, TEMPORARY, Blob, Blobs, artifact_key
from store.records import JOB_PREFIX, SIGNAL_PREFIX, record_key
from store.startup import paired

# An upload has no record until its whole request has arrived, which for a request of several
# files on a slow line takes hours. A file that is still arriving is touched all the time.
UNRECORDED_GRACE_S = 24 * 3600
PARTIAL_GRACE_S = 600
SWEEP_EVERY_S = 10


def next_shard(db: redis.Redis) -> str | None:
    """The prefix that is due a sweep, for the one keeper whose turn it is."""
    if not db.set("turn:sweep", "", nx=True, ex=SWEEP_EVERY_S):
        return None
    return f"{SHARDS[db.incr('sweeps') % len(SHARDS)]}/"


def sweep(db: redis.Redis, blobs: Blobs, prefix: str) -> None:
    """Delete the blobs under `prefix` that no record names."""
    found = list(blobs.list(prefix))  # before reading the records, so that none is newer than they
    if not found or not paired(db, blobs):
        return
    with db.pipeline(transaction=False) as batch:
        for blob in found:
            batch.hmget(record_key(blob.owner), "id", "status", "token")
        owners = batch.execute()
    blobs.delete(
        blob.key for blob, owner in zip(found, owners, strict=True) if _stray(blob, *owner)
    )


def _stray(blob: Blob, owner: str | None, status: str | None, token: str | None) -> bool:
    if blob.owner.startswith(JOB_PREFIX):
        live = status in ("running", "succeeded")
        return not (live and blob.key.startswith(artifact_key(blob.owner, int(token or 0), "")))
    if blob.owner.startswith(SIGNAL_PREFIX) and owner is None:
        grace_s = PARTIAL_GRACE_S if blob.key.endswith(TEMPORARY) else UNRECORDED_GRACE_S
        return time.time() - blob.modified > grace_s
    return False


class Scrubber:
    """Has Redis rewrite its append-only file after erasures, which drops their old copies."""

    def __init__(self, db: redis.Redis, every_s: int) -> None:
        self._db = db
        self._every_s = every_s
        self._started: tuple[int, str] | None = None  # the erasures covered, and Redis's run id

    def step(self) -> None:
        erased, scrubbed = (int(count or 0) for count in self._db.mget("erased", "scrubbed"))
        if erased <= scrubbed:
            return
        info: dict[str, Any] = self._db.info("persistence", "server")
        if (
            not info["aof_enabled"]
            or info["aof_rewrite_in_progress"]
            or info["aof_rewrite_scheduled"]
        ):
            return
        started, self._started = self._started, None
        # A Redis that restarted also reports "ok", though our rewrite died with it.
        if started and started[1] == info["run_id"] and info["aof_last_bgrewrite_status"] == "ok":
            self._db.set("scrubbed", max(started[0], scrubbed))
        elif self._db.set("turn:scrub", "", nx=True, ex=self._every_s):
            with suppress(redis.ResponseError):  # start-up has warned where this is not allowed
                self._db.bgrewriteaof()
                self._started = erased, info["run_id"]
