"""Takes one group of muscles from its envelopes to its findings."""

from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.outcome import Earlier, Progress, part
from sigfactor.analyses.synergies.artifacts import arrays_of, tables_of
from sigfactor.analyses.synergies.assembly import Assembled, assemble
from sigfactor.analyses.synergies.envelopes import dominant
from sigfactor.analyses.synergies.findings import Exclusion, Group, Task, Timing
from sigfactor.analyses.synergies.grouping import Members
from sigfactor.analyses.synergies.groups import (
    GroupFit,
    activations_of,
    fit_freely,
    with_weights,
)
from sigfactor.analyses.synergies.protocol import require_same_protocol
from sigfactor.analyses.synergies.reference import given_for
from sigfactor.analyses.synergies.shifts import shift_group
from sigfactor.analyses.synergies.spans import spans_for
from sigfactor.analyses.synergies.spec import SynergiesSpec
from sigfactor.analyses.synergies.timing import timing_of
from sigfactor.analyses.synergies.trials import Trials
from sigfactor.analyses.synergies.validation import validate
from sigfactor.errors import Notice
from sigfactor.reports.exports import Table

_MOST_LISTED = 50  # cycles that were left out; the table has all


@dataclass(frozen=True, slots=True)
class Analysed:
    group: Group
    arrays: dict[str, np.ndarray]
    tables: dict[str, Table]
    excluded: list[Exclusion]
    warnings: list[Notice]


def analyse_group(
    members: Members,
    trials: Trials,
    spec: SynergiesSpec,
    reference: Earlier | None,
    progress: Progress,
    *,
    alone: bool,
) -> Analysed:
    """`alone` says that the job has no other group."""
    excluded: list[Exclusion] = []
    if given := reference and given_for(members, reference, spec):
        members, excluded = given.narrow(members)
    data = assemble(members, trials, spans_for(members, trials, spec, alone=alone), spec)
    members, V = data.members, data.pieces.matrix()
    warnings = [*data.warnings, *_scale_warnings(V, members.muscles)]

    cyclic = bool(data.cycles)
    fit = fit_freely(V, spec, part(progress, 0, 0.3), cyclic=cyclic, muscles=members.muscles)
    if given:
        protocol = trials.processing, data.cutting
        require_same_protocol(protocol, given.protocol, ("this job", "the reference"))
        W, notices = given.weights_for(members)
        fit = with_weights(fit, V, W)
        warnings += notices
    warnings += fit.sweep.warnings

    group, arrays = _describe(data, fit, spec, fixed=bool(given)), arrays_of(data, fit)
    validated = 0.5 if spec.shift else 1  # the share of the work by then
    if spec.validates:
        lowpass_hz, rest = trials.processing.lowpass_hz, part(progress, 0.3, validated)
        checked = validate(data, fit, spec, lowpass_hz, rest, fixed=bool(given))
        group = group.model_copy(update={"validation": checked.validation})
        arrays |= checked.arrays
        warnings += checked.warnings
    if spec.shift:
        moved = shift_group(data, fit.W, spec.shift, spec, part(progress, validated, 1))
        group = group.model_copy(update={"shift": moved.shifted})
        arrays |= moved.arrays
        warnings += moved.warnings

    return Analysed(
        group,
        {f"{group.name}_{name}": array for name, array in arrays.items()},
        {f"{group.name}_{name}": table for name, table in tables_of(group, data, fit).items()},
        [*excluded, *data.excluded],
        warnings,
    )


def _describe(data: Assembled, fit: GroupFit, spec: SynergiesSpec, *, fixed: bool) -> Group:
    sweep = fit.sweep
    return Group(
        name=data.members.name,
        muscles=data.members.muscles,
        bare_muscles=data.members.bare,
        cycles=len(data.cycles),
        cutting=data.cutting,
        task=_task(data, spec),
        left_out=data.left_out[:_MOST_LISTED],
        rank=sweep.rank,
        n90=fit.n90,
        tvaf1=fit.tvaf1,
        vaf=sweep.vaf,
        r2=sweep.r2,
        muscle_vaf=np.nan_to_num(sweep.channel_vaf).round(4).tolist(),
        weights=sweep.W.round(4).tolist(),
        weights_fixed=fixed,
        activations=activations_of(fit.H, cyclic=bool(data.cycles)),
        timing=_timing(data, fit, spec),
        validation=None,
        shift=None,
        converged=sweep.converged,
        iterations=sweep.iterations,
        curve=sweep.curve,
        picks=sweep.picks,
    )


def _task(data: Assembled, spec: SynergiesSpec) -> Task:
    if spec.task != "auto":
        return spec.task
    return "other" if spec.segments else "gait" if data.cutting.cut == "strides" else "unknown"


def _timing(data: Assembled, fit: GroupFit, spec: SynergiesSpec) -> Timing | None:
    if not data.cycles:
        return None
    starts = {cycle.bounds_s[0] for cycle in data.cycles}
    periodic = not spec.segments or any(cycle.bounds_s[-1] in starts for cycle in data.cycles)
    return timing_of(fit.H, data.cycles, data.cutting, periodic=periodic or spec.task == "gait")


def _scale_warnings(V: np.ndarray, muscles: list[str]) -> list[Notice]:
    if (loud := dominant(V)) is None:
        return []
    detail = (
        f"{muscles[loud]} peaks at over five times the typical muscle, so it dominates the fit. "
        "To scale each muscle to its peak, leave normalization and input_kind at their defaults."
    )
    return [Notice("uneven_scales", detail)]
