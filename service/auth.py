"""Who is calling.

No route declares its body to FastAPI, which would read it before this check runs.
"""

import hmac
from typing import Annotated

from fastapi import Depends
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from service.backend import Store
from store.errors import Unauthorized
from store.keys import OPERATOR, key_hash

_bearer = HTTPBearer(auto_error=False, description="The operator's key, or a tenant's.")


async def authenticate(
    store: Store, credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> str:
    if credentials is None:
        raise Unauthorized("unauthorized", "Send your key as `Authorization: Bearer KEY`.")
    key = credentials.credentials
    if hmac.compare_digest(key_hash(key), store.operator_key_hash or ""):
        return OPERATOR
    if record := await store.keys.find(key):
        return record.tenant
    raise Unauthorized("unauthorized", "The key is unknown or revoked. Ask the operator for one.")


Tenant = Annotated[str, Depends(authenticate)]
