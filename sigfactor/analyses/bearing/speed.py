"""Settles the shaft's speed from what was stated, the shaft's own lines and a tachometer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sigfactor.analyses.bearing.kinematics import Target
from sigfactor.analyses.bearing.report import Reason, SpeedSource
from sigfactor.analyses.bearing.spec import BearingSpec
from sigfactor.dsp.vibration.envelopes import Carrier
from sigfactor.dsp.vibration.lines import near_multiples
from sigfactor.dsp.vibration.shaft import Evidence, Family, Survey, speed_spread
from sigfactor.errors import InputError

FEWEST_TO_LOOK = 8  # revolutions; below this the shaft's own lines hide most of the spectrum
_FEWEST_TO_TRACK = 24
_SURVEY_ORDERS = 32
_CLOSE = 0.03  # a motor's slip: a speed this near is the one that was meant
_NEAR = 0.08
CONFIRMS = 4.0  # the support of a family that is no chance
_CONTRADICTS = 6.0
_AS_CLEAR = 0.7  # of the best support
_OTHER_SPEEDS = (0.3, 3.2)  # times the stated one: wrong poles, pulleys or units
_MAINS_DRIFT = 0.004
_SUSPICIOUS_HZ, _UNLIKELY_HZ = 120.0, 550.0


@dataclass(frozen=True, slots=True)
class Obstacle:
    """Why a recording cannot tell."""

    reason: Reason
    detail: str


@dataclass(frozen=True, slots=True)
class Shaft:
    hz: float
    source: SpeedSource
    angle: np.ndarray | None = None  # from 0 to 1 at even steps of time; None if steady
    doubt: float = 0.0  # how far off `hz` may be, as a share, where nothing confirms it
    agreed: bool = False  # measured, or both stated and seen
    evidence: Evidence | None = None
    obstacle: Obstacle | None = None

    @property
    def spread(self) -> float:
        return 0.0 if self.angle is None else speed_spread(self.angle)


def settle_speed(
    carriers: Sequence[Carrier], spec: BearingSpec, turns: np.ndarray | None
) -> Shaft | None:
    """`turns` is the tachometer's count at even steps of the analysed stretch."""
    seconds = carriers[0].seconds
    if turns is not None:
        return _from_tachometer(carriers, spec, turns)
    stated = spec.stated_hz
    if stated == 0:
        return Shaft(0.0, "stated", obstacle=Obstacle("stopped", "The stated speed is 0."))
    if stated:
        low, high = stated / (1 + spec.speed_tolerance), stated / (1 - spec.speed_tolerance)
    elif spec.range_hz:
        low, high = spec.range_hz
    else:
        return None
    guess = Shaft(stated or (low * high) ** 0.5, "stated", doubt=(high / low) ** 0.5 - 1)
    if high * seconds < FEWEST_TO_LOOK:
        return guess

    survey = Survey.of(carriers, _SURVEY_ORDERS * high, spec.mains_hz)
    if spec.shaft_rpm is None and spec.shaft_rpm_min is None and spec.speed_tolerance:
        _refuse_rpm(survey, guess.hz, low, high, spec.targets(), carriers[0].nyquist_hz)
    if 4 * guess.hz > survey.top_hz:
        return guess
    varies = spec.order_tracking and guess.hz * seconds >= _FEWEST_TO_TRACK
    angle = survey.track(guess.hz) if varies else None
    evidence = survey.evidence(guess.hz, angle)
    guess = replace(guess, angle=angle, evidence=evidence)
    if stated:
        return _near_stated(guess, evidence, low, high, spec)
    return _in_range(guess, evidence, low, high, spec)


def _from_tachometer(carriers: Sequence[Carrier], spec: BearingSpec, turns: np.ndarray) -> Shaft:
    made = float(turns[-1] - turns[0])
    shaft = Shaft(made / carriers[0].seconds, "tachometer", agreed=True)
    if made < FEWEST_TO_LOOK:
        return shaft
    angle = (turns - turns[0]) / made
    if spec.order_tracking and speed_spread(angle) > 0.001:
        shaft = replace(shaft, angle=angle)
    stated = spec.range_hz or (spec.stated_hz, spec.stated_hz)
    margin = 1 + max(spec.speed_tolerance, _CLOSE) + speed_spread(angle)
    if stated[0] and stated[1] and not stated[0] / margin <= shaft.hz <= stated[1] * margin:
        detail = (
            f"The tachometer gives {shaft.hz:.4g} Hz, which is not the stated speed. Check "
            "pulses_per_rev, or leave the speed out."
        )
        return replace(shaft, obstacle=Obstacle("speed_contradicted", detail))
    survey = Survey.of(carriers, _SURVEY_ORDERS * shaft.hz, spec.mains_hz)
    return replace(shaft, evidence=survey.evidence(shaft.hz, shaft.angle))


def _near_stated(
    guess: Shaft, evidence: Evidence, low: float, high: float, spec: BearingSpec
) -> Shaft:
    if not spec.speed_tolerance:
        return replace(guess, agreed=True)
    rates = evidence.rates(low, high)
    close, near, best = (
        evidence.best(rates[np.abs(rates / guess.hz - 1) <= reach]) for reach in (_CLOSE, _NEAR, 1)
    )
    if close.support < CONFIRMS:
        close = (
            beside_mains(evidence, rates[np.abs(rates / guess.hz - 1) <= _CLOSE], spec.mains_hz)
            or close
        )
    least = max(CONFIRMS, _AS_CLEAR * best.support)
    if close.support >= least:
        return replace(guess, hz=close.hz, source="shaft_lines", doubt=0.0, agreed=True)

    found = _behind_cage(evidence, near if near.support >= least else best, spec)
    heard = found.support >= CONFIRMS
    other = _other_shaft(evidence, guess.hz, low, high, spec)
    if heard and not low <= found.hz <= high:
        other = found
    elif heard and found.support >= other.support / 2:
        return replace(guess, hz=found.hz, source="shaft_lines", doubt=0.0)
    # Hum can drown a two-pole motor's first line, and leave its third to pass for a shaft.
    third = other.hz / 3
    is_hidden = abs(third / guess.hz - 1) <= _CLOSE and evidence.mains.at(third)[0]
    if is_hidden and other.support >= _CONTRADICTS:
        return replace(guess, hz=third, source="shaft_lines")
    # A motor's field pulls twice a turn, and may be all that a balanced machine shows.
    if other.support < _CONTRADICTS or abs(other.hz / guess.hz / 2 - 1) <= _CLOSE:
        return guess
    detail = (
        f"The signal shows a shaft at {other.hz:.4g} Hz, and none near the stated {guess.hz:.4g} "
        "Hz. Correct the speed; or, if that is another shaft, list it in ignore_hz or set "
        "speed_tolerance to 0."
    )
    return replace(guess, obstacle=Obstacle("speed_contradicted", detail))


def beside_mains(evidence: Evidence, rates: np.ndarray, mains_hz: Sequence[float]) -> Family | None:
    """A two-pole motor turns just under the mains, and only its harmonics part from the hum's."""
    if not evidence.mains.at(rates).any():
        return None
    for hz in mains_hz:
        rates = rates[~near_multiples(rates, hz, _MAINS_DRIFT * rates)]
    found = evidence.with_mains().best(rates)
    is_hum = any(near_multiples(np.array(found.hz), hz, _MAINS_DRIFT * found.hz) for hz in mains_hz)
    return found if found.support >= CONFIRMS and not is_hum else None


def _cage_orders(spec: BearingSpec) -> set[float]:
    """A bearing beats with its cage, as seen from either ring, and those lines form families."""
    cages = {(target.ratio, target.cage) for target in spec.targets() if target.cage}
    return {k * ratio * c for ratio, cage in cages for c in (cage, 1 - cage) for k in (1, 2, 3)}


def _behind_cage(evidence: Evidence, family: Family, spec: BearingSpec) -> Family:
    """The shaft of which this family is a cage order, or else the family itself."""
    if family.support < CONFIRMS:
        return family
    shafts = [
        evidence.best(evidence.rates(0.99 * family.hz / order, 1.01 * family.hz / order))
        for order in sorted(_cage_orders(spec))
    ]
    shaft = max(shafts, key=lambda found: found.support, default=family)
    return shaft if shaft.support >= max(_CONTRADICTS, _AS_CLEAR * family.support) else family


def _other_shaft(
    evidence: Evidence, stated: float, low: float, high: float, spec: BearingSpec
) -> Family:
    """The clearest family outside the range that the machine as described would not give."""
    rates = evidence.rates(_OTHER_SPEEDS[0] * stated, _OTHER_SPEEDS[1] * stated)
    known = [*spec.ignore_orders, *(hz / stated for hz in spec.ignore_hz), *_cage_orders(spec)]
    known += [target.ratio * order for target in spec.targets() for order in (1, target.order)]
    free = (rates < low) | (rates > high)
    for order in known:
        free &= np.abs(rates / (order * stated) - 1) > _CLOSE
    return _fundamental(evidence, evidence.best(rates[free]), rates[free])


def _in_range(
    guess: Shaft, evidence: Evidence, low: float, high: float, spec: BearingSpec
) -> Shaft:
    rates = evidence.rates(low, high)
    found = _fundamental(evidence, evidence.best(rates), rates)
    found = _behind_fault(evidence, found, rates, spec)
    if low <= (shaft := _behind_cage(evidence, found, spec)).hz <= high:
        found = shaft
    if found.support >= CONFIRMS:
        return replace(guess, hz=found.hz, source="shaft_lines", doubt=0.0)
    if guess.doubt <= _CLOSE:
        return guess
    detail = (
        f"The signal shows no shaft between {low:.4g} and {high:.4g} Hz. The machine may have "
        "stopped; if not, give its speed or a tachometer."
    )
    return replace(guess, obstacle=Obstacle("speed_not_found", detail))


def _behind_fault(
    evidence: Evidence, family: Family, rates: np.ndarray, spec: BearingSpec
) -> Family:
    """A wide range holds fault rates too, and a fault's comb must not pass for the shaft."""
    slower = np.zeros(len(rates), bool)
    for order in (target.ratio * target.order for target in spec.targets()):
        slower |= (order > 1.5) & (np.abs(rates * order - family.hz) <= _CLOSE * family.hz)
    shaft = evidence.best(rates[slower])
    # Unbalance shows in the signal itself, and impacts in its envelope.
    is_unbalance = evidence.direct.at(family.hz)[0] > evidence.envelope.at(family.hz)[0] + 2
    return family if not slower.any() or (is_unbalance and shaft.support < CONFIRMS) else shaft


def _fundamental(evidence: Evidence, family: Family, rates: np.ndarray) -> Family:
    """A misaligned shaft is loudest at twice its speed, so look for lines at a part of it."""
    for parts in (4, 3, 2):
        slower = evidence.best(rates[np.abs(rates * parts - family.hz) <= 0.002 * family.hz])
        if slower.support >= max(CONFIRMS, _AS_CLEAR * family.support):
            return slower
    return family


def _refuse_rpm(
    survey: Survey,
    given: float,
    low: float,
    high: float,
    targets: Sequence[Target],
    nyquist_hz: float,
) -> None:
    if given < _SUSPICIOUS_HZ and given / 60 * survey.seconds < FEWEST_TO_LOOK:
        return
    slow = survey.evidence(given / 60, None)
    as_rpm = slow.best(slow.rates(low / 60, high / 60)).support
    as_hz = slow.best(slow.rates(min(low, nyquist_hz), min(high, nyquist_hz))).support
    fastest = max((target.ratio * target.order for target in targets), default=5.0)
    unlikely = given >= _UNLIKELY_HZ
    out_of_reach = unlikely and fastest * given > nyquist_hz and as_hz < _CONTRADICTS
    fits_rpm = given >= _SUSPICIOUS_HZ and as_rpm >= max(CONFIRMS, as_hz / 2 if unlikely else as_hz)
    if not fits_rpm and as_hz < CONFIRMS:
        # A slow shaft may show nothing but its bearing's impacts.
        orders = [1.0, *(t.ratio * t.order for t in targets if t.order > 1)]
        rates = np.outer(orders, given / 60 * np.linspace(1 - _CLOSE, 1 + _CLOSE, 601))
        fits_rpm = slow.support(rates.ravel()).max() >= _CONTRADICTS
    if out_of_reach or fits_rpm:
        raise InputError(
            "speed_looks_like_rpm",
            f"The speed is given in Hz, but the recording fits {given:.0f} rpm and not "
            f"{60 * given:,.0f}. Give it as shaft_rpm. If the shaft does turn so fast, "
            "shaft_rpm says that too.",
        )
