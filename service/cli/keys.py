"""Reaches the keys of a store, whether or not its service is running."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import TypeVar

from service.cli.local_redis import redis_answers, start_redis
from service.cli.supervisor import Supervisor
from store.connection import OUTAGE, connect_async
from store.errors import StartupError
from store.keys import Keys
from store.settings import Settings

Answer = TypeVar("Answer")


def with_keys(settings: Settings, action: Callable[[Keys], Awaitable[Answer]]) -> Answer:
    async def act() -> Answer:
        async with connect_async(settings) as db:
            return await action(Keys(db))

    with ExitStack() as stack:
        if not settings.redis_url and not redis_answers(settings):
            supervisor = stack.enter_context(Supervisor(settings.data_dir))
            start_redis(settings, supervisor)
        try:
            return asyncio.run(act())
        except OUTAGE as error:
            raise StartupError(f"Redis does not answer: {error}") from error
