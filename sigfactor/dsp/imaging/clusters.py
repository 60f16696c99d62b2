"""Robust z maps and their clusters."""

from itertools import product
from typing import NamedTuple

import numpy as np

from sigfactor.dsp.imaging.box import Box, Shape
from sigfactor.dsp.imaging.volumes import MAD_TO_SD
from sigfactor.jit import kernel
from sigfactor.threads import parallel_map

# Voxels that share a face or an edge.
_NEIGHBOURS = np.array([s for s in product((-1, 0, 1), repeat=3) if 0 < np.abs(s).sum() < 3])


class Cluster(NamedTuple):
    map: int
    voxels: int
    peak: int  # among the mask's voxels


def z_maps(maps: np.ndarray) -> np.ndarray:
    """Scale by the median and MAD, which an activation cannot inflate as it does the SD."""
    z, middle = np.empty(maps.shape, np.float32), maps.shape[1] // 2

    def scale(index: int) -> None:
        source, out = maps[index], z[index]
        np.subtract(source, np.partition(source, middle)[middle], out=out)
        spread = MAD_TO_SD * np.partition(abs(out), middle)[middle]
        # A map without noise has most of its voxels at one value.
        deviation = source.std()
        out /= spread if spread > 1e-4 * deviation else deviation

    parallel_map(scale, range(len(z)))
    return z


def clusters_of(
    z: np.ndarray, voxels: np.ndarray, shape: Shape, threshold: float, least: int
) -> list[Cluster]:
    """The 18-connected clusters of each map, each sign apart, the largest first."""
    box = Box.around(voxels, shape, (1, 1, 0))
    steps = _NEIGHBOURS @ box.strides
    fence = int(steps.max())
    places = box.places + fence

    def of_map(index: int) -> list[Cluster]:
        beyond = np.flatnonzero(abs(z[index]) > threshold)
        waiting, seeds = np.zeros(box.size + 2 * fence, np.float32), places[beyond]
        waiting[seeds] = z[index, beyond]
        queue, found = np.empty_like(seeds), np.empty((len(seeds) // least, 2), np.int64)
        sizes, peaks = found[: _flood(waiting, seeds, steps, least, queue, found)].T
        pairs = zip(sizes.tolist(), np.searchsorted(places, peaks).tolist(), strict=True)
        return [Cluster(index, *pair) for pair in sorted(pairs, reverse=True)]

    return [cluster for own in parallel_map(of_map, range(len(z))) for cluster in own]


@kernel("int64(float32[::1], int64[::1], int64[::1], int64, int64[::1], int64[:, ::1])")
def _flood(
    waiting: np.ndarray,
    seeds: np.ndarray,
    steps: np.ndarray,
    least: int,
    queue: np.ndarray,
    found: np.ndarray,
) -> int:
    """Gather the non-zero values, zeroing them, and note each large cluster's size and peak."""
    count = 0
    for seed in seeds:
        if waiting[seed] == 0:
            continue
        peak, highest = seed, waiting[seed]
        queue[0], waiting[seed] = seed, 0
        done, size = 0, 1
        while done < size:
            for step in steps:
                place = queue[done] + step
                if waiting[place] * highest > 0:
                    if abs(waiting[place]) > abs(highest):
                        peak, highest = place, waiting[place]
                    queue[size], waiting[place] = place, 0
                    size += 1
            done += 1
        if size >= least:
            found[count, 0], found[count, 1] = size, peak
            count += 1
    return count
