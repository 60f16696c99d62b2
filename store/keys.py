"""Tenants' keys. Redis holds only their hashes."""

import hashlib
import re
import secrets
from datetime import UTC, datetime
from typing import Any

import redis.asyncio

from store.errors import Invalid, NotFound
from store.records import Stored

OPERATOR = "operator"
_KEYS = "keys"


class KeyRecord(Stored):
    id: str
    tenant: str
    created_at: datetime
    read_only: bool = False


def new_key() -> str:
    return f"sf_{secrets.token_urlsafe(32)}"


def key_hash(key: str) -> str:
    # A key is 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()


class Keys:
    def __init__(self, db: redis.asyncio.Redis) -> None:
        self._db = db

    async def create(self, tenant: str, *, read_only: bool) -> tuple[KeyRecord, str]:
        if not re.fullmatch(r"[\w.-]{1,64}", tenant, re.ASCII):
            raise Invalid(
                "invalid_request",
                "A tenant's name is up to 64 letters, digits, dots, dashes and underscores.",
            )
        key, key_id = new_key(), f"key_{secrets.token_hex(6)}"
        record = KeyRecord(
            id=key_id, tenant=tenant, created_at=datetime.now(UTC), read_only=read_only
        )
        await self._db.hset(_KEYS, key_hash(key), record.model_dump_json())
        return record, key

    async def find(self, key: str) -> KeyRecord | None:
        text = await self._db.hget(_KEYS, key_hash(key))
        return KeyRecord.model_validate_json(text) if text else None

    async def all(self) -> list[KeyRecord]:
        return sorted((await self._by_hash()).values(), key=lambda record: record.created_at)

    async def revoke(self, id_or_key: str) -> KeyRecord:
        for hashed, record in (await self._by_hash()).items():
            if record.id == id_or_key or hashed == key_hash(id_or_key):
                await self._db.hdel(_KEYS, hashed)
                return record
        raise NotFound("not_found", "There is no such key. `sigfactor keys list` shows their ids.")

    async def _by_hash(self) -> dict[str, KeyRecord]:
        stored: Any = await self._db.hgetall(_KEYS)
        return {hashed: KeyRecord.model_validate_json(text) for hashed, text in stored.items()}
