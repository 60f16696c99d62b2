"""What a sample stands for, and the shift window in samples."""

import math
from dataclasses import dataclass

from sigfactor.analyses.shift_nmf.spec import LARGEST_SHIFT, ShiftOptions
from sigfactor.errors import InputError, Notice
from sigfactor.solvers.shift_nmf.problem import SHORTEST_PIECE

_USUAL_MS = {"channel": 50, "trial": 100}
_USUAL_PCT = {"channel": 5, "trial": 10}
_PILOT = 3  # times the usual window, for the fit from which `auto` takes its own
_ROUNDING = 1e-6  # samples


@dataclass(frozen=True, slots=True)
class Clock:
    """Either, both or neither may be known. For cycles, the time is that of the mean one."""

    ms_per_sample: float | None = None
    pct_per_sample: float | None = None  # only for time-normalised cycles

    def describe(self, samples: int) -> str:
        if self.ms_per_sample:
            return f"{samples * self.ms_per_sample:.4g} ms ({samples} samples)"
        if self.pct_per_sample:
            return f"{samples * self.pct_per_sample:.3g}% of the cycle ({samples} samples)"
        return f"{samples} samples"


def shift_bound(options: ShiftOptions, clock: Clock, length: int) -> tuple[int, list[Notice]]:
    """The largest shift in samples, for trials of this length. For `auto`, that of its pilot."""
    cycle = round(100 / clock.pct_per_sample) if clock.pct_per_sample else length
    length = min(length, cycle)
    longest = min(length // SHORTEST_PIECE, LARGEST_SHIFT)
    if not longest:
        raise InputError(
            "shift_window_too_long",
            f"The longest unbroken run of data is {clock.describe(length)}, too short for any "
            "shift. Check the reading options start_s, end_s and layout.",
        )
    bound, notices = _asked(options, clock), []
    if bound is None:
        bound = _usual(options, clock, length) * (_PILOT if options.max_shift_ms else 1)
        if bound > longest and not options.max_shift_ms:
            notices.append(
                Notice(
                    "shift_window_reduced",
                    f"The usual shift window of {clock.describe(bound)} is too long for "
                    f"{clock.describe(length)} of data. {clock.describe(longest)} was used.",
                )
            )
        bound = min(bound, longest)
    if bound > longest:
        raise InputError(
            "shift_window_too_long",
            f"The largest shift is {clock.describe(bound)}, but a trial, cycle or unbroken run of "
            f"{clock.describe(length)} allows {clock.describe(longest)}: a quarter of it, and no "
            f"more than {LARGEST_SHIFT} samples. Lower the largest shift, or check the rate.",
        )
    if bound < options.search_step:
        raise InputError(
            "shift_window_too_short",
            f"The largest shift is less than one search step of "
            f"{clock.describe(options.search_step)}, so nothing could shift. Raise it, lower "
            "search_step, or check the rate.",
        )
    return bound, notices


def _asked(options: ShiftOptions, clock: Clock) -> int | None:
    if isinstance(options.max_shift_ms, float):
        if not clock.ms_per_sample:
            raise InputError(
                "rate_required",
                "max_shift_ms needs a sampling rate, and these data have none. Give the reading "
                "option rate_hz, or use max_shift_samples (max_shift_pct for time-normalised "
                "cycles).",
            )
        return _whole(options.max_shift_ms / clock.ms_per_sample)
    if options.max_shift_pct:
        if not clock.pct_per_sample:
            raise InputError(
                "cycles_required",
                "max_shift_pct needs time-normalised cycles, and these data are not known to be "
                "any. Use max_shift_ms, or for shift_nmf set time_normalised and trial_samples.",
            )
        return _whole(options.max_shift_pct / clock.pct_per_sample)
    return options.max_shift_samples


def _usual(options: ShiftOptions, clock: Clock, length: int) -> int:
    ms, pct = _USUAL_MS[options.model], _USUAL_PCT[options.model]
    if clock.pct_per_sample:
        samples = pct / clock.pct_per_sample
    elif clock.ms_per_sample:
        samples = ms / clock.ms_per_sample
    else:
        samples = min(ms, pct * length / 100)
    return max(_whole(samples), 1)


def _whole(samples: float) -> int:
    return math.floor(min(samples, 1e15) + _ROUNDING)
