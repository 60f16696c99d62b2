"""Matches the components with each condition's predicted response."""

from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.fmri.chance import DRAWS, chance_r
from sigfactor.analyses.fmri.decompose import Components
from sigfactor.analyses.fmri.design import POOLED
from sigfactor.analyses.fmri.runs import Run
from sigfactor.analyses.fmri.spec import ComponentFacts, Finding, TaskMatch
from sigfactor.dsp.imaging.motion import motion_likeness
from sigfactor.dsp.imaging.response import LONGEST_LAG_S, residual, unit
from sigfactor.errors import InputError, Notice, listing
from sigfactor.solvers.ica.products import product

_LAGS_S = np.arange(-LONGEST_LAG_S, LONGEST_LAG_S + 1.0)
_ZERO = LONGEST_LAG_S
_LEAST_LEFT = 0.02  # of a response's variance, after cleaning
_RELATED_R, _RELATED_P = 0.6, 0.05
_SURE_P = 0.01  # brief events in a long run give a modest r, far above what chance gives
_STRONG_R = 0.75
_RISING = 1.2  # the third moment of a map's positive side: 0.8 for Gaussian noise
_NEARLY_AS_GOOD = 0.1
_MOTION_R = 0.7
_MOTION_LIKENESS = 0.5
_FOCAL_SKEWNESS = 1
_SUSPECT_LAG_S = 4


@dataclass(frozen=True, slots=True)
class Task:
    matches: list[TaskMatch]
    responses: np.ndarray  # (conditions, volumes of all runs), at the best lags; NaN where absent
    warnings: list[Notice]


def match_task(
    runs: list[Run],
    found: Components,
    maps: list[ComponentFacts],
    moves: np.ndarray | None,
    seed: int,
) -> Task:
    """`moves` are the images that a move of the head adds. Within one small region they resemble
    any smooth map, so there they are None."""
    names = list(dict.fromkeys(name for run in runs for name in run.plan.conditions))
    matches, responses, lost = [], [], []
    for name in names:
        predicted = {i: r for i, run in enumerate(runs) if (r := _predict(run, name)) is not None}
        if not predicted:
            lost.append(name)
            continue
        match = _match(name, predicted, runs, found, maps, moves, seed)
        matches.append(match)
        lag = _ZERO + round(match.best_lag_s)
        for i, run in enumerate(runs):
            scale = len(run.X) ** 0.5
            responses.append(predicted[i][lag] * scale if i in predicted else run.X[:, 0] * np.nan)
    detail = (
        f"Nothing is left of the response to {listing(lost, most=10)} once the mean, drift and "
        "confounds are removed. The events may fill the run with no rest, or miss it, or a "
        "confound may be the task itself."
    )
    if lost and not matches:
        raise InputError("no_task_response", detail)
    warnings = [Notice("condition_dropped", detail)] if lost and lost != [POOLED] else []
    volumes = sum(len(run.X) for run in runs)
    stacked = np.concatenate([np.empty(0), *responses]).reshape(len(matches), volumes)
    return Task(matches, stacked, warnings + _notices(matches))


def _predict(run: Run, name: str) -> np.ndarray | None:
    """The cleaned response at each lag, with unit length."""
    if name not in run.plan.conditions:
        return None
    responses = run.plan.timeline.responses(run.plan.conditions[name][None], _LAGS_S)[0]
    cleaned, variance = residual(responses, run.nuisance), responses[_ZERO].var()
    # A task with no rest still has one rise, as the run begins, which matches nothing.
    spans, times_s = run.plan.conditions[name], run.plan.timeline.times_s
    filled = ((spans[:, 0] <= times_s[0] + 1) & (spans[:, 1] >= times_s[-1] - 1)).any()
    if filled or variance < 1e-10 or cleaned[_ZERO].var() < _LEAST_LEFT * variance:
        return None
    return unit(cleaned)


def _searched(predicted: dict[int, np.ndarray]) -> np.ndarray:
    """The lags at which the response still resembles itself. Further off it would match upside
    down, as it does past a quarter of a block design's period."""
    likeness = np.mean([responses @ responses[_ZERO] for responses in predicted.values()], axis=0)
    reach = abs(_LAGS_S[likeness <= 0]).min(initial=np.inf)
    return np.flatnonzero(abs(_LAGS_S) < reach)


def _match(
    name: str,
    predicted: dict[int, np.ndarray],
    runs: list[Run],
    found: Components,
    maps: list[ComponentFacts],
    moves: np.ndarray | None,
    seed: int,
) -> TaskMatch:
    lags = _searched(predicted)
    each = {i: responses @ found.courses[i].T for i, responses in predicted.items()}
    r = np.mean(list(each.values()), axis=0)  # (lags, components)
    # Where conditions alternate, each also matches the other's component, upside down.
    upright = r[lags].max() > max(_RELATED_R, abs(r[lags]).max() - _NEARLY_AS_GOOD)
    at, component = divmod(int((r[lags] if upright else abs(r[lags])).argmax()), r.shape[1])
    lag = lags[at]
    sign, best = np.copysign(1, r[lag, component]), abs(r[lag, component])

    chance = np.zeros((DRAWS, len(lags), r.shape[1]))
    for i in predicted:
        spans = runs[i].plan.conditions[name]
        chance += chance_r(runs[i], found.courses[i], spans, _LAGS_S[lags], seed) / len(predicted)
    by_chance = abs(chance).max(axis=(1, 2))  # 0 where a design misses the run
    p = round((1 + (by_chance >= best).sum()) / (1 + np.count_nonzero(by_chance)), 4)

    motion = [
        _motion_r(runs[i], found.raw_courses[i][component])
        for i in predicted
        if len(runs[i].plan.confounds.motion)
    ]
    motion_r = round(float(np.mean(motion)), 3) if motion else None
    moved = (motion_r or 0) > max(best, _MOTION_R)
    if moves is not None and not moved:
        run_maps = [product(x[lag, None], runs[i].X)[0] for i, x in predicted.items()]
        moved = _looks_like_motion(maps[component], np.sum(run_maps, axis=0), moves)
    skewness = sign * maps[component].skewness
    # One map may hold both a region that rises and a larger one that falls.
    falls = skewness < 0 and (np.maximum(sign * found.maps[component], 0) ** 3).mean() < _RISING
    return TaskMatch(
        condition=name,
        finding=_finding(best, p, falls, moved),
        component=component,
        turned=bool(sign < 0),
        r=round(sign * r[_ZERO, component], 4),
        best_lag_s=_LAGS_S[lag],
        r_at_best_lag=round(best, 4),
        run_r=[
            round(sign * each[i][lag, component], 3) if i in each else None
            for i in range(len(runs))
        ],
        p=p,
        zero_lag_component=int(abs(r[_ZERO]).argmax()),
        zero_lag_r=round(abs(r[_ZERO]).max(), 4),
        map_skewness=skewness,
        motion_r=motion_r,
    )


def _motion_r(run: Run, course: np.ndarray) -> float:
    both = residual(np.vstack((course, run.plan.confounds.motion)), run.plan.drift)
    both = unit(np.delete(both, run.odd, axis=1))
    return float(abs(both[1:] @ both[0]).max())


def _looks_like_motion(component: ComponentFacts, task_map: np.ndarray, moves: np.ndarray) -> bool:
    """Motion is not sparse, so ICA may spread it over several components that have no focus."""
    if component.motion_likeness > _MOTION_LIKENESS:
        return True
    likeness = motion_likeness(task_map, moves)
    return bool(component.skewness < _FOCAL_SKEWNESS and likeness > _MOTION_LIKENESS)


def _finding(r: float, p: float, falls: bool, moved: bool) -> Finding:
    if r <= _RELATED_R and p >= _SURE_P:
        return "inconclusive" if p < _RELATED_P else "not_related"
    if moved:
        return "motion"
    if falls and (p < _RELATED_P or r > _STRONG_R):
        return "timing_in_doubt"
    return "task_related" if p < _RELATED_P else "inconclusive"


def _notices(matches: list[TaskMatch]) -> list[Notice]:
    notices = []
    if names := [m.condition for m in matches if m.finding == "timing_in_doubt"]:
        detail = (
            f"The map that follows {listing(names, most=10)} falls during the task. Unless a "
            "deactivation is expected, the onsets are shifted: were volumes dropped from the file?"
        )
        notices.append(Notice("timing_in_doubt", detail))
    if names := [m.condition for m in matches if m.finding == "motion"]:
        detail = (
            f"The component that follows {listing(names, most=10)} looks like head motion, not "
            "activation. Realign the run, and give its motion parameters as confounds."
        )
        notices.append(Notice("motion_follows_task", detail))
    related = [m for m in matches if m.finding == "task_related"]
    if late := [m for m in related if abs(m.best_lag_s) >= _SUSPECT_LAG_S]:
        lags = listing((f"{m.condition} {m.best_lag_s:+g} s" for m in late), most=10)
        detail = f"The best lag is large ({lags}). Look for dropped volumes or shifted onsets."
        notices.append(Notice("large_lag", detail))
    return notices
