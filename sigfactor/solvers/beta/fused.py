"""The compiled `Engine`, which shares each pass among the threads."""

import numpy as np

from sigfactor.devices import Device
from sigfactor.solvers.beta.cells import Cells
from sigfactor.solvers.beta.compiled.passes import (
    FLOOR,
    MARGIN,
    ROWS,
    add_divergences,
    update_tiles,
)
from sigfactor.solvers.beta.engine import Step
from sigfactor.solvers.lanes import PARTIALS
from sigfactor.solvers.strips import STRIP, aligned_zeros
from sigfactor.threads import parallel_map, thread_count

_THREAD_WORK = 1_000_000  # entries times rank that repay handing work to another thread


class FusedEngine:
    device = Device("CPU", np, np.asarray, lambda code: code, lambda: 0)

    def __init__(self, cells: Cells, H: np.ndarray) -> None:
        (starts, rank, columns), strips = H.shape, len(cells.V)
        self.cells = cells
        # A start has two slots, which take turns to hold H and the H before it.
        self._H = aligned_zeros((2 * starts, rank, strips * STRIP + 2 * MARGIN), np.float32)
        self._H[::2, :, MARGIN : MARGIN + columns] = H
        self._H[::2, :, MARGIN + columns :] = FLOOR
        self._slots = 2 * np.arange(starts, dtype=np.int64)

        # Threads meet at the edges of tiles, so their number changes no float32 sum.
        self._tile = min(max(strips // 16, 4), 16)
        self._tiles, self._work = -(-strips // self._tile), cells.V.size * rank
        shapes = (rank, STRIP), (2, ROWS, STRIP), (3, rank, STRIP), (2, ROWS + 1, rank, PARTIALS)
        self._scratch = [
            tuple(aligned_zeros(shape, np.float32) for shape in shapes)
            for _ in range(min(thread_count(), starts * self._tiles))
        ]

    def H(self, start: int) -> np.ndarray:
        return self._H[self._slots[start], :, MARGIN : MARGIN + self.cells.columns]

    def update(self, which: np.ndarray, Wt: np.ndarray, step: Step) -> np.ndarray:
        cells, slots, spans = self.cells, self._slots[which], self._spans(len(which), self._tiles)
        factors = Wt.transpose(0, 2, 1).astype(np.float32, "C"), self._H, slots

        def update_part(part: int) -> np.ndarray:
            gradient, scratch = np.zeros((2, *Wt.shape)), self._scratch[part]
            data = cells.V, cells.holes, cells.columns, self._tile
            update_tiles(*data, *spans[part], *factors, *step, scratch, gradient)
            return gradient

        gradient, *others = parallel_map(update_part, range(len(spans)))
        for other in others:
            gradient += other
        self._slots[which] = slots ^ 1
        return gradient

    def divergences(self, which: np.ndarray, Wt: np.ndarray) -> np.ndarray:
        factors = Wt.transpose(0, 2, 1).astype(np.float32, "C"), self._H, self._slots[which]

        def add_part(span: tuple[int, int]) -> np.ndarray:
            sums = np.zeros((len(which), 3))
            add_divergences(self.cells.V, *span, *factors, sums)
            return sums

        sums = sum(parallel_map(add_part, self._spans(len(which), len(self.cells.V))))
        return np.asarray(np.maximum(sums, 0) / self.cells.observed)

    def _spans(self, starts: int, tiles_each: int) -> list[tuple[int, int]]:
        """Each thread's share of the tiles, which are counted through one start after another."""
        tiles = starts * tiles_each
        parts = min(len(self._scratch), tiles, starts * self._work // _THREAD_WORK) or 1
        return [(tiles * part // parts, tiles * (part + 1) // parts) for part in range(parts)]
