"""Other explanations of a comb: the mains, the drive, the shaft, or another speed."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sigfactor.analyses.bearing.kinematics import Target
from sigfactor.analyses.bearing.scoring import FAULT, SLIP, SUSPECT, Comb, Spectra, harmonics_of
from sigfactor.analyses.bearing.speed import CONFIRMS, Shaft

_MOTOR_SLIP = 0.04
_DRIVE_SUPPORT = 5.0
# At a light load its lines merge with the shaft's, of which a few would be no proof.
_MERGED_SUPPORT = 8.0


def unless_drive(found: Comb, shaft: Shaft) -> Comb:
    """A motor's field turns a little ahead of its rotor, and pulls at even multiples of its rate.

    A comb there is the drive's if the rest of that family shows too.
    """
    if found.doubt or found.score < SUSPECT or not shaft.evidence:
        return found
    evidence = shaft.evidence.without(harmonics_of(shaft.evidence.direct, shaft.hz))
    for multiple in range(2, 7):
        order = found.hz / multiple / shaft.hz
        poles = 2 * round(order / 2)
        # Below 1 where it was the field's lines that gave the shaft's speed.
        if poles and 1 - SLIP <= order / poles <= 1 + _MOTOR_SLIP:
            field_hz = found.hz / multiple
            apart = evidence.support(field_hz * np.linspace(0.999, 1.001, 9)).max()
            merged = shaft.evidence.support(field_hz * np.linspace(0.99, 1.001, 45)).max()
            if apart >= _DRIVE_SUPPORT or merged >= _MERGED_SUPPORT:
                return replace(found, doubt="fault_or_drive")
    return found


def under_hum(humming: Spectra, targets: Sequence[Target]) -> list[Comb]:
    unmasked = (humming.score(target) for target in targets)
    return [replace(found, doubt="fault_or_mains") for found in unmasked if found.is_fault]


def under_shaft(bare: Callable[[], Spectra], targets: Sequence[Target], shaft: Shaft) -> list[Comb]:
    """Combs that the shaft's mask hides, where the harmonics between them are far weaker."""
    unmasked = (unless_drive(bare().score(t), shaft) for t in targets if is_near_whole(t))
    return [replace(found, doubt="fault_or_shaft") for found in unmasked if found.is_fault]


def is_near_whole(target: Target) -> bool:
    return target.order > 1.5 and abs(target.order / round(target.order) - 1) < SLIP


def is_misnamed(
    fault: Comb, targets: Sequence[Target], shaft: Shaft, stated_hz: float | None
) -> bool:
    """Whether the comb is another part's, at a speed that the signal supports or cannot exclude."""
    part = fault.target
    assert part
    others = [t for t in targets if t.bearing == part.bearing and t is not part and t.order > 1]
    if shaft.evidence and not shaft.agreed and part.type != "cage":
        near = np.linspace(1 - SLIP, 1 + SLIP, 201)
        own = shaft.evidence.support(shaft.hz * near).max()
        for other in others:
            implied_hz = fault.hz / other.order / other.ratio
            elsewhere = shaft.evidence.support(implied_hz * near).max()
            was_stated = abs(implied_hz / (stated_hz or shaft.hz) - 1) < 2 * SLIP
            enough = 0.5 * own - 1 if was_stated else max(CONFIRMS, 0.8 * own)
            if abs(implied_hz / shaft.hz - 1) > 2 * SLIP and elsewhere >= enough:
                return True
    # A moving part with no sidebands may be the fixed race.
    unproven = part.modulation and fault.sidebands < SUSPECT and fault.pattern == "comb"
    fixed = [other for other in others if not other.modulation]
    return bool(unproven) and any(_offset(fault, t, shaft) < shaft.doubt for t in fixed)


def at_another_speed(bare: Spectra, targets: Sequence[Target], shaft: Shaft) -> Comb | None:
    """A comb that would be a fault, at a speed that nothing rules out."""
    wide = [
        found
        for target in targets
        if target.type != "cage"
        if not (found := unless_drive(bare.score(target, shaft.doubt + SLIP), shaft)).doubt
        if found.score >= (FAULT + SUSPECT) / 2
        if all(_offset(found, other, shaft) > SLIP for other in targets)
    ]
    return max(wide, key=lambda found: found.score, default=None)


def _offset(found: Comb, target: Target, shaft: Shaft) -> float:
    return abs(found.hz / (shaft.hz * target.ratio * target.order) - 1)
