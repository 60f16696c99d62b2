"""A recording as a file that the tools which wrote its input can open."""

import io
import math
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial
from itertools import zip_longest
from typing import IO, Any

import numpy as np

from sigfactor.recording import Channel, Recording, Stream
from sigfactor.reports.exports import File, Table, write_csv
from sigfactor.runs import runs_of, slices

# The last three are often finer than 16 bits, and every tool that writes them opens BDF.
_EEG = {"edf": "edf", "bdf": "bdf", "brainvision": "bdf", "eeglab": "bdf", "fif": "bdf"}
_ARRAYS = ("array", "mat", "nifti", "npy", "npz")
_BINARY = "application/octet-stream"
_CSV_BLOCK_VALUES = 2**16
_FIELD = 8  # characters for a number in an EDF header
_PREFIXES = {-3: "m", -6: "u", -9: "n", -12: "p", -15: "f"}


def recording_file(recording: Recording) -> tuple[str, File]:
    """The file's extension, without a dot, and the file."""
    first, *others = recording.streams
    if recording.format in _EEG and all(stream.rate_hz for stream in recording.streams):
        extension = _EEG[recording.format]
        return extension, File(_BINARY, partial(_write_edf, recording, extension == "bdf"))
    if recording.format in ("wav", "flac") and (first.rate_hz or 0.5) % 1 == 0 and not others:
        return "wav", File("audio/wav", partial(_write_wav, first))
    if recording.format in _ARRAYS and not others:
        return "npy", File(_BINARY, partial(_write_npy, first))
    return "csv", File("text/csv", partial(_write_table, recording.streams))


def _write_npy(stream: Stream, file: IO[bytes]) -> None:
    header = {"descr": stream.data.dtype.str, "fortran_order": False, "shape": stream.data.shape}
    np.lib.format.write_array_header_1_0(file, header)
    for row in stream.data:
        file.write(row.tobytes())


def _write_wav(stream: Stream, file: IO[bytes]) -> None:
    import soundfile

    whole = io.BytesIO()  # the header is finished last
    # Floats, because cleaning may take a sample past full scale.
    soundfile.write(whole, stream.data.T, int(stream.require_rate()), "FLOAT", format="WAV")
    file.write(whole.getbuffer())


def _write_table(streams: Sequence[Stream], file: IO[bytes]) -> None:
    """Each stream's time, if it has a rate, then its channels."""
    titles = (["time_s"] * bool(s.rate_hz) + [*map(_title, s.channels)] for s in streams)
    header = [title for part in titles for title in part]
    write_csv(Table(header, ()), file)
    times = [stream.times_s() if stream.rate_hz else None for stream in streams]
    step = max(_CSV_BLOCK_VALUES // len(header), 1)
    for span in slices(max(stream.samples for stream in streams), step):
        parts = [_csv_rows(s, at, span) for s, at in zip(streams, times, strict=True)]
        blanks = ["," * (len(s.channels) - (not s.rate_hz)) for s in streams]
        rows = (map(lambda part, blank: part or blank, row, blanks) for row in zip_longest(*parts))
        file.write("".join(",".join(row) + "\r\n" for row in rows).encode())


def _title(channel: Channel) -> str:
    """A row of units would make pandas and R read every column as text."""
    name, unit = channel.name, channel.unit
    stated = name.endswith((f"[{unit}]", f"({unit})", f",{unit}", f", {unit}"))
    return name if stated or not unit else f"{name} [{unit}]"


def _csv_rows(stream: Stream, times: np.ndarray | None, span: slice) -> list[str]:
    columns, forms = [*stream.data[:, span]], ["%.9g"] * len(stream.channels)
    if times is not None:
        columns, forms = [times[span], *columns], ["%.15g", *forms]
    form = ",".join(forms)
    return [form % tuple(row) for row in np.transpose(columns).tolist()]


def _write_edf(recording: Recording, is_bdf: bool, file: IO[bytes]) -> None:
    import edfio

    record_s, records = _records(recording.streams)
    signals = []
    for stream in recording.streams:
        per_record = round(stream.require_rate() * record_s)
        for channel, values in zip(stream.channels, stream.data, strict=True):
            whole = np.pad(np.nan_to_num(values), (0, records * per_record), "edge")
            signals.append(
                _signal(channel, whole[: records * per_record], per_record / record_s, is_bdf)
            )
    notes = [edfio.EdfAnnotation(*note) for note in _notes(recording, records * record_s)]
    kind: Any = edfio.Bdf if is_bdf else edfio.Edf
    content = kind(signals, data_record_duration=record_s, annotations=notes or None).to_bytes()
    # A cut-out stretch no longer starts at the header's time.
    identity = b"" if recording.streams[0].start_s else recording.edf_identity or b""
    file.write(content[:8] + identity)
    file.write(memoryview(content)[8 + len(identity) :])


def _records(streams: Sequence[Stream]) -> tuple[float, int]:
    """The length of a record and their count: the truest rates, then the least padding."""
    slowest = min(streams, key=Stream.require_rate)
    rate_hz, samples = slowest.require_rate(), slowest.samples
    choices = []
    for count in {*range(1, min(math.ceil(10 * rate_hz), 20_000)), math.ceil(rate_hz)}:
        record_s = float(f"{count / rate_hz:.{_FIELD}f}"[:_FIELD])
        records = -(-samples // count)
        sizes = [stream.require_rate() * record_s for stream in streams]
        # edfio counts the records from the signals' length, and wants an exact quotient.
        length_s = round(records * count / (count / record_s), 12) if record_s >= 1e-4 else 0
        if min(sizes) > 0.5 and Decimal(str(length_s)) == records * Decimal(str(record_s)) > 0:
            error = round(max(abs(round(size) / size - 1) for size in sizes), 9)
            tiny = record_s < 0.01  # each record carries a time stamp
            choices.append(
                (error, tiny, -samples % count, abs(math.log(record_s)), record_s, records)
            )
    return min(choices)[-2:]


def _signal(channel: Channel, values: np.ndarray, rate_hz: float, is_bdf: bool) -> Any:
    import edfio

    kind: Any = edfio.BdfSignal if is_bdf else edfio.EdfSignal
    label, unit = _ascii(channel.name, 16), _ascii(channel.unit or "", _FIELD)
    peak = float(np.abs(values).max())
    if (channel.kind == "trigger" or not unit) and peak < 2 ** (23 if is_bdf else 15):
        codes = np.rint(values).astype(np.int32 if is_bdf else np.int16)
        if np.allclose(codes, values, rtol=0, atol=1e-6):
            return kind.from_digital(codes, rate_hz, label=label)
    if peak and not 1e-2 <= peak < 1e7:  # the header has no room for such a range
        power = 3 * math.floor(math.log10(peak) / 3)
        power = min(power, -6) if unit == "V" and power < 0 else power
        prefix = _PREFIXES.get(power) if unit in ("V", "T", "T/m", "A", "m") else None
        values, unit = values / 10.0**power, f"{prefix or f'1e{power}'}{unit}"[:_FIELD]
    low, high = math.floor(values.min() * 1e4) / 1e4, math.floor(values.max() * 1e4 + 1) / 1e4
    return kind(
        values.astype(float),
        rate_hz,
        label=label,
        physical_dimension=unit,
        physical_range=(min(low, float(values.min())), max(high, float(values.max()))),
    )


def _ascii(text: str, length: int) -> str:
    plain = unicodedata.normalize("NFKD", text).replace("μ", "u")
    return "".join(
        c if " " <= c <= "~" else "" if unicodedata.combining(c) else "_" for c in plain
    )[:length]


def _notes(recording: Recording, end_s: float) -> Iterator[tuple[float, float | None, str]]:
    """Annotations on the file's own clock, which starts at zero and has no gaps."""
    stream = max(recording.streams, key=Stream.require_rate)
    rate_hz = stream.require_rate()
    times = stream.times_s()
    for event in recording.events:
        at = max(int(np.searchsorted(times, event.time_s, "right")) - 1, 0)
        late_s = event.time_s - times[at]
        late_s = min(late_s, 1 / rate_hz) if at < len(times) - 1 else late_s
        label = "".join(c if c >= " " else " " for c in event.label) or "event"
        yield round(float(at / rate_hz + late_s), 9), event.duration_s or None, label
    for gap in stream.gaps:
        yield round(gap.before_sample / rate_hz, 9), None, "BAD boundary"
    for start, stop in runs_of(np.isnan(stream.data).any(axis=0)).tolist():
        yield round(start / rate_hz, 9), round((stop - start) / rate_hz, 9), "BAD_missing"
    if (padding_s := round(end_s - stream.samples / rate_hz, 9)) > 0.5 / rate_hz:
        yield round(stream.samples / rate_hz, 9), padding_s, "BAD_ACQ_SKIP"
