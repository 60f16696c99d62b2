"""A zip around a recording. Only the files that are needed are unpacked."""

import shutil
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath

from sigfactor.errors import InputError, listing
from sigfactor.readers import limits
from sigfactor.readers.damage import reading
from sigfactor.readers.scratch import scratch_file

ZIP = b"PK\3\4"

_DEFLATE_64 = 9
_MAIN_SUFFIXES = (".vhdr", ".set", ".fif")  # these name the files that go with them
_NOTE_SUFFIXES = (".doc", ".docx", ".ini", ".jpg", ".md", ".pdf", ".png", ".tdms_index")


class Archive:
    def __init__(self, archive: zipfile.ZipFile, copies: ExitStack, size: int) -> None:
        limits.check_part_count(len(archive.infolist()), "files")
        self._archive = archive
        self._copies = copies
        self._size = size
        self._unpacked: dict[str, Path] = {}
        self._unpacked_size = 0
        # macOS adds a hidden twin of every file.
        self.names = [
            name
            for name in archive.namelist()
            if not name.endswith("/") and not _path(name).name.startswith(".")
        ]

    def main(self, wanted: str | None) -> tuple[str, bool]:
        """The file that holds the recording, and whether `wanted` named it."""
        key = (wanted or "").casefold()
        named = [n for n in self.names if key in (n.casefold(), _path(n).name.casefold())]
        mains = [n for n in self.names if _path(n).suffix.lower() in _MAIN_SUFFIXES]
        # MNE and MaxFilter go on from `raw.fif` in `raw-1.fif`; BIDS in `_split-02`.
        firsts = [n for n in mains if not _is_later_part(n, mains)]
        rest = [n for n in self.names if not _is_note(n)]
        found = named or firsts or rest
        if not found:
            raise InputError(
                "unsupported_format", f"The zip holds no recording, only {listing(self.names)}."
            )
        if len(found) > 1:
            raise InputError(
                "variable_required",
                f"The zip holds several files: {listing(found)}. Choose one with the reading "
                "option variable.",
            )
        return found[0], bool(named)

    def beside(self, main: str, *names: str) -> str | None:
        """The first of these that is in the folder of `main`, whatever folder they claim."""
        folder = _path(main).parent
        here = {_path(n).name.casefold(): n for n in self.names if _path(n).parent == folder}
        keys = (_path(name.strip()).name.casefold() for name in names)
        return next((here[key] for key in keys if key in here), None)

    def unread(self) -> list[str]:
        return [name for name in self.names if name not in self._unpacked]

    def unpack(self, name: str) -> Path:
        if name not in self._unpacked:
            entry = self._archive.getinfo(name)
            if entry.flag_bits & 1:
                raise InputError("unsupported_format", "The zip is encrypted. Zip it without.")
            if entry.compress_type == _DEFLATE_64:
                raise InputError(
                    "unsupported_format",
                    "The zip uses Deflate64, as Windows does for large files. Zip it with 7-Zip.",
                )
            self._unpacked_size += entry.file_size
            limits.check_declared_size(self._unpacked_size, self._size)
            limits.check_part_count(len(self._unpacked) + 1, "parts", limits.MAX_SPLIT_PARTS)
            path = self._copies.enter_context(scratch_file())
            with reading("a zip"), self._archive.open(entry) as source, path.open("wb") as file:
                shutil.copyfileobj(source, file, 2**20)
            self._unpacked[name] = path
        return self._unpacked[name]


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    with reading("a zip"):
        archive = zipfile.ZipFile(path)
    with archive, ExitStack() as copies:
        yield Archive(archive, copies, path.stat().st_size)


def with_suffix(name: str, suffix: str) -> str:
    return _path(name).stem + suffix


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))


def _is_note(name: str) -> bool:
    path = _path(name.lower())
    return path.suffix in _NOTE_SUFFIXES or path.stem in ("readme", "license", "notes")


def _is_later_part(name: str, mains: list[str]) -> bool:
    stem, _, number = name.removesuffix(".fif").rpartition("-")
    if "_split-" in name:
        return "_split-01" not in name
    return number.isdigit() and f"{stem}.fif" in mains
