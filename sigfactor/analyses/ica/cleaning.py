"""Applies an unmixing to the recording as it was read: unfiltered, and whole."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sigfactor.analyses.ica.channels import Selection
from sigfactor.errors import InputError, listing
from sigfactor.recording import Stream
from sigfactor.runs import slices
from sigfactor.threads import parallel_map

_CHUNK_VALUES = 2**16
_GAINS = 1e-30, 1e30


def channel_means(selection: Selection, wild: np.ndarray) -> np.ndarray:
    """Each channel's mean over the samples that it has, less the wild ones."""

    def add_up(span: slice) -> tuple[np.ndarray, np.ndarray]:
        chunk = selection.stream.data[selection.rows, span]
        sums = chunk.sum(axis=1, dtype=np.float64)
        if not (np.isnan(sums).any() or wild[span].any()):
            return sums, np.full(len(sums), chunk.shape[1])
        known = ~(np.isnan(chunk) | wild[span])
        return chunk.sum(axis=1, where=known, dtype=np.float64), known.sum(axis=1)

    sums, counts = np.sum(parallel_map(add_up, _spans(selection)), axis=0)
    return np.asarray(sums / np.maximum(counts, 1))


def sources_of(selection: Selection, unmixing: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """unmixing @ (X - mean), and NaN where a separated channel is missing."""
    data = selection.stream.data
    sources = np.empty((len(unmixing), data.shape[1]), data.dtype)
    # In steps that lose nothing to single precision, whatever a channel's offset and unit.
    offset, used = mean.astype(data.dtype), unmixing.any(axis=0)
    gains = abs(unmixing).max(axis=0).clip(*_GAINS).astype(data.dtype)
    weights = (unmixing / gains).astype(data.dtype)
    rest = (unmixing @ (mean - offset)).astype(data.dtype)

    def fill(span: slice) -> None:
        chunk = data[selection.rows, span]
        chunk -= offset[:, None]
        chunk *= gains[:, None]
        chunk[~used] = 0
        np.subtract(weights @ chunk, rest[:, None], out=sources[:, span])

    parallel_map(fill, _spans(selection))
    return sources


def check_removal(remove: Sequence[int], components: int) -> None:
    if beyond := [index for index in remove if index >= components]:
        raise InputError(
            "component_not_found",
            f"remove names {listing(beyond, most=10)}, but the {components} components count from "
            f"0 to {components - 1}.",
        )


def without(
    selection: Selection,
    mixing: np.ndarray,
    sources: np.ndarray,
    removed: list[int],
    wild: np.ndarray,
) -> Stream:
    """Subtracting, unlike rebuilding, keeps the means and whatever the components do not hold.

    Nothing is subtracted at a wild sample, or one channel's glitch would be copied into all.
    """
    cleaned = np.array(selection.stream.data, order="C")

    def subtract(span: slice) -> None:
        unwanted = np.where(wild[span], 0, np.nan_to_num(sources[removed, span]))
        cleaned[selection.rows, span] -= mixing[:, removed] @ unwanted

    parallel_map(subtract, _spans(selection))
    return replace(selection.stream, data=cleaned)


def _spans(selection: Selection) -> list[slice]:
    size = _CHUNK_VALUES // len(selection.rows)
    return slices(selection.stream.samples, size)
