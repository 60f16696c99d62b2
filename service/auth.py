"""Who is calling, and whether they may.

No route declares its body to FastAPI, which would read it before this check runs.
"""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import structlog
from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from service.backend import Backend, Store
from store.audit import Action, Audit
from store.errors import Forbidden, Unauthorized
from store.keys import OPERATOR, key_hash

_bearer = HTTPBearer(auto_error=False, description="The operator's key, or a tenant's.")


@dataclass(frozen=True, slots=True)
class Identity:
    tenant: str
    key_id: str
    read_only: bool
    audit: Audit

    def note(self, action: Action, ids: Sequence[str]) -> None:
        self.audit.note(action, ids, tenant=self.tenant, by=self.key_id)

    def require_writer(self) -> None:
        if self.read_only:
            raise Forbidden("forbidden", "This key is read-only. Ask the operator for another.")

    def require_operator(self) -> None:
        if self.key_id != OPERATOR:
            raise Forbidden("forbidden", "Only the operator's key may read this.")


async def authenticate(
    request: Request,
    store: Store,
    credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
) -> Identity:
    if credentials is None:
        raise Unauthorized("unauthorized", "Send your key as `Authorization: Bearer KEY`.")
    caller = await _identify(store, credentials.credentials)
    structlog.contextvars.bind_contextvars(key=caller.key_id)
    await store.rates.admit(caller.tenant)
    if request.method != "GET":
        caller.require_writer()
    return caller


async def _identify(store: Backend, key: str) -> Identity:
    if hmac.compare_digest(key_hash(key), store.operator_key_hash or ""):
        return Identity(OPERATOR, OPERATOR, False, store.audit)
    if record := await store.keys.find(key):  # asked every time, so that revoking acts at once
        return Identity(record.tenant, record.id, record.read_only, store.audit)
    raise Unauthorized("unauthorized", "The key is unknown or revoked. Ask the operator for one.")


Caller = Annotated[Identity, Depends(authenticate)]
