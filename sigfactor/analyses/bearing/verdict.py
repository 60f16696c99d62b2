"""Turns what was found in a sensor into a grade and its evidence."""

from collections.abc import Sequence

import numpy as np

from sigfactor.analyses.bearing.examine import Findings
from sigfactor.analyses.bearing.kinematics import FaultType, Target
from sigfactor.analyses.bearing.report import Evidence, Grade, Line, Reason, Verdict
from sigfactor.analyses.bearing.scoring import FAULT, Comb, witnesses
from sigfactor.analyses.bearing.sensors import rounded
from sigfactor.analyses.bearing.speed import Obstacle
from sigfactor.dsp.vibration.lines import HARMONICS

SEVERITY: dict[Grade, int] = {"none": 0, "inconclusive": 1, "suspect": 2, "fault": 3}

_LINE = 8.0  # z; noise passes it once in 3,000 lines
_PARTS: dict[FaultType, str] = {
    "outer": "the outer race",
    "inner": "the inner race",
    "ball": "a rolling element",
    "cage": "the cage",
}
_DOUBTS: dict[Reason, str] = {
    "weak_evidence": "near a fault rate but too faintly to alarm on. Watch the trend.",
    "unexplained_repetition": "which fits no part as described. Check the speed and the orders; "
    "if it is another shaft, a belt or a valve, list it in ignore_hz or ignore_orders.",
    "fault_or_mains": "which is both a fault rate and twice the mains frequency. Measure again at "
    "another speed.",
    "fault_or_drive": "which is both a fault rate and a harmonic of the motor's supply. Measure "
    "as it coasts, or under another load.",
    "fault_or_shaft": "which is both a fault rate and a harmonic of the shaft. A longer recording "
    "may part the two.",
}


def judge(
    channel: str, findings: Sequence[Findings], fatal: Obstacle | None, limit: Obstacle | None
) -> Verdict:
    """Nothing stands against a `fatal` obstacle. Only a clear finding does against a `limit`."""
    scores = [found.score for shaft in findings for found in shaft.scores]
    best = max(scores, default=None)

    def verdict(
        grade: Grade, reason: Reason | None, detail: str, score: float | None = best
    ) -> Verdict:
        return Verdict(
            grade=grade,
            type=None,
            score=None if score is None else round(score, 3),
            reason=reason,
            channel=channel,
            bearing=None,
            detail=detail,
        )

    if fatal:
        return verdict("inconclusive", fatal.reason, fatal.detail)
    faults = [found for shaft in findings if not shaft.misplaced for found in shaft.faults[:1]]
    if fault := _strongest(faults):
        assert fault.target
        detail = f"Impacts repeat at {fault.hz:.4g} Hz, the rate of {_part(fault.target)}."
        named = {"type": fault.target.type, "bearing": fault.target.bearing}
        return verdict("fault", None, detail, fault.score).model_copy(update=named)
    if misplaced := _strongest([shaft.misplaced for shaft in findings if shaft.misplaced]):
        detail = (
            f"Impacts repeat at {misplaced.hz:.4g} Hz, which fits a fault at another speed, and "
            "the signal does not confirm the stated one. Measure the speed."
        )
        return verdict("inconclusive", "speed_contradicted", detail, misplaced.score)

    suspects = [found for shaft in findings for found in shaft.suspects]
    clear = [found for found in suspects if found.score >= FAULT] or [
        found
        for shaft in findings
        for found in shaft.repetitions
        if found.score >= FAULT and not found.doubt
    ]
    if suspect := _strongest(clear if clear or limit else suspects):
        reason = suspect.doubt or ("weak_evidence" if suspect.target else "unexplained_repetition")
        detail = f"Impacts repeat at {suspect.hz:.4g} Hz, {_DOUBTS[reason]}"
        return verdict("suspect", reason, detail, suspect.score)
    if limit:
        return verdict("inconclusive", limit.reason, limit.detail)
    return verdict("none", None, "Nothing repeats at a fault rate.")


def evidence_of(channel: str, shaft: Findings, found: Comb) -> Evidence:
    target, shaft_hz = found.target, shaft.spectra.shaft_hz
    assert target
    assert shaft_hz
    spacing_hz = target.modulation and target.modulation * shaft_hz
    lines = _lines(shaft, found, spacing_hz)
    return Evidence(
        grade="fault" if found.is_fault else "suspect",
        type=target.type,
        bearing=target.bearing,
        channel=channel,
        score=round(found.score, 3),
        pattern=found.pattern,
        hz=rounded(found.hz),
        order=rounded(found.hz / shaft_hz),
        expected_hz=rounded(target.order * shaft_hz),
        band=shaft.views.bands[found.band],
        harmonics=sum(not line.sideband for line in lines),
        sidebands=sum(bool(line.sideband) for line in lines),
        sideband_spacing_hz=spacing_hz and rounded(spacing_hz),
        lines=lines,
    )


def _strongest(combs: Sequence[Comb]) -> Comb | None:
    return max(combs, key=lambda found: found.score, default=None)


def _part(target: Target) -> str:
    return _PARTS[target.type] + (f" of {target.bearing}" if target.bearing else "")


def _lines(shaft: Findings, found: Comb, spacing_hz: float | None) -> list[Line]:
    z = shaft.views.lines if found.doubt else shaft.spectra.fine
    broad = found.pattern == "bursts"
    values = witnesses(z, found.band).values[1 if broad else 0]
    lines = []
    for harmonic in range(1, 3 if broad else HARMONICS + 1):
        for sideband in range(-2, 3) if spacing_hz and not broad else (0,):
            hz = harmonic * found.hz + sideband * (spacing_hz or 0)
            reach = 2 + int((0.03 if broad else 0.001) * hz / z.step_hz)
            first = max(round(hz / z.step_hz) - reach, 0)
            near = values[first : round(hz / z.step_hz) + reach + 1] if hz > 0 else values[:0]
            if len(near) and (broad or near.max() >= _LINE):
                lines.append(
                    Line(
                        harmonic=harmonic,
                        sideband=sideband,
                        hz=rounded((first + int(near.argmax())) * z.step_hz),
                        snr_db=round(10 * float(np.log10(near.max())), 1),
                    )
                )
    return lines
