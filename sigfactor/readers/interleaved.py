"""Reads a file of equal records a few at a time, so that unwanted channels are never held."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sigfactor.readers.limits import check_decoded_size

_BLOCK_BYTES = 2**21


def record_blocks(
    path: Path, offset: int, record_bytes: int, records: int
) -> Iterator[tuple[slice, np.ndarray]]:
    """Which records, and their bytes with a row for each. The next block overwrites them."""
    step = max(_BLOCK_BYTES // record_bytes, 1)
    buffer = np.empty((min(step, records), record_bytes), np.uint8)
    with path.open("rb") as file:
        file.seek(offset)
        for first in range(0, records, step):
            block = buffer[: records - first]
            if file.readinto(block.data) < block.nbytes:
                raise EOFError
            yield slice(first, first + len(block)), block


def read_rows(path: Path, dtype: np.dtype, shape: tuple[int, int], rows: list[int]) -> np.ndarray:
    """Some channels of a file of (samples, channels), as (channels, samples)."""
    samples, count = shape
    check_decoded_size(samples * len(rows) * dtype.itemsize)
    if rows == list(range(count)):
        return np.fromfile(path, dtype, samples * count).reshape(shape).T
    data = np.empty((len(rows), samples), dtype)
    for span, block in record_blocks(path, 0, count * dtype.itemsize, samples):
        data[:, span] = block.view(dtype)[:, rows].T
    return data
