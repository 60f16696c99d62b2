"""NumPy's .npy. No pickle is ever loaded."""

import math
import tokenize
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Literal

import numpy as np
from numpy.lib import format as npy_format

from sigfactor.errors import InputError, Notice
from sigfactor.readers.arrays import check_type, recording_from_array, samples_axis
from sigfactor.readers.choose import choose_channels
from sigfactor.readers.limits import check_decoded_size
from sigfactor.readers.options import ReadOptions
from sigfactor.recording import Recording

MOST_HEADER_BYTES = 2**19  # NumPy's own limit leaves room for only some hundred named channels

_MAP_FROM_BYTES = 2**24


@dataclass(frozen=True, slots=True)
class Header:
    shape: tuple[int, ...]
    order: Literal["C", "F"]
    dtype: np.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def read(path: Path, options: ReadOptions) -> Recording:
    with path.open("rb") as file:
        header = read_header(file)
        check_header(header)
        offset = file.tell()
        present = (path.stat().st_size - offset) // header.dtype.itemsize
        notices: tuple[Notice, ...] = ()
        if present < header.size:
            header, options, notices = _cut_to(header, present, options)
        if header.size * header.dtype.itemsize < _MAP_FROM_BYTES:
            flat = np.fromfile(file, header.dtype, header.size)
        else:
            flat = np.memmap(file, header.dtype, "r", offset, (header.size,))
    recording = recording_from_array(flat.reshape(header.shape, order=header.order), options, "npy")
    return choose_channels(replace(recording, warnings=notices + recording.warnings), options)


def read_header(file: IO[bytes]) -> Header:
    try:
        with warnings.catch_warnings(action="ignore"):
            version = npy_format.read_magic(file)
            if version == (1, 0):
                shape, fortran, dtype = npy_format.read_array_header_1_0(file, MOST_HEADER_BYTES)
            else:
                shape, fortran, dtype = npy_format.read_array_header_2_0(file, MOST_HEADER_BYTES)
        if version == (3, 0) and dtype.names:  # it is 2.0 in UTF-8, and has no reader of its own
            dtype.names = tuple(name.encode("latin-1").decode() for name in dtype.names)
        if min(shape, default=0) < 0 or not dtype.itemsize or dtype.shape:
            raise ValueError("no such array")
    except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError) as error:
        raise InputError(
            "damaged_file", "The array's header is cut off or damaged. Save or upload it again."
        ) from error
    return Header(shape, "F" if fortran else "C", dtype)


def check_header(header: Header) -> None:
    """Refuse, before any sample is read, an array that is of no use or too large."""
    for name in header.dtype.names or ():
        check_type(header.dtype[name].base)
    if not header.dtype.names:
        check_type(header.dtype)
    if not header.size:
        samples_axis(header.shape, ReadOptions())
    check_decoded_size(header.size * header.dtype.itemsize)


def _cut_to(
    header: Header, present: int, options: ReadOptions
) -> tuple[Header, ReadOptions, tuple[Notice, ...]]:
    """The part of a cut-off array in which every channel has its samples."""
    shape = list(header.shape)
    axis = samples_axis(header.shape, options)
    declared = shape[axis]
    across = header.size // declared
    interleaved = across == 1 or axis == (0 if header.order == "C" else -1)
    if not interleaved or present < across or len(shape) > 2:
        raise InputError(
            "damaged_file",
            f"The array is cut off after {present:,} of its {header.size:,} values, and some "
            "channels are lost. Save or upload it again.",
        )
    shape[axis] = present // across
    layout = "samples_first" if axis == 0 else "channels_first"
    detail = f"The array declares {declared:,} samples and holds {shape[axis]:,}; it was cut short."
    return (
        replace(header, shape=tuple(shape)),
        options.model_copy(update={"layout": layout}),
        (Notice("short_file", detail),),
    )
