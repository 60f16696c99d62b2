"""Gaussian smoothing inside a mask."""

import math
from collections.abc import Sequence

import numpy as np
from numba import float32, int64, uint32, void

from sigfactor.dsp.imaging.box import Box, Shape
from sigfactor.dsp.imaging.volumes import Volumes, batches, single_precision
from sigfactor.jit import kernel
from sigfactor.threads import parallel_map

FWHM_TO_SIGMA = 1 / math.sqrt(8 * math.log(2))
_CACHED_VALUES = 2048
_TAPS_TO_A_SWEEP = 3


class Smoother:
    """blur(data x mask) / blur(mask), so that nothing outside the mask leaks in or dims its rim."""

    def __init__(self, voxels: np.ndarray, shape: Shape, sigmas: Sequence[float]) -> None:
        radii = [min(int(4 * s + 0.5), side - 1) for s, side in zip(sigmas, shape, strict=True)]
        self._box = Box.around(voxels, shape, (radii[0], radii[1], 0))
        self._radii = np.array(radii)
        steps = np.arange(max(radii) + _TAPS_TO_A_SWEEP)
        bells = np.exp(-((steps / np.maximum(sigmas, 0.01)[:, None]) ** 2) / 2)
        self._taps = (bells * (steps <= self._radii[:, None])).astype(np.float32)
        # Unsigned, so that the kernel need not allow for negative indices.
        self._voxels, self._places = voxels.astype(np.uint32), self._box.places.astype(np.uint32)
        ones = np.ones(len(voxels), np.float32)
        self._weights = ones
        self._weights = 1 / self.of_masked(ones[None])[0]

    def of_run(self, volumes: np.ndarray, mean: np.ndarray, gain: float) -> np.ndarray:
        """gain x (volumes - mean) at the mask's voxels, smoothed. `mean` has a value for each."""
        return self._apply(volumes, self._voxels, mean.astype(np.float32), gain)

    def of_masked(self, images: np.ndarray) -> np.ndarray:
        """Smooth images that hold the mask's voxels alone."""
        count = len(self._voxels)
        return self._apply(
            images, np.arange(count, dtype=np.uint32), np.zeros(count, np.float32), 1
        )

    def _apply(
        self, volumes: np.ndarray, voxels: np.ndarray, mean: np.ndarray, gain: float
    ) -> np.ndarray:
        out = np.empty((len(volumes), len(voxels)), np.float32)
        weights = self._weights * np.float32(gain)
        blur = self._box.size, self._box.strides, self._radii, self._taps

        def smooth(batch: slice) -> None:
            source = single_precision(volumes[batch])
            _smooth(source, voxels, mean, self._places, *blur, weights, out[batch])

        parallel_map(smooth, batches(volumes))
        return out


@kernel()
def _blur(
    source: np.ndarray, stride: int, radius: int, taps: np.ndarray, fence: int, out: np.ndarray
) -> None:
    """Convolve along one axis, between the zeros that fence both ends."""
    for start in range(fence, len(source) - fence, _CACHED_VALUES):
        stop = min(start + _CACHED_VALUES, len(source) - fence)
        part, centre = out[start:stop], source[start:stop]
        for i in range(len(part)):
            part[i] = centre[i]
        # Three taps to a sweep. Those past the radius are zero, and read no further than it.
        for first in range(1, radius + 1, _TAPS_TO_A_SWEEP):
            near, mid = first * stride, min(first + 1, radius) * stride
            far = min(first + 2, radius) * stride
            a0, b0, c0 = source[start - near :], source[start - mid :], source[start - far :]
            a1, b1, c1 = source[start + near :], source[start + mid :], source[start + far :]
            a, b, c = taps[first], taps[first + 1], taps[first + 2]
            for i in range(len(part)):
                part[i] += a * (a0[i] + a1[i]) + b * (b0[i] + b1[i]) + c * (c0[i] + c1[i])


_INDICES, _VALUES, _AXES = uint32[::1], float32[::1], int64[::1]
_ROWS = float32[:, ::1]


@kernel(void(Volumes, _INDICES, _VALUES, _INDICES, int64, _AXES, _AXES, _ROWS, _VALUES, _ROWS))
def _smooth(
    volumes: np.ndarray,
    voxels: np.ndarray,
    mean: np.ndarray,
    places: np.ndarray,
    size: int,
    strides: np.ndarray,
    radii: np.ndarray,
    taps: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    fence = max(radii[0] * strides[0], radii[1] * strides[1], radii[2] * strides[2])
    boxes = np.zeros((4, size + 2 * fence), np.float32)
    filled = boxes[0, fence:]
    for t in range(len(volumes)):
        volume, row = volumes[t], out[t]
        for v in range(len(voxels)):
            filled[places[v]] = volume[voxels[v]] - mean[v]
        done = 0
        for axis in range(3):
            if radii[axis]:
                _blur(boxes[done], strides[axis], radii[axis], taps[axis], fence, boxes[done + 1])
                done += 1
        blurred = boxes[done, fence:]
        for v in range(len(voxels)):
            row[v] = blurred[places[v]] * weights[v]
