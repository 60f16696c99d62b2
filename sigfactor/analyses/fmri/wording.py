"""What the report of `fmri` says."""

from sigfactor.analyses.fmri.spec import Finding, FmriResult, FmriSpec, TaskMatch
from sigfactor.analyses.ica.wording import how_separated
from sigfactor.reports.document import Facts
from sigfactor.reports.words import (
    MISSING,
    counted,
    fixed,
    number,
    percent,
    sentences,
    series,
    short,
)

TITLE = "fMRI components"
CLINICAL = False

FINDINGS: dict[Finding, str] = {
    "task_related": "follows the task",
    "inconclusive": "may be chance",
    "timing_in_doubt": "falls during the task",
    "motion": "looks like head motion",
    "not_related": "not related",
}
_MOST_NAMED = 3


def condition_name(condition: str) -> str:
    return "all conditions together" if condition == "all" else f"“{short(condition, 60)}”"


def finding(spec: FmriSpec, result: FmriResult) -> str:
    found = counted(result.components, "component")
    if not result.task:
        return f"The scan was separated into {found}. With no events, none was matched to a task."

    def those(kind: str) -> list[TaskMatch]:
        return sorted((m for m in result.task if m.finding == kind), key=lambda m: -m.r_at_best_lag)

    def named(kind: str) -> str:
        return series((condition_name(match.condition) for match in those(kind)), _MOST_NAMED)

    related = [
        f"component {m.component} follows {condition_name(m.condition)} (r = "
        f"{fixed(m.r_at_best_lag)} at a lag of {number(m.best_lag_s)} s)"
        for m in those("task_related")
    ]
    more = len(related) - _MOST_NAMED
    return sentences(
        f"Of {found}, {'; '.join(related[:_MOST_NAMED]) or 'none clearly follows the task'}.",
        more > 0 and f"{counted(more, 'more condition')} found a match.",
        those("inconclusive") and f"The match with {named('inconclusive')} may be chance.",
        those("motion") and f"What follows {named('motion')} looks like head motion.",
        those("timing_in_doubt")
        and f"The map that follows {named('timing_in_doubt')} falls during the task: check the "
        "onsets.",
        not result.converged and "The fit had not converged.",
    )


def methods(spec: FmriSpec, result: FmriResult) -> str:
    runs = result.runs
    size = f" of {' × '.join(map(number, result.voxel_mm))} mm" if result.voxel_mm else ""
    odd = sum(len(run.odd_volumes) for run in runs)
    return sentences(
        f"Spatial independent component analysis was run on {counted(len(runs), 'run')} "
        f"({counted(sum(run.volumes for run in runs), 'volume')}, TR "
        f"{series(dict.fromkeys(number(run.tr_s) for run in runs))} s), within a mask of "
        f"{counted(result.voxels, 'voxel')}{size}.",
        spec.skip_volumes and f"Each run lost its first {counted(spec.skip_volumes, 'volume')}.",
        spec.fwhm_mm and f"Images were smoothed by a Gaussian of {spec.fwhm_mm:g} mm FWHM.",
        "Drifts with a period above "
        f"{series(dict.fromkeys(number(run.drift_cutoff_s) for run in runs))} s were removed"
        + ", as were the confounds" * any(run.confounds for run in runs)
        + (f" and {counted(odd, 'outlying volume')}." if odd else "."),
        how_separated(spec, result, result.contrast),
        "Maps were scaled to z by their median and median absolute deviation, and thresholded at "
        f"|z| > {spec.z_threshold:g}; clusters of at least {spec.min_cluster_voxels} voxels are "
        "listed. These z values describe a map, and are no test of significance.",
        result.task
        and "Each condition was convolved with SPM's canonical response and correlated with every "
        "time course over a range of lags. p is the share of shuffled designs that some component "
        "matched as well at some lag. A component follows the task if p < 0.01, or if "
        "p < 0.05 and r > 0.6.",
    )


def tables(spec: FmriSpec, result: FmriResult) -> list[Facts]:
    task = [
        [short(m.condition, 32), FINDINGS[m.finding], str(m.component), fixed(m.r_at_best_lag),
         number(m.best_lag_s), fixed(m.r), number(m.p, 2)]
        for m in result.task
    ]  # fmt: skip
    related = {match.condition for match in result.task if match.finding != "not_related"}
    clusters = [
        [
            short(c.condition or MISSING, 32),
            str(c.component),
            f"{c.voxels:,}",
            fixed(c.peak_z, 1),
            ", ".join(map(str, c.peak_voxel)),
            ", ".join(fixed(x, 0) for x in c.peak_mm) if c.peak_mm else MISSING,
        ]
        for c in result.clusters
        if c.condition is None or c.condition in related
    ]
    maps = [
        [str(m.component), percent(m.variance), fixed(m.skewness), fixed(m.motion_likeness),
         fixed(m.stability)]
        for m in result.maps
    ]  # fmt: skip
    return [
        Facts(
            "Match with the task",
            ["Condition", "Finding", "Component", "Best r", "At lag (s)", "r at no lag", "p"],
            task,
        ),
        Facts(
            "Largest clusters",
            ["Condition", "Component", "Voxels", "Peak z", "Peak (i, j, k)", "Peak (mm)"],
            clusters,
        ),
        Facts(
            "Components",
            ["Component", "Variance", "Skewness", "Likeness to motion", "Stability"],
            maps,
        ),
    ]
