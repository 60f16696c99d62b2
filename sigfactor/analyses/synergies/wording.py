"""What the report of `synergies` says, and the parts of it that `cohort` shares."""

from collections import defaultdict

from sigfactor.analyses.nmf.wording import how_fitted
from sigfactor.analyses.shift_nmf.wording import how_shifted, shift_table
from sigfactor.analyses.synergies.findings import POINTS, Check, Cutting, Group, Processing
from sigfactor.analyses.synergies.spec import SynergiesResult, SynergiesSpec
from sigfactor.reports.document import Facts
from sigfactor.reports.words import MISSING, counted, fixed, number, percent, sentences, series

TITLE = "Muscle synergies"
CLINICAL = True

TVAF1 = (
    "tVAF1 is the share of the activity that one synergy explains: higher means simpler control."
)

_CHECKS = {
    "split_half": ("Two halves agree", "mean cosine", "at least"),
    "bootstrap": ("Resamples agree", "mean cosine that 95% reach", "at least"),
    "leave_one_out": ("Holds on unseen data", "largest share of VAF lost", "at most"),
    "permutation": ("Better than chance", "p", "at most"),
}
_CUTS = {
    "strides": "from foot strike to foot strike",
    "segments": "at the task's events",
    "rows": "at a fixed number of samples",
}
_SCALES = {"max": "its peak", "unit_variance": "its standard deviation"}
_MAIN_WEIGHT = 0.5  # of a synergy's largest


def titled(title: str, side: str) -> str:
    return title if side == "all" else f"{title}, {side} side"


def synergy_count(count: int) -> str:
    return counted(count, "synergy", "synergies")


def finding(spec: SynergiesSpec, result: SynergiesResult) -> str:
    groups = result.groups
    failed = [group for group in groups if group.validation and group.validation.passed is False]
    whose = f" of the {failed[0].name} side" if len(failed) < len(groups) and failed else ""
    passed = all(group.validation and group.validation.passed for group in groups)
    return sentences(
        *map(_explained, groups),
        result.symmetry
        and f"The two sides' weights have a similarity of {fixed(result.symmetry.similarity)} "
        "(1 is identical).",
        failed and f"The synergies{whose} failed validation, so doubt their weights.",
        passed and "They passed validation.",
        *(_shifted(group) for group in groups if group.shift),
    )


def _explained(group: Group) -> str:
    side = "" if group.name == "all" else f"On the {group.name}, "
    synergies = f"the reference's {synergy_count(group.rank)}" if group.weights_fixed else None
    cycle = "stride" if group.cutting.cut == "strides" else "cycle"
    over = f" over {counted(group.cycles, cycle)}" if group.cycles else ""
    sentence = (
        f"{side}{synergies or synergy_count(group.rank)} explain{'s' * (group.rank == 1)} "
        f"{percent(group.vaf)} of the activity of {len(group.muscles)} muscles{over} "
        f"(tVAF1 {fixed(group.tvaf1, 3)})."
    )
    return sentence[0].upper() + sentence[1:]


def _shifted(group: Group) -> str:
    assert group.shift
    verdict = {True: "were needed", False: "were not needed", None: "were not tested"}
    side = "" if group.name == "all" else f" on the {group.name}"
    return f"Time shifts {verdict[group.shift.shifts_needed]}{side}."


def how_processed(done: Processing) -> str:
    return sentences(
        done.hum_removed
        and f"Mains hum at {number(done.mains_hz)} Hz was subtracted from "
        f"{series(done.hum_removed)}.",
        done.band_low_hz
        and f"The EMG was band-passed from {number(done.band_low_hz)} to "
        f"{number(done.band_high_hz)} Hz (Butterworth of order {done.band_order}, forwards and "
        "backwards) and rectified.",
        done.input_kind == "rectified" and "The EMG came rectified.",
        done.heartbeat_removed
        and f"The heartbeat was subtracted from {series(done.heartbeat_removed)}, with the band "
        "starting at 30 Hz or above.",
        f"A low-pass at {number(done.lowpass_hz)} Hz (Butterworth of order {done.lowpass_order}, "
        "forwards and backwards) gave the envelopes."
        if done.lowpass_hz
        else "The data came as envelopes, and were not filtered.",
        done.artefact_s and f"Artefacts took {number(done.artefact_s)} s, which was left out.",
        done.rest_s and f"Rest took {number(done.rest_s)} s.",
        done.normalization in _SCALES
        and f"Each muscle was divided by {_SCALES[done.normalization]}.",
    )


def how_cut(cutting: Cutting) -> str:
    if cutting.cut == "record":
        return "The whole record was used, with no cycles."
    phases = f" ({' + '.join(map(str, cutting.phase_points))})" if cutting.phase_points else ""
    return (
        f"Cycles were cut {_CUTS[cutting.cut]}, resampled to {POINTS} points{phases} and "
        f"{'averaged' if cutting.averaged else 'joined end to end'}."
    )


def methods(spec: SynergiesSpec, result: SynergiesResult) -> str:
    groups = result.groups
    cuts = {group.name: how_cut(group.cutting) for group in groups}
    if len(set(cuts.values())) > 1:
        cuts = {name: f"{name.title()}: {text}" for name, text in cuts.items()}
    shift = next((group.shift for group in groups if group.shift), None)
    return sentences(
        *(f"{titled('Muscles', g.name)}: {series(g.muscles, 40)}." for g in groups),
        how_processed(result.processing),
        *dict.fromkeys(cuts.values()),
        "The weights were fixed to the reference's, and the activations were found by "
        "non-negative least squares; tVAF1 and the VAF curve come from free fits."
        if groups[0].weights_fixed
        else "Synergies were extracted by non-negative matrix factorisation.",
        how_fitted(spec, groups[0].curve),
        "tVAF1 is the VAF at rank 1, and N90 the lowest rank with a VAF of 90%.",
        _how_validated(groups),
        result.symmetry
        and "The sides' synergies were paired one to one, so that the cosines of their weights "
        f"on the {len(result.symmetry.muscles)} shared muscles summed to the most.",
        spec.shift and shift and how_shifted(spec.shift, shift),
    )


def _how_validated(groups: list[Group]) -> str:
    checks = {}
    for done in (group.validation for group in groups if group.validation):
        if done.split_half:
            checks["split"] = (
                f"fitting two random halves ({counted(done.split_half.splits, 'split')})"
            )
        if done.leave_one_out:
            checks["unseen"] = f"leaving out each {done.leave_one_out.left_out} or run of them"
        if done.bootstrap:
            checks["bootstrap"] = f"a bootstrap of {done.bootstrap.resamples} resamples"
        if done.permutation:
            checks["null"] = f"{done.permutation.permutations} sets of muscles rolled apart in time"
    return f"They were validated by {series(checks.values())}." if checks else ""


def main_muscles(muscles: list[str], weights: list[float]) -> str:
    """Those that make a synergy, the strongest first."""
    ranked = sorted(zip(weights, muscles, strict=True), key=lambda pair: -pair[0])
    return series((m for w, m in ranked if w and w >= _MAIN_WEIGHT * ranked[0][0]), 6) or MISSING


def tables(spec: SynergiesSpec, result: SynergiesResult) -> list[Facts]:
    groups, left_out = result.groups, defaultdict(list)
    for item in result.excluded:
        left_out[item.detail].append(item.channel)
    return [
        Facts(
            "Summary",
            ["Muscles", "Cycles", "Synergies", "VAF", "R²", "N90", "tVAF1 (95% interval)"],
            list(map(_summary, groups)),
        ),
        *map(_synergies, groups),
        *map(_checks, groups),
        *(
            shift_table(g.shift, titled("Were shifts needed", g.name) + "?")
            for g in groups
            if g.shift
        ),
        Facts(
            "Channels left out",
            ["Channels", "Why"],
            [[series(names, 24), why] for why, names in list(left_out.items())[:64]],
        ),
    ]


def _summary(group: Group) -> list[str]:
    tvaf1 = fixed(group.tvaf1, 3)
    if group.validation and (bootstrap := group.validation.bootstrap):
        tvaf1 += f" ({' to '.join(fixed(end, 3) for end in bootstrap.tvaf1_interval)})"
    return [
        f"{len(group.muscles)}{'' if group.name == 'all' else f' on the {group.name}'}",
        str(group.cycles or "whole record"),
        str(group.rank),
        percent(group.vaf),
        percent(group.r2),
        str(group.n90 or MISSING),
        tvaf1,
    ]


def _synergies(group: Group) -> Facts:
    header = ["Synergy", "Main muscles"]
    rows = [
        [str(k), main_muscles(group.muscles, list(weights))]
        for k, weights in enumerate(zip(*group.weights, strict=True))
    ]
    if timing := group.timing:
        header += ["Centre (% of cycle)", "Width at half peak (% of cycle)"]
        for row, *shares in zip(rows, timing.centre_percent, timing.fwhm_percent, strict=True):
            row += [fixed(share, 0) for share in shares]
    return Facts(titled("Synergies", group.name), header, rows)


def _checks(group: Group) -> Facts:
    rows = []
    for field, (name, figure, side) in _CHECKS.items() if group.validation else ():
        check: Check | None = getattr(group.validation, field)
        rows.append(
            [name, f"{figure}: {number(check.figure)}", f"{side} {check.threshold:g}",
             "passed" if check.passed else "FAILED"]
            if check
            else [name, MISSING, MISSING, "could not run"]
        )  # fmt: skip
    return Facts(titled("Validation", group.name), ["Check", "Figure", "Limit", "Outcome"], rows)
