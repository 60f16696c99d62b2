"""A mask's voxels in their bounding box, where a neighbour lies a fixed step away."""

from dataclasses import dataclass
from typing import Self

import numpy as np

Shape = tuple[int, ...]  # x, y, z


@dataclass(frozen=True, slots=True)
class Box:
    voxels: np.ndarray  # each one's index in a volume
    places: np.ndarray  # and in the box
    strides: np.ndarray  # of x, y and z in the box
    size: int

    @classmethod
    def around(cls, voxels: np.ndarray, shape: Shape, margins: Shape) -> Self:
        """An empty margin follows each axis, so that a step off one edge meets no other."""
        positions = [axis - axis.min() for axis in np.unravel_index(voxels, shape, order="F")]
        sides = [int(axis.max()) + 1 + m for axis, m in zip(positions, margins, strict=True)]
        strides = np.array([1, sides[0], sides[0] * sides[1]])
        places = positions[0] + positions[1] * strides[1] + positions[2] * strides[2]
        return cls(voxels, places, strides, int(places[-1]) + 1 + int(strides @ margins))
