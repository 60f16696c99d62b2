"""Removes what is left of erased and interrupted work: stray blobs, and copies in Redis's file."""

import time
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import redis

from store.blobs.base import Blob, Blobs
from store.blobs.keys import SHARDS, artifact_key, owner_of
from store.records import JOB_PREFIX, SIGNAL_PREFIX, record_key
from store.startup import RESTORING, paired

# An upload has no record until its whole request has arrived. A request that takes longer than
# this keeps its files by renewing their `arriving` keys.
UNRECORDED_GRACE_S = 600


def arriving_key(signal_id: str) -> str:
    return f"arriving:{signal_id}"


def take_turn(db: redis.Redis, chore: str, for_s: int) -> bool:
    """True for one keeper of the whole service at a time."""
    return bool(db.set(f"turn:{chore}", "", nx=True, ex=for_s))


def sweep_next_shard(db: redis.Redis, blobs: Blobs, every_s: int) -> None:
    """Rests long enough afterwards that, however large the store, sweeps take 2% of one slot."""
    started = time.monotonic()
    sweep(db, blobs, f"{SHARDS[db.incr('sweeps') % len(SHARDS)]}/")
    db.expire("turn:sweep", max(every_s, round(50 * (time.monotonic() - started))))


def sweep(db: redis.Redis, blobs: Blobs, prefix: str, grace_s: float = UNRECORDED_GRACE_S) -> None:
    """Delete the blobs under `prefix` that no record names."""
    listing = blobs.list(prefix)
    # Blobs are listed before their records are read, so that none is newer than they.
    while found := list(islice(listing, 1000)):
        if not paired(db, blobs) or db.exists(RESTORING):
            return
        with db.pipeline(transaction=False) as batch:
            for blob in found:
                batch.exists(arriving_key(owner_of(blob.key)))
                batch.hmget(record_key(owner_of(blob.key)), *_Owner._fields)
            answers = batch.execute()
        blobs.delete(
            blob.key
            for blob, arriving, owner in zip(found, answers[::2], answers[1::2], strict=True)
            if not arriving and _stray(blob, _Owner(*owner), grace_s)
        )


class _Owner(NamedTuple):
    status: str | None
    token: str | None
    blobs: str | None
    overflow: str | None


def _stray(blob: Blob, owner: _Owner, grace_s: float) -> bool:
    owner_id = owner_of(blob.key)
    if blob.key in (owner.overflow, *(owner.blobs or "").split()):
        return False
    if owner.status == "running":
        return not blob.key.startswith(artifact_key(owner_id, int(owner.token or 0), ""))
    if owner_id.startswith(SIGNAL_PREFIX):
        return time.time() - blob.modified > grace_s
    return owner_id.startswith(JOB_PREFIX)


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
        elif take_turn(self._db, "scrub", self._every_s):
            with suppress(redis.ResponseError):  # start-up has warned where this is not allowed
                self._db.bgrewriteaof()
                self._started = erased, info["run_id"]
