"""Whether a recording could have shown a fault, without which `none` would be no finding."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from sigfactor.analyses.bearing.examine import highest_order
from sigfactor.analyses.bearing.kinematics import Target
from sigfactor.analyses.bearing.speed import Obstacle, Shaft, beside_mains
from sigfactor.dsp.vibration.envelopes import Carrier
from sigfactor.dsp.vibration.lines import near_multiples, noise_floor
from sigfactor.dsp.vibration.shaft import Survey

FEWEST_REVOLUTIONS = 20
LEAST_BANDWIDTH_HZ = 3800.0  # impacts ring a housing at some kilohertz, whatever the speed
# Impacts must ring well above their own rate, or they run together into tones.
_NEEDED_HARMONICS = 8
_MOST_CLIPPED = 0.1
_EMPTY = 1e-4  # of the usual floor: what a filter leaves
_TONE = 40.0  # times the floor; noise does not reach it
_RESONANCE = 3.5  # times the floor around it
_BLOCK, _NEIGHBOURS = 63, 15
_SHAFT_SUPPORT = 3.0

STOPPED = Obstacle(
    "stopped",
    "The signal is noise alone, with no line of a turning machine. It has probably stopped, or "
    "the sensor has come off.",
)


def too_short(seconds: float, shaft: Shaft, targets: Sequence[Target]) -> Obstacle | None:
    slowest = min(targets, key=lambda target: target.ratio)
    hz = shaft.hz * slowest.ratio
    if hz * seconds >= FEWEST_REVOLUTIONS:
        return None
    whose = f"the shaft of {slowest.bearing}" if slowest.bearing else "the shaft"
    return Obstacle(
        "too_few_revolutions",
        f"The recording holds {hz * seconds:.3g} revolutions of {whose}, and it takes "
        f"{FEWEST_REVOLUTIONS} to rule out a fault. Record over {FEWEST_REVOLUTIONS / hz:.3g} s.",
    )


def too_narrow(carrier: Carrier, shaft: Shaft, targets: Sequence[Target]) -> Obstacle | None:
    fastest_hz = shaft.hz * max(target.ratio * highest_order([target]) for target in targets)
    needed_hz = max(LEAST_BANDWIDTH_HZ, _NEEDED_HARMONICS * fastest_hz)
    # A signal that was filtered or resampled holds less than its rate suggests.
    usual = np.quantile(carrier.floor[: int(LEAST_BANDWIDTH_HZ / 4 * carrier.seconds) + 1], 0.75)
    held_hz = np.flatnonzero(carrier.floor >= _EMPTY * usual)[-1] / carrier.seconds
    if held_hz >= needed_hz:
        return None
    return Obstacle(
        "rate_too_low",
        f"The signal reaches only {held_hz:.0f} Hz, and it takes {needed_hz:.0f} Hz to rule out a "
        f"fault. Sample at {2.56 * needed_hz / 1000:.2g} kHz or more.",
    )


def too_loud(clipped: float) -> Obstacle | None:
    if clipped <= _MOST_CLIPPED:
        return None
    return Obstacle(
        "overloaded",
        f"{clipped:.0%} of the samples lie at the ends of the sensor's range, where impacts are "
        "cut off. Use a range that fits the signal.",
    )


def is_silent(carrier: Carrier, shaft: Shaft | None, mains_hz: Sequence[float]) -> bool:
    """No shaft line, no resonance, and no tone but those of the mains."""
    if shaft and shaft.source == "tachometer":
        return False
    if not _is_featureless(carrier, mains_hz):
        return False
    if not shaft or not shaft.evidence:
        return True
    # The shaft's evidence is that of all sensors, and this one may have come off.
    own = Survey.of([carrier], shaft.evidence.direct.hertz[-1], mains_hz)
    near = shaft.hz * np.linspace(0.98, 1.02, 201)
    evidence = own.evidence(shaft.hz, shaft.angle)
    return evidence.support(near).max() < _SHAFT_SUPPORT and not beside_mains(
        evidence, near, mains_hz
    )


def _is_featureless(carrier: Carrier, mains_hz: Sequence[float]) -> bool:
    # The Hann window, applied to the spectrum, keeps strong hum from leaking past its mask.
    power = np.abs(carrier.plain[1:-1] - (carrier.plain[:-2] + carrier.plain[2:]) / 2) ** 2
    hertz = np.arange(1, len(power) + 1) / carrier.seconds
    free = np.arange(len(power)) > _BLOCK  # drift passes for a tone in the first lines
    for hz in mains_hz:
        free &= ~near_multiples(hertz, hz, 0.002 * np.minimum(hertz, 2000) + 4 / carrier.seconds)
    # A short recording resolves neither hum nor resonances, so only a flat spectrum tells there.
    is_short = free.sum() < _BLOCK * _NEIGHBOURS
    power = power[_BLOCK:] if is_short else power[free]
    if len(power) < _BLOCK * _NEIGHBOURS:
        return False
    floor = noise_floor(power, max(_BLOCK, int(20 * carrier.seconds)))
    coarse = floor[:: max(_BLOCK, int(20 * carrier.seconds))]
    around = ndimage.median_filter(coarse, _NEIGHBOURS, mode="nearest")
    if is_short:
        around = np.full_like(coarse, np.quantile(coarse, 0.25))
    return bool((power / floor).max() < _TONE and (coarse / around).max() < _RESONANCE)
