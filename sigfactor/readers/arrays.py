"""An array as a recording, copied only if its type must change."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sigfactor.errors import InputError, Notice
from sigfactor.readers.limits import check_channel_count, check_decoded_size
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.table import labels
from sigfactor.readers.table.columns import Column, recording_from_columns
from sigfactor.recording import Recording
from sigfactor.threads import parallel_map

_BLOCK_VALUES = 2**20


def recording_from_array(
    array: np.ndarray,
    options: ReadOptions,
    form: str,
    *,
    names: Sequence[str] = (),
    rate_hz: float | None = None,
) -> Recording:
    """`names` are used if there is one for each channel."""
    if fields := array.dtype.names:
        array, names = _fields(array), fields
    else:
        check_type(array.dtype)
        if samples_axis(array.shape, options, len(names)) == 0:
            array = array.T
    check_channel_count(array.size // array.shape[-1] if array.ndim > 1 else 1)
    array = as_float(array if array.ndim == 2 else array.reshape(_matrix_shape(array.shape)))
    names = names if len(names) == len(array) else [""] * len(array)
    columns = [Column(name, labels.split_unit(name)[1], rate_hz=rate_hz) for name in names]
    recording = recording_from_columns(form, array, columns)
    if recording.skipped and not any(names):
        detail = f"The array's {recording.skipped[0]}, rises evenly and is not a channel."
        return replace(recording, warnings=(*recording.warnings, Notice("time_assumed", detail)))
    return recording


def check_type(dtype: np.dtype) -> None:
    if dtype.kind not in "biuf":
        advice = {
            "c": "complex numbers. Save their magnitude or their real part",
            "O": "Python objects, which are never loaded. Save plain numbers",
        }.get(dtype.kind, f"values of type {str(dtype)[:80]}. Save plain numbers")
        raise InputError("unsupported_array", f"The array holds {advice}.")


def samples_axis(shape: tuple[int, ...], options: ReadOptions, name_count: int = 0) -> int:
    """0 if the samples run down the array, or -1 if they run along it."""
    if 0 in shape or not shape:
        raise InputError(
            "empty_file", f"The array has shape {shape}, so no samples. Save it again."
        )
    rows, columns = _matrix_shape(shape)
    if len(shape) == 1:
        return -1
    if options.layout:
        return 0 if options.layout == "samples_first" else -1
    if rows == columns > 1:
        raise InputError(
            "ambiguous_layout",
            f"The array is {rows} by {columns}, so channels may be its rows or its columns. "
            "Say which with the reading option layout.",
        )
    if name_count in (rows, columns):
        return 0 if name_count == columns else -1
    return 0 if rows > columns else -1


def _matrix_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape in two axes. Further axes of length 1 mean nothing."""
    sizes = shape if len(shape) <= 2 else tuple(size for size in shape if size != 1)
    if len(sizes) > 2:
        raise InputError(
            "unsupported_array",
            f"The array has shape {shape}, but a recording is channels by samples. Save each "
            "trial apart, or join the trials end to end.",
        )
    return (1, 1, *sizes)[-2:]


def as_float(array: np.ndarray) -> np.ndarray:
    dtype = float_type(array.dtype)
    plain = np.asarray(array)
    if dtype != array.dtype:
        check_decoded_size(array.size * dtype.itemsize)
        stored, plain = plain, np.empty_like(plain, dtype)
        with np.errstate(over="ignore"):
            parallel_map(lambda at: np.copyto(plain[at], stored[at], "unsafe"), blocks_of(stored))
    # Asking for `np.ma` would import it.
    return np.where(array.mask, np.nan, plain) if hasattr(array, "mask") else plain


def blocks_of(matrix: np.ndarray) -> list[tuple[slice, slice]]:
    """Parts of about a million values that lie together in memory, as a thread's shares."""
    flipped = abs(matrix.strides[0]) < abs(matrix.strides[1])
    lines, length = matrix.shape[::-1] if flipped else matrix.shape
    step = max(_BLOCK_VALUES // max(length, 1), 1)
    blocks = [
        (slice(line, line + step), slice(at, at + _BLOCK_VALUES))
        for line in range(0, lines, step)
        for at in range(0, length, _BLOCK_VALUES)
    ]
    return [(along, across) for across, along in blocks] if flipped else blocks


def float_type(dtype: np.dtype) -> np.dtype:
    """Single precision where it holds every value, as for a 16-bit converter's."""
    return np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)


def seconds_of(stamps: np.ndarray) -> np.ndarray:
    """Durations in seconds, or dates in seconds since the first."""
    since = stamps - stamps[0] if stamps.dtype.kind == "M" else stamps
    return np.asarray(since / np.timedelta64(1, "s"))


def _fields(array: np.ndarray) -> np.ndarray:
    """A structured array's fields, one to a row."""
    names = array.dtype.names or ()
    if array.ndim != 1 or not array.size or any(array.dtype[name].shape for name in names):
        raise InputError(
            "unsupported_array",
            "A structured array must have one axis, some samples, and one number in each field. "
            "Save a plain array of channels by samples.",
        )
    for name in names:
        check_type(array.dtype[name])
    check_decoded_size(array.size * len(names) * 8)
    return np.stack([array[name] for name in names])
