"""Removes what is older than the operator keeps. By default that is nothing."""

import time

import redis

from store.audit import Action, Audit
from store.blobs.base import Blobs
from store.scripts import Scripts
from store.settings import Settings

_DAY_S = 86_400
_TURN_S = 2  # a worker's slot is not held for longer; the rest waits for the next turn


def periods_s(settings: Settings) -> dict[str, float]:
    days = {
        "records": settings.keep_records_days,
        "artifacts": settings.keep_artifacts_days,
        "uploads": settings.keep_uploads_days,
    }
    return {kind: kept * _DAY_S for kind, kept in days.items() if kept is not None}


def expire(db: redis.Redis, blobs: Blobs, settings: Settings) -> None:
    scripts, audit = Scripts(db), Audit(settings)
    for kind, keep_s in periods_s(settings).items():
        more, deadline = True, time.monotonic() + _TURN_S
        while more and time.monotonic() < deadline:
            answer = scripts.run("expire", kind=kind, keep_s=keep_s)
            erased, more = answer["erased"], answer["more"]
            action: Action = "expire_artifacts" if kind == "artifacts" else "erase"
            for tenant in {entry["tenant"] for entry in erased}:
                ids = [entry["id"] for entry in erased if entry["tenant"] == tenant]
                audit.note(action, ids, tenant=tenant, by="retention")
            blobs.delete(key for entry in erased for key in entry["blobs"].split())
