"""Whether shifts were needed."""

from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.shift_nmf.spec import LEVEL, NullFigures, ShiftTest, Verdict
from sigfactor.solvers.shift_nmf.nulls import NullTest, NullTests

CLEAR_GAIN = 1e-3  # of VAF


@dataclass(frozen=True, slots=True)
class Evidence:
    rank: int
    vaf: float
    unshifted_vaf: float
    next_rank_vaf: float | None
    test: ShiftTest | None


def summarise(tests: NullTests) -> ShiftTest:
    p_value = max(tests.coordination.p_value, tests.timing.p_value)
    return ShiftTest(
        p_value=p_value,
        significant=p_value <= LEVEL,
        coordination=_figures(tests.coordination),
        timing=_figures(tests.timing),
    )


def _figures(test: NullTest) -> NullFigures:
    return NullFigures(
        observed=round(test.observed, 6),
        null_median=round(float(np.median(test.nulls)), 6),
        null_highest=round(float(test.nulls.max()), 6),
        draws=len(test.nulls),
        p_value=test.p_value,
    )


def judge(evidence: Evidence) -> tuple[Verdict, str]:
    """Shifts are claimed only when no simpler account does as well."""
    vaf, test, rival = evidence.vaf, evidence.test, evidence.next_rank_vaf
    gain = f"the VAF is {vaf:.3f} with them and {evidence.unshifted_vaf:.3f} without"
    if vaf < evidence.unshifted_vaf + CLEAR_GAIN:
        return "no_gain", f"Shifts were not needed: {gain}."
    if test and not test.significant:
        independent = test.coordination.p_value > LEVEL
        null = "channels that share no drive" if independent else "data with noise and no shifts"
        return "chance", (
            f"Shifts were not needed: {gain}, but the same model does as well on {null} "
            f"(p = {test.p_value:.2g})."
        )
    if rival is not None and vaf < rival + CLEAR_GAIN:
        return "missing_synergy", (
            f"Shifts were not needed: {gain}, but {evidence.rank + 1} synergies with no shifts "
            f"reach {rival:.3f}. The shifts may only stand in for a missing synergy, so try rank "
            f"{evidence.rank + 1}."
        )
    if rival is not None:
        gain += f", and one more synergy reaches only {rival:.3f}"
    if test is None:
        return "untested", f"Shifts may be needed: {gain}. They were not tested against chance."
    return "needed", f"Shifts were needed: {gain} (p = {test.p_value:.2g} against chance)."
