"""Long arrays, cut to what a figure can show without losing a peak."""

import numpy as np


def bin_starts(length: int, most: int) -> np.ndarray:
    """Where each of at most `most` even bins begins."""
    count = min(length, most)
    return np.arange(count) * length // max(count, 1)


def extremes(values: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest of each bin along the last axis. NaN only if all of it is."""
    starts = bin_starts(values.shape[-1], most)
    return np.fmin.reduceat(values, starts, axis=-1), np.fmax.reduceat(values, starts, axis=-1)


def highest(image: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """An image of at most this size, whose pixels are the highest of those they stand for."""
    image = np.fmax.reduceat(image, bin_starts(image.shape[1], columns), axis=1)
    return np.fmax.reduceat(image, bin_starts(len(image), rows), axis=0)


def thin(x: np.ndarray, y: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """A line through each bin's lowest and highest point, each at its own x."""
    if len(y) <= 2 * bins:
        return x, y
    size = -(-len(y) // bins)
    starts = np.arange(0, len(y), size)
    padded = np.pad(y, (0, len(starts) * size - len(y)), mode="edge").reshape(-1, size)
    missing = np.isnan(padded)
    low = np.where(missing, np.inf, padded).argmin(axis=1)
    high = np.where(missing, -np.inf, padded).argmax(axis=1)
    kept = np.unique(np.concatenate([starts + low, starts + high, [0, len(y) - 1]]))
    return x[kept], y[kept]


def span(*arrays: np.ndarray | float) -> tuple[float, float]:
    """The range of the finite values, widened if it would be empty."""
    values = np.concatenate([np.ravel(array) for array in arrays])
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    return (low, high) if high > low else (low, low + (abs(low) or 1.0))
