"""Compiles the hot loops with Numba, once per version of their source."""

import ast
import hashlib
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import numba
from numba.core import caching
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_OWN_IMPORT = re.compile(rb"^from sigfactor\.\S+ import (?:\([^)]*\)|.*)", re.MULTILINE)


def kernel(*signatures: Any, fastmath: bool | set[str] = True) -> Callable[[Function], Function]:
    """Compile a function as its module is imported, so that no job waits for the compiler.

    Only a function that other kernels call may leave out its signatures. `fastmath` assumes
    finite values, so turn it off where a NaN can arrive.
    """

    def compile_function(function: Function) -> Function:
        compiled = numba.njit(nogil=True, fastmath=fastmath, error_model="numpy")(function)
        compiled._cache = _Cache(function)
        for signature in signatures:
            compiled.compile(signature)
        compiled.disable_compile(bool(signatures))
        return cast(Function, compiled)

    return compile_function


class _Locator(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """Names the folder by the source alone, so that every install of one version shares it."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Self:
        root = Path(os.environ.get("SIGFACTOR_CACHE_DIR") or user_cache_path("sigfactor"))
        locator = cls(function, file)
        locator._cache_path = str(root / "kernels" / _source_digest(function.__module__))
        return locator


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    class _impl_class(caching.CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = (_Locator,)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports all that compiling needs, which takes 0.4 s."""
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # without a writable cache, each start compiles
            super().save_overload(signature, compiled)


@cache
def _source_digest(module: str) -> str:
    """Numba misses a change in a called file, so name the cache by all that a module imports."""
    reached, waiting = set[str](), [module]
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting += _imports(name)
    sources = b"".join(map(_source, sorted(reached)))
    return hashlib.sha256(f"{module} {numba.__version__}".encode() + sources).hexdigest()[:16]


@cache
def _source(module: str) -> bytes:
    return Path(str(sys.modules[module].__file__)).read_bytes()


@cache
def _imports(module: str) -> list[str]:
    """Our own modules that it imports at its top, which are loaded by now."""
    # Only the imports are parsed, since whole modules would add 0.1 s to every start.
    imports = b"\n".join(_OWN_IMPORT.findall(_source(module)))
    names = [
        name
        for node in cast(list[ast.ImportFrom], ast.parse(imports).body)
        for name in (str(node.module), *(f"{node.module}.{item.name}" for item in node.names))
    ]
    return [name for name in names if name in sys.modules]
