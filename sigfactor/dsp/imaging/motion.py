"""Head motion: its size, and the images that it adds to a run."""

import numpy as np

from sigfactor.dsp.imaging.box import Shape, positions_of
from sigfactor.dsp.imaging.response import unit
from sigfactor.dsp.imaging.smoothing import Smoother
from sigfactor.threads import parallel_map

_HEAD_RADIUS_MM = 50


def framewise_displacement(shifts_mm: np.ndarray, turns_rad: np.ndarray) -> np.ndarray:
    """Power et al. 2012, from the rows of three translations and three rotations."""
    moves = abs(np.diff(shifts_mm)).sum(axis=0) + _HEAD_RADIUS_MM * abs(np.diff(turns_rad)).sum(0)
    return np.concatenate(([0.0], moves))


def motion_images(
    mean: np.ndarray, voxels: np.ndarray, shape: Shape, smoother: Smoother
) -> np.ndarray:
    """Images at `voxels` whose sums make up what any small rigid move adds to the mean image.

    They are its slopes along each axis, and each slope times the position on another, smoothed as
    the run was, and with zero mean and unit length.
    """
    image = (mean / max(abs(mean).max(), 1e-300)).astype(np.float32)
    slopes, positions, stride = [], [], 1
    for side, position in zip(shape, positions_of(voxels, shape), strict=True):
        if side > 1:
            after, before = stride * (position < side - 1), stride * (position > 0)
            slopes.append(image[voxels + after] - image[voxels - before])
            positions.append((position / side - 0.5).astype(np.float32))
        stride *= side
    turns = [s * p for i, s in enumerate(slopes) for j, p in enumerate(positions) if i != j]
    images = smoother.of_masked(np.array([*slopes, *turns]))
    return np.array(parallel_map(lambda image: unit(image - image.mean()), list(images)))


def motion_likeness(maps: np.ndarray, images: np.ndarray) -> np.ndarray:
    """The multiple correlation of each map, which has zero mean, with the motion images."""
    r = maps @ images.T / np.sqrt(np.einsum("ij,ij->i", maps, maps) + 1e-30)[:, None]
    weights = r @ np.linalg.pinv(images @ images.T, rcond=1e-4, hermitian=True)
    return np.asarray(np.sqrt(np.clip((weights * r).sum(axis=1), 0, 1)), np.float64)
