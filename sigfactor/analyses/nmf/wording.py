"""What the report of `nmf` says, and the sentences on fitting that other analyses share."""

from collections.abc import Sequence

from sigfactor.analyses.nmf.spec import CurvePoint, FitSpec, NmfResult, NmfSpec, RankPicks
from sigfactor.reports.document import Facts
from sigfactor.reports.words import counted, percent, sentences

TITLE = "Non-negative matrix factorisation"
CLINICAL = False

_ALGORITHMS = {
    "hals": "extrapolated hierarchical alternating least squares",
    "mult": "multiplicative updates",
    "als": "alternating least squares, clipped at zero",
}
_LOSSES = {
    "frobenius": "the sum of squared errors",
    "kl": "the Kullback-Leibler divergence",
    "is": "the Itakura-Saito divergence",
}
_FIXED = "The weights W are those of an earlier fit, and only the activations H were fitted."
BASELINE = "Each channel's minimum was subtracted first."
VAF = "The variance accounted for (VAF) is 1 minus the squared error over the sum of squares."


def finding(spec: NmfSpec, result: NmfResult) -> str:
    explain = "explains" if result.rank == 1 else "explain"
    above = " above their baseline" if result.baseline_subtracted else ""
    return sentences(
        f"{counted(result.rank, 'component')} {explain} {percent(result.vaf)} of the data{above} "
        f"(VAF; R² {percent(result.r2)}).",
        _FIXED if result.weights_fixed else why_this_rank(spec, result.picks),
        not result.converged and "The fit had not converged.",
    )


def why_this_rank(spec: FitSpec, picks: RankPicks) -> str:
    if spec.rank:
        return "That number was given, not chosen from the data."
    if getattr(picks, spec.rank_rule) is None:
        return f"No rank met the rule: {rank_rule(spec)}."
    return f"That is {rank_rule(spec)}."


def rank_rule(spec: FitSpec) -> str:
    if spec.rank_rule == "elbow":
        return "the rank at the sharpest bend of the curve of fit against rank"
    if spec.rank_rule == "linear_fit":
        return "the lowest rank from which the R² curve is a straight line"
    floor = spec.channel_vaf_floor
    return f"the lowest rank with a VAF of {100 * spec.vaf_threshold:g}%" + (
        f" overall and {100 * floor:g}% in every channel" if floor else ""
    )


def how_fitted(spec: FitSpec, curve: Sequence[CurvePoint] = ()) -> str:
    tried = f"Ranks {curve[0].rank} to {curve[-1].rank} were fitted. " if len(curve) > 1 else ""
    return sentences(
        f"The fit used {_ALGORITHMS[spec.algorithm]} and kept the best of "
        f"{counted(spec.starts, 'start')} (seed {spec.seed}), with a tolerance of {spec.tol:g} "
        f"and at most {counted(spec.max_iter, 'iteration')}.",
        VAF,
        f"The rank was fixed at {spec.rank}."
        if spec.rank
        else f"{tried}The rule for the rank was {rank_rule(spec)}.",
    )


def methods(spec: NmfSpec, result: NmfResult) -> str:
    if result.weights_fixed:
        return sentences(
            "The matrix V (channels by samples) was approximated as V = W H by non-negative least "
            "squares.",
            _FIXED,
            result.baseline_subtracted and "Each channel's baseline was subtracted first.",
            VAF,
        )
    return sentences(
        "The matrix V (channels by samples) was factorised as V = W H, with W and H non-negative, "
        f"by minimising {_LOSSES[spec.loss]}.",
        result.baseline_subtracted and BASELINE,
        how_fitted(spec, result.curve),
        "The columns of W were scaled to unit length.",
        f"The final fit {'converged' if result.converged else 'was stopped'} after "
        f"{counted(result.iterations, 'iteration')}.",
    )


def tables(spec: NmfSpec, result: NmfResult) -> list[Facts]:
    rows = [
        [
            f"{point.rank}{' (chosen)' * (point.rank == result.rank)}",
            *map(percent, (point.vaf, point.r2, point.lowest_channel_vaf)),
            "yes" if point.converged else "no",
        ]
        for point in result.curve
    ]
    return [Facts("Fit by rank", ["Rank", "VAF", "R²", "Worst channel's VAF", "Converged"], rows)]
