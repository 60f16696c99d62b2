"""Activations for weights that are already known."""

from dataclasses import dataclass

import numpy as np

from sigfactor.solvers.nnls.active_set import solve_samples
from sigfactor.threads import parallel_map

_BLOCK_ENTRIES = 2**16  # of V, held in float64 by one thread


@dataclass(frozen=True, slots=True)
class Activations:
    """The sums run over the observed entries, and are in units of V's largest magnitude."""

    H: np.ndarray  # (rank, samples); NaN at a sample that every channel misses
    channel_error: np.ndarray  # each channel's sum of squared errors
    channel_energy: np.ndarray  # and of squares
    total: float  # of all the values
    observed: int

    @property
    def vaf(self) -> float:
        """NaN if V holds nothing to explain."""
        energy = float(self.channel_energy.sum())
        return 1 - float(self.channel_error.sum()) / energy if energy else np.nan

    @property
    def channel_vaf(self) -> np.ndarray:
        energy = np.where(self.channel_energy > 0, self.channel_energy, np.nan)
        return np.asarray(1 - self.channel_error / energy)


def fit_activations(V: np.ndarray, W: np.ndarray) -> Activations:
    """Find the H >= 0 that minimises ||V - W H||, exactly.

    V is (channels, samples), finite but for NaN at a missing entry. W is (channels, rank); its
    columns may be zero or dependent, and H is then one of the equally good answers.
    """
    channels, samples = V.shape
    scale = float(max(np.fmax.reduce(V, None, initial=0), -np.fmin.reduce(V, None, initial=0))) or 1
    lengths = np.linalg.norm(W.astype(np.float64), axis=0)
    lengths[lengths == 0] = 1
    units = np.ascontiguousarray(W / lengths)
    H = np.empty((W.shape[1], samples))
    step = max(_BLOCK_ENTRIES // channels, 64)

    def solve(first: int) -> tuple[np.ndarray, float, int]:
        block = np.divide(V[:, first : first + step].T, scale, dtype=np.float64, order="C")
        missing, changed = np.isnan(block), np.zeros(len(block), np.bool_)
        if incomplete := missing.any():
            block[missing] = 0
            changed[1:] = (missing[1:] != missing[:-1]).any(axis=1)
        changed[0] = True
        Ht = np.empty((len(block), len(H)))
        solve_samples(units, block @ units, missing, changed, Ht)
        residual = block - Ht @ units.T
        if incomplete:
            residual[missing] = 0
            Ht[missing.all(axis=1)] = np.nan
        H[:, first : first + step] = Ht.T * (scale / lengths)[:, None]
        squares = np.array([np.einsum("ti,ti->i", x, x) for x in (residual, block)])
        return squares, float(block.sum()), block.size - int(np.count_nonzero(missing))

    parts = parallel_map(solve, range(0, samples, step))
    error, energy = sum((part[0] for part in parts), np.zeros((2, channels)))
    total, observed = sum(part[1] for part in parts), sum(part[2] for part in parts)
    return Activations(H, error, energy, total, observed)
