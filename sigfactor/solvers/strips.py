"""Matrices as kernels like them: aligned, and cut along the samples into strips."""

import math

import numpy as np

STRIP = 64  # samples: one row of a strip fills half the vector registers of an AVX2 core
_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: type[np.generic]) -> np.ndarray:
    """NumPy aligns to 16 bytes, where every other vector load would straddle two cache lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % _CACHE_LINE)


def from_strips(strips: np.ndarray, samples: int) -> np.ndarray:
    return strips.transpose(1, 0, 2).reshape(strips.shape[1], -1)[:, :samples]
