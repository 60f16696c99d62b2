"""One group of a finished analysis, in the form in which it can be set against another."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sigfactor.analyses.nmf.spec import FitSpec
from sigfactor.analyses.outcome import Earlier
from sigfactor.analyses.synergies.channels import FEWEST_MUSCLES
from sigfactor.analyses.synergies.findings import Group, GroupName, Symmetry
from sigfactor.analyses.synergies.groups import fit_freely, mean_cycle
from sigfactor.analyses.synergies.matching import matches_of, unit_columns
from sigfactor.analyses.synergies.pieces import Pieces
from sigfactor.analyses.synergies.sides import key_of
from sigfactor.analyses.synergies.spec import SynergiesResult
from sigfactor.errors import InputError, listing


@dataclass(frozen=True, slots=True)
class Limb:
    name: GroupName
    muscles: list[str]  # without the side
    W: np.ndarray | None  # None if its own weights have yet to be fitted
    tvaf1: float
    cycle: np.ndarray | None  # the mean activations; None without cycles, or until fitted
    cyclic: bool
    spec: FitSpec
    pieces: Callable[[], Pieces]  # read only when they are needed
    refitted: bool = False

    @property
    def weights(self) -> np.ndarray:
        assert self.W is not None, "`on` fits them"
        return self.W

    def on(self, muscles: Sequence[str]) -> Self:
        """With these muscles, in this order. If that leaves any out, it is fitted again."""
        rows = rows_of(muscles, self.muscles)

        def pieces() -> Pieces:
            return self.pieces().of_muscles(rows)

        fewer = len(rows) < len(self.muscles)
        if self.W is not None and not fewer:
            return replace(self, muscles=list(muscles), W=self.W[rows], pieces=pieces)
        capped = {
            name: value and min(value, len(rows))
            for name, value in self.spec.model_dump(include={"rank", "min_rank"}).items()
        }
        spec = self.spec.model_copy(update=capped)
        fit = fit_freely(pieces().matrix(), spec, cyclic=self.cyclic)
        return replace(
            self,
            muscles=list(muscles),
            W=fit.W,
            tvaf1=fit.tvaf1,
            cycle=mean_cycle(fit.H) if self.cyclic else None,
            pieces=pieces,
            refitted=fewer,
        )


def limb_of(group: Group, spec: FitSpec, arrays: Mapping[str, np.ndarray]) -> Limb:
    return Limb(
        name=group.name,
        muscles=group.bare_muscles,
        W=None if group.weights_fixed else unit_columns(np.array(group.weights)),
        tvaf1=group.tvaf1,
        cycle=np.array(group.activations) if group.cycles else None,
        cyclic=bool(group.cycles),
        spec=spec,
        pieces=lambda: Pieces.stored(arrays, group.name, averaged=group.cutting.averaged),
    )


def limbs_of(job: Earlier) -> list[Limb]:
    assert isinstance(job.result, SynergiesResult)
    assert isinstance(job.spec, FitSpec)
    return [limb_of(group, job.spec, job.arrays) for group in job.result.groups]


def rows_of(wanted: Sequence[str], muscles: Sequence[str]) -> list[int]:
    rows = {key: row for row, key in enumerate(_keys(muscles))}
    return [rows[key] for key in _keys(wanted)]


def shared_muscles(first: Sequence[str], *others: Sequence[str]) -> list[str]:
    """Those of `first` that all the others have, however they spell them."""
    shared = set(_keys(first)).intersection(*map(_keys, others))
    return [name for name, key in zip(first, _keys(first), strict=True) if key in shared]


def unshared_muscles(shared: Sequence[str], *sets: Sequence[str]) -> list[str]:
    names = {key: name for each in sets for key, name in zip(_keys(each), each, strict=True)}
    kept = set(_keys(shared))
    return [name for key, name in names.items() if key not in kept]


def require_shared(first: Sequence[str], other: Sequence[str], whose: str) -> list[str]:
    shared = shared_muscles(first, other)
    if len(shared) < FEWEST_MUSCLES:
        raise InputError(
            "too_few_shared_muscles",
            f"{whose} share {len(shared)} muscles, and need {FEWEST_MUSCLES}. One has "
            f"{listing(first, most=16)}; the other has {listing(other, most=16)}. Give them the "
            "same names with the reading option rename.",
        )
    return shared


def symmetry_of(left: Limb, right: Limb) -> Symmetry | None:
    muscles = shared_muscles(left.muscles, right.muscles)
    if len(muscles) < FEWEST_MUSCLES:
        return None
    left, right = left.on(muscles), right.on(muscles)
    matches = matches_of(left.weights, right.weights, left.cycle, right.cycle)
    return Symmetry(
        muscles=muscles,
        refitted=left.refitted or right.refitted,
        similarity=round(float(np.mean([match.cosine for match in matches])), 4),
        matches=matches,
        tvaf1_difference=round(left.tvaf1 - right.tvaf1, 4),
    )


def _keys(muscles: Sequence[str]) -> list[tuple[str, int]]:
    """Two names that are spelt alike are told apart by their order."""
    seen: Counter[str] = Counter()
    keys = []
    for key in map(key_of, muscles):
        keys.append((key, seen[key]))
        seen[key] += 1
    return keys
