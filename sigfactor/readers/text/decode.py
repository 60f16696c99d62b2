"""A file's bytes as whole lines of text, a piece at a time."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import chardet

from sigfactor.errors import InputError
from sigfactor.readers import limits
from sigfactor.readers.archive import GZIP

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030")
# Names stand at the top and digits are ASCII, so the rest of a file cannot change the result.
_SAMPLE_BYTES = 2**17
_PIECE_CHARS = 2**18

# Its numbers could pass for a table's.
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html)", re.IGNORECASE)


class _Inflated(io.RawIOBase):
    """A gzip file's content, which simply ends where the file is cut off."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file
        self._gzip = gzip.GzipFile(fileobj=file)
        self._size = 0
        self.cut_off = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = 0 if self.cut_off else self._gzip.readinto1(buffer)
        except EOFError:
            self.cut_off, count = True, 0
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError(
                "damaged_file", f"The gzip file is damaged ({error}). Compress or upload it again."
            ) from error
        self._size += count
        limits.check_expansion(self._size, self._file.tell())
        return count


class Text:
    def __init__(self, file: io.BufferedReader) -> None:
        gzipped = file.peek(2).startswith(GZIP)
        self._inflated = _Inflated(file) if gzipped else None
        sample = (io.BufferedReader(_Inflated(file)) if gzipped else file).read(_SAMPLE_BYTES + 1)
        file.seek(0)
        content = file if self._inflated is None else io.BufferedReader(self._inflated)
        self._stream = io.TextIOWrapper(content, _encoding(sample), errors="replace")

    @property
    def cut_off(self) -> bool:
        """Whether a compressed file has ended early."""
        return self._inflated is not None and self._inflated.cut_off

    def pieces(self) -> Iterator[str]:
        """Runs of whole lines. Only the last can lack its newline."""
        size = 0
        while piece := self._stream.read(_PIECE_CHARS):
            if not size and _MARKUP.match(piece, endpos=1000):
                raise _unsupported("XML or HTML")
            rest = self._stream.readline(limits.MAX_LINE_CHARS + 1)
            limits.check_line_length(len(piece) - piece.rfind("\n") - 2 + len(rest))
            size += len(piece) + len(rest)
            limits.check_decoded_size(size)
            yield piece + rest


@contextmanager
def open_text(path: Path) -> Iterator[Text]:
    with path.open("rb") as file:
        yield Text(file)


def read_text(path: Path) -> str:
    """The whole of a file whose lines mean nothing."""
    limits.check_decoded_size(path.stat().st_size)
    content = path.read_bytes()
    return content.decode(_encoding(content[:_SAMPLE_BYTES]), "replace").removeprefix("\ufeff")


def _encoding(sample: bytes) -> str:
    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=_SAMPLE_BYTES)
    if found["encoding"] is None:
        raise _unsupported(f"not text in a known encoding (it looks like {found['mime_type']})")
    return found["encoding"]


def _unsupported(what: str) -> InputError:
    return InputError(
        "unsupported_format",
        f"The file is {what}. Save the recording as CSV, xlsx, .mat, WAV, EDF, C3D, TDMS, UFF, "
        "NIfTI or .npy, or zip the files of a BrainVision or EEGLAB recording.",
    )
