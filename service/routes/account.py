"""The caller's tenant."""

from fastapi import APIRouter

from api_schemas.account import AccountView, WebhookSecret
from service.auth import Caller
from service.backend import Store

router = APIRouter(prefix="/v1/account", tags=["account"])


@router.get("")
async def get_account(caller: Caller, store: Store) -> AccountView:
    """The tenant of this key, with its usage and quotas."""
    return AccountView(
        tenant=caller.tenant,
        read_only=caller.read_only,
        usage=await store.tenants.usage(caller.tenant),
        quotas=await store.tenants.quotas(caller.tenant),
    )


@router.get("/webhook-secret")
async def get_webhook_secret(caller: Caller, store: Store) -> WebhookSecret:
    """The secret that signs this tenant's notices. A read-only key may not have it."""
    caller.require_writer()
    return WebhookSecret(secret=await store.webhooks.secret(caller.tenant))
