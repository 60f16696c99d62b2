"""How many cores the library uses.

Kernels release the GIL and are spread over a Python thread pool. Unlike Numba's own threading
layers, that is safe after a fork and when several threads call the library at once.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from pathlib import Path
from typing import TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_QUOTA_FILE = Path("/sys/fs/cgroup/cpu.max")
_spread = ContextVar("spread", default=False)
_limit: int | None = None
_blas_lock = threading.Lock()
_blas_limits = ExitStack()
_blas_users = 0


def core_count() -> int:
    """The cores that this process may run on, or its container's quota of them."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _quota() or cores or 1)


@cache
def _quota() -> int | None:
    with suppress(OSError, ValueError):  # no such file, or `max`
        allowed, period = map(int, _QUOTA_FILE.read_text().split())
        return -(-allowed // period)
    return None


def limit_threads(count: int) -> None:
    """Use at most `count` threads from now on, in our kernels and in every loaded BLAS."""
    global _limit
    _limit = count
    threadpool_limits(count)


def thread_count() -> int:
    """The threads open to the caller. Work that is already spread out is not split again."""
    return 1 if _spread.get() else _limit or core_count()


def parallel_map(function: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
    """`[function(item) for item in items]`, spread over the threads, the caller's among them."""
    if len(items) < 2 or (threads := thread_count()) == 1:
        return [function(item) for item in items]
    turns = iter(range(len(items)))
    answers: dict[int, Answer] = {}
    errors: dict[int, BaseException] = {}

    def work() -> None:
        _spread.set(True)
        for turn in turns:
            try:
                answers[turn] = function(items[turn])
            except BaseException as error:
                errors[turn] = error
            if errors:
                return

    pool = _pool(threads - 1)
    others = [pool.submit(copy_context().run, work) for _ in range(min(threads, len(items)) - 1)]
    copy_context().run(work)
    for other in others:
        if not other.cancel():  # it may still be queued behind another caller's work
            other.result()
    if errors:
        raise errors[min(errors)]  # the one that a single thread would have met
    return [answers[turn] for turn in range(len(items))]


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For work that spreads its own passes over the cores, on which idle BLAS threads would spin.

    The limit holds for the whole process, so it is lifted when the last caller leaves.
    """
    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas_limits.enter_context(_controller().limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limits.close()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="sigfactor")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork
