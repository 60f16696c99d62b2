"""Head motion: its size, and the images that it adds to a run."""

import math
from itertools import chain

import numpy as np

from sigfactor.dsp.imaging.box import Shape, positions_of
from sigfactor.dsp.imaging.smoothing import Smoother
from sigfactor.threads import parallel_map

_HEAD_RADIUS_MM = 50
_LEAST_STRENGTH = 1e-4  # the overlaps are summed in single precision


def framewise_displacement(shifts_mm: np.ndarray, turns_rad: np.ndarray) -> np.ndarray:
    """Power et al. 2012, from the rows of three translations and three rotations."""
    moves = abs(np.diff(shifts_mm)).sum(axis=0) + _HEAD_RADIUS_MM * abs(np.diff(turns_rad)).sum(0)
    return np.concatenate(([0.0], moves))


def motion_images(
    mean: np.ndarray, voxels: np.ndarray, shape: Shape, smoother: Smoother
) -> np.ndarray:
    """Orthonormal images at `voxels`, whose sums make up what any small rigid move adds to a run.

    They span the mean image's slopes along each axis, and each slope times the position on another.
    """
    image = (mean / max(abs(mean).max(), 1e-300)).astype(np.float32)
    positions = positions_of(voxels, shape)
    axes = [axis for axis, side in enumerate(shape) if side > 1]

    def along(axis: int) -> list[np.ndarray]:
        stride, position = math.prod(shape[:axis]), positions[axis]
        after, before = stride * (position < shape[axis] - 1), stride * (position > 0)
        slope = image[voxels + after] - image[voxels - before]
        arms = (positions[i].astype(np.float32) / shape[i] - 0.5 for i in axes if i != axis)
        return [slope, *(slope * arm for arm in arms)]

    images = smoother.of_masked(np.array(list(chain(*parallel_map(along, axes)))))
    images -= images.mean(axis=1, keepdims=True)
    overlap = (images @ images.T).astype(np.float64)
    lengths = np.sqrt(overlap.diagonal()) + 1e-30
    strengths, mixtures = np.linalg.eigh(overlap / np.outer(lengths, lengths))
    kept = strengths > _LEAST_STRENGTH * strengths[-1]
    weights = (mixtures[:, kept] / np.sqrt(strengths[kept])).T / lengths
    return np.asarray(weights.astype(np.float32) @ images)


def motion_likeness(image: np.ndarray, moves: np.ndarray) -> float:
    """The multiple correlation of a map, which has zero mean, with the motion images."""
    return min(float(np.linalg.norm(moves @ image)) / (float(np.linalg.norm(image)) + 1e-30), 1.0)
