"""Tells a file's format from its content."""

import zipfile
from collections.abc import Callable
from pathlib import Path

from sigfactor.errors import InputError
from sigfactor.readers import (
    audio,
    brainvision,
    c3d,
    edf,
    fif,
    json,
    nifti,
    npy,
    npz,
    parquet,
    tdms,
    uff,
)
from sigfactor.readers.archive import GZIP, ZIP, inflated_head
from sigfactor.readers.damage import reading
from sigfactor.readers.matlab import reader as matlab

# The first to recognise a file's opening bytes wins, so the weakest signatures come last.
_SIGNATURES: dict[str, Callable[[bytes], bool]] = {
    "npy": npy.matches,
    "npz": npz.matches,
    "zip": lambda head: head.startswith(ZIP),
    "audio": audio.matches,
    "mat": matlab.matches,
    "edf": edf.matches,
    "nifti": nifti.matches,
    "fif": fif.matches,
    "tdms": tdms.matches,
    "parquet": parquet.matches,
    "brainvision": brainvision.matches,
    "uff": uff.matches,
    "c3d": c3d.matches,
    "json": json.matches,
}
_INFLATED_AS_READ = ("text", "nifti")
_HEAD_BYTES = 4096


def detect_format(path: Path, name: str | None = None) -> str:
    """Text has no signature, so it is whatever is left. `name` only serves messages."""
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
    content = inflated_head(head)
    form = next((form for form, matches in _SIGNATURES.items() if matches(content)), "text")
    if head.startswith(GZIP) and form not in _INFLATED_AS_READ:
        return "gzip"
    if form == "zip":
        with reading("a zip"), zipfile.ZipFile(path) as archive:
            return "xlsx" if "xl/workbook.xml" in archive.namelist() else form
    return form
