"""A mask's voxels in their bounding box, where a neighbour lies a fixed step away."""

from dataclasses import dataclass
from typing import Self

import numpy as np

Shape = tuple[int, ...]  # x, y, z


def positions_of(voxels: np.ndarray, shape: Shape) -> np.ndarray:
    """The rows x, y and z. `np.unravel_index` takes several times as long."""
    x = voxels.astype(np.int32)
    y = x // shape[0]
    z = y // shape[1]
    return np.array([x - y * shape[0], y - z * shape[1], z])


@dataclass(frozen=True, slots=True)
class Box:
    places: np.ndarray  # each voxel's index in the box
    strides: np.ndarray  # of x, y and z in the box
    size: int

    @classmethod
    def around(cls, voxels: np.ndarray, shape: Shape, margins: Shape) -> Self:
        """An empty margin follows each axis, so that a step off one edge meets no other."""
        positions = [axis - axis.min() for axis in positions_of(voxels, shape)]
        sides = [int(axis.max()) + 1 + m for axis, m in zip(positions, margins, strict=True)]
        strides = np.array([1, sides[0], sides[0] * sides[1]])
        places = positions[0] + positions[1] * strides[1] + positions[2] * strides[2]
        return cls(places, strides, int(places[-1]) + 1 + int(strides @ margins))
