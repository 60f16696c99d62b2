"""Reads a file of equal records a few at a time, so that unwanted channels are never held."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from sigfactor.readers.limits import check_decoded_size
from sigfactor.threads import parallel_map

Answer = TypeVar("Answer")

_BLOCK_BYTES = 2**20


def map_records(
    function: Callable[[slice, np.ndarray], Answer],
    path: Path,
    offset: int,
    record: np.dtype,
    count: int,
) -> list[Answer]:
    """`function(which records, those records)` for each block of them, on every thread."""
    step = max(_BLOCK_BYTES // record.itemsize, 1)

    def on_block(first: int) -> Answer:
        wanted = min(step, count - first)
        block = np.fromfile(path, record, wanted, offset=offset + first * record.itemsize)
        if len(block) < wanted:
            raise EOFError
        return function(slice(first, first + wanted), block)

    return parallel_map(on_block, range(0, count, step))


def read_rows(path: Path, dtype: np.dtype, shape: tuple[int, int], rows: list[int]) -> np.ndarray:
    """Some channels of a file of (samples, channels), as (channels, samples)."""
    samples, count = shape
    check_decoded_size(samples * len(rows) * dtype.itemsize)
    data = np.empty((samples, len(rows)), dtype)
    chosen = slice(None) if rows == list(range(count)) else rows

    def fill(span: slice, block: np.ndarray) -> None:
        data[span] = block[:, chosen]

    map_records(fill, path, 0, np.dtype((dtype, (count,))), samples)
    return data.T
