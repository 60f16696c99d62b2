"""Runs `cohort` on earlier `synergies` jobs."""

from collections.abc import Sequence

import numpy as np

from sigfactor.analyses.cohort.clusters import cluster_synergies
from sigfactor.analyses.cohort.kept import keep
from sigfactor.analyses.cohort.spec import CohortLimb, CohortResult, CohortSpec
from sigfactor.analyses.outcome import Inputs, Outcome, Progress
from sigfactor.analyses.synergies.findings import Group, Processing
from sigfactor.analyses.synergies.limbs import (
    Limb,
    limbs_of,
    require_shared,
    unshared_muscles,
)
from sigfactor.analyses.synergies.protocol import common_task, require_same_protocol
from sigfactor.analyses.synergies.spec import SynergiesResult
from sigfactor.errors import Notice, listing
from sigfactor.reports.exports import Table

_ENOUGH_MEMBERS = 10  # with fewer, the SD is uncertain by over a quarter
_OUTLIER_SDS = 3.5


def run(inputs: Inputs, spec: CohortSpec, progress: Progress) -> Outcome:
    results = [job.result for job in inputs.members if isinstance(job.result, SynergiesResult)]
    groups = [(index, group) for index, each in enumerate(results) for group in each.groups]
    first = results[0].processing, results[0].groups[0].cutting
    muscles = groups[0][1].bare_muscles
    for index, group in groups:
        whose = _named(*groups[0]), _named(index, group)
        require_same_protocol(first, (results[index].processing, group.cutting), whose)
        muscles = require_shared(muscles, group.bare_muscles, f"Member {index} and those before it")
    task = common_task([group.task for _, group in groups], "The members")

    limbs = []
    for limb in (limb for job in inputs.members for limb in limbs_of(job)):
        limbs.append(limb.on(muscles))
        progress(0.8 * len(limbs) / len(groups))
    clustering = cluster_synergies(limbs, spec)
    tvaf1 = np.array([limb.tvaf1 for limb in limbs])

    result = CohortResult(
        members=len(results),
        muscles=muscles,
        tvaf1_mean=float(tvaf1.mean()),
        tvaf1_sd=float(tvaf1.std(ddof=1)),
        clusters=clustering.clusters,
        silhouette=clustering.silhouette,
        limbs=[
            CohortLimb(
                member=index,
                group=limb.name,
                rank=len(own),
                tvaf1=round(limb.tvaf1, 5),
                clusters=own,
            )
            for (index, _), limb, own in zip(groups, limbs, clustering.assigned, strict=True)
        ],
        task=task,
        processing=_filters_only(first[0]),
        cutting=first[1],
    )
    arrays = {"centres": clustering.centres, "muscles": np.array(muscles), **keep(limbs)}
    return Outcome(result, arrays, _tables(result, inputs), _warnings(result, groups, limbs))


def _named(index: int, group: Group) -> str:
    return f"member {index}" + ("" if group.name == "all" else f" ({group.name})")


def _filters_only(processing: Processing) -> Processing:
    own = ("mains_hz", "envelope_rate_hz", "analysed_s", "artefact_s", "rest_s")
    lists: dict[str, object] = {"hum_removed": [], "heartbeat_removed": []}
    return processing.model_copy(update=dict.fromkeys(own) | lists)


def _tables(result: CohortResult, inputs: Inputs) -> dict[str, Table]:
    centres = [cluster.weights for cluster in result.clusters]
    return {
        "centres": Table(
            ["muscle", *(f"cluster_{index}" for index in range(len(centres)))],
            list(zip(result.muscles, *centres, strict=True)),
        ),
        "limbs": Table(
            ["member", "job", "group", "rank", "tvaf1"],
            [
                [x.member, inputs.members[x.member].id, x.group, x.rank, x.tvaf1]
                for x in result.limbs
            ],
        ),
    }


def _warnings(
    result: CohortResult, groups: Sequence[tuple[int, Group]], limbs: Sequence[Limb]
) -> list[Notice]:
    warnings = []
    if unshared := unshared_muscles(result.muscles, *(g.bare_muscles for _, g in groups)):
        detail = (
            f"Not every member has {listing(unshared)}, so all were fitted on the "
            f"{len(result.muscles)} muscles that they share."
        )
        warnings.append(Notice("muscles_differ", detail))
    if result.members < _ENOUGH_MEMBERS:
        detail = (
            f"With {result.members} members, the SD of tVAF1 is rough, and so is every walk-DMC. "
            f"Use {_ENOUGH_MEMBERS} or more."
        )
        warnings.append(Notice("small_cohort", detail))
    tvaf1 = np.array([limb.tvaf1 for limb in limbs])
    distances = np.abs(tvaf1 - np.median(tvaf1))
    far = distances > max(_OUTLIER_SDS * 1.4826 * np.median(distances), 0.05)
    if result.members >= _ENOUGH_MEMBERS and far.any():
        named = (f"{_named(*groups[i])} at {tvaf1[i]:.3f}" for i in np.flatnonzero(far).tolist())
        detail = (
            f"tVAF1 is far from the others' in {listing(named, most=10)}, which widens the SD and "
            "so hides impairment. Check these recordings."
        )
        warnings.append(Notice("cohort_outliers", detail))
    return warnings
