"""Blobs in S3, so that machines need share no folder. Credentials come from `AWS_*`.

Never use this in a process that will fork: obstore's threads do not survive, and the child hangs.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import IO

import obstore
from obstore.exceptions import BaseError
from obstore.store import S3Store

from store.blobs.base import CHUNK_BYTES, Blob, Blobs, BlobWriter

_SINGLE_REQUEST_BYTES = 5 * 2**20


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        raise OSError(f"S3: {error}") from error


class _SpooledWriter(BlobWriter):
    """Sends only a whole blob, so an aborted upload leaves no parts in the bucket."""

    def __init__(self, store: S3Store, key: str, scratch: Path) -> None:
        super().__init__()
        self._store = store
        self._key = key
        self._scratch = scratch

    def _open(self) -> IO[bytes]:
        return tempfile.TemporaryFile(dir=self._scratch)

    def _publish(self, file: IO[bytes]) -> None:
        file.seek(0)
        content = file.read() if self.bytes <= _SINGLE_REQUEST_BYTES else file
        with _as_os_error():
            obstore.put(self._store, self._key, content, max_concurrency=2)  # bounds the memory


class S3Blobs(Blobs):
    def __init__(self, url: str, scratch: Path) -> None:
        self._url = url
        self._scratch = scratch

    def __str__(self) -> str:
        return self._url

    @cached_property
    def _store(self) -> S3Store:
        return S3Store.from_url(
            self._url,
            client_options={
                "timeout": timedelta(hours=6),  # it covers a whole download, however large
                "read_timeout": timedelta(seconds=60),
                "allow_http": True,  # only where the operator's AWS_ENDPOINT says http
            },
        )

    def prepare(self) -> None:
        self._scratch.mkdir(mode=0o700, exist_ok=True)

    def writer(self, key: str) -> BlobWriter:
        return _SpooledWriter(self._store, key, self._scratch)

    def chunks(self, key: str) -> Iterator[bytes]:
        with _as_os_error():
            for chunk in obstore.get(self._store, key).stream(CHUNK_BYTES):
                yield bytes(chunk)

    @contextmanager
    def local_file(self, key: str, sha256: str) -> Iterator[Path]:
        # A file with no name, so that a killed worker leaves no copy of a recording behind.
        with tempfile.TemporaryFile(dir=self._scratch) as file:
            file.writelines(self.checked_chunks(key, sha256))
            file.flush()
            yield Path(f"/proc/{os.getpid()}/fd/{file.fileno()}")

    def delete(self, keys: Iterable[str]) -> None:
        if keys := [*keys]:
            with _as_os_error():
                obstore.delete(self._store, keys)

    def list(self, prefix: str) -> Iterator[Blob]:
        # obstore lists whole folders only, but from where we ask. S3 answers in order; from a
        # store that does not, we miss strays until their whole shard is swept.
        shard, _, start = prefix.partition("/")
        with _as_os_error():
            for page in obstore.list(self._store, shard, offset=prefix if start else None):
                for entry in page:
                    if not entry["path"].startswith(prefix):
                        return
                    yield Blob(entry["path"], entry["last_modified"].timestamp())
