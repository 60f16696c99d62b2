"""What the routes that submit jobs have in common."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Request, Response

from service.auth import Caller, Identity
from service.backend import Backend, Store
from service.bodies import Body, json_body
from service.polling import Wait

IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1,
        max_length=255,
        description="Makes a retry safe: the same key and content give the same object.",
    ),
]


@dataclass(frozen=True, slots=True)
class Call:
    request: Request
    response: Response
    caller: Identity
    store: Backend
    wait_s: float
    idempotency_key: str | None

    async def body(self, model: type[Body]) -> Body:
        await self.store.capacity.require_room()
        return await json_body(self.request, model, self.store.settings)


async def _call(  # FastAPI would give the class itself a thread
    request: Request,
    response: Response,
    caller: Caller,
    store: Store,
    wait_s: Wait,
    idempotency_key: IdempotencyKey = None,
) -> Call:
    return Call(request, response, caller, store, wait_s, idempotency_key)


Submitting = Annotated[Call, Depends(_call)]
