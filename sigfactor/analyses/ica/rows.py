"""Work on each channel of a recording, in either memory order."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from sigfactor.runs import slices
from sigfactor.threads import parallel_map, thread_count

Answer = TypeVar("Answer")

_ROWS_TOGETHER = 8
_CACHED_SAMPLES = 2048


def map_rows(
    function: Callable[[int, np.ndarray], Answer], data: np.ndarray, rows: Sequence[int]
) -> list[Answer]:
    """`[function(i, data[row]) for i, row in enumerate(rows)]`, spread over the threads.

    Interleaved channels are copied out a few at a time, since one alone would use a single value
    of every cache line that it loads.
    """
    if data.strides[1] == data.itemsize:
        return parallel_map(lambda i: function(i, data[rows[i]]), range(len(rows)))
    size = min(_ROWS_TOGETHER, -(-len(rows) // thread_count()))

    def together(first: int) -> list[Answer]:
        own = rows[first : first + size]
        copies = np.empty((len(own), data.shape[1]), data.dtype)
        for span in slices(data.shape[1], _CACHED_SAMPLES):
            for copy, row in zip(copies, own, strict=True):
                copy[span] = data[row, span]
        return [function(i, x) for i, x in enumerate(copies, first)]

    groups = parallel_map(together, range(0, len(rows), size))
    return [answer for group in groups for answer in group]
