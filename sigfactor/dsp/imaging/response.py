"""The BOLD response that events predict, and the slow terms that are removed from it."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

LONGEST_LAG_S = 8
_RESPONSE_S = 32
LEAD_S = _RESPONSE_S + LONGEST_LAG_S  # an event this long before a volume may still show in it


@dataclass(frozen=True, slots=True)
class Timeline:
    """A fine grid of time round a run's volumes, on which events are boxcars."""

    times_s: np.ndarray  # of the volumes
    step_s: float

    @property
    def start_s(self) -> float:
        return float(self.times_s[0]) - LEAD_S

    @property
    def steps(self) -> int:
        return math.ceil((float(self.times_s[-1]) + LONGEST_LAG_S - self.start_s) / self.step_s) + 2

    def boxcars(self, spans_s: np.ndarray) -> np.ndarray:
        """The share of each step that the spans cover. They are shaped (designs, events, 2)."""
        edges = np.clip((spans_s - self.start_s) / self.step_s, 0, self.steps)
        whole, width = edges.astype(np.int64), self.steps + 2
        cells = (whole + width * np.arange(len(edges))[:, None, None]).ravel()
        jumps, late = np.broadcast_to([1.0, -1.0], edges.shape).ravel(), (edges - whole).ravel()
        changes = np.bincount(cells, jumps * (1 - late), len(edges) * width)
        changes += np.bincount(cells + 1, jumps * late, len(edges) * width)
        return changes.reshape(-1, width).cumsum(axis=1)[:, : self.steps]

    def responses(self, spans_s: np.ndarray, lags_s: np.ndarray) -> np.ndarray:
        """Shaped (designs, lags, volumes). A negative lag is an early response."""
        response = _canonical_response(self.step_s)
        least = self.steps + len(response)
        size = min(odd * 2 ** math.ceil(math.log2(least / odd)) for odd in (1, 3, 5))
        padded = np.zeros((len(spans_s), size), np.float32)
        padded[:, : self.steps] = self.boxcars(spans_s)
        # With no norm, NumPy turns to double precision.
        spectra = np.fft.rfft(padded, norm="forward") * np.fft.rfft(size * response, size)
        waves = np.fft.irfft(spectra)
        # A step's value stands for its middle.
        at = (self.times_s - lags_s[:, None] - self.start_s) / self.step_s - 0.5
        below = at.astype(np.int64)
        share = (at - below).astype(np.float32)
        return np.asarray(waves.take(below, 1) * (1 - share) + waves.take(below + 1, 1) * share)


@lru_cache(maxsize=16)
def _canonical_response(step_s: float) -> np.ndarray:
    """SPM's: a gamma density of shape 6, less a sixth of one of shape 16."""
    t = np.arange(0, _RESPONSE_S, step_s)
    response = np.exp(-t) * (t**5 / math.gamma(6) - t**15 / math.gamma(16) / 6)
    return np.asarray(response / response.sum(), np.float32)


def drift_terms(volumes: int, count: int) -> np.ndarray:
    """The slowest `count` cosines as orthonormal columns, the mean first."""
    cosines = np.cos(np.pi * np.outer(np.arange(volumes) + 0.5, np.arange(count)) / volumes)
    return np.asarray(cosines / np.linalg.norm(cosines, axis=0))


def basis_of(columns: np.ndarray) -> np.ndarray:
    """Orthonormal columns with the same span, whatever the scale of each."""
    lengths = np.linalg.norm(columns, axis=0)
    U, strengths, _ = np.linalg.svd(columns[:, lengths > 0] / lengths[lengths > 0], False)
    return np.asarray(U[:, strengths > 1e-7])


def residual(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Time series, along the last axis, less their part in the basis."""
    return np.asarray(rows - (rows @ basis) @ basis.T)


def unit(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-30))
