"""Temporary copies of users' data. They have no name, so they end with the process."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch_file() -> Iterator[Path]:
    """An empty file that this process can open again and again."""
    if sys.platform == "linux":
        with tempfile.TemporaryFile() as file:
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "content")


@contextmanager
def linked(path: Path, name: str) -> Iterator[Path]:
    """The file under a name, for MNE, which goes by the extension. A link holds no data."""
    with tempfile.TemporaryDirectory(prefix="sigfactor-") as folder:
        (link := Path(folder, name)).symlink_to(path.absolute())
        yield link
