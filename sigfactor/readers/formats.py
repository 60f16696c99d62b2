"""The formats: how each is told from its opening bytes, and which module reads it."""

import re
import struct
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from sigfactor.errors import InputError
from sigfactor.readers.archive import ZIP
from sigfactor.readers.damage import reading
from sigfactor.readers.gzipped import GZIP, inflated_head

_HEAD_BYTES = 4096
# Version 4 has no mark: a type, rows, columns, whether complex, the name's length, and the name.
_MAT_4 = re.compile(
    rb"(?:[\0-\x34]\0{3}.{8}[\0\x01]\0{3}[^\0]\0{3}|\0\0[\x03\x04].{9}\0{3}[\0\x01]\0{3}[^\0])"
    rb"[A-Za-z][ -~]*\0",
    re.DOTALL,
)
_JSON = re.compile(rb'(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*(?:\{\s*["}]|\[\s*[-\d\[{"])')
_TITLE = re.compile(rb"\s*\[[^\[\],]*\]\s*\S")  # `[2024-03-01] Trial 1`, above a table


@dataclass(frozen=True, slots=True)
class Format:
    module: str  # has `read(path, options)`, which applies `rename` and `channels`
    matches: Callable[[bytes], object]
    inflates: bool = False  # it reads a gzip of itself without a temporary copy
    has_parts: bool = False  # in a zip, `read` also takes the archive and the file's name there

    def reader(self) -> ModuleType:
        """Imported only now, since some readers take longer to load than a job takes to run."""
        return import_module(f"sigfactor.readers.{self.module}")


def _opens(pattern: bytes) -> Callable[[bytes], object]:
    return re.compile(pattern, re.DOTALL).match


def _is_npz(head: bytes) -> bool:
    name_length = int.from_bytes(head[26:28], "little")
    return head.startswith(ZIP) and head[30 : 30 + name_length].endswith(b".npy")


def _is_mat(head: bytes) -> bool:
    marked = head[124:128] in (b"\0\1IM", b"\1\0MI", b"\0\2IM", b"\2\0MI")
    return marked or bool(_MAT_4.match(head))


def _is_edf(head: bytes) -> bool:
    counted = all(field.strip(b" \0").isdigit() for field in (head[184:192], head[252:256]))
    return head.startswith((b"\xffBIOSEMI", b"0       ")) and counted and b"\n" not in head[:256]


def _is_c3d(head: bytes) -> bool:
    # The second byte is a plain `P`, but text has no zero bytes, or has them in every other place.
    return head[1:2] == b"P" and b"\0\0\0\0" in head[:512] and head[:1] != b"%"


def _is_json(head: bytes) -> bool:
    head = head.replace(b"\0", b"")
    return bool(_JSON.match(head)) and not _TITLE.match(head)


# The first to match wins, so the weakest signatures come last.
FORMATS = {
    "npy": Format("npy", _opens(rb"\x93NUMPY")),
    "npz": Format("npz", _is_npz),
    "xlsx": Format("xlsx", _opens(ZIP)),
    "audio": Format("audio", _opens(rb"(?:RIFF|RIFX|RF64).{4}WAVE|fLaC|riff\x2e\x91")),
    "mat": Format("matlab.reader", _is_mat, has_parts=True),
    "edf": Format("edf", _is_edf),
    "nifti": Format("nifti", _opens(rb".{344}n[+i]1\0|.{4}n[+i]2\0"), inflates=True),
    "fif": Format("fif", _opens(struct.pack(">iii", 100, 31, 20)), has_parts=True),
    "tdms": Format("tdms", _opens(b"TDSm")),
    "parquet": Format("parquet", _opens(b"PAR1\x15")),
    "brainvision": Format(
        "brainvision",
        _opens(rb"(?:\xef\xbb\xbf)?Brain ?Vision[\w -]* (?:Header|Marker) File"),
        has_parts=True,
    ),
    # A column of aligned whole numbers may begin in the same way, but holds no letters.
    "uff": Format("uff", _opens(rb"(?=.*[A-Za-z])\s*    -1 *\r?\n {1,5}\d{1,4}(?:b| *\r?\n)")),
    "c3d": Format("c3d", _is_c3d),
    "json": Format("json", _is_json),
    "text": Format("text.reader", lambda head: True, inflates=True),
}


def detect_format(path: Path, name: str | None = None) -> str:
    """One of `FORMATS`, or `zip` or `gzip` for a wrapping. `name` only serves messages."""
    called = f"The file {name[:80]!r}" if name else "The file"
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            "file_not_found", f"{called} cannot be opened: {error.strerror}. Check its path."
        ) from error
    if not head:
        raise InputError("empty_file", f"{called} is empty. Export or upload it again.")
    content = inflated_head(head)
    form = next(form for form, known in FORMATS.items() if known.matches(content))
    if head.startswith(GZIP) and not FORMATS[form].inflates:
        return "gzip"
    if form == "xlsx":
        with reading("a zip"), zipfile.ZipFile(path) as archive:
            return form if "xl/workbook.xml" in archive.namelist() else "zip"
    return form
