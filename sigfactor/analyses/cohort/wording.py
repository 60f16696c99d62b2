"""What the report of `cohort` says."""

from statistics import median

from sigfactor.analyses.cohort.spec import CohortResult, CohortSpec
from sigfactor.analyses.synergies.wording import how_cut, how_processed, main_muscles
from sigfactor.reports.document import Facts
from sigfactor.reports.words import counted, fixed, percent, sentences, series

TITLE = "Reference cohort"
CLINICAL = True


def finding(spec: CohortSpec, result: CohortResult) -> str:
    typical = counted(len(result.clusters), "typical synergy", "typical synergies")
    limbs = f" ({len(result.limbs)} limbs)" if len(result.limbs) > result.members else ""
    return (
        f"The {result.members} members{limbs} show {typical}, and a median of "
        f"{median(limb.rank for limb in result.limbs):g} each. Their tVAF1 is "
        f"{fixed(result.tvaf1_mean, 3)}, with a standard deviation of {fixed(result.tvaf1_sd, 3)}."
    )


def methods(spec: CohortSpec, result: CohortResult) -> str:
    return sentences(
        f"Muscle synergies of {counted(len(result.limbs), 'limb')} from {result.members} members "
        f"were compared on the muscles that all had: {series(result.muscles, 40)}.",
        how_processed(result.processing),
        how_cut(result.cutting),
        f"Their weights were scaled to unit length and clustered by k-means (seed {spec.seed}).",
        "The number of clusters was given."
        if spec.clusters
        else result.silhouette is not None
        and f"The best silhouette set the number of clusters ({fixed(result.silhouette)}).",
        "Each limb's synergies were paired one to one with the centres, and left unclassified "
        f"below a cosine of {spec.min_cosine:g}.",
        "tVAF1 is the variance accounted for by one synergy.",
    )


def tables(spec: CohortSpec, result: CohortResult) -> list[Facts]:
    clusters = [
        [str(k), main_muscles(result.muscles, c.weights), percent(c.share, 0), fixed(c.cosine)]
        for k, c in enumerate(result.clusters)
    ]
    limbs = [
        [
            str(limb.member) + f" ({limb.group})" * (limb.group != "all"),
            fixed(limb.tvaf1, 3),
            str(limb.rank),
            series(sorted(k for k in limb.clusters if k is not None), 16) or "none",
            str(limb.clusters.count(None)),
        ]
        for limb in result.limbs
    ]
    return [
        Facts("Typical synergies", ["Synergy", "Main muscles", "Limbs", "Mean cosine"], clusters),
        Facts("Members", ["Member", "tVAF1", "Synergies", "Typical ones", "Unclassified"], limbs),
    ]
