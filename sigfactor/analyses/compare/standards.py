"""What a group is set against: a group of another visit, or a cohort."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sigfactor.analyses.cohort.clusters import cluster_synergies
from sigfactor.analyses.cohort.kept import kept_limbs
from sigfactor.analyses.cohort.spec import CohortResult, CohortSpec
from sigfactor.analyses.outcome import Earlier
from sigfactor.analyses.synergies.findings import POINTS, Group, GroupName, Task
from sigfactor.analyses.synergies.limbs import Limb, limbs_of, rows_of
from sigfactor.analyses.synergies.matching import unit_columns
from sigfactor.analyses.synergies.protocol import Protocol
from sigfactor.analyses.synergies.spec import SynergiesResult
from sigfactor.errors import InputError


@dataclass(frozen=True, slots=True)
class Standard:
    """The reference on the shared muscles."""

    W: np.ndarray
    cycle: np.ndarray | None
    tvaf1: float
    tvaf1_sd: float | None  # of a cohort
    limb: Limb | None  # of a visit
    shares: np.ndarray  # of the reference's limbs that have each synergy


@dataclass(frozen=True, slots=True)
class Partner:
    name: Literal[GroupName, "cohort"]
    muscles: list[str]
    protocol: Protocol
    task: Task
    job: Earlier

    def on(self, muscles: list[str]) -> Standard:
        if isinstance(self.job.result, CohortResult):
            return _cohort_on(muscles, self.job)
        limb = next(x for x in limbs_of(self.job) if x.name == self.name).on(muscles)
        everyone = np.ones(limb.weights.shape[1])
        return Standard(limb.weights, limb.cycle, limb.tvaf1, None, limb, everyone)


def partner_of(group: Group, reference: Earlier, *, alone: bool) -> Partner:
    """The same side, or a reference with no side. Two lone groups are paired whatever they are."""
    result = reference.result
    if isinstance(result, CohortResult):
        protocol = result.processing, result.cutting
        return Partner("cohort", result.muscles, protocol, result.task, reference)
    assert isinstance(result, SynergiesResult)
    for other in result.groups:
        if other.name in (group.name, "all") or (alone and len(result.groups) == 1):
            protocol = result.processing, other.cutting
            return Partner(other.name, other.bare_muscles, protocol, other.task, reference)
    raise InputError(
        "groups_differ",
        f"The reference has no group named {group.name}, only "
        f"{' and '.join(other.name for other in result.groups)}. Run both with the same sides.",
    )


def _cohort_on(muscles: list[str], job: Earlier) -> Standard:
    result, spec = job.result, job.spec
    assert isinstance(result, CohortResult)
    assert isinstance(spec, CohortSpec)
    clusters, mean, sd = result.clusters, result.tvaf1_mean, result.tvaf1_sd
    rows = rows_of(muscles, result.muscles)
    if len(muscles) < len(result.muscles):
        limbs = [limb.on(muscles) for limb in kept_limbs(result, job.arrays)]
        clusters, rows = cluster_synergies(limbs, spec).clusters, list(range(len(muscles)))
        tvaf1 = np.array([limb.tvaf1 for limb in limbs])
        mean, sd = float(tvaf1.mean()), float(tvaf1.std(ddof=1))
    cycle = np.array([cluster.activation or [0.0] * POINTS for cluster in clusters])
    return Standard(
        W=unit_columns(np.transpose([cluster.weights for cluster in clusters])[rows]),
        cycle=cycle if cycle.any() else None,
        tvaf1=mean,
        tvaf1_sd=sd,
        limb=None,
        shares=np.array([cluster.share for cluster in clusters]),
    )
