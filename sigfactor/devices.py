"""The optional GPU: when a solver gets it, and which jobs did."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from sigfactor.errors import InputError

Array = Any  # NumPy's or CuPy's

# Below this many operations in one pass, launching its kernels takes as long as the cores would.
_LEAST_OPERATIONS = 2e8
_used: ContextVar[list[str]] = ContextVar("used")


@dataclass(frozen=True, slots=True)
class Device:
    """Where the array form of a pass runs."""

    name: str
    xp: Any  # the array library; `xp.asarray` copies to the device
    host: Callable[[Array], np.ndarray]  # copies back, which waits for the device
    fused: Callable[[Callable[..., Any]], Callable[..., Any]]  # makes elementwise code one kernel
    free_bytes: Callable[[], int]


def gpu_for(operations: float, needed_bytes: float) -> Device | None:
    """The GPU, for work that gains from it and fits. `operations` are those of one pass."""
    if operations < _LEAST_OPERATIONS or not (gpu := find_gpu()) or needed_bytes > gpu.free_bytes():
        return None
    _used.get([]).append(gpu.name)
    return gpu


@contextmanager
def noting_gpus() -> Iterator[list[str]]:
    """The names of the GPUs that the block's solvers were given."""
    token = _used.set(names := list[str]())
    try:
        yield names
    finally:
        _used.reset(token)


def find_gpu() -> Device | None:
    """CUDA does not survive a fork, so a process that will fork must not call this."""
    return _cuda() if os.environ.get("SIGFACTOR_DEVICE") == "gpu" else None


@cache
def _cuda() -> Device:
    try:
        import cupy

        name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    except (ImportError, RuntimeError) as error:
        detail = (
            f"SIGFACTOR_DEVICE is gpu, but CuPy reaches none: {error}. Install sigfactor's gpu "
            "extra and an NVIDIA driver, or set it to cpu."
        )
        raise InputError("no_gpu", detail) from error

    def free_bytes() -> int:
        return int(cupy.cuda.runtime.memGetInfo()[0] + cupy.get_default_memory_pool().free_bytes())

    return Device(name, cupy, cupy.asnumpy, cache(cupy.fuse), free_bytes)
