"""Compiles the hot loops with Numba, once per version of their source."""

import ast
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
        digest = _source_digest(function.__module__)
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
        return cast(Function, compiled)

    return compile_function


def _cache_root() -> Path:
    return Path(os.environ.get("SIGFACTOR_CACHE_DIR") or user_cache_path("sigfactor")) / "kernels"


@cache
def _source_digest(module: str) -> str:
    """Numba misses a change in a called file, so name the cache by all that a module imports."""
    reached, waiting = set[str](), [module]
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting += _imports(name)
    return hashlib.sha256(b"".join(map(_source, sorted(reached)))).hexdigest()[:16]


@cache
def _source(module: str) -> bytes:
    return Path(str(sys.modules[module].__file__)).read_bytes()


@cache
def _imports(module: str) -> list[str]:
    """Our own modules that it imports at its top, which are loaded by now."""
    names = [
        name
        for node in ast.parse(_source(module)).body
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("sigfactor.")
        for name in (str(node.module), *(f"{node.module}.{item.name}" for item in node.names))
    ]
    return [name for name in names if name in sys.modules]
