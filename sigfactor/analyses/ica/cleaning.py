"""Applies an unmixing to the recording as it was read: unfiltered, and whole."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sigfactor.analyses.ica.channels import Selection
from sigfactor.errors import InputError, listing
from sigfactor.recording import Stream

_CHUNK = 4096


def channel_means(selection: Selection) -> np.ndarray:
    """Each channel's mean over the samples that it has."""
    sums, counts = np.zeros((2, len(selection.rows)))
    for _, chunk in _chunks(selection):
        known = ~np.isnan(chunk)
        sums += chunk.sum(axis=1, where=known)
        counts += known.sum(axis=1)
    return sums / np.maximum(counts, 1)


def sources_of(selection: Selection, unmixing: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """unmixing @ (X - mean), and NaN where a separated channel is missing."""
    sources = np.empty((len(unmixing), selection.stream.samples), selection.stream.data.dtype)
    unused = ~unmixing.any(axis=0)
    for span, chunk in _chunks(selection):
        chunk -= mean[:, None]
        chunk[unused] = 0
        sources[:, span] = unmixing @ chunk
    return sources


def check_removal(remove: Sequence[int], components: int) -> None:
    if beyond := [index for index in remove if index >= components]:
        raise InputError(
            "component_not_found",
            f"remove names {listing(beyond, most=10)}, but the {components} components count from "
            f"0 to {components - 1}.",
        )


def without(
    selection: Selection, mixing: np.ndarray, sources: np.ndarray, removed: list[int]
) -> Stream:
    """Subtracting, unlike rebuilding, keeps the means and whatever the components do not hold."""
    cleaned = np.array(selection.stream.data, order="C")
    for start in range(0, selection.stream.samples, _CHUNK):
        span = slice(start, start + _CHUNK)
        cleaned[selection.rows, span] -= mixing[:, removed] @ np.nan_to_num(sources[removed, span])
    return replace(selection.stream, data=cleaned)


def _chunks(selection: Selection) -> Iterator[tuple[slice, np.ndarray]]:
    for start in range(0, selection.stream.samples, _CHUNK):
        span = slice(start, start + _CHUNK)
        yield span, selection.stream.data[selection.rows, span].astype(np.float64, copy=False)
