"""Reads a rate, and the gaps in it, from a column of times."""

import math
from dataclasses import dataclass

import numpy as np

from sigfactor.recording import Gap


@dataclass(frozen=True, slots=True)
class Ticks:
    """An even clock fitted to some times, in their own unit."""

    step: float
    gaps: tuple[Gap, ...]
    worst_error: float  # the farthest that a time lies from the even clock
    resolution: float  # the usual step between different times; above `step` if they are rounded
    doubt: float  # the share by which rounding and jitter may have moved `step`

    @property
    def even(self) -> bool:
        return self.worst_error <= 1.5 * max(self.step, self.resolution)

    def rate(self, seconds_per_unit: float) -> float:
        """The roundest rate that the times allow: 1000, and not 999.99999997."""
        rate = 1 / self.step / seconds_per_unit
        rounded = (float(f"{rate:.{digits}g}") for digits in range(1, 18))
        return next(r for r in rounded if abs(r - rate) <= self.doubt * rate)


def fit_ticks(times: np.ndarray) -> Ticks | None:
    """`times` are finite and never fall. None if they stand still or are past all reason."""
    steps = np.diff(times)
    moves = steps.copy() if steps.all() else steps[steps > 0]
    if not moves.size or not 1e-100 < float(moves.max()) < 1e100:
        return None
    moves.partition(middle := (len(moves) - 1) // 2)
    usual = float(moves[middle])
    skips = _skips(steps, usual)
    firsts, lasts = np.append(0, skips + 1), np.append(skips, len(steps))
    # Rounded times make single steps unreliable, so the rate comes from whole stretches.
    spans, counts = times[lasts] - times[firsts], lasts - firsts
    if len(moves) < len(steps) / 2:
        spans, counts = _between_moves(times, firsts, lasts)
    step = float(spans.sum() / max(counts.sum(), 1))
    if not step > 1e-100:
        return None
    errors = np.arange(len(times), dtype=float)
    errors *= -step
    errors += times
    above, below = (extreme.reduceat(errors, firsts) for extreme in (np.maximum, np.minimum))
    worst = float(np.maximum(above - errors[firsts], errors[firsts] - below).max())
    doubt = min(max(worst * math.sqrt(len(spans)) / float(spans.sum()), 1e-12), 1e-3)
    lost = np.clip(np.rint(steps[skips] / step) - 1, 1, 1e15)
    gaps = tuple(Gap(int(at) + 1, int(count)) for at, count in zip(skips, lost, strict=True))
    return Ticks(step, gaps, worst, usual, doubt)


def _between_moves(
    times: np.ndarray, firsts: np.ndarray, lasts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where many rows share a stamp, the first and last of a stretch cover only part of theirs."""
    moves = np.flatnonzero(np.diff(times)) + 1
    low, high = (np.searchsorted(moves, ends, "right") for ends in (firsts, lasts))
    starts, ends = moves[low[low < high]], moves[high[low < high] - 1]
    return times[ends] - times[starts], ends - starts


def _skips(steps: np.ndarray, usual: float) -> np.ndarray:
    """The steps in which samples are lost."""
    jitter = float(np.median(np.abs(steps[:10_000] - usual)))
    # Just over a half, or floating-point noise would decide a step of 3 ms among steps of 2 ms.
    long = np.flatnonzero(steps > usual + min(max(0.501 * usual, 5 * jitter), 1.5 * usual))
    doubles = long[steps[long] < 2.5 * usual]
    if len(doubles) > 3:
        # Rounding doubles steps too (750 Hz in whole ms: 1, 1, 2), but often or like clockwork.
        spacing = np.diff(doubles)
        regular = np.mean(np.abs(spacing - np.median(spacing)) <= 1) > 0.9
        if len(doubles) > len(steps) / 10 or (regular and len(doubles) > len(steps) / 100):
            long = np.setdiff1d(long, doubles)
    # A stamp that is merely late is made up for by the steps around it.
    around = steps[np.maximum(long - 1, 0)] + steps[np.minimum(long + 1, len(steps) - 1)]
    return np.asarray(long[steps[long] + around > 3.5 * usual])
