"""Scores the combs of harmonics in envelope spectra, against whatever else repeats there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Literal, Self

import numpy as np

from sigfactor.analyses.bearing.kinematics import Target
from sigfactor.analyses.bearing.report import Reason
from sigfactor.dsp.vibration.lines import HARMONICS, Lines, comb, near_multiples, rates_between

FAULT, SUSPECT = 1.4, 1.1
SLIP = 0.02  # rolling elements slip, so a fault's rate is never quite that of the geometry
NOISE = 0.7  # ln(1 + z) where nothing repeats

# Spectra are smoothed to the resolution of this many revolutions. Healthy bearings have faint
# lines at their fault rates too, and a long recording must not turn those into an alarm.
_REVOLUTIONS = 32
_RIVAL_WEIGHT = 0.5
_TONES_ALLOWANCE = 0.5  # how far the score may pass that of the whitened witness alone
_HUM_STRENGTH = 1.5
_MASKED_HARMONICS = 64
_SHORTLIST = 16  # bands whose rivals are worth finding
_ALIKE = 0.75
_DIVISORS = (2, 3, 5, 7, 11, 13)


@dataclass(frozen=True, slots=True)
class Comb:
    hz: float
    band: int
    score: float
    strength: float
    sidebands: float  # their strength
    target: Target | None = None
    doubt: Reason | None = None  # why it is no fault, whatever its score
    pattern: Literal["comb", "bursts"] = "comb"
    slip: float = 0.0  # from the target's rate, as a share of it

    @property
    def is_fault(self) -> bool:
        return self.score >= FAULT and self.doubt is None

    def shares_rate(self, other: "Comb") -> bool:
        return self.pattern == other.pattern and abs(self.hz / other.hz - 1) < SLIP / 4


@dataclass(frozen=True, slots=True)
class Spectra:
    """One shaft's view of a sensor. Rows are the plain witnesses, then the whitened ones."""

    fine: Lines  # z, with everything known to be no fault set to 1
    evidence: Lines  # ln(1 + z) of that, smoothed
    rivals: Lines  # the same with the mains left in: hum is never a fault, but it is a rival
    shaft_hz: float | None
    resolution_hz: float
    rival_range_hz: tuple[float, float]

    @classmethod
    def of(
        cls,
        lines: Lines,
        known: np.ndarray,
        hum: np.ndarray | None,
        shaft_hz: float | None,
        resolution_hz: float,
        rival_range_hz: tuple[float, float],
    ) -> Self:
        fine = lines.replaced(known, 1)
        evidence = rivals = fine.smoothed(1.5 * resolution_hz).log1p()
        if hum is not None:
            fine, humming = fine.replaced(hum, 1), np.flatnonzero(hum.any(axis=1))
            evidence = Lines(rivals.values.copy(), rivals.step_hz)
            quiet = fine.take(humming).smoothed(1.5 * resolution_hz).log1p()
            evidence.values[humming] = quiet.values
        return cls(fine, evidence, rivals, shaft_hz, resolution_hz, rival_range_hz)

    def without(self, hz: float, spacings_hz: Sequence[float]) -> Self:
        """With a comb that is accounted for, and its sidebands, taken out."""
        offsets = [0.0, *(k * spacing for spacing in spacings_hz for k in range(-3, 4))]
        taken = self._family(np.array([hz]), offsets)
        evidence, rivals = (lines.replaced(taken, NOISE) for lines in (self.evidence, self.rivals))
        return replace(self, evidence=evidence, rivals=rivals)

    def score(self, target: Target, reach: float = SLIP) -> Comb:
        """The best comb within `reach` of the part's rate."""
        assert self.shaft_hz
        hz = target.order * self.shaft_hz
        found = self.search(hz / (1 + reach), hz * (1 + reach), target)
        found = replace(found, slip=found.hz / hz - 1)
        if not found.doubt and abs(found.slip) > reach + self.fine.step_hz / HARMONICS / hz:
            return replace(found, doubt="unexplained_repetition")
        return found

    def search(self, low_hz: float, high_hz: float, target: Target | None = None) -> Comb:
        """The best comb of any band, less half of the best comb there that it does not explain."""
        rates = rates_between(self.evidence, low_hz, high_hz)
        strengths = _paired(comb(self.evidence, rates))
        bands = np.argsort(-strengths.max(axis=1), kind="stable")[:_SHORTLIST]
        rows = np.append(bands, bands + len(strengths))
        evidence = self.evidence.take(rows)
        hz = np.tile(rates[strengths[bands].argmax(axis=1)], 2)
        merit = strength = _own_combs(evidence, hz, 0)

        spacing = (self.shaft_hz or 0) * (target.modulation or 0) if target else 0
        sidebands = np.full_like(strength, NOISE)
        if spacing:
            sidebands = (_own_combs(evidence, hz, spacing) + _own_combs(evidence, hz, -spacing)) / 2
        if target and target.modulation == 1:
            # Damage on the turning ring passes through the load once a turn. A wavy race gives
            # the same rate without those sidebands.
            merit = (strength + np.minimum(strength, 1.25 * sidebands)) / 2

        # Ball-pass lines are harmonics of the cage, so a cage must outscore its own family.
        others = self.rivals.take(rows)
        if not target or target.type != "cage":
            steps = range(-2, 3) if spacing else range(-1, 2)
            offsets = [k * (spacing or self.shaft_hz or 0) for k in steps]
            others = others.replaced(self._family(hz, offsets), NOISE)
        anywhere = np.arange(*self.rival_range_hz, self.evidence.step_hz / 3)
        scores = merit - _RIVAL_WEIGHT * comb(others, anywhere).max(axis=1)
        agreed = np.minimum(_paired(scores), scores[len(bands) :] + _TONES_ALLOWANCE)

        best = int(agreed.argmax())
        found = Comb(
            self._refined(float(hz[best]), int(bands[best])),
            int(bands[best]),
            float(agreed[best]),
            float(_paired(strength)[best]),
            float(_paired(sidebands)[best]),
            target,
        )
        return replace(found, doubt=self._doubt(found))

    def slower_rate(self, found: Comb) -> float | None:
        """The rate of which this comb is only every second, third or further harmonic."""
        own = self._typical(found, 0)
        # A ball strikes the two races unequally, and its sidebands prove that it is one.
        is_ball = found.target and found.target.type == "ball" and found.sidebands >= FAULT
        for parts in _DIVISORS[1:] if is_ball else _DIVISORS:
            between = min(self._typical(found, k / parts) for k in {1, parts // 2})
            if between >= max(_ALIKE * own, SUSPECT):
                return found.hz / parts
        return None

    def _doubt(self, found: Comb) -> Reason | None:
        order = found.hz / self.shaft_hz if self.shaft_hz else 0
        whole = round(order)
        if whole and abs(order / whole - 1) < SLIP:
            # A wandering shaft smears past its mask, but so do its harmonics between ours.
            between = self._typical(found, whole // 2 / whole)
            if between > self._typical(found, 0) - NOISE:
                return "fault_or_shaft"
        is_other = self.slower_rate(found) or self._is_half_of_faster(found)
        return "unexplained_repetition" if is_other else None

    def _is_half_of_faster(self, found: Comb) -> bool:
        """Whether only the even lines stand, so that the impacts come twice as often."""
        hertz = found.hz * np.arange(1, HARMONICS + 1)
        heights = _paired(self.evidence.at(hertz))[found.band]
        odd, even = heights[::2], heights[1::2]
        return bool(even.min() >= 2 * FAULT and np.median(odd) < even.min() / 3)

    def _typical(self, found: Comb, shift: float) -> float:
        """The median unmasked line of the comb, moved each way by this share of its spacing."""
        harmonics = np.arange(1, HARMONICS + 1) + np.array([[-shift], [shift]])
        heights = _paired(self.evidence.at(found.hz * harmonics))[found.band]
        unmasked = self.fine.at(found.hz * harmonics)[found.band] != 1
        return float(median(heights[unmasked].tolist())) if unmasked.any() else NOISE

    def _family(self, hz: np.ndarray, offsets_hz: Sequence[float]) -> np.ndarray:
        rates, rows = np.unique(hz.astype(np.float32), return_inverse=True)
        hertz = self.evidence.hertz.astype(np.float32)
        width = 1.5 * self.resolution_hz + 0.001 * hertz
        family = np.zeros((len(rates), len(hertz)), bool)
        for offset in set(offsets_hz):
            family |= near_multiples(hertz - np.float32(offset), rates[:, None], width)
        return family[rows]

    def _refined(self, hz: float, band: int) -> float:
        """The rate at the full resolution of the recording."""
        pair, reach = witnesses(self.fine, band), self.resolution_hz / 3
        harmonics = np.arange(1, HARMONICS + 1)
        # What is left beside a mask would pull the rate aside.
        unmasked = pair.at(hz * harmonics)[0] != 1
        rates = np.linspace(hz - reach, hz + reach, 1 + int(8 * HARMONICS * reach / pair.step_hz))
        heights = np.log1p(pair.at(rates[:, None] * harmonics[unmasked])).sum(axis=(0, 2))
        return float(rates[heights >= heights.max() - 1e-6].mean())


def witnesses(lines: Lines, band: int) -> Lines:
    return lines.take([band, band + len(lines.values) // 2])


def likeliest(best: Comb, others: Sequence[Comb]) -> Comb:
    """Of the parts that share a rate, the one whose sidebands show, or else the nearest."""
    same = [c for c in others if not c.doubt and c.shares_rate(best) and c.score >= SUSPECT]
    named = max([best, *same], key=lambda c: (max(c.sidebands, FAULT), -abs(c.slip)))
    return replace(named, score=best.score)


def strengths(lines: Lines, hz: float, shaft_hz: float) -> np.ndarray:
    """Of the comb at `hz` in each band, with no rival and no mask."""
    evidence = lines.smoothed(1.5 * resolution(lines, shaft_hz)).log1p()
    return _paired(comb(evidence, np.array([hz])))[:, 0]


def resolution(lines: Lines, shaft_hz: float) -> float:
    return max(2 * lines.step_hz, shaft_hz / _REVOLUTIONS)


def harmonics_of(lines: Lines, hz: float, spread: float = 0.0) -> np.ndarray:
    """True at the harmonics of a rate that may wander by `spread`."""
    hertz = lines.hertz
    width = 2 * lines.step_hz + (0.002 + min(spread, SLIP)) * hertz
    return np.asarray(near_multiples(hertz, hz, width) & (hertz < (_MASKED_HARMONICS + 0.5) * hz))


def locate(lines: Lines, hz: float, tolerance: float) -> float:
    """Where, within `tolerance` of `hz`, the envelope does repeat."""
    rates = rates_between(lines, hz * (1 - tolerance), hz * (1 + tolerance))
    heights = np.log1p(lines.at(rates[:, None] * np.arange(1, HARMONICS + 1))).sum(axis=2)
    return float(rates[heights.max(axis=0).argmax()])


def hum_of(lines: Lines, mains_hz: Sequence[float], spread: float) -> np.ndarray | None:
    """True at the harmonics of twice the mains frequency, in the spectra that show them."""
    hum = np.zeros(lines.values.shape, bool)
    wander = 0.001 + min(spread, SLIP)
    for hz in mains_hz:
        rates = 2 * hz * np.linspace(1 - wander, 1 + wander, 9)
        heights = np.log1p(lines.at(rates[:, None] * np.arange(1, HARMONICS + 1)))
        strength = (heights.sum(axis=2) - heights.max(axis=2)).max(axis=1) / (HARMONICS - 1)
        width = 2 * lines.step_hz + wander * lines.hertz
        hum[strength > _HUM_STRENGTH] |= near_multiples(lines.hertz, 2 * hz, width)
    return hum if hum.any() else None


def _own_combs(evidence: Lines, hz: np.ndarray, offset_hz: float) -> np.ndarray:
    """The strength of a comb at each row's own rate, moved sideways by `offset_hz`."""
    places = np.abs(hz[:, None] * np.arange(1, HARMONICS + 1) + offset_hz) / evidence.step_hz
    points = np.minimum(np.rint(places).astype(np.intp), evidence.values.shape[1] - 1)
    lines = np.take_along_axis(evidence.values, points, axis=1)
    return np.asarray((lines.sum(axis=1) - lines.max(axis=1)) / (HARMONICS - 1))


def _paired(values: np.ndarray) -> np.ndarray:
    """The mean of each band's two witnesses."""
    half = len(values) // 2
    return np.asarray((values[:half] + values[half:]) / 2)
