"""Blobs as files in a folder."""

import os
import secrets
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from store.blobs.base import CHUNK_BYTES, Blob, Blobs, BlobWriter
from store.blobs.keys import PARTIAL, SHARDS


class _FileWriter(BlobWriter):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self._partial = path.with_name(f"{path.name}.{secrets.token_hex(4)}{PARTIAL}")

    def start_writing_out(self) -> None:
        (file := self._opened()).flush()
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def _open(self) -> IO[bytes]:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        return os.fdopen(os.open(self._partial, flags, 0o600), "wb")

    def _publish(self, file: IO[bytes]) -> None:
        file.flush()
        os.fsync(file.fileno())
        self._partial.rename(self.path)

    def _discard(self) -> None:
        self._partial.unlink(missing_ok=True)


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
        return _FileWriter(self._root / key)

    def commit(self, *writers: BlobWriter) -> None:
        """Files that go to the disk together share its waits."""
        files = [writer for writer in writers if isinstance(writer, _FileWriter)]
        for file in files[1:]:
            file.start_writing_out()
        super().commit(*files)
        for folder in {file.path.parent for file in files}:
            _sync_folder(folder)

    def chunks(self, key: str) -> Iterator[bytes]:
        with (self._root / key).open("rb", buffering=0) as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    @contextmanager
    def local_file(self, key: str, sha256: str) -> Iterator[Path]:
        deque(self.checked_chunks(key, sha256), maxlen=0)
        yield self._root / key

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            (self._root / key).unlink(missing_ok=True)

    def list(self, prefix: str) -> Iterator[Blob]:
        shard, _, start = prefix.partition("/")
        with os.scandir(self._root / shard) as entries:
            for entry in entries:
                if entry.name.startswith(start):
                    with suppress(FileNotFoundError):
                        yield Blob(f"{shard}/{entry.name}", entry.stat().st_mtime)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
