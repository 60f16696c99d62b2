"""Turns a file or an array into a `Recording`."""

from pathlib import Path
from typing import Protocol

import numpy as np

from sigfactor.errors import InputError
from sigfactor.readers import c3d, npy, npz
from sigfactor.readers.adjust import apply_options
from sigfactor.readers.arrays import recording_from_array
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.text import reader as text
from sigfactor.recording import Recording


class Format(Protocol):
    """A module that reads one format. Of the options it heeds only those that parsing needs."""

    def matches(self, head: bytes) -> bool: ...

    def read(self, path: Path, options: ReadOptions) -> Recording: ...


# The first to recognise a file's opening bytes reads it. Text has no signature, so it comes last.
FORMATS: tuple[Format, ...] = (npy, npz, c3d, text)

_HEAD_BYTES = 4096
_DEFAULTS = ReadOptions()


def read_recording(
    source: Path | np.ndarray | Recording,
    options: ReadOptions = _DEFAULTS,
    *,
    name: str | None = None,
) -> Recording:
    """Read `source` and apply the options. Raises `InputError` for anything unusable.

    The content decides the format. `name`, the user's name for the file, only serves messages.
    """
    if isinstance(source, Recording):
        recording = source
    elif isinstance(source, np.ndarray):
        recording = recording_from_array(source, options, "array")
    else:
        recording = _read_file(source, options, name)
    return apply_options(recording, options)


def _read_file(path: Path, options: ReadOptions, name: str | None) -> Recording:
    called = f"The file {name[:80]!r}" if name else "The file"
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            "file_not_found", f"{called} cannot be opened: {error.strerror}. Check its path."
        ) from error
    if not head:
        raise InputError("empty_file", f"{called} is empty. Export or upload it again.")
    reader = next(reader for reader in FORMATS if reader.matches(head))
    return reader.read(path, options)
