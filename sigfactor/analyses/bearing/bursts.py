"""Finds a damaged ball that strikes in fits.

A ball's axis of spin wanders, so its flaw meets the races for a few turns and then rolls clear.
Each burst starts at a new phase, and the envelope spectrum holds broad humps in place of lines.
"""

import numpy as np

from sigfactor.analyses.bearing.kinematics import Target
from sigfactor.analyses.bearing.scoring import FAULT, NOISE, Comb
from sigfactor.dsp.vibration.lines import Lines

_SLIP = 0.04  # a ball spins less surely than it rolls
_WHOLE = 0.03  # jittery knocks from vanes or pistons give humps too, at whole orders
_LOG_STEP = 0.005
_SIGNIFICANT = 7.0  # standard deviations
_DEEP = 0.15  # the least ripple of ln z, in each of the two humps
_NOISE_SD = 1.9  # of the ripple of noise, over one independent line


def find_bursts(
    lines: Lines, target: Target, shaft_hz: float, steady_hz: list[float]
) -> Comb | None:
    """`lines` holds whitened spectra over a floor as wide as the ball's rate, one a band.

    The logarithm of the spectrum is matched with a ripple of that rate over its first two
    periods. Sharp lines, however high, are too narrow to move it.
    """
    expected = target.order * shaft_hz
    stride = max(1, int(expected / 64 / lines.step_hz))
    blocks = lines.values.shape[1] // stride
    logs = np.log(lines.values[:, : blocks * stride] + 0.1).reshape(-1, blocks, stride).mean(axis=2)
    hertz = (np.arange(blocks) * stride + (stride - 1) / 2) * lines.step_hz
    if hertz[-1] < 3.3 * expected or expected < 16 * lines.step_hz:
        return None

    offsets = np.arange(-0.25, 0.25, _LOG_STEP)
    rates = expected * np.exp(offsets)
    cycles = hertz[:, None] / rates
    first, second = (_ripple(logs, cycles, hump) for hump in (1, 2))
    independent = rates / lines.step_hz  # in two periods, at two points to a line
    significance = (first + second) / 2 * np.sqrt(independent) / _NOISE_SD

    # A hump's top is flat, so its place is the middle of its upper half, over all the bands.
    pooled = np.square(np.maximum(significance, 0)).sum(axis=0)
    offset = np.average(offsets, weights=np.maximum(pooled - pooled.max() / 2, 0) + 1e-12)
    at = np.abs(offsets - offset).argmin()
    depth = np.minimum(first, second)[:, at]
    merit = np.minimum(significance[:, at] / _SIGNIFICANT, depth / _DEEP)
    band, hz = int(merit.argmax()), float(rates[at])
    if merit[band] < 1 or abs(offset) > _SLIP:
        return None
    others = [max(1, round(hz / shaft_hz)) * shaft_hz, *steady_hz]
    doubted = any(abs(hz / other - 1) < _WHOLE for other in others)
    return Comb(
        hz,
        band,
        score=FAULT * float(merit[band]),
        strength=NOISE + float(depth[band]),
        sidebands=NOISE,
        target=target,
        doubt="fault_or_shaft" if doubted else None,
        pattern="bursts",
    )


def _ripple(logs: np.ndarray, cycles: np.ndarray, hump: int) -> np.ndarray:
    """The amplitude of a cosine that peaks at this multiple of each rate, over one period."""
    inside = np.abs(cycles - hump) < 0.5
    wave = np.cos(2 * np.pi * cycles) * inside
    wave -= inside * wave.sum(axis=0) / inside.sum(axis=0)
    return np.asarray(logs @ (2 * wave / inside.sum(axis=0)))
