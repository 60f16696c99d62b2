"""Refuses to compare results whose processing differs, which can outweigh an impairment."""

import math
from collections.abc import Sequence

from sigfactor.analyses.synergies.findings import Cutting, Processing, Task
from sigfactor.errors import InputError

_FILTERS = (
    "input_kind",
    "band_low_hz",
    "band_high_hz",
    "band_order",
    "lowpass_hz",
    "lowpass_order",
    "normalization",
)

_SAME_EDGE = 0.02  # a rate worked out from time stamps moves the band's upper edge a little

Protocol = tuple[Processing, Cutting]


def require_same_protocol(first: Protocol, second: Protocol, whose: tuple[str, str]) -> None:
    one, other = _terms(*first), _terms(*second)
    if math.isclose(first[0].band_high_hz or 0, second[0].band_high_hz or 0, rel_tol=_SAME_EDGE):
        other["band_high_hz"] = one["band_high_hz"]
    # Another kind of input brings other filters with it, and is the cause to name.
    names = ["input_kind"] if one["input_kind"] != other["input_kind"] else list(one)
    differences = [
        f"{name} is {one[name]} in {whose[0]} and {other[name]} in {whose[1]}"
        for name in names
        if one[name] != other[name]
    ]
    if differences:
        raise InputError(
            "processing_differs",
            f"These were processed differently, which moves tVAF1 as an impairment does: "
            f"{'; '.join(differences)}. Run them again with one spec.",
        )


def common_task(tasks: Sequence[Task], whose: str) -> Task:
    """Gait only if every one is known to be."""
    if {"gait", "other"} <= set(tasks):
        raise InputError(
            "processing_differs",
            f"{whose} mix gait with another task. If all are of one task, say which with task.",
        )
    return "other" if "other" in tasks else "unknown" if "unknown" in tasks else "gait"


def _terms(processing: Processing, cutting: Cutting) -> dict[str, str]:
    terms = {name: getattr(processing, name) for name in _FILTERS}
    # Rows that were already time-normalised are the same matrix, cut or not.
    whole = cutting.cut in ("record", "rows") and not cutting.averaged
    terms["cycles"] = "none" if whole else "average" if cutting.averaged else "join"
    terms["phase_points"] = cutting.phase_points
    return {
        name: "unset" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
        for name, value in terms.items()
    }
