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


class Smoother:
    """blur(data x mask) / blur(mask), so that nothing outside the mask leaks in or dims its rim."""

    def __init__(self, voxels: np.ndarray, shape: Shape, sigmas: Sequence[float]) -> None:
        radii = [min(int(4 * s + 0.5), side - 1) for s, side in zip(sigmas, shape, strict=True)]
        self._box = Box.around(voxels, shape, (radii[0], radii[1], 0))
        self._radii = np.array(radii)
        offsets = np.arange(max(radii) + 1) / np.maximum(sigmas, 0.01)[:, None]
        self._taps = np.exp(-(offsets**2) / 2).astype(np.float32)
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
def _blur(source: np.ndarray, stride: int, taps: np.ndarray, fence: int, out: np.ndarray) -> None:
    """Convolve along one axis, between the zeros that fence both ends."""
    for start in range(fence, len(source) - fence, _CACHED_VALUES):
        stop = min(start + _CACHED_VALUES, len(source) - fence)
        part, centre = out[start:stop], source[start:stop]
        for step in range(1, len(taps)):
            below, above = source[start - step * stride :], source[start + step * stride :]
            tap = taps[step]
            if step == 1:
                for i in range(len(part)):
                    part[i] = centre[i] + tap * (below[i] + above[i])
            else:
                for i in range(len(part)):
                    part[i] += tap * (below[i] + above[i])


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
                own_taps = taps[axis, : radii[axis] + 1]
                _blur(boxes[done], strides[axis], own_taps, fence, boxes[done + 1])
                done += 1
        blurred = boxes[done, fence:]
        for v in range(len(voxels)):
            row[v] = blurred[places[v]] * weights[v]
