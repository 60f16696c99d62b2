"""How many cores the library uses.

Kernels release the GIL and are spread over a Python thread pool. Unlike Numba's own threading
layers, that is safe after a fork and when several threads call the library at once.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_POOL_NAME = "sigfactor-pool"
_limit: int | None = None


def core_count() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def limit_threads(count: int) -> None:
    """Use at most `count` threads from now on, in our kernels and in every loaded BLAS."""
    global _limit
    _limit = count
    threadpool_limits(count)


def thread_count() -> int:
    """The threads open to the caller. Work that is already spread out is not split again."""
    if threading.current_thread().name.startswith(_POOL_NAME):
        return 1
    return _limit or core_count()


def parallel_map(function: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
    """`[function(item) for item in items]`, spread over the threads."""
    if len(items) < 2 or thread_count() == 1:
        return [function(item) for item in items]
    return list(_pool(thread_count()).map(function, items))


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix=_POOL_NAME)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork
