"""What every blob store does. Each failure is an `OSError`."""

import hashlib
import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

CHUNK_BYTES = 2**20


class CorruptBlob(OSError):
    """A blob no longer has the checksum that it was stored with."""


@dataclass(frozen=True, slots=True)
class Blob:
    key: str
    modified: float


class BlobWriter(io.RawIOBase):
    """The blob is whole after `Blobs.commit`. Closing before that leaves no trace."""

    def __init__(self) -> None:
        self.bytes = 0
        self._digest = hashlib.sha256()
        self._file: IO[bytes] | None = None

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

    def publish(self) -> None:
        file = self._opened()
        self._publish(file)
        self._file = None
        file.close()

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):  # on a full disk, closing fails as the writing did
                self._file.close()
            self._file = None
            self._discard()
        super().close()

    def _opened(self) -> IO[bytes]:
        if self._file is None:
            self._file = self._open()
        return self._file

    @abstractmethod
    def _open(self) -> IO[bytes]: ...

    @abstractmethod
    def _publish(self, file: IO[bytes]) -> None: ...

    def _discard(self) -> None:
        pass


class Blobs(ABC):
    """Keys are a shard, a slash and a name."""

    @abstractmethod
    def prepare(self) -> None:
        """Make what the store needs, once at start-up."""

    @abstractmethod
    def writer(self, key: str) -> BlobWriter: ...

    @abstractmethod
    def chunks(self, key: str) -> Iterator[bytes]: ...

    @abstractmethod
    def local_file(self, key: str, sha256: str) -> AbstractContextManager[Path]:
        """The blob as a file on this machine, checked against its checksum."""

    @abstractmethod
    def delete(self, keys: Iterable[str]) -> None:
        """A key that is missing already is no error."""

    @abstractmethod
    def list(self, prefix: str) -> Iterator[Blob]:
        """The blobs, unfinished ones too, under a shard and the start of a name."""

    def commit(self, *writers: BlobWriter) -> None:
        """Once this returns, their blobs survive a power cut."""
        for writer in writers:
            writer.publish()

    def put(self, key: str, content: bytes) -> None:
        with self.writer(key) as writer:
            writer.write(content)
            self.commit(writer)

    def get(self, key: str) -> bytes:
        return b"".join(self.chunks(key))

    def checked_chunks(self, key: str, sha256: str) -> Iterator[bytes]:
        """The last chunk waits for the checksum, so that no copy is both whole and wrong."""
        digest, held = hashlib.sha256(), b""
        for chunk in self.chunks(key):
            if held:
                yield held
            digest.update(held := chunk)
        if digest.hexdigest() != sha256:
            raise CorruptBlob(key)
        yield held
