"""The arrays and tables of one group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sigfactor.analyses.synergies.assembly import Assembled
from sigfactor.analyses.synergies.findings import POINTS, Group
from sigfactor.analyses.synergies.groups import GroupFit, rounded
from sigfactor.reports.exports import Cell, Table


@dataclass(frozen=True, slots=True)
class _Rows(Sequence[Sequence[Cell]]):
    """A long table, which stays in arrays until it is written."""

    columns: tuple[np.ndarray, ...]

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, index: int | slice) -> Any:
        cells = tuple(column[index].tolist() for column in self.columns)
        return list(zip(*cells, strict=True)) if isinstance(index, slice) else cells

    def __iter__(self) -> Iterator[Sequence[Cell]]:
        yield from self[:]


def arrays_of(data: Assembled, fit: GroupFit) -> dict[str, np.ndarray]:
    arrays = {
        "W": fit.W,
        "H": fit.H,
        "muscles": np.array(data.members.muscles),
        "scales": data.scales,
        **data.pieces.arrays(),
    }
    if data.times_s is not None:
        arrays["times_s"] = data.times_s
    if data.cycles:
        arrays["cycles_s"] = np.array([(c.bounds_s[0], c.bounds_s[-1]) for c in data.cycles])
    return arrays


def tables_of(group: Group, data: Assembled, fit: GroupFit) -> dict[str, Table]:
    synergies = [f"synergy_{index}" for index in range(group.rank)]
    places = _places(data)
    by_muscle = zip(group.muscles, group.weights, group.muscle_vaf, strict=True)
    by_time = _Rows((*places.values(), *rounded(fit.H, digits=6)))
    tables = {
        "weights": Table(
            ["muscle", *synergies, "vaf"], [[name, *row, vaf] for name, row, vaf in by_muscle]
        ),
        "activations": Table([*places, *synergies], by_time),
        "curve": Table(
            ["rank", "vaf", "r2", "lowest_muscle_vaf"],
            [[point.rank, point.vaf, point.r2, point.lowest_channel_vaf] for point in group.curve],
        ),
    }
    if data.cycles or data.left_out:
        tables["cycles"] = _cycle_table(data)
    return tables


def _places(data: Assembled) -> dict[str, np.ndarray]:
    """Where each fitted column lies."""
    pieces = data.pieces
    percent = np.arange(POINTS) * 100 / POINTS
    if pieces.averaged:
        return {"percent": percent}
    places = {"trial": pieces.trial[pieces.piece]} if pieces.trial.any() else {}
    if data.cycles:
        places |= {"cycle": pieces.piece, "percent": np.tile(percent, pieces.count)}
    if data.times_s is not None:
        places["time_s"] = data.times_s.round(6)
    elif not data.cycles:
        places["sample"] = np.arange(len(pieces.piece))
    return places


def _cycle_table(data: Assembled) -> Table:
    kept = [(c.trial, c.bounds_s[0], c.bounds_s[-1], "", "") for c in data.cycles]
    others = [(c.trial, c.start_s, c.end_s, c.reason, ", ".join(c.muscles)) for c in data.left_out]
    rows: list[tuple[Cell, ...]] = [*sorted([*kept, *others])]
    return Table(["trial", "start_s", "end_s", "left_out_for", "muscles"], rows)
