"""Statistics of a run, given as (volumes, voxels) with x the fastest axis of each volume."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numba import float32, float64, int64, types, void

from sigfactor.dsp.quantiles import quantiles
from sigfactor.jit import kernel
from sigfactor.runs import runs_of, slices
from sigfactor.threads import parallel_map, thread_count

Volumes = types.Array(float32, 2, "C", readonly=True)

MAD_TO_SD = 1.4826
_BATCH_VALUES, _FEWEST_IN_A_BATCH = 2**22, 8
_VOXELS_FOR_A_THREAD = 2**16
_CACHED_VOXELS = 1024
_SAMPLED_VOXELS = 1500
_BOLD_PERCENT = 5  # tissue hardly varies more
_ODD_Z = 5
# Over many voxels the distances hardly vary, and a strong task alone would pass that z.
_ODD_RATIO = 1.5
_SUDDEN = 0.4  # of the square of a distance, covered from one volume to the next


@dataclass(frozen=True, slots=True)
class VoxelStatistics:
    mean: np.ndarray  # zero where a voxel is ever missing
    deviation: np.ndarray  # zero there too, and where it is constant


def batches(volumes: np.ndarray) -> list[slice]:
    """Few enough volumes at a time that a copy of them costs little memory, and no thread idles."""
    size = max(_FEWEST_IN_A_BATCH, _BATCH_VALUES // volumes.shape[1])
    size = min(size, -(-len(volumes) // thread_count()))
    return slices(len(volumes), size)


def single_precision(volumes: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(volumes, np.float32)


def voxel_statistics(volumes: np.ndarray) -> VoxelStatistics:
    mean, deviation = np.zeros((2, volumes.shape[1]))
    starts = range(0, len(mean), _VOXELS_FOR_A_THREAD)
    # A copy in single precision is made in batches. Most runs need none.
    ready = volumes.dtype == np.float32 and volumes.flags.c_contiguous
    for batch in [slice(None)] if ready else batches(volumes):
        source = single_precision(volumes[batch])
        parallel_map(partial(_add_powers, source, mean, deviation), starts)
    _to_moments(mean, deviation, len(volumes))
    return VoxelStatistics(mean, deviation)


def brain_mask(statistics: VoxelStatistics) -> np.ndarray:
    """The voxels over a tenth of the mean image's 98th percentile.

    Z-scored or detrended data have no such image, so there the voxels that vary are the brain.
    Nor have data scaled to a mean of 100, where the dim voxels outside it vary the most.
    """
    varying = statistics.deviation > 0
    if not varying.any():
        return varying
    dim, bright = quantiles(statistics.mean[varying], 0.02, 0.98)
    lively = quantiles(statistics.deviation[varying], 0.5)[0]
    if bright < 5 * lively and dim < 0.5 * lively:
        return np.asarray(statistics.deviation > 0.02 * lively)
    if 99 < dim <= bright < 101:
        quiet = quantiles(statistics.deviation[varying], 0.1)[0]
        return np.asarray(varying & (statistics.deviation < max(_BOLD_PERCENT, 3 * quiet)))
    return np.asarray(varying & (statistics.mean > 0.1 * quantiles(statistics.mean, 0.98)[0]))


def odd_volumes(volumes: np.ndarray, voxels: np.ndarray) -> np.ndarray:
    """Those far from the median image: unsaturated, empty or spiked. A quarter at most.

    A strong response in a small mask goes as far, but it builds up over several volumes.
    """
    sample = volumes[:, voxels[:: -(-len(voxels) // _SAMPLED_VOXELS)]].T
    distance = abs(sample - quantiles(sample, 0.5).T).mean(axis=0)
    usual = np.median(distance)
    spread = MAD_TO_SD * np.median(abs(distance - usual))
    far = distance > max(usual + _ODD_Z * spread, _ODD_RATIO * usual)
    jumps = abs(np.diff(sample)).mean(axis=0, dtype=np.float64) ** 2
    jumps -= np.median(jumps)
    for start, stop in runs_of(far).tolist():
        reached = float(distance[start:stop].max()) ** 2 - float(usual) ** 2
        far[start:stop] = not start or jumps[start - 1 : stop].max() > _SUDDEN * reached
    odd = np.flatnonzero(far)
    return np.sort(odd[np.argsort(-distance[odd])[: len(volumes) // 4]])


@kernel(void(Volumes, float64[::1], float64[::1], int64), fastmath=False)
def _add_powers(volumes: np.ndarray, sums: np.ndarray, squares: np.ndarray, voxel: int) -> None:
    for start in range(voxel, min(voxel + _VOXELS_FOR_A_THREAD, len(sums)), _CACHED_VOXELS):
        stop = start + _CACHED_VOXELS
        first, second = sums[start:stop], squares[start:stop]
        for t in range(len(volumes)):
            values = volumes[t, start:stop]
            for v in range(len(values)):
                value = float64(values[v])
                first[v] += value
                second[v] += value * value


@kernel(void(float64[::1], float64[::1], float64), fastmath=False)
def _to_moments(sums: np.ndarray, squares: np.ndarray, count: float) -> None:
    for v in range(len(sums)):
        mean, square = sums[v] / count, squares[v] / count
        variance = square - mean * mean
        sums[v] = mean if square < np.inf else 0.0
        squares[v] = np.sqrt(variance) if variance > 1e-13 * square else 0.0
