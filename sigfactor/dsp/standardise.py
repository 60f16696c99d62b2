"""Brings a signal of any scale and offset into float32."""

from dataclasses import dataclass

import numpy as np

from sigfactor.runs import slices
from sigfactor.threads import parallel_map

_BLOCK_SAMPLES = 2**17  # held in float64 at one time, within the cache


@dataclass(frozen=True, slots=True)
class Standardised:
    x: np.ndarray  # float32, with zero mean and unit variance
    rms: float  # about the mean, in the signal's unit


def standardise(x: np.ndarray) -> Standardised:
    """A NaN stays, and is left out of the mean and the variance. A constant gives zeros."""
    low, high = float(np.fmin.reduce(x)), float(np.fmax.reduce(x))
    middle, scale = low / 2 + high / 2, high / 2 - low / 2
    blocks = slices(len(x), _BLOCK_SAMPLES)

    def within_one(block: slice) -> np.ndarray:
        y: np.ndarray = np.subtract(x[block], middle, dtype=np.float64)
        y /= scale or 1
        return y

    def moments(block: slice) -> tuple[int, float, float]:
        y = within_one(block)
        if np.isnan(total := y.sum()):
            total = (y := y[~np.isnan(y)]).sum()
        mean = total / max(len(y), 1)
        y -= mean
        return len(y), mean, np.einsum("i,i", y, y)

    counts, means, squares = np.transpose(parallel_map(moments, blocks))
    mean = np.average(means, weights=counts)
    spread = float(np.sqrt((squares + counts * (means - mean) ** 2).sum() / counts.sum()))
    standard = np.empty(len(x), np.float32)

    def fill(block: slice) -> None:
        y = within_one(block)
        y -= mean
        np.multiply(y, 1 / (spread or 1), out=standard[block])

    parallel_map(fill, blocks)
    return Standardised(standard, scale * spread)
