"""The compiled `Engine`, which shares each pass among the threads."""

from itertools import pairwise

import numpy as np

from sigfactor.solvers.beta.cells import Cells
from sigfactor.solvers.beta.compiled.passes import (
    FLOOR,
    MARGIN,
    ROWS,
    add_divergences,
    update_strips,
)
from sigfactor.solvers.lanes import PARTIALS
from sigfactor.solvers.strips import STRIP, aligned_zeros
from sigfactor.threads import parallel_map, thread_count

_THREAD_WORK = 2_000_000  # entries times rank that repay handing work to another thread


class FusedEngine:
    def __init__(self, cells: Cells, H: np.ndarray) -> None:
        rank, strips = len(H), len(cells.V)
        self.cells = cells
        self._H = aligned_zeros((rank, strips * STRIP + 2 * MARGIN), np.float32)
        self._other = aligned_zeros(self._H.shape, np.float32)
        self._H[:] = FLOOR
        self.H[:] = H

        # Threads meet at the edges of tiles, so their number changes no float32 sum.
        self._tile = min(max(strips // 16, 4), 16)
        tiles = -(-strips // self._tile)
        parts = max(min(thread_count(), tiles, cells.V.size * rank // _THREAD_WORK), 1)
        edges = [min(tiles * part // parts * self._tile, strips) for part in range(parts + 1)]
        self._spans = list(pairwise(edges))
        shapes = (rank, STRIP), (2, ROWS, STRIP), (3, rank, STRIP), (2, ROWS + 1, rank, PARTIALS)
        self._scratch = [tuple(aligned_zeros(s, np.float32) for s in shapes) for _ in range(parts)]
        self._gradients = np.zeros((parts, 2, rank, cells.rows))

    @property
    def H(self) -> np.ndarray:
        return self._H[:, MARGIN : MARGIN + self.cells.columns]

    def update(
        self, Wt: np.ndarray, mix: np.ndarray, push: float, penalties: np.ndarray
    ) -> np.ndarray:
        cells, H, other = self.cells, self._H, self._other
        W = Wt.T.astype(np.float32, "C")
        step = W, np.asarray(mix, np.float32), push, np.asarray(penalties, np.float32)
        end = MARGIN + cells.columns
        H[:, MARGIN - 1], H[:, end] = H[:, MARGIN], H[:, end - 1]  # each end is its own neighbour

        def update_part(part: int) -> None:
            first, stop = self._spans[part]
            work = self._scratch[part], self._gradients[part]
            update_strips(cells.V, cells.holes, first, stop, self._tile, *step, H, other, *work)

        parallel_map(update_part, range(len(self._spans)))
        self._H, self._other = other, H
        for part in self._gradients[1:]:
            self._gradients[0] += part
        return np.asarray(self._gradients[0])

    def divergences(self, Wt: np.ndarray) -> np.ndarray:
        W, sums = Wt.T.astype(np.float32, "C"), np.zeros((len(self._spans), 3))
        parallel_map(
            lambda part: add_divergences(self.cells.V, *self._spans[part], W, self._H, sums[part]),
            range(len(sums)),
        )
        return np.asarray(np.maximum(sums.sum(axis=0), 0) / self.cells.observed)
