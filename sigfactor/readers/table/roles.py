"""Tells a table's time, counter and identifier columns from its channels."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from sigfactor.readers.table import labels
from sigfactor.readers.table.clock import fit_ticks

Role = Literal["channel", "time", "counter", "identifier"]

_GLANCE = 256  # samples that settle most columns, so that a long one is seldom read in full


def find_roles(
    data: Sequence[np.ndarray], names: Sequence[str], units: Sequence[str | None]
) -> list[Role]:
    """A role for each row of `data`, by its name or else by its values."""
    roles = [
        _by_name(*column, at == 0) for at, column in enumerate(zip(data, names, units, strict=True))
    ]
    open_columns = [at for at, role in enumerate(roles) if role == "channel"]
    # Among ramps, none stands out as the clock.
    if all(rises(data[at]) for at in open_columns):
        return roles
    named = any(names)
    leading = "time" not in roles
    for at, role in enumerate(roles):
        if role != "channel":
            continue
        values, nameless = data[at], labels.is_nameless(names[at])
        timed = units[at] or (labels.mentions_time(names[at]) and _ticks(values))
        if _counts(values, cyclic=leading) and (leading or named) and not timed:
            roles[at] = "counter"
        elif named and nameless and at == 0 and is_whole(values):
            roles[at] = "counter"  # a saved index, even if filtered or shuffled
        elif _hints_at_time(names[at], units[at], leading) and _ticks(values):
            roles[at], leading = "time", False
        else:
            leading = False
    return (
        roles
        if "channel" in roles
        else ["channel" if at in open_columns else role for at, role in enumerate(roles)]
    )


def rises(values: np.ndarray) -> bool:
    """Whether the values never fall, and end above their start."""
    return bool(
        values[-1] > values[0]
        and (values[1:_GLANCE] >= values[: _GLANCE - 1][: len(values) - 1]).all()
        and (values[1:] >= values[:-1]).all()
    )


def _by_name(values: np.ndarray, name: str, unit: str | None, first: bool) -> Role:
    if labels.names_time(name) or (first and name == "t"):
        return "time"
    if _identifies(values, name):
        return "identifier"
    if not labels.names_counter(name):
        return "channel"
    # `index` may be a finger and `N` a force, so the values must agree with the name.
    steps = np.diff(values[~np.isnan(values)])
    if not steps.size:
        return "counter"
    step = np.median(steps)
    even = step > 0 and np.mean(np.abs(steps - step) <= 0.05 * step) > 0.8
    steady = (steps >= 0).all() and is_whole(values)
    return "counter" if even or steady or np.mean(steps == 1) >= 0.45 else "channel"


def _identifies(values: np.ndarray, name: str) -> bool:
    """A person's number may change in each row. That of a trial holds for a run of rows."""
    person = labels.names_person(name)
    if not ((person or labels.names_grouping(name)) and is_whole(values)):
        return False
    return person or 2 * int(np.count_nonzero(np.abs(np.diff(values)) > 0)) < len(values) - 1


def _hints_at_time(name: str, unit: str | None, leading: bool) -> bool:
    return labels.mentions_time(name) or (
        leading and (labels.is_stock_name(name) or labels.seconds_per_unit(name, unit) is not None)
    )


def is_whole(values: np.ndarray) -> bool:
    return not any((np.abs(part - np.rint(part)) > 0).any() for part in (values[:_GLANCE], values))


def _counts(values: np.ndarray, *, cyclic: bool) -> bool:
    """Whether the values go up by one. A `cyclic` counter may skip or start again."""
    share = 0.9 if cyclic else 1
    return len(values) >= (3 if cyclic else 16) and all(
        np.count_nonzero(part[1:] - part[:-1] == 1) / (len(part) - 1) >= share and is_whole(part)
        for part in (values[:_GLANCE], values)
    )


def _ticks(values: np.ndarray) -> bool:
    """Whether the values rise as evenly as only a clock does, rounding, jitter and gaps aside."""
    if len(values) < 4 or not rises(values):
        return False
    ticks = fit_ticks(values.astype(float))
    if ticks is None or len(ticks.gaps) > len(values) / 10:
        return False
    if len(values) < 32:
        return ticks.worst_error <= 2e-3 * ticks.step
    return ticks.even and ticks.resolution < min(20, len(values) / 20) * ticks.step
