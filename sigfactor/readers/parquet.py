"""Parquet, as a table with names. It needs the optional extra `parquet`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sigfactor.errors import InputError, listing
from sigfactor.readers.arrays import seconds_of
from sigfactor.readers.choose import choose_channels, columns_needed
from sigfactor.readers.damage import reading
from sigfactor.readers.limits import check_channel_count, check_declared_size
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.table import labels
from sigfactor.readers.table.columns import Column, recording_from_columns
from sigfactor.recording import Recording

_SAVED_INDEX = "__index_level_"


def read(path: Path, options: ReadOptions) -> Recording:
    try:
        from pyarrow import parquet
    except ImportError as error:
        raise InputError(
            "unsupported_format",
            "The file is Parquet, which needs sigfactor's parquet extra: pip install pyarrow. "
            "Or save the table as CSV.",
        ) from error

    with reading("a Parquet file"), parquet.ParquetFile(path, pre_buffer=False) as file:
        every = list(file.schema_arrow)
        check_channel_count(len(every) - 1)
        fields = [field for field in every if _is_stamp(field) or _is_number(field)]
        if not fields or not file.metadata.num_rows:
            raise InputError("no_channels", "The Parquet file holds no column of numbers.")
        # pandas saves its index last.
        fields.sort(key=lambda field: not (_is_stamp(field) or field.name.startswith(_SAVED_INDEX)))
        names = [field.name for field in fields]
        titles = ["" if name.startswith(_SAVED_INDEX) else name.strip() for name in names]
        kept = columns_needed(titles, options)
        single = all(str(fields[at].type) in ("float", "int16", "int8") for at in kept)
        dtype = np.dtype(np.float32 if single else np.float64)
        rows = file.metadata.num_rows
        check_declared_size(len(kept) * rows * dtype.itemsize, path.stat().st_size)
        data = np.empty((len(kept), rows), dtype)
        for values, at in zip(data, kept, strict=True):
            namesakes = file.read([names[at]], use_threads=False)
            _fill(values, namesakes.column(names[:at].count(names[at])))
    columns = [
        Column(titles[at], labels.split_unit(titles[at])[1], stamped=_is_stamp(fields[at]))
        for at in kept
    ]
    recording = recording_from_columns("parquet", data, columns)
    others = [field.name for field in every if not (_is_stamp(field) or _is_number(field))]
    skipped = (f"columns that are not numbers: {listing(others)}",) if others else ()
    return choose_channels(replace(recording, skipped=recording.skipped + skipped), options)


def _is_stamp(field: Any) -> bool:
    return str(field.type).startswith(("timestamp", "duration"))


def _is_number(field: Any) -> bool:
    return str(field.type).startswith(
        ("int", "uint", "halffloat", "float", "double", "bool", "decimal")
    )


def _fill(values: np.ndarray, column: Any) -> None:
    if _is_stamp(column):
        values[:] = seconds_of(column.to_numpy())
        return
    at = 0
    for chunk in column.chunks:
        plain = chunk.cast("float64") if str(chunk.type).startswith(("bool", "decimal")) else chunk
        values[at : (at := at + len(chunk))] = plain.to_numpy(zero_copy_only=False)
