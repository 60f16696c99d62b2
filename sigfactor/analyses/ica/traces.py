"""Small views of long signals, from which a report is drawn."""

from collections.abc import Iterable

import numpy as np

from sigfactor.dsp.runs import blocks_of
from sigfactor.dsp.spectra import periodograms
from sigfactor.recording import Stream
from sigfactor.reports.clock import clock_of, times_of

_BINS = 1000
_EXCERPT = 2500
_CLOSE_UP = 1000
_SEGMENT = 1024
_SEGMENTS = 16


def source_traces(
    stream: Stream, sources: np.ndarray, training: np.ndarray
) -> dict[str, np.ndarray]:
    """With no rate, times count samples and frequencies are cycles per sample."""
    times = stream.times_s() if stream.rate_hz else np.arange(stream.samples, dtype=np.float64)
    size = min(_SEGMENT, training.shape[1] // 4)
    every = -(-(training.shape[1] // size) // _SEGMENTS)
    spectra = [
        periodograms(blocks_of(source, size)[::every].astype(np.float64), stream.rate_hz or 1.0)
        for source in training
    ]
    return {
        "trace_time": times[_bin_starts(stream.samples)],
        "source_trace": extremes(sources, stream.samples),
        "excerpt_time": times[:_EXCERPT].copy(),
        "source_excerpt": sources[:, :_EXCERPT].astype(np.float32),
        "spectrum_frequency": spectra[0].hertz,
        "source_spectrum": np.array([s.power.mean(axis=0) for s in spectra], np.float32),
    }


def cleaning_traces(before: Stream, after: Stream, rows: list[int]) -> dict[str, np.ndarray]:
    """The channels in full, and close up where their extremes changed most."""
    streams, length = (before, after), before.samples
    old, new = (extremes((stream.data[row] for row in rows), length) for stream in streams)
    changes = np.nansum(np.abs(old - new), axis=(0, 1))
    start, stop = np.append(_bin_starts(length), length)[changes.argmax() :][:2]
    step = before.data[rows, start:stop] - after.data[rows, start:stop]
    middle = start + np.nansum(np.abs(step), axis=0).argmax()
    first = max(min(middle - _CLOSE_UP // 2, length - _CLOSE_UP), 0)
    samples = np.arange(first, min(first + _CLOSE_UP, length))
    return {
        "before_trace": old,
        "after_trace": new,
        "close_up_time": times_of(samples, clock_of(before)) if before.rate_hz else samples,
        "close_up": np.array([stream.data[rows, first : first + _CLOSE_UP] for stream in streams]),
    }


def extremes(rows: Iterable[np.ndarray], samples: int) -> np.ndarray:
    """The lowest and highest value in each bin of time, shaped (rows, 2, bins)."""
    starts = _bin_starts(samples)
    return np.array([[np.fmin.reduceat(x, starts), np.fmax.reduceat(x, starts)] for x in rows])


def _bin_starts(samples: int) -> np.ndarray:
    return np.arange(0, samples, -(-samples // _BINS))
