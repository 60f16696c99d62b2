"""Finds the lines of an envelope spectrum."""

import numpy as np

from sigfactor.analyses.robust_nmf.spec import Line
from sigfactor.dsp.spectrogram import EnvelopeSpectrum
from sigfactor.dsp.vibration.lines import noise_floor

_MOST_LINES = 3
_FEWEST_CYCLES = 5  # in the whole signal: anything slower is a drift
_FLOOR_LINES = 64  # neighbours whose median gives the noise
# The power of noise is exponential, but its floor is only an estimate, and so the tail is longer.
_PROMINENCE = 30.0
_LEAST_DEPTH = 1e-3  # a steady tone's envelope holds only rounding errors


def deepest_lines(spectrum: EnvelopeSpectrum, max_hz: float) -> list[Line]:
    last = int(max_hz / spectrum.step_hz)
    depth = spectrum.depth[: last + 2 * _FLOOR_LINES]
    if len(depth) < 2 * _FEWEST_CYCLES:
        return []
    power = depth**2
    prominence = power / np.maximum(noise_floor(power, _FLOOR_LINES), _LEAST_DEPTH**4)

    clear = (prominence > _PROMINENCE) & (depth > _LEAST_DEPTH)
    at = np.flatnonzero(clear[_FEWEST_CYCLES : min(last + 1, len(depth) - 1)]) + _FEWEST_CYCLES
    at = at[(depth[at] > depth[at - 1]) & (depth[at] >= depth[at + 1])]
    # Under a Hann window, a peak's logarithm is nearly a parabola.
    left, top, right = (np.log(depth[at + step].astype(np.float64) + 1e-30) for step in (-1, 0, 1))
    offset = (left - right) / (2 * (left - 2 * top + right))
    peaks = np.exp(top - (left - right) * offset / 4)
    return [
        Line(
            hz=float(f"{(at[i] + offset[i]) * spectrum.step_hz:.6g}"),
            depth=round(peaks[i], 4),
            prominence=round(float(prominence[at[i]]), 1),
        )
        for i in np.argsort(-peaks)[:_MOST_LINES]
    ]
