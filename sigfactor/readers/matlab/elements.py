"""The tags of a .mat before version 7.3, checked before SciPy sees them.

SciPy trusts them: an unknown type, or cells nested thousands deep, ends the process.
"""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from sigfactor.readers import limits
from sigfactor.readers.damage import damaged

HEADER_BYTES = 128

_MATRIX, _COMPRESSED = 14, 15
_VALUE_TYPES = frozenset((1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18))
_CONTAINERS = frozenset((1, 2, 3, 16, 17))  # cell, struct, object, function, opaque
_SPARSE = 5
_COMPLEX = 0x800
_OPENING_BYTES = 1024
_WORD_BYTES = (8, 4, 4, 2, 2, 1)  # by the tens of a version 4 type


@dataclass(frozen=True, slots=True)
class Element:
    """One variable as it is stored."""

    file: IO[bytes]
    order: str
    start: int
    stored_size: int
    compressed: bool

    @property
    def size(self) -> int:
        """What it takes once inflated, all its structs included."""
        return 8 + int(struct.unpack_from(f"{self.order}I", self._opening(), 4)[0])

    def check_opening(self) -> bool:
        """Whether it is a plain real array, whose opening holds all its tags."""
        opening = self._opening()
        flags = int(struct.unpack_from(f"{self.order}I", opening, 16)[0])
        plain = flags & 0xFF > _SPARSE and flags & 0xFF not in _CONTAINERS and not flags & _COMPLEX
        if plain:
            _check_matrix(opening, 0, self.order, 1)
        return plain

    def checked(self) -> bytes:
        """All of it, inflated."""
        content = self._read(self.stored_size, self.size)
        _check_matrix(content, 0, self.order, 1)
        return content

    def _opening(self) -> bytes:
        return self._read(min(self.stored_size, 4 * _OPENING_BYTES), _OPENING_BYTES)

    def _read(self, stored_size: int, size: int) -> bytes:
        self.file.seek(self.start + 8 * self.compressed)
        stored = self.file.read(stored_size + 8 * (not self.compressed))
        return zlib.decompressobj().decompress(stored, size) if self.compressed else stored


def elements(file: IO[bytes], order: str, file_size: int) -> Iterator[Element]:
    at, count = HEADER_BYTES, 0
    while at + 8 <= file_size:
        limits.check_part_count(count := count + 1, "variables")
        file.seek(at)
        kind, size = struct.unpack(f"{order}II", file.read(8))
        if (short := at + 8 + size - file_size) > 0:
            raise damaged("a .mat", f"it is cut off {short:,} bytes short of its end")
        yield Element(file, order, at, size, kind == _COMPRESSED)
        at += 8 + size


def check_version_4(file: IO[bytes], order: str, file_size: int) -> None:
    """Each array is five numbers, a name and its values."""
    at = count = 0
    while at < file_size:
        limits.check_part_count(count := count + 1, "variables")
        file.seek(at)
        kind, rows, columns, is_complex, name_size = struct.unpack(f"{order}5I", file.read(20))
        at += 20 + name_size + rows * columns * (1 + is_complex) * _WORD_BYTES[kind // 10 % 10]
    if at > file_size:
        raise damaged("a .mat", f"it is cut off {at - file_size:,} bytes short of its end")


def _check_matrix(content: bytes, at: int, order: str, depth: int) -> int:
    """Returns how many arrays and cells it is made of."""
    limits.check_nesting(depth)
    tag = f"{order}II"
    size = struct.unpack_from(tag, content, at)[1]
    if not size:
        return 1
    flags = struct.unpack_from(tag, content, at + 16)[0]
    is_container = flags & 0xFF in _CONTAINERS
    at, end, parts, count = at + 8, min(at + 8 + size, len(content)), 0, 1
    while at + 8 <= end:
        kind, size = struct.unpack_from(tag, content, at)
        if kind >> 16:  # a value small enough to stand in its tag
            kind, size = kind & 0xFFFF, 0
        if kind == _MATRIX and is_container:
            count += _check_matrix(content, at, order, depth + 1)
            limits.check_part_count(count, "arrays and cells", limits.MAX_MAT_CELLS)
        elif kind not in _VALUE_TYPES:
            raise damaged("a .mat")
        at += 8 + size + -size % 8
        parts += 1
    # Flags, shape and name come before the values.
    if not is_container and parts < 4 + 2 * (flags & 0xFF == _SPARSE) + bool(flags & _COMPLEX):
        raise damaged("a .mat")
    return count
