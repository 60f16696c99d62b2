"""Small views of long signals, from which a report is drawn."""

from collections.abc import Sequence

import numpy as np

from sigfactor.analyses.ica.rows import map_rows
from sigfactor.recording import Stream
from sigfactor.reports.clock import clock_of, times_of
from sigfactor.reports.peaks import bin_starts, extremes
from sigfactor.runs import blocks_of
from sigfactor.solvers.ica.tiles import Tiles
from sigfactor.threads import parallel_map

_BINS = 1000
_EXCERPT = 2500
_CLOSE_UP = 1000
_SEGMENT = 1024
_SEGMENTS = 16


def source_spectra(stream: Stream, training: Tiles) -> dict[str, np.ndarray]:
    """By Welch's method. With no rate, frequencies are cycles per sample."""
    size = min(_SEGMENT, training.samples // 4)
    every = -(-(training.samples // size) // _SEGMENTS)
    window = np.hanning(size).astype(np.float32)

    def power(i: int) -> np.ndarray:
        segments = blocks_of(training.row(i), size)[::every]
        spectra = np.fft.rfft((segments - segments.mean(1, keepdims=True)) * window, norm="ortho")
        return np.asarray((spectra * spectra.conj()).real.mean(axis=0))

    return {
        "spectrum_frequency": np.fft.rfftfreq(size, 1 / (stream.rate_hz or 1)),
        "source_spectrum": np.array(parallel_map(power, range(training.rows))),
    }


def source_traces(stream: Stream, sources: np.ndarray) -> dict[str, np.ndarray]:
    """With no rate, times count samples."""
    return {
        "trace_time": _times(stream, bin_starts(stream.samples, _BINS)),
        "source_trace": _extremes(sources, range(len(sources))),
        "excerpt_time": _times(stream, np.arange(min(_EXCERPT, stream.samples))),
        "source_excerpt": sources[:, :_EXCERPT].astype(np.float32),
    }


def cleaning_traces(before: Stream, after: Stream, rows: list[int]) -> dict[str, np.ndarray]:
    """The channels in full, and close up where their extremes changed most."""
    streams, length = (before, after), before.samples
    old, new = (_extremes(stream.data, rows) for stream in streams)
    changes = np.nansum(np.abs(old - new), axis=(0, 1))
    start, stop = np.append(bin_starts(length, _BINS), length)[changes.argmax() :][:2]
    step = before.data[rows, start:stop] - after.data[rows, start:stop]
    middle = start + np.nansum(np.abs(step), axis=0).argmax()
    first = max(min(middle - _CLOSE_UP // 2, length - _CLOSE_UP), 0)
    samples = np.arange(first, min(first + _CLOSE_UP, length))
    return {
        "before_trace": old,
        "after_trace": new,
        "close_up_time": _times(before, samples),
        "close_up": np.array([stream.data[rows, first : first + _CLOSE_UP] for stream in streams]),
    }


def _times(stream: Stream, samples: np.ndarray) -> np.ndarray:
    return times_of(samples, clock_of(stream)) if stream.rate_hz else samples.astype(np.float64)


def _extremes(data: np.ndarray, rows: Sequence[int]) -> np.ndarray:
    """The lowest and highest value in each bin of time, shaped (rows, 2, bins)."""
    return np.array(map_rows(lambda _, x: extremes(x, _BINS), data, rows))
