"""Looks in one sensor's envelopes for the parts of the bearings on one shaft."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from sigfactor.analyses.bearing.bursts import find_bursts
from sigfactor.analyses.bearing.doubts import (
    at_another_speed,
    is_misnamed,
    under_hum,
    under_shaft,
    unless_drive,
)
from sigfactor.analyses.bearing.kinematics import Target
from sigfactor.analyses.bearing.report import Reason
from sigfactor.analyses.bearing.scoring import (
    FAULT,
    NOISE,
    SLIP,
    SUSPECT,
    Comb,
    Spectra,
    harmonics_of,
    hum_of,
    likeliest,
    locate,
    resolution,
)
from sigfactor.analyses.bearing.spec import BearingSpec
from sigfactor.analyses.bearing.speed import Shaft
from sigfactor.analyses.bearing.views import Views
from sigfactor.dsp.vibration.lines import (
    HARMONICS,
    Lines,
    by_rows,
    line_spectra,
    near_multiples,
    waves,
)

USUAL_SHAFT_HZ = 30.0  # sets the scale of the search when no speed is known
_USUAL_ORDER = 5.0
_ANY_ORDER = 15.0
_MOST_FAULTS = 3
_FURTHER_FAULT = 1.7  # taking out the first fault also takes out many of the next one's rivals
_MOST_REPETITIONS = 3
_FEWEST_CYCLES = 8
_SMEAR = 0.025


@dataclass(frozen=True, slots=True)
class Findings:
    views: Views
    spectra: Spectra
    scores: list[Comb]  # of each part
    faults: list[Comb]
    suspects: list[Comb]
    repetitions: list[Comb]  # what is left
    misplaced: Comb | None  # would be a fault at a speed that nothing rules out


def top_hz(shaft_hz: float | None, targets: Sequence[Target]) -> float:
    """The highest line that the search reads: a sideband of the last harmonic."""
    return (shaft_hz or USUAL_SHAFT_HZ) * ((HARMONICS + 0.6) * highest_order(targets) + 2)


def examine(
    views: Views, shaft: Shaft | None, ratio: float, targets: Sequence[Target], spec: BearingSpec
) -> Findings:
    lines, shaft_hz = views.lines, shaft.hz * ratio if shaft else None
    scale_hz = shaft_hz or USUAL_SHAFT_HZ
    races = [target.order for target in targets if target.type != "cage"] or [_USUAL_ORDER]
    rival_range = 0.6 * min(races) * scale_hz, 1.15 * max(races) * scale_hz
    ignored = _ignored(lines, shaft, spec)
    known = ignored | _shaft_lines(lines, shaft, spec)
    hum = None
    if shaft and targets:
        hum = hum_of(lines.replaced(known, 1), spec.mains_hz, shaft.spread)

    def masked(mask: np.ndarray, hum: np.ndarray | None) -> Spectra:
        return Spectra.of(lines, mask, hum, shaft_hz, resolution(lines, scale_hz), rival_range)

    @cache
    def bare() -> Spectra:
        """With the shaft's harmonics left in."""
        return masked(ignored, hum_of(lines, spec.mains_hz, shaft.spread if shaft else 0))

    spectra = masked(known, hum)
    scores: list[Comb] = []
    faults: list[Comb] = []
    suspects: list[Comb] = []
    rest, misplaced = spectra, None
    if shaft and targets:
        scores = [unless_drive(spectra.score(target), shaft) for target in targets]
        bursts = _bursts(views, known, shaft, targets, spec)
        faults, rest = _faults(spectra, scores, bursts, shaft)
        if not faults:
            suspects = [found for found in (*scores, *bursts) if _is_suspect(found)]
            suspects += under_hum(masked(known, None), targets) if hum is not None else []
            suspects += under_shaft(bare, targets, shaft)
            misplaced = at_another_speed(bare(), targets, shaft) if shaft.doubt > SLIP else None
        elif is_misnamed(faults[0], targets, shaft, spec.stated_hz):
            misplaced = faults[0]
        scores = [
            max((c for c in (*scores, *bursts) if c.target is t), key=_score) for t in targets
        ]
    highest_hz = 1.3 * scale_hz * highest_order(targets)
    repetitions = _repetitions(rest, shaft, highest_hz)
    for found in scores if shaft and not faults else ():
        # A clear comb at a part's rate is not unexplained, though it lacks that part's sidebands.
        same = [r for r in repetitions if r.score >= FAULT and r.shares_rate(found)]
        if same and not found.doubt:
            repetitions.remove(same[0])
            suspects += [] if found in suspects else [found]
    return Findings(views, spectra, scores, faults, suspects, repetitions, misplaced)


def highest_order(targets: Sequence[Target]) -> float:
    return max(_USUAL_ORDER, *(target.order for target in targets)) if targets else _ANY_ORDER


def _ignored(lines: Lines, shaft: Shaft | None, spec: BearingSpec) -> np.ndarray:
    rates = [(hz, shaft.spread if shaft else 0.0) for hz in spec.ignore_hz]
    rates += [(order * shaft.hz, 0.0) for order in spec.ignore_orders if shaft]
    ignored = np.zeros(lines.values.shape[1], bool)
    for hz, spread in rates:
        if hz < lines.hertz[-1]:
            ignored |= harmonics_of(lines, locate(lines, hz, spec.ignore_tolerance), spread)
    return ignored


def _shaft_lines(lines: Lines, shaft: Shaft | None, spec: BearingSpec) -> np.ndarray:
    known = np.zeros(lines.values.shape[1], bool)
    if shaft:
        for ratio in {1.0, *(bearing.ratio for bearing in spec.bearings or ())}:
            known |= harmonics_of(lines, ratio * shaft.hz)
    return known


def _score(found: Comb) -> float:
    return found.score


def _is_suspect(found: Comb) -> bool:
    return found.score >= (SUSPECT if found.doubt is None else FAULT)


def _faults(
    spectra: Spectra, scores: list[Comb], bursts: list[Comb], shaft: Shaft
) -> tuple[list[Comb], Spectra]:
    """Each fault must still show once those before it are taken out, with their sidebands."""
    faults: list[Comb] = []
    while len(faults) < _MOST_FAULTS:
        least = _FURTHER_FAULT if faults else FAULT
        sharp = [found for found in scores if found.is_fault and found.score >= least]
        rolling = [found for found in sharp if found.target and found.target.type != "cage"]
        combs = [*faults, *rolling]  # whose skirts would pass for humps
        broad = [
            found
            for found in bursts
            if found.is_fault
            and not any(near_multiples(np.array(found.hz), c.hz, 0.1 * c.hz) for c in combs)
        ]
        candidates = rolling + broad
        # The cage carries every other fault round with it, so its rate counts only alone.
        if sharp and not (candidates or faults or _has_race_comb(spectra, scores)):
            candidates = sharp
        if not candidates:
            break
        best = likeliest(max(candidates, key=_score), scores)
        faults.append(best)
        assert best.target
        assert spectra.shaft_hz
        spacings = [spectra.shaft_hz * order for order in (1.0, best.target.modulation) if order]
        if best.pattern == "comb":
            spectra = spectra.without(best.hz, spacings)
        scores = [
            unless_drive(spectra.score(found.target), shaft)
            for found in scores
            if found.target and found.target is not best.target and found.strength > FAULT
        ]
    return faults, spectra


def _has_race_comb(spectra: Spectra, scores: list[Comb]) -> bool:
    """Also a little way off its rate, since the speed of a short recording is not exact."""
    parts = [found.target for found in scores if found.target and found.target.type != "cage"]
    return any(spectra.score(part, 3 * SLIP).is_fault for part in parts)


def _bursts(
    views: Views, known: np.ndarray, shaft: Shaft, targets: Sequence[Target], spec: BearingSpec
) -> list[Comb]:
    """Any comb that smears gives humps too, so those at another known rate are in doubt."""
    ignored = [*spec.ignore_hz, *(order * shaft.hz for order in spec.ignore_orders)]
    bursts = []
    for target in targets:
        if target.type != "ball" or views.envelopes is None:
            continue
        shaft_hz = shaft.hz * target.ratio
        ball_hz = target.order * shaft_hz
        wide = by_rows(partial(_wide, 0.5 / views.lines.step_hz, ball_hz), views.envelopes)
        points = min(wide.values.shape[1], len(known))
        wide = Lines(wide.values[:, :points], wide.step_hz).replaced(known[:points], NOISE)
        found = find_bursts(wide, target, shaft_hz)
        if not found or any(abs(found.hz / hz - 1) < _SMEAR for hz in ignored):
            continue
        rates: list[tuple[float, Reason]] = [
            (max(1, round(found.hz / shaft_hz)) * shaft_hz, "fault_or_shaft"),
            *((t.order * shaft_hz, "weak_evidence") for t in targets if t.type != "ball"),
            *((2 * hz, "fault_or_mains") for hz in spec.mains_hz if shaft.spread),
        ]
        doubts = (doubt for hz, doubt in rates if abs(found.hz / hz - 1) < _SMEAR)
        bursts.append(replace(found, doubt=next(doubts, None)))
    return bursts


def _wide(seconds: float, ball_hz: float, coefficients: np.ndarray) -> Lines:
    return line_spectra(waves(coefficients), seconds, 4 * ball_hz, ball_hz)


def _repetitions(spectra: Spectra, shaft: Shaft | None, highest_hz: float) -> list[Comb]:
    found: list[Comb] = []
    lowest_hz = max(2 * _FEWEST_CYCLES * spectra.fine.step_hz, 8 * spectra.resolution_hz)
    highest_hz = min(highest_hz, spectra.fine.hertz[-1] / 3)
    for _ in range(_MOST_REPETITIONS if lowest_hz < highest_hz else 0):
        best = spectra.search(lowest_hz, highest_hz)
        if best.score < SUSPECT:
            break
        while best.doubt != "fault_or_shaft" and (slower := spectra.slower_rate(best)):
            if slower < lowest_hz:
                break
            best = replace(best, hz=slower)
        spectra = spectra.without(best.hz, [])
        if best.doubt != "fault_or_shaft":
            best = replace(best, doubt=None)
            found.append(unless_drive(best, shaft) if shaft else best)
    return sorted(found, key=lambda comb: -comb.score)
