"""What the report of `shift_nmf` says, and the parts of it that `synergies` shares."""

from sigfactor.analyses.nmf.wording import BASELINE, how_fitted
from sigfactor.analyses.shift_nmf.spec import (
    ShiftFindings,
    ShiftNmfResult,
    ShiftNmfSpec,
    ShiftOptions,
)
from sigfactor.reports.document import Facts
from sigfactor.reports.words import counted, number, percent, sentences

TITLE = "Synergies with time shifts"
CLINICAL = False

UNITS = {"ms": "ms", "pct": "% of the cycle", "samples": "samples"}
_MODELS = {
    "channel": "each channel followed each synergy with a delay of its own",
    "trial": "each synergy had a shift and a gain of its own in each trial",
}


def finding(spec: ShiftNmfSpec, result: ShiftNmfResult) -> str:
    synergies = counted(result.rank, "synergy", "synergies")
    return f"{result.statement} The fit has {synergies}, with a shift for each {result.model}."


def bound_of(found: ShiftFindings) -> float:
    """The largest shift allowed, in the unit of the histogram."""
    return float(getattr(found, f"max_shift_{found.histogram.unit}"))


def how_shifted(options: ShiftOptions, found: ShiftFindings) -> str:
    return sentences(
        f"In the shifted model, {_MODELS[found.model]}, of at most {number(bound_of(found))} "
        f"{UNITS[found.histogram.unit]} either way, under an L2 penalty of {options.penalty:g}.",
        "Shifts were called needed only if they beat the same model without shifts, one more "
        "synergy without shifts, and two nulls: channels rolled apart in time, and the unshifted "
        f"fit plus its rolled residual (up to {options.permutations} draws each)."
        if found.test
        else "The shifts were not tested against chance.",
    )


def methods(spec: ShiftNmfSpec, result: ShiftNmfResult) -> str:
    return sentences(
        f"The data ({counted(result.trials, 'trial')}) were first factorised by plain "
        "non-negative matrix factorisation.",
        result.baseline_subtracted and BASELINE,
        how_fitted(spec),
        how_shifted(spec, result),
    )


def shift_table(found: ShiftFindings, title: str) -> Facts:
    rows = [
        ["VAF with shifts", percent(found.vaf)],
        ["VAF without shifts", percent(found.unshifted_vaf)],
        ["VAF of one more synergy, without shifts", percent(found.next_rank_vaf)],
        ["Shifts that reach the bound", percent(found.share_at_bound, 0)],
    ]
    if test := found.test:
        rows += [
            ["p against channels that share no drive", number(test.coordination.p_value, 2)],
            ["p against noise with no shifts", number(test.timing.p_value, 2)],
        ]
    return Facts(title, ["Figure", "Value"], rows)


def tables(spec: ShiftNmfSpec, result: ShiftNmfResult) -> list[Facts]:
    return [shift_table(result, "Were shifts needed?")]
