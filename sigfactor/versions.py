"""The versions of the software that a result depends on."""

from functools import cache
from importlib.metadata import version

from sigfactor import __version__


@cache
def versions() -> dict[str, str]:
    return {"sigfactor": __version__} | {
        name: version(name) for name in ("numpy", "scipy", "numba")
    }
