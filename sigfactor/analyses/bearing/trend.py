"""Compares a measurement with earlier ones of the same point."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Literal

import numpy as np

from sigfactor.analyses.bearing.report import (
    Change,
    ChannelReport,
    Direction,
    PartScore,
    Trend,
    TrendPoint,
)
from sigfactor.analyses.bearing.scoring import SUSPECT
from sigfactor.analyses.bearing.sensors import rounded
from sigfactor.analyses.bearing.spec import BearingResult, BearingSpec
from sigfactor.analyses.bearing.units import unit_of
from sigfactor.analyses.outcome import Earlier
from sigfactor.errors import Notice

_SCATTERS = 4.0  # a change must pass this many of the baseline's own standard deviations
_LEAST_DB = 3.0  # and this much: load and mounting move a level by less
_LEAST_SCORE = 0.5
_LEAST_KURTOSIS = 1.0


def compare(
    now: BearingResult,
    measured_at: datetime | None,
    references: Sequence[Earlier],
    spec: BearingSpec,
    notices: list[Notice],
) -> Trend:
    causes = [_unlike(now, measured_at, job, spec) for job in references]
    like = [job for job, cause in zip(references, causes, strict=True) if not cause]
    if all(job.measured_at for job in like):
        like.sort(key=lambda job: _seconds(job.measured_at))
    # A fault must not become the normal. If all have one, the oldest tells if it is growing.
    sound = [job for job in like if _grade(_result(job)) != "fault"]
    baseline = sound[: spec.baseline_jobs] or like[:1]
    left_out = dict(Counter(filter(None, causes)))

    changes = [
        change
        for channel in now.channels
        if not channel.noise_only
        if (earlier := [c for job in baseline if (c := _same(channel, now, _result(job)))])
        for change in _changes(channel, earlier, baseline, spec)
    ]
    stopped = _has_stopped(now)
    if stopped or not changes:
        why = ", ".join(f"{count} {cause.replace('_', ' ')}" for cause, count in left_out.items())
        notices.append(
            Notice(
                "no_baseline",
                "There is no trend, since "
                + ("the machine has stopped." if stopped else f"no reference is like it: {why}."),
            )
        )
        return Trend(direction=None, baseline_jobs=0, left_out=left_out, changes=[], history=[])

    moves = {change.direction for change in changes if change.indicator != "kurtosis"}
    worst = next(channel for channel in now.channels if channel.name == now.channel)
    history = [
        _point(same, job.id, job.measured_at, _result(job), use)
        for job in like
        if (same := _same(worst, now, _result(job)))
        if (use := _use(job, baseline))
    ]
    return Trend(
        direction="rising" if "rising" in moves else "falling" if "falling" in moves else "steady",
        baseline_jobs=len(baseline),
        left_out=left_out,
        changes=changes,
        history=[*history, _point(worst, None, measured_at, now, "now")],
    )


def _result(job: Earlier) -> BearingResult:
    assert isinstance(job.result, BearingResult)
    return job.result


def _has_stopped(result: BearingResult) -> bool:
    return result.shaft_hz == 0 or all(channel.noise_only for channel in result.channels)


def _grade(result: BearingResult) -> str | None:
    return result.verdict.grade if result.verdict else None


def _seconds(time: datetime | None) -> float:
    assert time
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def _use(job: Earlier, baseline: Sequence[Earlier]) -> Literal["baseline", "later"]:
    return "baseline" if any(job is member for member in baseline) else "later"


def _unlike(
    now: BearingResult, measured_at: datetime | None, job: Earlier, spec: BearingSpec
) -> str | None:
    then = _result(job)
    if _has_stopped(then):
        return "stopped"
    # A short or slow snapshot still has sound levels. These have no known speed to match.
    if then.verdict and then.verdict.reason in ("speed_contradicted", "speed_not_found"):
        return "unknown_speed"
    if measured_at and job.measured_at and _seconds(job.measured_at) > _seconds(measured_at):
        return "measured_later"
    if abs((then.shaft_hz or 0) - (now.shaft_hz or 0)) > spec.like_speed * (now.shaft_hz or 0):
        return "other_speed"
    if abs(then.rate_hz / now.rate_hz - 1) > 0.05:
        return "other_rate"
    return None if any(_same(channel, now, then) for channel in now.channels) else "other_sensor"


def _same(channel: ChannelReport, now: BearingResult, then: BearingResult) -> ChannelReport | None:
    """That sensor as it was then, with its RMS in today's unit.

    A lone channel is the same sensor under any name, since exports often name it by the file.
    """
    alone = len(now.channels) == len(then.channels) == 1
    unit = unit_of(channel.levels.unit)
    for other in then.channels:
        was = unit_of(other.levels.unit)
        if (alone or other.name == channel.name) and was.base == unit.base and not other.noise_only:
            rms = rounded(other.levels.rms * was.size / unit.size)
            return other.model_copy(update={"levels": other.levels.model_copy(update={"rms": rms})})
    return None


def _changes(
    channel: ChannelReport,
    earlier: Sequence[ChannelReport],
    baseline: Sequence[Earlier],
    spec: BearingSpec,
) -> Iterator[Change]:
    for indicator in ("rms", "velocity_rms_mm_s", "kurtosis"):
        value = getattr(channel.levels, indicator)
        before = [level for c in earlier if (level := getattr(c.levels, indicator))]
        if not value or not before:
            continue
        usual, change_db = float(np.median(before)), None
        if indicator == "kurtosis":
            direction = _direction(value, before, _LEAST_KURTOSIS)
        else:
            direction = _direction(20 * np.log10(value), list(20 * np.log10(before)), _LEAST_DB)
            change_db = round(20 * float(np.log10(value / usual)), 2)
        yield Change(
            channel=channel.name,
            indicator=indicator,
            bearing=None,
            type=None,
            baseline=rounded(usual),
            value=value,
            change=rounded(value - usual),
            change_db=change_db,
            direction=direction,
        )
    if all(getattr(job.spec, "method", None) == spec.method for job in baseline):
        parts = filter(None, (_part_change(channel.name, part, earlier) for part in channel.scores))
        order = {"rising": 2, "falling": 1, "steady": 0}
        if most := max(parts, key=lambda c: (order[c.direction], abs(c.change)), default=None):
            yield most


def _part_change(name: str, part: PartScore, earlier: Sequence[ChannelReport]) -> Change | None:
    before = [
        then.score
        for channel in earlier
        for then in channel.scores
        if (then.bearing, then.type) == (part.bearing, part.type)
    ]
    if not before:
        return None
    usual = float(np.median(before))
    heard = max(part.score, usual) >= SUSPECT
    return Change(
        channel=name,
        indicator="score",
        bearing=part.bearing,
        type=part.type,
        baseline=round(usual, 3),
        value=part.score,
        change=round(part.score - usual, 3),
        change_db=None,
        direction=_direction(part.score, before, _LEAST_SCORE) if heard else "steady",
    )


def _direction(value: float, before: Sequence[float], least: float) -> Direction:
    usual = np.median(before)
    scatter = 1.4826 * np.median(np.abs(np.array(before) - usual))
    if abs(value - usual) < max(least, _SCATTERS * scatter):
        return "steady"
    return "rising" if value > usual else "falling"


def _point(
    channel: ChannelReport,
    job: str | None,
    measured_at: datetime | None,
    result: BearingResult,
    use: Literal["baseline", "later", "now"],
) -> TrendPoint:
    return TrendPoint(
        job=job,
        measured_at=measured_at,
        use=use,
        shaft_hz=result.shaft_hz,
        grade=channel.verdict.grade if channel.verdict else None,
        score=max((part.score for part in channel.scores), default=None),
        rms=channel.levels.rms,
        kurtosis=channel.levels.kurtosis,
    )
