"""A gzip around a recording. ISA-L inflates it, since zlib would take longer than the parsing."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from isal import isal_zlib

from sigfactor.readers import limits
from sigfactor.readers.damage import damaged
from sigfactor.readers.scratch import scratch_file

GZIP = b"\x1f\x8b"

_WITH_GZIP_HEADER = 31
_PACKED_BYTES = 2**16
_BLOCK_BYTES = 2**20
_ERROR: Any = isal_zlib.error  # its stub takes it for an instance


class _Inflated(io.RawIOBase):
    """The library's own gzip file drops its last block where the file is cut off."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._member = isal_zlib.decompressobj(_WITH_GZIP_HEADER)
        self.cut_off = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = b""
        while not (content or self.cut_off):
            left = self._member.unused_data if self._member.eof else self._member.unconsumed_tail
            packed = left or self._file.read(_PACKED_BYTES)
            if self._member.eof:  # another gzip may follow, or padding
                if not (packed := packed.lstrip(b"\0")):
                    break
                self._member = isal_zlib.decompressobj(_WITH_GZIP_HEADER)
            try:
                content = self._member.decompress(packed, len(buffer))
            except _ERROR as error:
                raise damaged("a gzip", f"it is damaged ({error})") from error
            self.cut_off = not (content or packed or self._member.eof)
        buffer[: len(content)] = content
        return len(content)


def content_of(file: io.BufferedReader) -> io.BufferedReader:
    """The file, or what it inflates to if it is a gzip. That simply ends where it is cut off."""
    if file.peek(2).startswith(GZIP):
        return io.BufferedReader(_Inflated(file))
    return file


def is_cut_off(content: io.BufferedReader) -> bool:
    return isinstance(content.raw, _Inflated) and content.raw.cut_off


def inflated_head(head: bytes) -> bytes:
    """The opening of a gzip's content. Any other file's opening is returned as it is."""
    if head.startswith(GZIP):
        with suppress(_ERROR):
            return isal_zlib.decompressobj(_WITH_GZIP_HEADER).decompress(head, len(head) + 1024)
    return head


@contextmanager
def inflated(path: Path) -> Iterator[Path]:
    with scratch_file() as copy, path.open("rb") as packed:
        content = content_of(packed)
        with copy.open("wb") as file:
            while block := content.read(_BLOCK_BYTES):
                file.write(block)
                limits.check_declared_size(file.tell(), packed.tell())
        if is_cut_off(content):
            raise damaged("a gzip")
        yield copy
