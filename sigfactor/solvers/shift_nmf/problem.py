"""The data of a shifted fit, and a small stand-in for them on which starts and nulls can run."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

SHORTEST_PIECE = 4  # times the bound

_COARSE_BOUNDS = (5, 32)  # samples: the least that tells shifts apart, and about the most
_SMOOTH = 0.5  # the autocorrelation at one sample, below which no averaging is safe
_ALIKE = 0.85  # of that, which must remain at the distance that is averaged over
_GLIMPSE_ENTRIES = 2**18
_EXCERPT_ENTRIES = 2**15
_EXCERPT_COLUMNS = 1024
_EXCERPT_PIECE = 16  # times the bound


@dataclass(frozen=True)
class Problem:
    """The loss leaves out `bound` samples at each end of every piece, so no shift crosses one."""

    model: Literal["channel", "trial"]
    V: np.ndarray  # (trials, channels, samples), near 1, NaN where missing; one trial for `channel`
    pieces: np.ndarray  # (count, 2): each unbroken run of samples, SHORTEST_PIECE bounds or more
    bound: int  # the largest shift
    step: int  # every shift is a multiple of this
    penalty: float  # the VAF that a synergy must gain to put all its shifts at the bound

    @cached_property
    def windows(self) -> np.ndarray:
        return np.asarray(self.pieces + np.array([self.bound, -self.bound]))

    @cached_property
    def inside(self) -> np.ndarray:
        """True at the samples that the loss covers."""
        inside = np.zeros(self.V.shape[2], np.bool_)
        for start, stop in self.windows.tolist():
            inside[start:stop] = True
        return inside

    @cached_property
    def rows(self) -> np.ndarray:
        """V as the kernel reads it, by what has its own shifts, and zero where it has no loss."""
        rows = np.ascontiguousarray(
            np.where(self.inside & ~np.isnan(self.V), self.V, 0), np.float64
        )
        return rows if self.model == "trial" else rows.reshape(-1, 1, rows.shape[2])

    @cached_property
    def holes(self) -> np.ndarray:
        return np.flatnonzero(np.isnan(self.V) & self.inside)

    @cached_property
    def energy(self) -> float:
        return float(np.vdot(self.rows, self.rows))

    def joined(self) -> np.ndarray:
        """The windows of all trials, side by side: what plain NMF is given."""
        return self.V.compress(self.inside, axis=2).swapaxes(0, 1).reshape(self.V.shape[1], -1)

    def _coarseness(self) -> int:
        """How many samples can be averaged into one without blurring the signals' timing."""
        start, stop = self.windows[np.diff(self.windows).argmax()]
        signals = self.rows.reshape(-1, self.V.shape[2])[:, start:stop]
        signals = signals[:: 1 + len(signals) * _EXCERPT_PIECE * self.bound // _GLIMPSE_ENTRIES]
        width = min(max(_GLIMPSE_ENTRIES // len(signals), 2 * self.bound), stop - start)
        middle = signals[:, (stop - start - width) // 2 :][:, :width]
        x = (middle - middle.mean(axis=1, keepdims=True)).ravel()
        # White noise shows at a distance of zero only, so the comparison starts at one.
        near, factor = x[1:] @ x[:-1], 1
        if near > _SMOOTH * (x @ x):
            while (wider := factor + 1 + factor // 3) * _COARSE_BOUNDS[0] <= self.bound:
                if x[wider:] @ x[:-wider] < _ALIKE * near:
                    break
                factor = wider
        return max(factor, self.bound // _COARSE_BOUNDS[1])

    def stand_in(self) -> tuple[Self, int]:
        """Means of a few samples, and of how many. A long record gives only stretches of itself."""
        factor = self._coarseness()
        bound = self.bound // factor
        pieces = self._excerpt(factor)
        if factor == 1 and pieces is self.pieces:
            return self, 1
        lengths = (pieces[:, 1] - pieces[:, 0]) // factor
        blocks = (
            self.V[:, :, start : start + length * factor].reshape(*self.V.shape[:2], -1, factor)
            for start, length in zip(pieces[:, 0].tolist(), lengths.tolist(), strict=True)
        )
        V = np.concatenate([_observed_mean(block) for block in blocks], axis=2)
        step = max(self.step // factor, 1)
        small = replace(self, V=V, pieces=end_to_end(lengths), bound=bound, step=step)
        return (small, factor) if small.energy else (self, 1)

    def _excerpt(self, factor: int) -> np.ndarray:
        """The strongest stretch of each equal part of the record, so as not to pick only rest."""
        length = _EXCERPT_PIECE * self.bound
        columns = max(_EXCERPT_ENTRIES // (self.V.size // self.V.shape[2]), _EXCERPT_COLUMNS)
        length = max(length, columns * factor // 16)
        wanted = max(columns * factor // length, 2)
        if self.V.shape[2] <= 2 * wanted * length:
            return self.pieces
        cuts = (
            np.linspace(start, stop, max((stop - start) // length, 1) + 1).astype(np.int64)
            for start, stop in self.pieces.tolist()
        )
        stretches = np.concatenate([np.column_stack([cut[:-1], cut[1:]]) for cut in cuts])
        running = np.r_[0, np.einsum("ijt,ijt->t", self.rows, self.rows).cumsum()]
        strength = np.diff(running[stretches])[:, 0]
        parts = np.array_split(np.arange(len(stretches)), min(wanted, len(stretches)))
        return np.asarray(stretches[[part[strength[part].argmax()] for part in parts]])


def end_to_end(lengths: np.ndarray) -> np.ndarray:
    """The start and stop of pieces with these lengths, once they are joined."""
    stops = np.cumsum(lengths, dtype=np.int64)
    return np.column_stack([stops - lengths, stops])


def _observed_mean(blocks: np.ndarray) -> np.ndarray:
    ones = np.ones(blocks.shape[-1])
    means = blocks @ (ones / len(ones))
    if (holed := np.isnan(means)).any():
        counts = ~np.isnan(blocks[holed]) @ ones
        means[holed] = np.nan_to_num(blocks[holed]) @ ones / np.where(counts, counts, np.nan)
    return np.asarray(means)
