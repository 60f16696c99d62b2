"""Errors and warnings. Each has a stable code for programs and a detail for people."""

from collections.abc import Iterable
from dataclasses import dataclass


class InputError(Exception):
    """The data or the request cannot be analysed. `detail` names the cause and what to do."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that the reader of a result should know."""

    code: str
    detail: str


def listing(items: Iterable[object], *, most: int = 40) -> str:
    """Join items for a message, which stays short however large the file is."""
    texts = [str(item)[:80] for item in items]
    shown = ", ".join(texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most} more"
