"""A stand-in for a matrix in which a few channels drown the rest.

Components that share such a channel are all but parallel, and a fit cannot part them. Brought
closer to the rest it is still fitted almost exactly, so the VAF hardly differs from the best.
"""

from dataclasses import dataclass

import numpy as np

from sigfactor.solvers.nmf.matrix import Matrix, pack, survey
from sigfactor.solvers.strips import STRIP, from_strips

_WIDEST_GAP = 300  # the energy of the weakest loud channel, over that of all the rest together


@dataclass(frozen=True, slots=True)
class Tamed:
    matrix: Matrix
    row_gains: np.ndarray  # these two turn it back into the true matrix
    column_gains: np.ndarray

    def restore(self, Wt: np.ndarray, H: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The factors of the true matrix. H is in strips."""
        gains = np.pad(self.column_gains, (0, -len(self.column_gains) % STRIP))
        return Wt * self.row_gains, H * gains.astype(np.float32).reshape(-1, 1, STRIP)


def tame(matrix: Matrix, rank: int) -> Tamed | None:
    """None unless the loud channels are a minority, and fewer than the components."""
    energy = matrix.channel_energy.astype(np.float64)
    rising = np.sort(energy[energy > 0])
    gaps = (rising[1:] / rising.cumsum()[:-1])[::-1][: min(rank - 1, (len(rising) - 1) // 2)]
    if not len(wide := np.flatnonzero(gaps > _WIDEST_GAP)):
        return None
    gains = np.ones(len(energy))
    for gap in wide:
        gains[energy < rising[-1 - gap]] *= np.sqrt(_WIDEST_GAP / gaps[gap])
    data = matrix.strips
    rows, columns = np.ones(data.rows), np.ones(data.columns)
    (columns if matrix.transposed else rows)[:] = gains
    divisors = (gains if matrix.transposed else gains[:, None]).astype(np.float32)
    V = from_strips(data.V, data.columns) / divisors
    V[V < 0] = np.nan
    stand_in = pack(V, survey(V))
    return Tamed(stand_in, rows * stand_in.scale, columns)
