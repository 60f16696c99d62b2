"""Power spectra of short segments."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from sigfactor.runs import blocks_of


@dataclass(frozen=True, slots=True)
class Spectra:
    hertz: np.ndarray
    power: np.ndarray  # (segments, frequencies), in arbitrary units

    def band(self, low_hz: float, high_hz: float) -> np.ndarray:
        """The power of each segment at the frequencies from `low_hz` up to `high_hz`."""
        first, stop = np.searchsorted(self.hertz, (low_hz, high_hz))
        return self.power[:, first:stop]


def liveliest_segments(x: np.ndarray, size: int, *, most: int) -> np.ndarray:
    """Half-overlapping segments of about `size` samples, one to a row. `x` has four or more.

    A long signal gives only the `most` with the highest variance, so rest does not hide activity.
    """
    hop = max(2, min(size, len(x)) // 2)
    halves = blocks_of(x, hop)
    chosen = np.arange(len(halves) - 1)
    if len(chosen) > most:
        energy = np.einsum("ij,ij->i", halves, halves) - halves.sum(axis=1) ** 2 / hop
        chosen = np.argpartition(energy[:-1] + energy[1:], -most)[-most:]
    return np.hstack((halves[chosen], halves[chosen + 1]))


def periodograms(segments: np.ndarray, rate_hz: float) -> Spectra:
    """The Hann periodogram of each row, less its straight-line trend."""
    ramp = np.linspace(-1, 1, segments.shape[1])
    level = segments - segments.mean(axis=1, keepdims=True)
    level -= np.outer(level @ ramp / (ramp @ ramp), ramp)
    spectrum = fft.rfft(level * np.cos(np.pi / 2 * ramp) ** 2)
    return Spectra(fft.rfftfreq(len(ramp), 1 / rate_hz), spectrum.real**2 + spectrum.imag**2)
