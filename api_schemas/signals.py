"""Uploaded files."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from store.records import SignalRecord


class SignalView(BaseModel):
    id: str = Field(examples=["sig_5f0c1d6e2b9a4c7d8e3f6a1b0c9d2e4f"])
    name: str | None = Field(
        description="The file's name, if one was given.", examples=["walk.c3d"]
    )
    bytes: int
    sha256: str
    created_at: datetime

    @classmethod
    def from_record(cls, signal: SignalRecord) -> Self:
        return cls(created_at=signal.created, **signal.model_dump(exclude={"created"}))
