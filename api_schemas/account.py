"""What a key's tenant has and may have."""

from pydantic import BaseModel, Field

from store.quotas import Quotas, Usage


class AccountView(BaseModel):
    tenant: str
    read_only: bool = Field(description="Whether this key is.")
    usage: Usage
    quotas: Quotas


class WebhookSecret(BaseModel):
    secret: str = Field(description="For a Standard Webhooks library to verify notices with.")
