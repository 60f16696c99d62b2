"""Compiles the hot loops with Numba, once per version of their source."""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(*signatures: Any, fastmath: bool = True) -> Callable[[Function], Function]:
    """Compile a function as its module is imported, so that no job waits for the compiler.

    Only a function that other kernels call may leave out its signatures. `fastmath` assumes
    finite values, so turn it off where a NaN can arrive.
    """

    def compile_function(function: Function) -> Function:
        digest = _source_digest(function)
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(_cache_root() / digest)
        try:
            compiled = numba.njit(
                list(signatures) or None,
                cache=True,
                nogil=True,
                fastmath=fastmath,
                error_model="numpy",
            )(function)
        finally:
            numba.config.CACHE_DIR = users_folder
        compiled.source_digest = digest
        return cast(Function, compiled)

    return compile_function


def _cache_root() -> Path:
    return Path(os.environ.get("SIGFACTOR_CACHE_DIR") or user_cache_path("sigfactor")) / "kernels"


def _source_digest(function: Callable[..., Any]) -> str:
    """Numba misses a change in a called file, so name the cache by all that a kernel can call."""
    imported = {
        value.source_digest
        for value in function.__globals__.values()
        if isinstance(value, numba.core.dispatcher.Dispatcher)
        and value.__module__ != function.__module__
    }
    own = _folder_digest(Path(str(sys.modules[function.__module__].__file__)).parent)
    return hashlib.sha256(" ".join([own, *sorted(imported)]).encode()).hexdigest()[:16]


@cache
def _folder_digest(folder: Path) -> str:
    sources = (path.read_bytes() for path in (Path(__file__), *sorted(folder.glob("*.py"))))
    return hashlib.sha256(b"".join(sources)).hexdigest()
