"""Reaches a store from a command, whether or not its service is running."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import redis.asyncio

from service.cli.local_redis import redis_answers, start_redis
from service.cli.supervisor import Supervisor
from store.connection import OUTAGE, connect_async
from store.errors import StartupError
from store.settings import Settings

Answer = TypeVar("Answer")


@contextmanager
def reachable_redis(settings: Settings) -> Iterator[None]:
    with ExitStack() as stack:
        if not settings.redis_url and not redis_answers(settings):
            start_redis(settings, stack.enter_context(Supervisor(settings.data_dir)))
        try:
            yield
        except OUTAGE as error:
            raise StartupError(f"Redis does not answer: {error}") from error


def with_redis(
    settings: Settings, action: Callable[[redis.asyncio.Redis], Awaitable[Answer]]
) -> Answer:
    async def act() -> Answer:
        async with connect_async(settings) as db:
            return await action(db)

    with reachable_redis(settings):
        return asyncio.run(act())
