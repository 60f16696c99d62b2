"""What the iterations ask of a pass over the data."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from sigfactor.devices import Array, Device
from sigfactor.solvers.beta.cells import Cells


class Step(NamedTuple):
    """How to update H. Each field is float32, with a row for each start that takes the step."""

    mix: np.ndarray  # (starts, 3): the weight of each divergence, by beta. They sum to 1.
    # (starts, 2), below 1: how far H is `carried_on` from its last step, and then from this one.
    push: np.ndarray
    penalties: np.ndarray  # (starts, 2, rank): each component's weight of roughness and of L1/2


class Engine(Protocol):
    """Holds V, and the H of each start.

    W stays with the caller, transposed: Wt is (starts, rank, rows), for the starts in `which`.
    """

    cells: Cells
    device: Device

    def H(self, start: int) -> Array:
        """(rank, columns) on the device, which the caller may change in place."""

    def update(self, which: np.ndarray, Wt: np.ndarray, step: Step) -> np.ndarray:
        """Take a multiplicative step in H, and return the two halves of the gradient in Wt.

        They are (2, starts, rank, rows): the half that raises Wt, then the half that lowers it.
        """

    def divergences(self, which: np.ndarray, Wt: np.ndarray) -> np.ndarray:
        """(starts, 3): the mean over the observed entries, for beta 0, 1 and 2."""


EngineMaker = Callable[[Cells, np.ndarray], Engine]  # takes the first H, (starts, rank, columns)

FIRST = np.zeros(1, np.int64)  # `which`, for an engine of one start


def flat(cells: Cells, rank: int, starts: int = 1) -> np.ndarray:
    """A first H that says nothing."""
    return np.broadcast_to(np.float32(1), (starts, rank, cells.columns))
