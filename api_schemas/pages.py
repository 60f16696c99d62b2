"""Lists, a page at a time."""

from typing import Annotated, Generic, Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, Field

from sigfactor.models import Model
from store.ledger import CURSOR_PATTERN, Window

Item = TypeVar("Item")


class PageQuery(Model):
    cursor: Annotated[str, Field(pattern=CURSOR_PATTERN)] | None = Field(
        None, description="The `next` of the page before, with the other parameters unchanged."
    )
    limit: int = Field(50, ge=1, le=1000)
    order: Literal["desc", "asc"] = Field("desc", description="Newest or oldest first.")
    since: AwareDatetime | None = Field(None, description="At or after this time.")
    until: AwareDatetime | None = Field(None, description="Before this time.")

    def window(self) -> Window:
        return Window(self.limit, self.cursor, self.order == "desc", self.since, self.until)


class PageOf(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The `cursor` of the next page; null on the last.")
