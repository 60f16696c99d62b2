"""C3D: the analog channels and events of a motion-capture trial.

The c3d library reads the header and parameters. NumPy reads the samples, in one pass.
"""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from c3d.c3d import DEC_to_IEEE_BYTES, Reader

from sigfactor.errors import InputError
from sigfactor.readers.choose import Stored, load_chosen
from sigfactor.readers.damage import cut_short, reading
from sigfactor.readers.interleaved import map_records
from sigfactor.readers.limits import check_channel_count, check_decoded_size
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.sides import side_of
from sigfactor.recording import Channel, Event, Recording

_BLOCK = 512
_LAST_16_BIT_FRAME = 65_535


class _Parameters(Reader):  # type: ignore[misc]
    def _check_metadata(self) -> None:
        """The library wants the header's copies of rates to match to the last bit, which sound
        files fail (1000 Hz at 59.94 frames a second). `_frame_type` checks what matters."""


def read(path: Path, options: ReadOptions) -> Recording:
    with reading("a C3D"), path.open("rb") as file:
        return _read(path, _Parameters(file), options)


def _read(path: Path, c3d: Any, options: ReadOptions) -> Recording:
    count = int(c3d.analog_used)
    if not count or not c3d.header.analog_count:
        raise InputError(
            "no_analog_data",
            f"The C3D holds {int(c3d.point_used)} markers and no analog channels, so no EMG. "
            "Export it again with the analog devices included.",
        )
    check_channel_count(count)
    frame_type = _frame_type(c3d)
    per_frame = frame_type["analog"].shape[0]
    rate_hz = _decimal(c3d.analog_rate) or _decimal(c3d.point_rate) * per_frame
    if not 0 < rate_hz < math.inf:
        raise ValueError("no rate")

    offset = (c3d.header.data_block - 1) * _BLOCK
    present = max(path.stat().st_size - offset, 0) // frame_type.itemsize
    first, declared = _frame_range(c3d, present)
    frames = min(declared, present)
    if frames < 1:
        raise InputError(
            "damaged_file", "The C3D is cut off before its first sample. Export or upload it again."
        )
    load = partial(_calibrated, c3d, path, offset, frame_type, frames)
    start_s = max(first - 1, 0) * per_frame / rate_hz
    return Recording(
        "c3d",
        load_chosen([Stored(load, _channels(c3d, count), rate_hz, start_s)], options),
        _events(c3d),
        warnings=cut_short(declared, frames, "frames"),
        skipped=(f"{int(c3d.point_used)} marker trajectories",) if c3d.point_used else (),
    )


def _frame_type(c3d: Any) -> np.dtype:
    """A frame is four words for each marker, then some samples of every analog channel."""
    count = int(c3d.analog_used)
    per_frame, spare = divmod(c3d.header.analog_count, count)
    if spare or c3d.header.point_count != c3d.point_used:
        raise ValueError("the header and the parameters disagree")
    kind = "f4" if c3d.point_scale < 0 else "u2" if c3d.analog_format_unsigned else "i2"
    word = (">" if c3d.proc_type == "MIPS" else "<") + kind
    return np.dtype(
        [("points", word, (int(c3d.point_used), 4)), ("analog", word, (per_frame, count))]
    )


def _frame_range(c3d: Any, present: int) -> tuple[int, int]:
    """The first frame, from 1, and the count. The header's own fields stop at 65,535."""
    first, last = int(c3d.header.first_frame), int(c3d.header.last_frame)
    start, end = (c3d.get(f"TRIAL:ACTUAL_{edge}_FIELD") for edge in ("START", "END"))
    if start is not None and end is not None:
        long_first, long_last = (
            int(field.uint16_array[0]) + (int(field.uint16_array[1]) << 16)
            for field in (start, end)
        )
        # Tools that crop a trial may leave these stale, so they count only past the header's reach.
        if long_last > _LAST_16_BIT_FRAME and last in (_LAST_16_BIT_FRAME, long_last & 0xFFFF):
            return long_first, long_last - long_first + 1
    counts = [c3d.get(f"POINT:{name}") for name in ("LONG_FRAMES", "FRAMES")]
    longest = max((int(c.float_value) for c in counts if c and c.total_bytes == 4), default=0)
    if first + longest - 1 > _LAST_16_BIT_FRAME:
        return first, longest
    if last == _LAST_16_BIT_FRAME and present - (last - first + 1) > _BLOCK // 2:
        return first, present  # more than padding can explain
    return first, last - first + 1


def _calibrated(
    c3d: Any,
    path: Path,
    offset: int,
    frame_type: np.dtype,
    frames: int,
    rows: list[int],
) -> np.ndarray:
    """These channels in real units, as (channels, samples)."""
    per_frame, count = frame_type["analog"].shape
    check_decoded_size(frames * per_frame * len(rows) * 8)
    offset_type = "uint16_array" if c3d.analog_format_unsigned else "int16_array"
    offsets = np.array([*_values(c3d, "ANALOG:OFFSET", offset_type), *[0] * count][:count], float)
    scales = np.array([*_values(c3d, "ANALOG:SCALE", "float_array"), *[1] * count][:count], float)
    if (general := c3d.get("ANALOG:GEN_SCALE")) is not None:
        scales *= general.float_value
    data = np.empty((frames, per_frame, len(rows)))
    chosen = slice(None) if rows == list(range(count)) else rows

    def fill(span: slice, block: np.ndarray) -> None:
        stored = block["analog"][..., chosen]
        if c3d.proc_type == "DEC" and stored.dtype.kind == "f":
            stored = DEC_to_IEEE_BYTES(stored.tobytes()).reshape(stored.shape)
        np.subtract(stored, offsets[rows], out=data[span])
        data[span] *= scales[rows]

    map_records(fill, path, offset, frame_type, frames)
    return data.reshape(-1, len(rows)).T


def _channels(c3d: Any, count: int) -> tuple[Channel, ...]:
    labels, units = (_texts(c3d, f"ANALOG:{name}", count) for name in ("LABELS", "UNITS"))
    used = c3d.get("FORCE_PLATFORM:USED")
    has_plates = used is None or used.int16_value > 0
    plates = set(_values(c3d, "FORCE_PLATFORM:CHANNEL", "int_array") if has_plates else ())
    return tuple(
        Channel(labels[i], units[i] or None, "force_plate" if i + 1 in plates else None)
        for i in range(count)
    )


def _events(c3d: Any) -> tuple[Event, ...]:
    clock = [_decimal(value) for value in _values(c3d, "EVENT:TIMES", "float_array")]
    times = [60 * minutes + s for minutes, s in zip(clock[::2], clock[1::2], strict=False)]
    if (used := c3d.get("EVENT:USED")) is not None and used.bytes_per_element == 2:
        times = times[: used.uint16_value]
    labels, contexts = (_texts(c3d, f"EVENT:{name}", len(times)) for name in ("LABELS", "CONTEXTS"))
    if not times:  # older files keep up to 18 events in the header
        times = [_decimal(time) for time in c3d.header.event_timings]
        labels = [_trimmed(label) for label in c3d.header.event_labels]
        contexts = [""] * len(times)
    events = (
        Event(time, label, side_of(context) or side_of(label))
        for time, label, context in zip(times, labels, contexts, strict=True)
        if math.isfinite(time)
    )
    return tuple(sorted(events, key=lambda event: event.time_s))


def _values(c3d: Any, key: str, form: str) -> list[Any]:
    """A parameter's items. Past 255 they go on in LABELS2, LABELS3 and so on."""
    values: list[Any] = []
    part = 1
    while (parameter := c3d.get(key if part == 1 else f"{key}{part}")) is not None:
        if parameter.total_bytes:
            parameter.dimensions = parameter.dimensions or [1]
            values += getattr(parameter, form).ravel().tolist()
        part += 1
    return values


def _texts(c3d: Any, key: str, count: int) -> list[str]:
    return [*map(_trimmed, _values(c3d, key, "string_array")), *[""] * count][:count]


def _trimmed(text: str) -> str:
    return text.replace("\0", " ").strip()


def _decimal(single: float) -> float:
    """The number that was meant by a single-precision one: 1.63 and not 1.6299999952."""
    return float(str(np.float32(single)))
