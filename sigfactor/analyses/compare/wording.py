"""What the report of `compare` says."""

from sigfactor.analyses.compare.spec import CompareResult, CompareSpec, GroupComparison
from sigfactor.reports.document import Facts
from sigfactor.reports.words import MISSING, fixed, sentences, series

TITLE = "Synergies against a reference"
CLINICAL = True


def finding(spec: CompareSpec, result: CompareResult) -> str:
    return " ".join(
        group.finding if group.name == "all" else f"{group.name.title()} side: {group.finding}"
        for group in result.groups
    )


def methods(spec: CompareSpec, result: CompareResult) -> str:
    groups = result.groups
    against = (
        "a cohort's typical synergies" if groups[0].reference == "cohort" else "another visit's"
    )
    return sentences(
        f"The subject's muscle synergies were set against {against}, on the muscles that both "
        f"had: {series(dict.fromkeys(m for group in groups for m in group.muscles), 40)}.",
        any(group.refitted for group in groups) and "They were fitted again on those muscles.",
        "Synergies were paired one to one, for the highest sum of cosines between weights.",
        "Merging and splitting were sought by non-negative least squares, among parts with a "
        f"coefficient above {spec.min_coefficient:g} and sums with a cosine of at least "
        f"{spec.min_cosine:g}.",
        "tVAF1 is the variance accounted for by one synergy.",
        any(group.tvaf1_change_interval for group in groups)
        and "Its 95% interval comes from a bootstrap over cycles, and does not cover the placing "
        "of the electrodes.",
        any(group.walk_dmc is not None for group in groups)
        and "Walk-DMC is 100 + 10 (controls' mean tVAF1 − subject's tVAF1) / controls' SD.",
        "The reports of the input jobs give the processing of the EMG.",
    )


def tables(spec: CompareSpec, result: CompareResult) -> list[Facts]:
    header = ["Muscles", "Synergies (reference)", "Mean cosine", "tVAF1 (reference)",
              "Change (95% interval)", "Walk-DMC (95% interval)"]  # fmt: skip
    combined = [
        [group.name, f"{whole} {x.synergy}", f"{parts} {series(x.parts)}", fixed(x.cosine)]
        for group in result.groups
        for found, whole, parts in (
            (group.merged, "subject's", "reference's"),
            (group.fractionated, "reference's", "subject's"),
        )
        for x in found
    ]
    return [
        Facts("Summary", header, list(map(_summary, result.groups))),
        Facts("Merged and split synergies", ["Muscles", "Synergy", "Made of", "Cosine"], combined),
    ]


def _summary(group: GroupComparison) -> list[str]:
    return [
        group.name,
        f"{group.rank} ({group.reference_rank})",
        fixed(group.similarity),
        f"{fixed(group.tvaf1, 3)} ({fixed(group.reference_tvaf1, 3)})",
        _within(group.tvaf1_change, group.tvaf1_change_interval, 3),
        MISSING if group.walk_dmc is None else _within(group.walk_dmc, group.walk_dmc_interval, 0),
    ]


def _within(value: float, interval: tuple[float, float] | None, decimals: int) -> str:
    ends = f" ({' to '.join(fixed(end, decimals) for end in interval)})" if interval else ""
    return fixed(value, decimals) + ends
