"""Turns a file or an array into a `Recording`."""

import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sigfactor.errors import InputError
from sigfactor.readers import audio, c3d, edf, json, nifti, npy, npz, xlsx
from sigfactor.readers.adjust import apply_options
from sigfactor.readers.arrays import recording_from_array
from sigfactor.readers.choose import choose_channels
from sigfactor.readers.damage import reading
from sigfactor.readers.matlab import reader as matlab
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.table.assemble import assemble
from sigfactor.readers.text import reader as text
from sigfactor.recording import Recording

Reader = Callable[[Path, ReadOptions], Recording]

# The first to recognise a file's opening bytes reads it. Text has no signature: it is the rest.
_SIGNATURES: dict[str, Callable[[bytes], bool]] = {
    "npy": npy.matches,
    "npz": npz.matches,
    "audio": audio.matches,
    "mat": matlab.matches,
    "edf": edf.matches,
    "nifti": nifti.matches,
    "c3d": c3d.matches,
    "json": json.matches,
}
# These give every channel.
_WHOLE: dict[str, Reader] = {
    "c3d": c3d.read,
    "json": json.read,
    "npy": npy.read,
    "npz": npz.read,
    "text": lambda path, options: assemble(text.read_table(path, options), options),
    "xlsx": lambda path, options: assemble(xlsx.read_table(path, options), options),
}
# These load only the chosen ones.
_CHOOSING: dict[str, Reader] = {
    "audio": audio.read,
    "edf": edf.read,
    "mat": matlab.read,
    "nifti": nifti.read,
}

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
    if isinstance(source, Path):
        recording = _read_file(source, detect_format(source, name), options)
    elif isinstance(source, np.ndarray):
        recording = choose_channels(recording_from_array(source, options, "array"), options)
    else:
        recording = source if source.grid else choose_channels(source, options)
    return apply_options(recording, options)


def detect_format(path: Path, name: str | None = None) -> str:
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
    form = next((form for form, matches in _SIGNATURES.items() if matches(head)), "text")
    if form == "text" and head.startswith(b"PK\3\4"):
        with reading("a zip"), zipfile.ZipFile(path) as archive:
            if xlsx.holds_workbook(archive.namelist()):
                return "xlsx"
    return form


def _read_file(path: Path, form: str, options: ReadOptions) -> Recording:
    if form in _CHOOSING:
        return _CHOOSING[form](path, options)
    return choose_channels(_WHOLE[form](path, options), options)
