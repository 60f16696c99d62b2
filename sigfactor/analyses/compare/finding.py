"""Puts a comparison into words."""

from sigfactor.analyses.compare.spec import Combination, GroupComparison
from sigfactor.errors import listing

_USUAL_SDS = 2.0


def finding_of(done: GroupComparison, min_change: float | None) -> str:
    lead = _against_cohort(done) if done.reference == "cohort" else _against_visit(done, min_change)
    merged = (f"Synergy {x.synergy} merges the reference's {_parts(x)}." for x in done.merged)
    split = (
        f"The reference's synergy {x.synergy} is split into {_parts(x)}." for x in done.fractionated
    )
    return " ".join([lead, *merged, *split])


def _against_cohort(done: GroupComparison) -> str:
    figures = f"tVAF1 {done.tvaf1:.3f} against {done.reference_tvaf1:.3f}"
    if done.walk_dmc is not None:
        figures = f"walk-DMC {done.walk_dmc:.0f}, {figures}"
    if not done.reference_tvaf1_sd:
        return f"The controls have no spread to judge by ({figures})."
    if abs(done.tvaf1_change) <= _USUAL_SDS * done.reference_tvaf1_sd:
        return f"Control is within two SD of the controls' ({figures})."
    way = "simpler" if done.tvaf1_change > 0 else "more complex"
    return f"Control is {way} than in the controls, by over two SD ({figures})."


def _against_visit(done: GroupComparison, min_change: float | None) -> str:
    figures = f"tVAF1 went from {done.reference_tvaf1:.3f} to {done.tvaf1:.3f}"
    if done.change is None:
        return f"{figures}. Without min_change, that cannot be told from the electrodes' placing."
    if done.change != "none":
        return f"Control has become {done.change.replace('_', ' ')}: {figures}."
    small = abs(done.tvaf1_change) <= (min_change or 0)
    within = f"min_change ({min_change:g})" if small else "the variation between strides"
    return f"No real change: {figures}, which is within {within}."


def _parts(combination: Combination) -> str:
    *first, last = combination.parts
    return f"{listing(first)} and {last}"
