"""Programs from conda-forge, installed once into the user's cache."""

import asyncio
import sys
from pathlib import Path

from platformdirs import user_cache_path

from service.cli.locks import lock_file


def installed(package: str) -> Path | None:
    """The package's folder of programs, if it has been installed."""
    folder = user_cache_path("sigfactor") / package
    return folder / "bin" if (folder / "installed").exists() else None


def install(package: str) -> Path:
    cache = user_cache_path("sigfactor", ensure_exists=True)
    with lock_file(cache / f"{package}.lock"):
        if not installed(package):
            print(f"Installing {package} from conda-forge into {cache}", file=sys.stderr)
            asyncio.run(_fetch(package, cache / package))
            (cache / package / "installed").touch()
    return cache / package / "bin"


async def _fetch(package: str, folder: Path) -> None:
    import rattler  # slow to import, and needed once

    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [package], virtual_packages=machine)
    await rattler.install(records, target_prefix=folder, show_progress=False)
