"""FIF, of MNE and MEGIN: continuous recordings, whole or split into parts within a zip."""

import os
import shutil
import struct
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from sigfactor.errors import InputError, Notice
from sigfactor.readers.archive import Archive
from sigfactor.readers.damage import damaged, reading
from sigfactor.readers.limits import check_nesting
from sigfactor.readers.mne_raw import recording_from_raw
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.scratch import linked, scratch_file
from sigfactor.recording import Recording

_KIND = "a FIF file"
_TAG = struct.Struct(">iIii")  # kind, type, size, and where the next tag is
_BLOCK_START, _BLOCK_END, _DATA_BUFFER = 104, 105, 300


def read(
    path: Path, options: ReadOptions, archive: Archive | None = None, main: str = ""
) -> Recording:
    import mne

    warnings: list[Notice] = []
    seen = {main}

    def following(named: Path) -> Path | None:
        """The next part, if the zip has it. MNE would open any path that the file names."""
        name = archive and archive.beside(main, named.name)
        if archive and name and name not in seen:
            seen.add(name)
            return _prepared(archive.unpack(name), copies, warnings)
        detail = f"The recording goes on in {named.name[:80]!r}. Put every part into one zip."
        warnings.append(Notice("short_file", detail))
        return None

    class Raw(mne.io.Raw):  # type: ignore[misc]
        def _read_raw_file(self, *arguments: Any) -> tuple[Any, Path | None, float]:
            raw, named, buffer_s = super()._read_raw_file(*arguments)
            return raw, named and following(named), buffer_s

    with reading(_KIND), ExitStack() as copies:
        first = _prepared(path, copies, warnings)
        raw = Raw(first, allow_maxshield="yes", verbose="error")
        return replace(recording_from_raw("fif", raw, options), warnings=tuple(warnings))


def _prepared(path: Path, copies: ExitStack, warnings: list[Notice]) -> Path:
    """The file under a name that MNE takes, without any half tag at its end."""
    whole, complete = _whole_length(path)
    if not complete:
        path = shutil.copyfile(path, copies.enter_context(scratch_file()))
        os.truncate(path, whole)
        warnings.append(Notice("short_file", "The file is cut off. What came before was read."))
    return copies.enter_context(linked(path, "raw.fif"))


def _whole_length(path: Path) -> tuple[int, bool]:
    """Where the last whole tag ends, and whether every block is closed by then."""
    size = path.stat().st_size
    at = end = depth = buffers = 0
    with path.open("rb", buffering=0) as file:
        while 0 <= at <= size - _TAG.size:
            file.seek(at)
            kind, _, length, following = _TAG.unpack(file.read(_TAG.size))
            if length < 0 or 0 < following <= at:
                raise damaged(_KIND, "its tags are out of order")
            if at + _TAG.size + length > size:
                break
            end = at + _TAG.size + length
            depth += (kind == _BLOCK_START) - (kind == _BLOCK_END)
            check_nesting(depth)
            buffers += kind == _DATA_BUFFER
            at = following or end
    if not buffers and depth <= 0:
        raise InputError(
            "unsupported_format",
            "The FIF file holds epochs, averages or other results. Upload the raw recording.",
        )
    return end, depth <= 0
