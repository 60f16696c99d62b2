"""Finds the speed of a shaft from its harmonics, and follows it when it varies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import fft, ndimage

from sigfactor.dsp.vibration.envelopes import Carrier, demodulate
from sigfactor.dsp.vibration.lines import (
    Lines,
    by_rows,
    extended,
    line_spectra,
    near_multiples,
    tasks_of,
    waves,
)
from sigfactor.threads import parallel_map

_HARMONICS = np.arange(1, 11)
# Their weights, with every second one left out, every third, and so on.
_KEPT = (_HARMONICS[:, None] % _HARMONICS[1:] > 0) / np.sqrt(_HARMONICS[:, None])
# ln(1 + z) that noise rarely passes: in one spectrum, and in the best of a few envelope spectra.
_DIRECT_NOISE, _ENVELOPE_NOISE = 1.8, 2.2
_MOST_PER_LINE = 3.0  # so that many lines outweigh one loud one
_MOST_FOR_UNBALANCE = 5.0  # but a loud line at the speed itself is often all there is
# The skirt of a loud line, this far below its top, would support every speed nearby.
_SKIRT, _LOBE_POINTS = 1.7, 11

_ROWS = 7  # for a signal: itself, then the envelopes of its whole spectrum and of the halves
_PIECE_TURNS = (12, 16, 32)  # for each round of tracking
_LARGEST_STEP = (0.04, 0.01, 0.004)  # in speed, from one piece to the next
_LOG_STEP = 0.001
_STEADY = 0.0015  # a change of speed that smears no line beyond the resolution in use
_LEAST_SHARPENING = 0.25


@dataclass(frozen=True, slots=True)
class Family:
    """A rate and its harmonics."""

    hz: float
    support: float  # chance gives up to 3; a clear family 6 or more


@dataclass(frozen=True, slots=True)
class Evidence:
    """How far each frequency stands out, in the signals themselves and in their envelopes."""

    direct: Lines
    envelope: Lines
    chance: Lines  # what a frequency scores for lying among many lines
    mains: Lines  # true where a rate would be the mains itself

    def without(self, where: np.ndarray) -> "Evidence":
        direct, envelope = self.direct.replaced(where, 0), self.envelope.replaced(where, 0)
        return replace(self, direct=direct, envelope=envelope)

    def with_mains(self) -> "Evidence":
        """In which a rate on the mains counts like any other."""
        return replace(self, mains=Lines(np.zeros_like(self.mains.values), self.mains.step_hz))

    def support(self, rates_hz: np.ndarray) -> np.ndarray:
        """The weight of each rate's harmonics, less those that one faster rate would explain.

        So neither a fault's comb nor hum lends anything to a speed of which it happens to be
        every fourth harmonic.
        """
        hertz = rates_hz[:, None] * _HARMONICS
        most = np.where(_HARMONICS == 1, _MOST_FOR_UNBALANCE, _MOST_PER_LINE)
        lines = np.minimum(self.direct.at(hertz)[0], most) - self.chance.at(hertz)[0]
        lines += np.minimum(self.envelope.at(hertz)[0], _MOST_PER_LINE)
        return np.asarray((np.maximum(lines, 0) @ _KEPT).min(axis=1) * ~self.mains.at(rates_hz)[0])

    def rates(self, low_hz: float, high_hz: float) -> np.ndarray:
        count = (high_hz - low_hz) / self.direct.step_hz * _HARMONICS[-1]
        return np.linspace(low_hz, high_hz, min(2 + int(count), 200_000))

    def best(self, rates_hz: np.ndarray) -> Family:
        if not len(rates_hz):
            return Family(0.0, 0.0)
        support = self.support(rates_hz)
        # Capped lines have flat tops, so the best rate nearby is told by their full heights.
        near = np.abs(rates_hz - rates_hz[support.argmax()]) <= 3 * self.direct.step_hz
        rates_hz = rates_hz[near & (support >= 0.75 * support.max())]
        hertz = rates_hz[:, None] * _HARMONICS
        heights = (self.direct.at(hertz) + self.envelope.at(hertz))[0] @ _KEPT
        return Family(
            self._exact(float(rates_hz[heights.min(axis=1).argmax()])), float(support.max())
        )

    def _exact(self, hz: float) -> float:
        """From the tops of the harmonics that agree, since a stray line may lie beside one."""
        step_hz = self.direct.step_hz
        offsets = np.arange(-3, 4)
        places = np.rint(hz * _HARMONICS / step_hz)[:, None] + offsets
        near = np.vstack([lines.at(places * step_hz)[0] for lines in (self.direct, self.envelope)])
        rows, at = np.arange(len(near)), near[:, 1:-1].argmax(axis=1) + 1
        left, top, right = (near[rows, at + side] for side in (-1, 0, 1))
        peaks = (top > np.maximum(left, right)) & (top > 0.5)
        if not peaks.any():
            return hz
        between = (left - right) / (2 * (left - 2 * top + right) - 1e-9)
        harmonics = np.tile(_HARMONICS, 2)
        rates = ((np.tile(places[:, 0], 2) + at + between) * step_hz / harmonics)[peaks]
        errors = (step_hz * (0.05 + np.exp(-top / 2)) / harmonics)[peaks] + 0.0002 * hz
        agree = np.abs(rates[:, None] - rates) < 2 * np.hypot(errors[:, None], errors)
        chosen = agree[(agree @ top[peaks]).argmax()]
        return float(np.average(rates[chosen], weights=errors[chosen] ** -2))


@dataclass(frozen=True, slots=True)
class Survey:
    """The slow part of each signal and a few of its envelopes, where a shaft leaves its lines."""

    coefficients: np.ndarray  # (signals * _ROWS, lines)
    seconds: float
    mains_hz: Sequence[float]

    @classmethod
    def of(cls, carriers: Sequence[Carrier], top_hz: float, mains_hz: Sequence[float]) -> Self:
        seconds, bins = carriers[0].seconds, len(carriers[0].plain)
        lines = min(int(top_hz * seconds) + 2, bins)
        parts = slice(0, bins), slice(0, bins // 2), slice(bins // 2, bins // 2 * 2)
        bands = [x[part] for c in carriers for x in (c.plain, c.whitened) for part in parts]
        envelopes = demodulate(bands, lines).reshape(len(carriers), -1, lines)
        slow = np.array([carrier.plain[None, :lines] / bins for carrier in carriers])
        return cls(np.hstack((slow, envelopes)).reshape(-1, lines), seconds, mains_hz)

    @property
    def top_hz(self) -> float:
        return float(self.coefficients.shape[1] / self.seconds)

    def evidence(self, shaft_hz: float, angle: np.ndarray | None) -> Evidence:
        """For a shaft near `shaft_hz`."""
        z = self._spectra(angle, shaft_hz)
        highest = z.values.reshape(-1, _ROWS, z.values.shape[1]).max(axis=0)
        direct = np.maximum(np.log(highest[0] + 1) - _DIRECT_NOISE, 0)
        envelope = np.maximum(np.log(highest[1:].max(axis=0) + 1) - _ENVELOPE_NOISE, 0)
        for row in (direct, envelope):
            row[row < ndimage.maximum_filter1d(row, _LOBE_POINTS) - _SKIRT] = 0
        capped = np.minimum(direct, _MOST_PER_LINE) + np.minimum(envelope, _MOST_PER_LINE)
        chance = ndimage.uniform_filter1d(capped, 1 + int(shaft_hz / z.step_hz))
        loudest = z.at(np.outer(self.mains_hz, _HARMONICS)).max(initial=0)
        # The side lobes of a Hann window fall with the sixth power of the distance.
        mains = self._mains(z, bins=max(1.0, (loudest / 30) ** (1 / 6) + 0.5))
        mains &= angle is None
        return Evidence(*(Lines(row[None], z.step_hz) for row in (direct, envelope, chance, mains)))

    def track(self, shaft_hz: float) -> np.ndarray | None:
        """The shaft's angle, from 0 to 1 at even steps of time. None if it turns steadily.

        Every line of a machine moves with its speed, so pieces of the record are slid over one
        another on a logarithmic frequency axis. The result stands only if it sharpens the lines.
        """
        turns = shaft_hz * self.seconds
        clock = np.linspace(0, 1, max(64, int(turns)))
        angle: np.ndarray | None = None
        for piece_turns, step in zip(_PIECE_TURNS, _LARGEST_STEP, strict=True):
            share = min(piece_turns / turns, 0.4)
            centres, shifts = self._slide(angle, share, shaft_hz, step)
            if np.ptp(shifts) < _STEADY:
                break
            speed = np.exp(extended(clock, centres, shifts))
            further = np.append(0, np.cumsum(speed[1:] + speed[:-1]))
            angle = np.interp(clock if angle is None else angle, clock, further / further[-1])
        if angle is None:
            return None
        gain = self._sharpness(angle, shaft_hz) - self._sharpness(None, shaft_hz)
        return angle if np.sort(gain)[-3:].mean() > _LEAST_SHARPENING and gain.sum() > 0 else None

    def _spectra(self, angle: np.ndarray | None, shaft_hz: float) -> Lines:
        return by_rows(
            lambda rows: line_spectra(waves(rows, angle), self.seconds, self.top_hz, shaft_hz),
            self.coefficients,
        )

    def _mains(self, z: Lines, bins: float = 1.5) -> np.ndarray:
        hertz = z.hertz
        width = 2 * bins * z.step_hz + 0.001 * hertz
        found = np.zeros(len(hertz), bool)
        for mains_hz in self.mains_hz:
            found |= near_multiples(hertz, mains_hz, width) & (hertz > mains_hz / 2)
        return found

    def _sharpness(self, angle: np.ndarray | None, shaft_hz: float) -> np.ndarray:
        z = self._spectra(angle, shaft_hz)
        counted = ~self._mains(z) & (z.hertz > shaft_hz / 2)
        return np.asarray(np.log(1 + np.mean(np.square(z.values * counted, dtype=float), axis=1)))

    def _slide(
        self, angle: np.ndarray | None, share: float, shaft_hz: float, step: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The middle of each piece, and the logarithm of its relative speed."""
        tasks = tasks_of(*self.coefficients.shape)
        rows = np.vstack(parallel_map(lambda task: waves(self.coefficients[task], angle), tasks))
        size = fft.next_fast_len(int(share * rows.shape[1]), real=True)
        seconds = self.seconds * size / rows.shape[1]
        starts = np.linspace(0, rows.shape[1] - size, int(2 * rows.shape[1] / size)).astype(int)
        windows = np.lib.stride_tricks.sliding_window_view(rows, size, axis=1)
        hertz = np.exp(np.arange(np.log(0.8 * shaft_hz), np.log(self.top_hz), _LOG_STEP))

        def patterns_of(task: slice) -> np.ndarray:
            z = line_spectra(windows[:, starts[task]], seconds, self.top_hz, 4 * shaft_hz)
            heights = np.maximum(np.log(z.values + 1) - _DIRECT_NOISE, 0).sum(axis=0)
            heights[:, self._mains(z)] = 0
            places, points = hertz / z.step_hz, np.arange(heights.shape[1])
            # A slow line is wide on this axis, and must not count for more on that account.
            weights = np.sqrt(places)
            return np.array([np.interp(places, points, row) * weights for row in heights])

        patterns = parallel_map(patterns_of, tasks_of(len(starts), len(rows) * size))
        shifts = _align(np.vstack(patterns, dtype=np.float32), round(step / _LOG_STEP)) * _LOG_STEP
        smooth = ndimage.median_filter(shifts, 3, mode="nearest")
        return (starts + size / 2) / rows.shape[1], smooth - smooth.mean()


def speed_spread(angle: np.ndarray) -> float:
    """The furthest that the speed strays from its mean, as a share of that."""
    return float(np.abs(np.diff(angle) * (len(angle) - 1) - 1).max())


def _align(patterns: np.ndarray, reach: int) -> np.ndarray:
    """How far each row lies to the right of those before it, within `reach` of its neighbour."""
    points, wide = patterns.shape[1], reach + 1
    margin = points + wide + 2
    template = np.pad(patterns[0], margin)  # the rows so far, each moved back by its shift
    reluctance = 1 - 0.2 * (np.arange(-reach, wide) / reach) ** 2
    shifts = [0.0]
    for pattern in patterns[1:]:
        last = min(max(round(shifts[-1]), -points), points)
        near = template[margin - last - wide : margin - last + points + wide]
        match = np.correlate(near, pattern)[::-1] + 1e-9
        best = 1 + int((match[1:-1] * reluctance).argmax())
        left, top, right = match[best - 1 : best + 2].tolist()
        bend = left - 2 * top + right
        between = min(max((left - right) / (2 * bend), -1), 1) if bend < 0 else 0
        shifts.append(last + best - wide + between)
        first, share = divmod(margin - shifts[-1], 1)
        template[int(first) :][:points] += pattern * (1 - share)
        template[int(first) + 1 :][:points] += pattern * share
    return np.array(shifts)
