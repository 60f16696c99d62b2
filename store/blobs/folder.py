"""Blobs as files in a folder.

A blob counts only once a record names it, so it is written in place: a rename would cost a
further sync. Paths are strings, because pathlib interns every name that it is given.
"""

# ruff: noqa: PTH108, PTH120, PTH123

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from store.blobs.base import CHUNK_BYTES, Blob, Blobs, BlobWriter, CorruptBlob
from store.blobs.keys import SHARDS

_WRITE_OUT_BYTES = 4 * CHUNK_BYTES


class _FileWriter(BlobWriter):
    def __init__(self, path: str) -> None:
        super().__init__()
        self.path = path
        self._written_out = 0

    def write(self, chunk: Any) -> int:
        written = super().write(chunk)
        if self.bytes - self._written_out >= _WRITE_OUT_BYTES:
            self.start_writing_out()
        return written

    def start_writing_out(self) -> None:
        """Let the disk work while we do, so that the sync has little left to wait for."""
        (file := self._opened()).flush()
        if hasattr(os, "posix_fadvise"):  # pages that are still dirty stay in the cache
            os.posix_fadvise(file.fileno(), self._written_out, 0, os.POSIX_FADV_DONTNEED)
        self._written_out = self.bytes

    def _open(self) -> IO[bytes]:
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        return os.fdopen(os.open(self.path, flags, 0o600), "wb")

    def _publish(self, file: IO[bytes]) -> None:
        file.flush()
        os.fsync(file.fileno())

    def _discard(self) -> None:
        _remove(self.path)


class FolderBlobs(Blobs):
    def __init__(self, root: Path) -> None:
        self._root = root

    def __str__(self) -> str:
        return str(self._root)

    def prepare(self) -> None:
        for folder in (self._root, *(self._root / shard for shard in SHARDS)):
            folder.mkdir(mode=0o700, exist_ok=True)
        _sync_folder(self._root)
        _sync_folder(self._root.parent)

    def writer(self, key: str) -> BlobWriter:
        return _FileWriter(self._path(key))

    def commit(self, *writers: BlobWriter) -> None:
        """Files that go to the disk together share its waits."""
        files = [writer for writer in writers if isinstance(writer, _FileWriter)]
        if len(files) > 1:
            for file in files:
                file.start_writing_out()
        super().commit(*files)
        for folder in {os.path.dirname(file.path) for file in files}:
            _sync_folder(folder)

    def chunks(self, key: str) -> Iterator[bytes]:
        with open(self._path(key), "rb", buffering=0) as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    @contextmanager
    def local_file(self, key: str, sha256: str) -> Iterator[Path]:
        with open(self._path(key), "rb", buffering=0) as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != sha256:
                raise CorruptBlob(key)
        yield self._root / key

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            _remove(self._path(key))

    def list(self, prefix: str) -> Iterator[Blob]:
        shard, _, start = prefix.partition("/")
        with os.scandir(self._path(shard)) as entries:
            for entry in entries:
                if entry.name.startswith(start):
                    with suppress(FileNotFoundError):
                        yield Blob(f"{shard}/{entry.name}", entry.stat().st_mtime)

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def _sync_folder(folder: str | Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
