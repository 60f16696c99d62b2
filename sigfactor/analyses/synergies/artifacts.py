"""The arrays and tables of one group, each named after it."""

import numpy as np

from sigfactor.analyses.synergies.groups import GroupFit, rounded
from sigfactor.reports.exports import Table


def arrays_of(
    fit: GroupFit, V: np.ndarray, scales: np.ndarray, times_s: np.ndarray | None
) -> dict[str, np.ndarray]:
    arrays = {
        "W": fit.sweep.W,
        "H": fit.sweep.H,
        "muscles": np.array(fit.group.muscles),
        "envelopes": V,
        "scales": scales,
    }
    if times_s is not None:
        arrays["times_s"] = times_s
    return {f"{fit.group.name}_{name}": array for name, array in arrays.items()}


def tables_of(fit: GroupFit, times_s: np.ndarray | None) -> dict[str, Table]:
    group, H = fit.group, fit.sweep.H
    synergies = [f"synergy_{index}" for index in range(group.rank)]
    clock = "sample" if times_s is None else "time_s"
    ticks = np.arange(H.shape[1]) if times_s is None else times_s.round(6)
    by_muscle = zip(group.muscles, group.weights, group.muscle_vaf, strict=True)
    by_time = zip(ticks.tolist(), *rounded(H, digits=6).tolist(), strict=True)
    tables = {
        "weights": Table(
            ["muscle", *synergies, "vaf"], [[name, *row, vaf] for name, row, vaf in by_muscle]
        ),
        "activations": Table([clock, *synergies], list(by_time)),
        "curve": Table(
            ["rank", "vaf", "r2", "lowest_muscle_vaf"],
            [[point.rank, point.vaf, point.r2, point.lowest_channel_vaf] for point in group.curve],
        ),
    }
    return {f"{group.name}_{name}": table for name, table in tables.items()}
