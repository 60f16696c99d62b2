"""What a worker's main process and its children work with."""

import os
import secrets
import socket
from dataclasses import dataclass
from functools import cache

import redis

from store.blobs.base import Blobs
from store.connection import connect
from store.leases import Leases
from store.settings import Settings
from store.startup import open_blobs

# In the environment, so that children know it whether they are forked or spawned.
_WORKER_ID = "_SIGFACTOR_WORKER_ID"


@dataclass(frozen=True, slots=True)
class Context:
    settings: Settings
    db: redis.Redis
    blobs: Blobs
    leases: Leases


def name_worker() -> None:
    """A new name at each start, so that no child of an earlier run is taken for ours."""
    os.environ[_WORKER_ID] = f"{socket.gethostname()}/{secrets.token_hex(16)}"


@cache
def context() -> Context:
    settings = Settings()
    db = connect(settings)
    leases = Leases(db, os.environ[_WORKER_ID], settings.lease_s)
    return Context(settings, db, open_blobs(settings), leases)
