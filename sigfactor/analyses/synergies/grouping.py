"""Divides the muscles into the groups that are analysed apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self

from sigfactor.analyses.synergies.channels import FEWEST_MUSCLES
from sigfactor.analyses.synergies.findings import Exclusion, GroupName
from sigfactor.analyses.synergies.sides import Label, hints_at_sides, plain_names, read_sides
from sigfactor.analyses.synergies.spec import Sides, SynergiesSpec
from sigfactor.errors import InputError, Notice, listing
from sigfactor.recording import Side

SIDES: tuple[Side, ...] = ("left", "right")


@dataclass(frozen=True, slots=True)
class Members:
    """The muscles of one group."""

    name: GroupName
    rows: list[int]  # among the muscles of the job
    muscles: list[str]
    bare: list[str]

    def only(self, kept: Sequence[int]) -> Self:
        rows, muscles, bare = self.rows, self.muscles, self.bare
        return type(self)(
            self.name, [rows[i] for i in kept], [muscles[i] for i in kept], [bare[i] for i in kept]
        )


@dataclass(frozen=True, slots=True)
class Grouping:
    groups: list[Members]
    excluded: list[Exclusion]
    warnings: list[Notice]


def group_muscles(muscles: list[str], lost: Sequence[str], spec: SynergiesSpec) -> Grouping:
    """`lost` are the channels already excluded, which the caller may still have given a side."""
    everyone = Members("all", list(range(len(muscles))), muscles, plain_names(muscles))
    if spec.sides == "none":
        return Grouping([everyone], [], [])
    labels = read_sides(muscles, lost)
    if isinstance(spec.sides, Sides):
        labels = _assigned(muscles, labels, lost, spec.sides)

    by_side = {side: [i for i, x in enumerate(labels) if x.side == side] for side in SIDES}
    groups = [
        Members(side, rows, [muscles[i] for i in rows], [labels[i].bare for i in rows])
        for side, rows in by_side.items()
        if len(rows) >= FEWEST_MUSCLES
    ]
    if not groups and isinstance(spec.sides, Sides):
        raise InputError(
            "too_few_muscles",
            f"Synergies need {FEWEST_MUSCLES} muscles on a side, and sides leaves "
            f"{len(by_side['left'])} on the left and {len(by_side['right'])} on the right.",
        )
    if not groups:
        detail = (
            f"The names do not put {FEWEST_MUSCLES} muscles clearly on either side, so all were "
            f"analysed together: {listing(muscles, most=16)}. To part them, give sides."
        )
        unclear = hints_at_sides(muscles) or any(label.side for label in labels)
        return Grouping([everyone], [], [Notice("sides_unclear", detail)] if unclear else [])

    grouped = {row for group in groups for row in group.rows}
    excluded = [
        Exclusion(channel=muscles[row], reason="no_side", detail=_why_ungrouped(label))
        for row, label in enumerate(labels)
        if row not in grouped
    ]
    return Grouping(groups, excluded, [])


def _why_ungrouped(label: Label) -> str:
    if label.side:
        return f"the {label.side} has fewer than {FEWEST_MUSCLES} muscles"
    return "it has no side; give it one in sides, or set sides to none"


def _assigned(
    muscles: list[str], labels: list[Label], lost: Sequence[str], sides: Sides
) -> list[Label]:
    given: dict[str, Side] = {}
    for side in SIDES:
        for pattern in getattr(sides, side):
            names = [name for name in (*muscles, *lost) if _fits(name, pattern)]
            if not names:
                raise InputError(
                    "invalid_sides",
                    f"sides.{side}: {pattern} matches no channel. The muscles are "
                    f"{listing(muscles)}.",
                )
            if twice := [name for name in names if given.setdefault(name, side) != side]:
                raise InputError("invalid_sides", f"sides puts {listing(twice)} on both sides.")
    return [Label(given.get(name), x.bare) for name, x in zip(muscles, labels, strict=True)]


def _fits(name: str, pattern: str) -> bool:
    name, pattern = name.casefold(), pattern.casefold()
    return name == pattern or fnmatchcase(name, pattern)
