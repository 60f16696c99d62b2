"""JSON: `{"rate_hz": 1000, "channels": {"TA": [...]}}`, for programs that hold samples."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json

from sigfactor.errors import InputError, listing
from sigfactor.readers import limits
from sigfactor.readers.arrays import recording_from_array
from sigfactor.readers.choose import choose_channels
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.table import labels
from sigfactor.readers.table.columns import Column, recording_from_columns
from sigfactor.readers.text.decode import read_text
from sigfactor.recording import Recording

_BYTES_PER_NUMBER = 40  # as a Python float in a list
_KEYS = ("rate_hz", "start_s", "unit", "channels")


def load(path: Path) -> Any:
    text = read_text(path)
    limits.check_decoded_size(_BYTES_PER_NUMBER * text.count(","))
    try:
        return from_json(text, cache_strings=False)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise InputError(
                "too_deep", "The JSON nests deeper than the limit of 200 levels. Flatten it."
            ) from error
        raise InputError(
            "damaged_file", f"The file is not valid JSON ({error}). Write or upload it again."
        ) from error


def read(path: Path, options: ReadOptions) -> Recording:
    content = load(path)
    content = content if isinstance(content, dict) else {"channels": content}
    rate_hz, start_s, unit, channels = map(content.get, _KEYS)
    if not (rate_hz is None or (_is_number(rate_hz) and 1e-6 <= rate_hz <= 1e10)):
        raise _invalid("rate_hz is not a positive number")
    if not (start_s is None or _is_number(start_s)) or not isinstance(unit, str | None):
        raise _invalid("start_s is not a number, or unit is not text")
    if isinstance(channels, dict) and channels:
        recording = _named(channels, rate_hz and float(rate_hz))
    elif isinstance(channels, list):
        array = _numbers(channels, "channels")
        recording = recording_from_array(array, options, "json", rate_hz=rate_hz and float(rate_hz))
    else:
        raise _invalid(f"it has no channels, only {listing(content, most=10) or 'an empty object'}")
    streams = tuple(
        replace(
            stream,
            channels=tuple(replace(c, unit=c.unit or unit) for c in stream.channels),
            start_s=stream.start_s if start_s is None else float(start_s),
        )
        for stream in recording.streams
    )
    others = [key for key in content if key not in _KEYS]
    skipped = (f"other keys: {listing(others)}",) if others else ()
    recording = replace(recording, streams=streams, skipped=recording.skipped + skipped)
    return choose_channels(recording, options)


def _named(channels: dict[str, Any], rate_hz: float | None) -> Recording:
    limits.check_channel_count(len(channels))
    rows = {name: _numbers(values, f"channel {name[:80]}") for name, values in channels.items()}
    if len({row.shape for row in rows.values()}) > 1 or next(iter(rows.values())).ndim != 1:
        shapes = listing((f"{name} {row.shape}" for name, row in rows.items()), most=10)
        raise _invalid(f"the channels are not lists of one length: {shapes}")
    columns = [Column(name.strip(), labels.split_unit(name)[1], rate_hz=rate_hz) for name in rows]
    return recording_from_columns("json", np.stack(list(rows.values())), columns)


def _numbers(values: Any, what: str) -> np.ndarray:
    """Null is a missing sample."""
    if isinstance(values, list) and values:
        with suppress(TypeError, ValueError, OverflowError):
            return np.array(values, float)
        for at, value in enumerate(values):
            if not (value is None or isinstance(value, list) or _is_number(value)):
                raise InputError(
                    "text_in_numbers",
                    f"Sample {at} of {what}, {str(value)[:40]!r}, is not a number. Correct it, "
                    "or write null if the sample is missing.",
                )
    raise _invalid(f"{what} is not a list of numbers, or of equally long lists of them")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300 and math.isfinite(value)


def _invalid(cause: str) -> InputError:
    return InputError(
        "invalid_json",
        f"The JSON is not a recording: {cause}. Write it as "
        '{"rate_hz": 1000, "channels": {"TA": [0.1, 0.2]}}.',
    )
