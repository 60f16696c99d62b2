"""Finds a damaged ball that strikes in fits.

A ball's axis of spin wanders, so its flaw meets the races for a few turns and then rolls clear.
Each burst starts at a new phase, and the envelope spectrum holds broad humps in place of lines.
"""

import numpy as np

from sigfactor.analyses.bearing.kinematics import Target
from sigfactor.analyses.bearing.scoring import FAULT, NOISE, Comb
from sigfactor.dsp.vibration.lines import Lines

_SLIP = 0.04  # a ball spins less surely than it rolls
_OFFSETS = np.arange(-0.2, 0.2, 0.005)  # logarithmic, and wider than the slip to find the top
_HUMP, _FLANK = 0.25, 0.4  # half widths, in periods; the flanks stop short of the ball's spin
_SIGNIFICANT = 7.0  # standard deviations
_HIGH = 0.35  # the least height of each hump, in ln z, so that length alone raises no alarm
_NOISE_SD = 1.9  # of ln z, scaled up for the likeness of neighbouring points


def find_bursts(lines: Lines, target: Target, shaft_hz: float) -> Comb | None:
    """`lines` holds whitened spectra over a floor as wide as the ball's rate, one a band.

    The logarithm of the spectrum is matched with humps at the rate and at twice it. Sharp lines,
    however high, are too narrow to move it.
    """
    expected = target.order * shaft_hz
    stride = max(1, int(expected / 128 / lines.step_hz))
    blocks = lines.values.shape[1] // stride
    logs = np.log(lines.values[:, : blocks * stride] + 0.1).reshape(-1, blocks, stride).mean(axis=2)
    hertz = (np.arange(blocks) * stride + (stride - 1) / 2) * lines.step_hz
    if hertz[-1] < 3 * expected:
        return None

    rates = expected * np.exp(_OFFSETS)
    shapes = [_hump(hertz[:, None] / rates - harmonic) for harmonic in (1, 2)]
    norms = np.linalg.norm(shapes, axis=1)[:, None]
    matches = np.array([logs @ shape for shape in shapes]) / norms
    significance = matches.sum(axis=0) * (stride / 2) ** 0.5 / _NOISE_SD
    band, at = np.unravel_index(significance.argmax(), significance.shape)
    height = float((matches / norms)[:, band, at].min())
    merit = min(float(significance[band, at]) / _SIGNIFICANT, height / _HIGH)
    if merit < 1 or abs(_OFFSETS[at]) > _SLIP:
        return None
    score, strength = FAULT * merit, NOISE + height
    return Comb(float(rates[at]), int(band), score, strength, NOISE, target, pattern="bursts")


def _hump(periods: np.ndarray) -> np.ndarray:
    """A raised cosine around 0 in each column, with flanks that make its mean zero."""
    inside = np.abs(periods) < _FLANK
    hump = np.cos(np.pi / 2 * periods / _HUMP) ** 2 * (np.abs(periods) < _HUMP)
    return np.asarray(hump - inside * hump.sum(axis=0) / inside.sum(axis=0))
