"""Small copies of the first channels, from which a report is drawn."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from sigfactor.recording import Stream
from sigfactor.reports.clock import clock_of, times_of
from sigfactor.reports.peaks import bin_starts, extremes
from sigfactor.threads import parallel_map

_MOST_CHANNELS = 32
_BINS = 500


def traces_of(streams: Sequence[Stream]) -> np.ndarray:
    """(channels, 3, bins): each bin's time, lowest sample and highest sample; then NaN.

    Times count samples unless every channel has a rate.
    """
    timed = all(stream.rate_hz for stream in streams)
    rows = [(stream, row) for stream in streams for row in stream.data[:_MOST_CHANNELS]]
    rows = rows[:_MOST_CHANNELS]
    traces = np.full((len(rows), 3, min(max(len(row) for _, row in rows), _BINS)), np.nan)
    bounds = parallel_map(partial(extremes, most=_BINS), [row for _, row in rows])
    for trace, (stream, row), (lowest, highest) in zip(traces, rows, bounds, strict=True):
        starts = bin_starts(len(row), _BINS)
        times = times_of(starts, clock_of(stream)) if timed else starts
        trace[:, : len(starts)] = times, lowest, highest
    return traces
