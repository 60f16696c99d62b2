"""Uploads and artifacts, as files in a folder."""

import hashlib
import io
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TEMPORARY = ".partial"
# Blobs are spread over folders by the start of their id, and a sweep takes one folder at a time.
SHARDS = [f"{number:02x}" for number in range(256)]


def signal_key(signal_id: str) -> str:
    return f"{_shard(signal_id)}/{signal_id}"


def artifact_key(job_id: str, token: int, name: str) -> str:
    """The token keeps apart the files of two attempts at one job."""
    return f"{job_prefix(job_id)}{token}.{name}"


def job_prefix(job_id: str) -> str:
    return f"{_shard(job_id)}/{job_id}."


def _shard(object_id: str) -> str:
    return object_id.partition("_")[2][:2]


@dataclass(frozen=True, slots=True)
class Blob:
    key: str
    modified: float

    @property
    def owner(self) -> str:
        """The id of the signal or job."""
        return self.key.partition("/")[2].partition(".")[0]


class BlobWriter(io.RawIOBase):
    """Nothing stands under the key until `commit`. Closing before that leaves no trace."""

    def __init__(self, path: Path) -> None:
        self.bytes = 0
        self._digest = hashlib.sha256()
        self._path = path
        self._partial = path.with_name(f"{path.name}.{secrets.token_hex(4)}{TEMPORARY}")
        self._file: io.BufferedWriter | None = None

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()

    def writable(self) -> bool:
        return True

    def write(self, chunk: Any) -> int:
        written = self._opened().write(chunk)
        self._digest.update(chunk)
        self.bytes += written
        return written

    def commit(self) -> None:
        """Once this returns, the blob survives a power cut."""
        with self._opened() as file:
            file.flush()
            os.fsync(file.fileno())
        self._partial.rename(self._path)
        self._file = None
        _sync_folder(self._path.parent)

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):  # on a full disk, closing fails as the writing did
                self._file.close()
            self._partial.unlink(missing_ok=True)
            self._file = None
        super().close()

    def _opened(self) -> io.BufferedWriter:
        if self._file is None:
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            self._file = os.fdopen(os.open(self._partial, flags, 0o600), "wb")
        return self._file


class Blobs:
    def __init__(self, root: Path) -> None:
        self.root = root

    def prepare(self) -> None:
        self.root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in (self.root, *(self.root / shard for shard in SHARDS)):
            folder.mkdir(mode=0o700, exist_ok=True)
        _sync_folder(self.root)
        _sync_folder(self.root.parent)

    def path(self, key: str) -> Path:
        return self.root / key

    def writer(self, key: str) -> BlobWriter:
        return BlobWriter(self.path(key))

    def put(self, key: str, content: bytes) -> None:
        with self.writer(key) as writer:
            writer.write(content)
            writer.commit()

    def get(self, key: str) -> bytes:
        return self.path(key).read_bytes()

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.path(key).unlink(missing_ok=True)

    def list(self, prefix: str) -> Iterator[Blob]:
        """The blobs, unfinished ones too, under a shard and the start of a name."""
        shard, _, start = prefix.partition("/")
        with os.scandir(self.root / shard) as entries:
            for entry in entries:
                if entry.name.startswith(start):
                    with suppress(FileNotFoundError):
                        yield Blob(f"{shard}/{entry.name}", entry.stat().st_mtime)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.root).free


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
