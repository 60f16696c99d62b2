"""The Lua scripts in `lua/`. Each change of state is one script, on Redis's clock.

A script takes one JSON object, as `args`, and answers with another.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import redis
import redis.asyncio

from store.queues import RUN_JOB, SWEEP


@cache
def _source(name: str) -> str:
    folder = files("store") / "lua"
    parts = ("shared/records", "shared/jobs", "shared/erasure", name)
    tasks = f"local RUN_JOB, SWEEP = {RUN_JOB!r}, {SWEEP!r}\n"
    return tasks + "".join((folder / f"{part}.lua").read_text() for part in parts)


def _arguments(args: dict[str, Any]) -> list[str]:
    # JSON's null is not false in Lua, so absent values are left out.
    return [json.dumps({name: value for name, value in args.items() if value is not None})]


def _answer(text: str) -> dict[str, Any]:
    # Lua cannot tell an empty list from an empty object, and writes both as an object.
    return {name: [] if value == {} else value for name, value in json.loads(text).items()}


class Scripts:
    def __init__(self, db: redis.Redis) -> None:
        self._script = cache(lambda name: db.register_script(_source(name)))

    def run(self, name: str, /, **args: Any) -> dict[str, Any]:
        return _answer(self._script(name)(args=_arguments(args)))


class AsyncScripts:
    def __init__(self, db: redis.asyncio.Redis) -> None:
        self._script = cache(lambda name: db.register_script(_source(name)))

    async def run(self, name: str, /, **args: Any) -> dict[str, Any]:
        return _answer(await self._script(name)(args=_arguments(args)))
