"""Runs `compare` on a `synergies` job and its reference."""

import numpy as np

from sigfactor.analyses.compare.finding import finding_of
from sigfactor.analyses.compare.merging import fractionated, merged
from sigfactor.analyses.compare.spec import Change, CompareResult, CompareSpec, GroupComparison
from sigfactor.analyses.compare.standards import Partner, Standard, partner_of
from sigfactor.analyses.outcome import Earlier, Inputs, Outcome, Progress
from sigfactor.analyses.synergies.findings import Group, Task
from sigfactor.analyses.synergies.limbs import Limb, limbs_of, require_shared, unshared_muscles
from sigfactor.analyses.synergies.matching import matches_of
from sigfactor.analyses.synergies.notices import about
from sigfactor.analyses.synergies.protocol import common_task, require_same_protocol
from sigfactor.analyses.synergies.spec import SynergiesResult
from sigfactor.analyses.synergies.validation import can_resample, interval_of
from sigfactor.errors import InputError, Notice, listing
from sigfactor.reports.exports import Table

_RESAMPLES = 1000
_NO_SPREAD = 1e-4  # of tVAF1, as when one recording is given as every control
_TABLED = ("name", "reference", "tvaf1", "reference_tvaf1", "tvaf1_change", "change", "walk_dmc")


def run(inputs: Inputs, spec: CompareSpec, progress: Progress) -> Outcome:
    (subject,), (reference,) = inputs.members, inputs.references
    assert isinstance(subject.result, SynergiesResult)
    groups = subject.result.groups

    arrays: dict[str, np.ndarray] = {}
    compared, warnings, refusals = [], [], []
    for group, limb in zip(groups, limbs_of(subject), strict=True):
        side = f"{group.name.title()} side" if len(groups) > 1 else None
        try:
            partner, task, muscles = _common_ground(group, subject.result, reference)
        except InputError as refusal:
            # One leg's trouble, such as having no cycle, should not cost the other's answer.
            refusals.append(refusal)
            warnings += about(side, [Notice("group_not_compared", refusal.detail)])
            continue
        own, standard = limb.on(muscles), partner.on(muscles)
        compared.append(_compare(own, standard, partner, task, spec))
        warnings += about(side, _doubts(group, partner, compared[-1], task))
        named = {
            "W": own.weights,
            "reference_W": standard.W,
            "activations": own.cycle,
            "reference_activations": standard.cycle,
            "muscles": np.array(muscles),
        }
        arrays |= {f"{group.name}_{name}": x for name, x in named.items() if x is not None}
        progress(len(compared) / len(groups))
    if not compared:
        raise refusals[0]
    header = [*_TABLED, "finding"]
    table = Table(header, [[getattr(done, name) for name in header] for done in compared])
    return Outcome(CompareResult(groups=compared), arrays, {"groups": table}, warnings)


def _common_ground(
    group: Group, subject: SynergiesResult, reference: Earlier
) -> tuple[Partner, Task, list[str]]:
    partner = partner_of(group, reference, alone=len(subject.groups) == 1)
    both = "The subject and the reference"
    protocol = subject.processing, group.cutting
    require_same_protocol(protocol, partner.protocol, ("the subject", "the reference"))
    task = common_task([group.task, partner.task], both)
    return partner, task, require_shared(group.bare_muscles, partner.muscles, both)


def _compare(
    own: Limb, standard: Standard, partner: Partner, task: Task, spec: CompareSpec
) -> GroupComparison:
    change, interval = own.tvaf1 - standard.tvaf1, _change_interval(own, standard)
    sd = standard.tvaf1_sd if (standard.tvaf1_sd or 0) > _NO_SPREAD else None

    def dmc(difference: float) -> float:
        return round(100 - 10 * difference / (sd or 1), 1)

    has_dmc = sd is not None and task != "other"
    matches = matches_of(own.weights, standard.W, own.cycle, standard.cycle)
    done = GroupComparison(
        name=own.name,
        reference=partner.name,
        finding="",
        muscles=own.muscles,
        refitted=own.refitted or len(own.muscles) < len(partner.muscles),
        rank=own.weights.shape[1],
        reference_rank=standard.W.shape[1],
        weights=own.weights.round(4).tolist(),
        reference_weights=standard.W.round(4).tolist(),
        matches=matches,
        similarity=round(float(np.mean([match.cosine for match in matches])), 4),
        merged=merged(own.weights, standard.W, standard.shares, spec),
        fractionated=fractionated(own.weights, standard.W, standard.shares, spec),
        tvaf1=own.tvaf1,
        reference_tvaf1=standard.tvaf1,
        reference_tvaf1_sd=sd,
        tvaf1_change=change,
        tvaf1_change_interval=interval,
        change=_verdict(change, interval, spec.min_change) if standard.limb else None,
        walk_dmc=dmc(change) if has_dmc else None,
        walk_dmc_interval=(dmc(interval[1]), dmc(interval[0])) if has_dmc and interval else None,
    )
    return done.model_copy(update={"finding": finding_of(done, spec.min_change)})


def _change_interval(own: Limb, standard: Standard) -> tuple[float, float] | None:
    rng = np.random.default_rng(0)

    def draws(limb: Limb) -> np.ndarray | None:
        pieces = limb.pieces().complete()
        if pieces is None or not can_resample(pieces, cyclic=limb.cyclic):
            return None
        return np.asarray(limb.tvaf1 + pieces.tvaf1_errors(_RESAMPLES, rng))

    now, before = draws(own), draws(standard.limb) if standard.limb else standard.tvaf1
    return None if now is None or before is None else interval_of(now - before)


def _verdict(
    change: float, interval: tuple[float, float] | None, min_change: float | None
) -> Change | None:
    if min_change is None:
        return None
    if abs(change) <= min_change or (interval and interval[0] <= 0 <= interval[1]):
        return "none"
    return "simpler" if change > 0 else "more_complex"


def _doubts(group: Group, partner: Partner, done: GroupComparison, task: Task) -> list[Notice]:
    warnings = []
    if unshared := unshared_muscles(done.muscles, group.bare_muscles, partner.muscles):
        detail = (
            f"Only one of the subject and the reference has {listing(unshared)}, so "
            f"both were fitted on the {len(done.muscles)} muscles that they share."
        )
        warnings.append(Notice("muscles_differ", detail))
    if {group.name, partner.name} == {"left", "right"}:
        detail = f"The subject's {group.name} side is set against the reference's {partner.name}."
        warnings.append(Notice("groups_differ", detail))
    if done.walk_dmc is not None and task == "unknown":
        detail = (
            "No foot strikes show that these recordings are of gait, and walk-DMC holds for gait "
            "only. Set task in the synergies jobs."
        )
        warnings.append(Notice("gait_assumed", detail))
    if group.validation and group.validation.passed is False:
        detail = (
            "The subject failed its validation, so its matches and merging may not be found again."
        )
        warnings.append(Notice("validation_failed", detail))
    return warnings
