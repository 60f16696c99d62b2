"""A group's normalised envelopes, as the cycles or stretches that can be drawn or left out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sigfactor.analyses.synergies.findings import POINTS

# The directions that the leading one of a resample is sought among. A mean's strays further.
_MOST_DIRECTIONS, _MOST_IF_AVERAGED = 24, 64


@dataclass(frozen=True, slots=True)
class Pieces:
    joined: np.ndarray  # (muscles, columns); NaN where a muscle is missing
    piece: np.ndarray  # of each column, rising from 0
    trial: np.ndarray  # of each piece
    averaged: bool  # the mean cycle is what is fitted

    @property
    def count(self) -> int:
        return len(self.trial)

    def matrix(self, counts: np.ndarray | None = None) -> np.ndarray:
        """What is fitted if each piece is taken that many times. By default each is taken once."""
        if self.averaged:
            cycles = self.joined.reshape(len(self.joined), -1, POINTS)
            return np.asarray(np.average(cycles, axis=1, weights=counts))
        if counts is None:
            return self.joined
        # In a sum of squares, a scaled column stands for several copies of it.
        weights = counts[self.piece]
        return np.asarray(self.joined.compress(weights, axis=1) * np.sqrt(weights[weights > 0]))

    def of_muscles(self, rows: list[int]) -> Self:
        return replace(self, joined=self.joined[rows])

    def complete(self) -> Self | None:
        """Without the columns that miss a muscle. None if that is most of them."""
        whole = ~np.isnan(self.joined).any(axis=0)
        if whole.all():
            return self
        return self._at(np.flatnonzero(whole)) if whole.mean() >= 0.5 else None

    def thinned(self, step: int, most: int) -> Self:
        """Every `step`th column, or fewer if that is over `most`."""
        columns = len(self.piece)
        if self.averaged:
            return self
        if columns <= step * most:
            return self._at(np.arange(step // 2, columns, step))
        # A long stride could lock onto the cycle, so take one at random from each stretch.
        draws = np.arange(most) + np.random.default_rng(0).random(most)
        return self._at((draws * columns / most).astype(int))

    def tvaf1_errors(self, resamples: int, rng: np.random.Generator) -> np.ndarray:
        """How far tVAF1 strays in each resample. No NaN may be left.

        They are taken from their own median, since repeated pieces always look a little simpler.
        """
        draws = self._tvaf1(self.draw(resamples, rng))
        return np.asarray(draws - np.median(draws))

    def _tvaf1(self, counts: np.ndarray) -> np.ndarray:
        """For each row of `counts`, the leading eigenvalue's share."""
        V = self.joined / self.joined.max()
        starts = np.searchsorted(self.piece, np.arange(self.count))
        if self.averaged:
            energies = sum(np.square(counts @ row.reshape(-1, POINTS)).sum(axis=1) for row in V)
        else:
            energies = counts @ np.add.reduceat(np.einsum("mt,mt->t", V, V), starts)
        if len(V) > (most := _MOST_IF_AVERAGED if self.averaged else _MOST_DIRECTIONS):
            V = np.linalg.eigh(V @ V.T)[1][:, -most:].T @ V
        if self.averaged:
            sums = (counts @ V.reshape(len(V), -1, POINTS)).swapaxes(0, 1)
            grams = sums @ sums.mT
        else:
            own = [part @ part.T for part in np.split(V, starts[1:], axis=1)]
            grams = np.tensordot(counts, own, 1)
        return np.asarray(np.linalg.eigvalsh(grams)[:, -1] / np.maximum(energies, 1e-300))

    def draw(self, resamples: int, rng: np.random.Generator) -> np.ndarray:
        """How often each resample takes each piece: (resamples, pieces)."""
        return rng.multinomial(self.count, np.full(self.count, 1 / self.count), resamples)

    def arrays(self) -> dict[str, np.ndarray]:
        cycles = {"cycle_envelopes": self.joined} if self.averaged else {}
        places = {"pieces": self.piece.astype(np.int32), "piece_trials": self.trial}
        return {"envelopes": self.matrix(), **places, **cycles}

    @classmethod
    def stored(cls, arrays: Mapping[str, np.ndarray], prefix: str, *, averaged: bool) -> Self:
        joined = arrays[f"{prefix}_cycle_envelopes" if averaged else f"{prefix}_envelopes"]
        return cls(joined, arrays[f"{prefix}_pieces"], arrays[f"{prefix}_piece_trials"], averaged)

    def _at(self, columns: np.ndarray) -> Self:
        left, piece = np.unique(self.piece[columns], return_inverse=True)
        return replace(
            self, joined=self.joined.take(columns, axis=1), piece=piece, trial=self.trial[left]
        )
