"""A shifted fit as figures and warnings, in the caller's units."""

import math
from typing import Literal

import numpy as np

from sigfactor.analyses.shift_nmf.clock import Clock
from sigfactor.analyses.shift_nmf.layout import Synergies
from sigfactor.analyses.shift_nmf.spec import Grid, Histogram, ShiftFindings
from sigfactor.analyses.shift_nmf.verdict import Evidence, judge
from sigfactor.errors import Notice
from sigfactor.solvers.shift_nmf.fit import ShiftedFit
from sigfactor.solvers.shift_nmf.problem import Problem

INLINE_ENTRIES = 2000  # of one matrix in a result

_CURVE_POINTS = 100
_BINS_EACH_SIDE = 10


def findings_of(
    problem: Problem,
    clock: Clock,
    fit: ShiftedFit,
    synergies: Synergies,
    evidence: Evidence,
    plain_vaf: float,
) -> ShiftFindings:
    verdict, statement = judge(evidence)
    shifts, ms, pct = synergies.centred, clock.ms_per_sample, clock.pct_per_sample
    return ShiftFindings(
        model=problem.model,
        shifts_needed=None if verdict == "untested" else verdict == "needed",
        verdict=verdict,
        statement=statement,
        vaf=evidence.vaf,
        plain_vaf=evidence.unshifted_vaf if problem.model == "channel" else plain_vaf,
        unshifted_vaf=evidence.unshifted_vaf,
        next_rank_vaf=evidence.next_rank_vaf,
        test=evidence.test,
        shifts_ms=_inline(shifts * ms) if ms else None,
        shifts_pct=_inline(shifts * pct) if pct else None,
        shifts_samples=None if ms or pct else _inline(shifts),
        gains=None if synergies.gains is None else _inline(synergies.gains),
        max_shift_ms=round(problem.bound * ms, 6) if ms else None,
        max_shift_pct=round(problem.bound * pct, 6) if pct else None,
        max_shift_samples=problem.bound,
        share_at_bound=float(synergies.at_bound.sum() / max(np.isfinite(shifts).sum(), 1)),
        histogram=_histogram(shifts, problem, clock),
        converged=fit.shifted.converged,
        convergence=_convergence(fit),
    )


def notices_of(findings: ShiftFindings, synergies: Synergies, clock: Clock) -> list[Notice]:
    notices = []
    if findings.shifts_needed is False:
        detail = f"{findings.statement} Do not read these shifts as real differences in timing."
        notices.append(Notice("shifts_not_needed", detail))
    if stopped := int(synergies.at_bound.sum()):
        notices.append(
            Notice(
                "shifts_at_bound",
                f"{stopped} of {np.isfinite(synergies.centred).sum()} shifts reach the bound of "
                f"{clock.describe(findings.max_shift_samples)}. Either it is too small, so raise "
                "it or set max_shift_ms to auto, or the shifts stand in for a missing synergy.",
            )
        )
    if not findings.converged:
        detail = "The shifted fit was still changing after max_iter sweeps. Raise max_iter or tol."
        notices.append(Notice("not_converged", detail))
    return notices


def with_nulls(values: np.ndarray) -> Grid:
    """Four significant digits, and None for NaN."""
    return [[None if math.isnan(x) else float(f"{x:.4g}") for x in row] for row in values.tolist()]


def main_unit(clock: Clock) -> tuple[Literal["ms", "pct", "samples"], float]:
    """The unit that shifts were measured in, and a sample's size in it."""
    if clock.pct_per_sample:
        return "pct", clock.pct_per_sample
    return ("ms", clock.ms_per_sample) if clock.ms_per_sample else ("samples", 1)


def _inline(values: np.ndarray) -> Grid | None:
    return with_nulls(values.round(9)) if values.size <= INLINE_ENTRIES else None


def _histogram(shifts: np.ndarray, problem: Problem, clock: Clock) -> Histogram:
    """Bins of whole steps with one centred on zero, across the window or beyond."""
    reach = max(problem.bound, np.abs(np.nan_to_num(shifts)).max())
    width = problem.step * math.ceil(reach / (problem.step * _BINS_EACH_SIDE))
    side = math.ceil(reach / width)
    edges = (np.arange(-side, side + 2) - 0.5) * width
    unit, size = main_unit(clock)
    return Histogram(
        unit=unit,
        edges=(edges * size).round(6).tolist(),
        counts=[np.histogram(own[np.isfinite(own)], edges)[0].tolist() for own in shifts.T],
    )


def _convergence(fit: ShiftedFit) -> list[float]:
    start, sweeps = fit.unshifted.objective, fit.shifted.history
    # A winner can set out from behind the unshifted fit. Its curve begins where it overtakes.
    curve = np.r_[start, sweeps[(sweeps <= start).argmax() :]]
    points = np.linspace(0, len(curve) - 1, min(len(curve), _CURVE_POINTS)).round().astype(int)
    return list(curve[points].round(9).tolist())
