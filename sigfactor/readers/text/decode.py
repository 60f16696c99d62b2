"""A file as whole lines of UTF-8, a piece at a time."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

import chardet

from sigfactor.errors import InputError
from sigfactor.readers import limits
from sigfactor.readers.gzipped import content_of, is_cut_off

LINE_END = re.compile(rb"\r\n?|\n")

_ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030",
)  # fmt: skip
# Names stand at the top and digits are ASCII, so the rest of a file cannot change the result.
_SAMPLE_BYTES = 2**17
_PIECE_BYTES = 2**18

# Its numbers could pass for a table's.
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html)", re.IGNORECASE)


class Text:
    """Lines keep their own ends, since Python takes longer to translate them than we to parse."""

    def __init__(self, file: io.BufferedReader) -> None:
        sample = content_of(file).read(_SAMPLE_BYTES + 1)
        self._encoding = _encoding(sample)
        if _MARKUP.match(sample[:2000].decode(self._encoding, "replace")):
            raise _unsupported("XML or HTML")
        file.seek(0)
        self._file = file
        self._content = content_of(file)
        self._size = 0

    @property
    def cut_off(self) -> bool:
        """Whether a compressed file has ended early."""
        return is_cut_off(self._content)

    def expected_size(self) -> float:
        """Of all the pieces together, judged by those so far."""
        return self._size * os.fstat(self._file.fileno()).st_size / self._file.tell()

    def pieces(self) -> Iterator[bytes]:
        """Runs of whole lines. Only the last line of all can lack its end."""
        content: IO[bytes] | codecs.StreamRecoder = self._content
        encoding = self._encoding
        if encoding.startswith("utf-16"):  # in the others, a line end is the same bytes
            content = codecs.EncodedFile(self._content, "utf-8", encoding, "replace")
            encoding = "utf-8"
        for piece in _whole_lines(iter(partial(content.read, _PIECE_BYTES), b"")):
            self._size += len(piece)
            limits.check_decoded_size(self._size)
            limits.check_expansion(self._size, self._file.tell())
            yield piece if piece.isascii() else piece.decode(encoding, "replace").encode()


def _whole_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    begun: list[bytes] = []
    for block in blocks:
        first_end = LINE_END.search(block)
        more = first_end.start() if first_end else len(block)
        limits.check_line_length(sum(map(len, begun)) + more)
        # A last CR may be half of a line end.
        end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
        if end:
            yield b"".join([*begun, memoryview(block)[:end]])
            begun = []
        begun.append(block[end:])
    if rest := b"".join(begun):
        yield rest


def read_text(path: Path) -> str:
    """The whole of a file whose lines mean nothing."""
    limits.check_decoded_size(path.stat().st_size)
    content = path.read_bytes()
    return content.decode(_encoding(content[:_SAMPLE_BYTES]), "replace").removeprefix("\ufeff")


def _encoding(sample: bytes) -> str:
    found = chardet.detect(
        sample, include_encodings=_ENCODINGS, max_bytes=_SAMPLE_BYTES, prefer_superset=False
    )
    if found["encoding"] is None:
        raise _unsupported(f"not text in a known encoding (it looks like {found['mime_type']})")
    return found["encoding"].lower().replace("ascii", "utf-8")


def _unsupported(what: str) -> InputError:
    return InputError(
        "unsupported_format",
        f"The file is {what}. Save the recording as CSV, xlsx, .mat, WAV, EDF, C3D, TDMS, UFF, "
        "NIfTI or .npy, or zip the files of a BrainVision or EEGLAB recording.",
    )
