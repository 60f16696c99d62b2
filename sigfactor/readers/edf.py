"""EDF and BDF, with their annotations. edfio reads the header.

NumPy reads the records, since edfio holds every channel of a BDF and does not place gaps.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigfactor.errors import InputError, Notice, listing
from sigfactor.readers.choose import Stored, load_chosen
from sigfactor.readers.damage import cut_short, damaged, reading
from sigfactor.readers.interleaved import Answer, map_records
from sigfactor.readers.limits import MAX_EVENTS, check_decoded_size, check_part_count
from sigfactor.readers.marks import is_trigger
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.sides import side_of
from sigfactor.recording import Channel, Event, Gap, Recording
from sigfactor.runs import slices

_KIND = "an EDF or BDF file"
_BDF = b"\xffBIOSEMI"
_BLOCK = 256
_CACHED_VALUES = 2**15
_ANNOTATION = re.compile(rb"([-+][\d.]{1,40})(?:\x15([\d.]{0,40}))?\x14([^\0]*)")


@dataclass(frozen=True, slots=True)
class _Signal:
    header: Any
    start: int  # its first byte in a record
    samples: int  # in a record


@dataclass(frozen=True, slots=True)
class _Layout:
    path: Path
    offset: int
    record_bytes: int
    records: int
    word: int  # the bytes in a sample

    def map(self, function: Callable[[slice, np.ndarray], Answer]) -> list[Answer]:
        record = np.dtype((np.uint8, (self.record_bytes,)))
        return map_records(function, self.path, self.offset, record, self.records)


def read(path: Path, options: ReadOptions) -> Recording:
    import edfio

    with reading(_KIND):
        with path.open("rb") as file:
            head = file.read(_BLOCK)
            head += file.read(_BLOCK * int(head[252:256].strip(b" \0")))
        head = _tidied(head)
        is_bdf = head.startswith(_BDF)
        edf: Any = (edfio.read_bdf if is_bdf else edfio.read_edf)(head, header_encoding="latin-1")
        word = 3 if is_bdf else 2
        headers = edf._signals  # `signals` leaves out the annotations, which take room too
        counts = [header.samples_per_data_record for header in headers]
        *starts, record_bytes = accumulate((count * word for count in counts), initial=0)
        declared = int(head[236:244])  # -1 while still recording
        present = (path.stat().st_size - len(head)) // record_bytes
        if present < 1 or min(counts) < 0:
            raise damaged(_KIND, "it is cut off before its first record")
        layout = _Layout(path, len(head), record_bytes, present, word)
        signals = [*map(_Signal, headers, starts, counts)]
        notices = cut_short(declared, present, "records")
        recording = _recording(layout, signals, edf.data_record_duration, options, notices)
        return replace(recording, edf_identity=head[8:184])


def _tidied(head: bytes) -> bytes:
    """Some recorders pad with zeros, or write the ranges with decimal commas."""
    count = len(head) // _BLOCK - 1
    tidy = bytearray(head.replace(b"\0", b" "))
    for numbers in (slice(244, 252), slice(_BLOCK + 104 * count, _BLOCK + 120 * count)):
        tidy[numbers] = tidy[numbers].replace(b",", b".")
    return bytes(tidy)


def _recording(
    layout: _Layout,
    signals: Sequence[_Signal],
    record_s: float,
    options: ReadOptions,
    notices: tuple[Notice, ...],
) -> Recording:
    notes = [s for s in signals if s.header.label in ("EDF Annotations", "BDF Annotations")]
    by_count: dict[int, list[_Signal]] = {}
    for signal in signals:
        if signal.samples and signal not in notes:
            by_count.setdefault(signal.samples, []).append(signal)
    if not by_count or not record_s > 0:
        raise InputError(
            "no_channels", "The EDF holds annotations and no signals. Upload the recording itself."
        )
    onsets, events = _annotations(layout, notes)
    stored = [
        Stored(
            partial(_load, layout, group),
            [_channel(signal.header) for signal in group],
            float(f"{count / record_s:.12g}"),
            gaps=_gaps(onsets, record_s, count),
        )
        for count, group in by_count.items()
    ]
    if raw := [s.header.label for g in by_count.values() for s in g if not _scale(s.header)]:
        detail = f"The header gives no range for {listing(raw)}, so the stored integers were kept."
        notices += (Notice("uncalibrated", detail),)
    form = "bdf" if layout.word == 3 else "edf"
    return Recording(form, load_chosen(stored, options), events, notices)


def _channel(header: Any) -> Channel:
    name = header.label.strip()
    if is_trigger(name):
        return Channel(name, None, "trigger")
    return Channel(name, header.physical_dimension.strip().replace("Âµ", "µ") or None)


def _scale(header: Any) -> tuple[float, float] | None:
    """What to multiply the stored integers by, and what to add then."""
    stored = header.digital_max - header.digital_min
    real = header.physical_max - header.physical_min
    if not (stored and real):
        return None
    return real / stored, header.physical_min - header.digital_min * real / stored


def _load(layout: _Layout, signals: Sequence[_Signal], rows: list[int]) -> np.ndarray:
    chosen = [signals[row] for row in rows]
    shape = (len(rows), layout.records, chosen[0].samples)
    check_decoded_size(8 * shape[0] * shape[1] * shape[2])
    triggers = [is_trigger(signal.header.label.strip()) for signal in chosen]
    # The bits of a BDF's triggers are codes, whatever range the header gives them.
    scales = [
        (1.0, 0.0) if trigger and layout.word == 3 else _scale(signal.header) or (1.0, 0.0)
        for signal, trigger in zip(chosen, triggers, strict=True)
    ]
    gains, offsets = np.array(scales).T[:, :, None]
    starts = [signal.start for signal in chosen]
    data = np.empty((shape[0], shape[1] * shape[2]))

    def fill(span: slice, block: np.ndarray) -> None:
        windows = sliding_window_view(block, shape[2] * layout.word, axis=1).swapaxes(0, 1)
        step = max(_CACHED_VALUES // (len(block) * shape[2]), 1)
        for some in slices(len(rows), step):
            part = data[some, span.start * shape[2] : span.stop * shape[2]]
            stored = np.ascontiguousarray(windows[starts[some]]).reshape(len(part), -1)
            values = _integers(stored, layout.word).astype(float)
            values *= gains[some]
            np.add(values, offsets[some], out=part)

    layout.map(fill)
    return data


def _integers(stored: np.ndarray, word: int) -> np.ndarray:
    if word == 2:
        return stored.view("<i2")
    # Each three bytes with the one before them, which the shift then drops.
    padded = np.append(np.uint8(0), stored)
    words = np.ndarray(stored.size // 3, "<i4", padded.data, strides=(3,))
    return np.asarray(words >> 8).reshape(len(stored), -1)


def _annotations(layout: _Layout, notes: Sequence[_Signal]) -> tuple[np.ndarray, tuple[Event, ...]]:
    """When each record begins, and the events, both counted from the first sample."""
    onsets = np.full(layout.records if notes else 0, np.nan)
    found: list[tuple[float, float, str]] = []

    def texts_in(span: slice, block: np.ndarray) -> tuple[int, list[np.ndarray]]:
        parts = (block[:, s.start : s.start + s.samples * layout.word] for s in notes)
        return span.start, [part.copy() for part in parts]

    for first_record, parts in layout.map(texts_in) if notes else ():
        for signal, part in zip(notes, parts, strict=True):
            for record, text in enumerate(part, first_record):
                for at, (onset, length, texts) in enumerate(_ANNOTATION.findall(text.tobytes())):
                    if not at and signal is notes[0]:
                        onsets[record] = float(onset)
                    for label in filter(None, texts.split(b"\x14")):
                        found.append(
                            (float(onset), float(length or 0), label.decode(errors="replace"))
                        )
        check_part_count(len(found), "annotations", MAX_EVENTS)
    first = float(np.nan_to_num(onsets[:1]).sum())
    events = (
        Event(round(onset - first, 9), label, side_of(label), length)
        for onset, length, label in sorted(found, key=lambda item: item[0])
    )
    return onsets - first, tuple(events)


def _gaps(onsets: np.ndarray, record_s: float, count: int) -> tuple[Gap, ...]:
    """An EDF+D skips time between records."""
    lost = np.rint((np.diff(onsets) / record_s - 1) * count)
    return tuple(Gap(int(at + 1) * count, int(lost[at])) for at in np.flatnonzero(lost >= 1))
