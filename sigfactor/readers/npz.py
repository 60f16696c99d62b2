"""NumPy's .npz: one array of samples, perhaps with its rate and channel names beside it."""

import lzma
import math
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib import format as npy_format

from sigfactor.errors import InputError, listing
from sigfactor.readers import limits
from sigfactor.readers.arrays import recording_from_array
from sigfactor.readers.npy import Header, check_header, read_header
from sigfactor.readers.options import ReadOptions
from sigfactor.recording import Recording

# Not `rate`, which may be a shaft's.
_RATE_KEYS = ("rate_hz", "fs", "sfreq", "srate", "sr", "sample_rate", "sampling_rate")
_NAME_KEYS = ("channels", "channel_names", "ch_names", "names", "labels", "muscles")
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError,
)  # fmt: skip


def matches(head: bytes) -> bool:
    name_length = int.from_bytes(head[26:28], "little")
    return head.startswith(b"PK\3\4") and head[30 : 30 + name_length].endswith(b".npy")


def read(path: Path, options: ReadOptions) -> Recording:
    try:
        with zipfile.ZipFile(path) as archive:
            headers = _headers(archive)
            chosen = _choose(headers, options.variable)
            check_header(headers[chosen])
            array = _load(archive, chosen)
            rates = _beside(archive, headers, _RATE_KEYS, "iuf", most=1)
            names = _beside(archive, headers, _NAME_KEYS, "U", most=limits.MAX_CHANNELS)
    except _DAMAGE as error:
        raise InputError(
            "damaged_file", "The .npz is cut off or damaged. Save or upload it again."
        ) from error
    rate_hz = next((float(rate) for rate in rates if 0 < rate < math.inf), None)
    labels = [str(name).strip() for name in names]
    recording = recording_from_array(array, options, "npz", names=labels, rate_hz=rate_hz)
    others = [
        key for key in headers if key != chosen and key.lower() not in _RATE_KEYS + _NAME_KEYS
    ]
    skipped = (f"other arrays: {listing(others)}",) if others else ()
    return replace(recording, skipped=recording.skipped + skipped)


def _headers(archive: zipfile.ZipFile) -> dict[str, Header]:
    entries = [name for name in archive.namelist() if name.endswith(".npy")]
    if len(entries) > limits.MAX_ARRAYS:
        raise InputError(
            "too_large",
            f"The .npz holds {len(entries):,} arrays, and the limit is {limits.MAX_ARRAYS:,}. "
            "Save the recording by itself.",
        )
    headers = {}
    for entry in entries:
        with archive.open(entry) as file:
            headers[entry.removesuffix(".npy")] = read_header(file)
    return headers


def _choose(headers: dict[str, Header], variable: str | None) -> str:
    if variable in headers:
        return variable
    candidates = [
        key for key, header in headers.items() if header.size > 1 and header.dtype.kind not in "SU"
    ]
    if variable is None and len(candidates) == 1:
        return candidates[0]
    held = listing(f"{key} {header.shape}" for key, header in headers.items())
    if variable is not None:
        raise InputError(
            "variable_not_found",
            f"variable: there is no array {variable!r}. The file holds {held}.",
        )
    if not candidates:
        raise InputError("empty_file", f"The file holds no array of samples, only {held}.")
    raise InputError(
        "variable_required",
        f"The file holds several arrays: {held}. Choose one with the reading option variable.",
    )


def _load(archive: zipfile.ZipFile, key: str) -> np.ndarray:
    with archive.open(f"{key}.npy") as file:
        return npy_format.read_array(file, allow_pickle=False)


def _beside(
    archive: zipfile.ZipFile,
    headers: dict[str, Header],
    keys: tuple[str, ...],
    kinds: str,
    most: int,
) -> np.ndarray:
    """The values of a small array saved under one of these keys."""
    for key, header in headers.items():
        small = header.size <= most and header.dtype.itemsize <= 1024
        if key.lower() in keys and header.dtype.kind in kinds and small:
            return _load(archive, key).ravel()
    return np.empty(0)
