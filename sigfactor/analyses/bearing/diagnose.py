"""Diagnoses one sensor, and keeps only what the result needs of its spectra."""

from dataclasses import dataclass, field

import numpy as np

from sigfactor.analyses.bearing import traces
from sigfactor.analyses.bearing.examine import USUAL_SHAFT_HZ, Findings, examine, top_hz
from sigfactor.analyses.bearing.report import Evidence, PartScore, Repetition, Verdict
from sigfactor.analyses.bearing.scoring import SLIP, Comb, likeliest
from sigfactor.analyses.bearing.sensors import Sensor, rounded
from sigfactor.analyses.bearing.spec import BearingSpec, Method
from sigfactor.analyses.bearing.speed import FEWEST_TO_LOOK, Shaft
from sigfactor.analyses.bearing.stretch import Stretch
from sigfactor.analyses.bearing.verdict import evidence_of, judge
from sigfactor.analyses.bearing.views import Scope, Views
from sigfactor.analyses.bearing.visibility import (
    STOPPED,
    is_silent,
    too_loud,
    too_narrow,
    too_short,
)
from sigfactor.dsp.vibration.envelopes import Carrier

_FEWEST_SAMPLES = 512


@dataclass(frozen=True, slots=True)
class Diagnosis:
    verdict: Verdict | None
    noise_only: bool
    scores: list[PartScore] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    repetitions: list[Repetition] = field(default_factory=list)
    scope: Scope | None = None  # of the shaft that gave the first evidence
    arrays: dict[str, np.ndarray] = field(default_factory=dict)


def diagnose(
    sensor: Sensor, carrier: Carrier, stretch: Stretch, shaft: Shaft | None, spec: BearingSpec
) -> Diagnosis:
    x, targets = sensor.x[stretch.samples], spec.targets()
    fatal = stretch.obstacle or (shaft.obstacle if shaft else None)
    known = None if fatal else shaft
    steady = carrier.steadied(known.angle) if known and known.angle is not None else carrier
    findings, scopes = [], []
    for ratio in sorted({target.ratio for target in targets if known}) or [1.0]:
        parts = [target for target in targets if known and target.ratio == ratio]
        hz = known.hz * ratio if known else USUAL_SHAFT_HZ
        fewest = FEWEST_TO_LOOK if parts else 1
        if len(x) >= _FEWEST_SAMPLES and fewest / carrier.seconds <= hz < carrier.nyquist_hz / 4:
            scopes.append(Scope(steady, top_hz(hz, parts), hz))
            findings.append(examine(_look(x, scopes[-1], spec.method), known, ratio, parts, spec))
    _drop_other_shafts_faults(findings)

    repeats = any(f.repetitions or f.faults or f.suspects for f in findings)
    silent = not repeats and is_silent(carrier, shaft, spec.mains_hz)
    verdict = None
    if targets:
        limit = None
        if known:
            limit = too_short(carrier.seconds, known, targets) or too_narrow(
                carrier, known, targets
            )
        if silent and shaft and shaft.hz and not limit:
            fatal = STOPPED
        verdict = judge(sensor.name, findings, fatal, limit or too_loud(sensor.clipped))
    if not findings:
        return Diagnosis(verdict, silent)

    shown = _shown(findings, verdict)
    rates = _other_rates(findings, shown)
    source, main = (*shown, *rates, (findings[0], None))[0]
    return Diagnosis(
        verdict,
        silent,
        scores=[
            PartScore(bearing=c.target.bearing, type=c.target.type, score=round(c.score, 3))
            for f in findings
            for c in f.scores
            if c.target
        ],
        evidence=[evidence_of(sensor.name, f, found) for f, found in shown],
        repetitions=[
            Repetition(
                hz=rounded(found.hz),
                order=rounded(found.hz / known.hz) if known else None,
                score=round(found.score, 3),
                channel=sensor.name,
                band=f.views.bands[found.band],
            )
            for f, found in rates
        ],
        scope=next(scope for scope, f in zip(scopes, findings, strict=True) if f is source),
        arrays=traces.envelope(source, main.band if main else 0),
    )


def _look(x: np.ndarray, scope: Scope, method: Method) -> Views:
    if method == "default":
        return scope.grid_views()
    if method == "nmf":
        return scope.nmf_views(scope.factorise(x))
    return scope.picked_view(x, method)


def _drop_other_shafts_faults(findings: list[Findings]) -> None:
    """A rate that fits parts on two shafts is one fault, of the part that it fits best."""
    every = [found for shaft in findings for found in shaft.faults]
    for shaft in findings:
        shaft.faults[:] = [c for c in shaft.faults if likeliest(c, every).target is c.target]


def _shown(findings: list[Findings], verdict: Verdict | None) -> list[tuple[Findings, Comb]]:
    """The combs behind a verdict, its own first."""
    if not verdict or verdict.grade not in ("fault", "suspect"):
        return []
    if verdict.grade == "suspect":
        return [(f, c) for f in findings for c in f.suspects if round(c.score, 3) == verdict.score]
    faults = [(f, found) for f in findings for found in f.faults if not f.misplaced]
    return sorted(faults, key=lambda pair: round(pair[1].score, 3) != verdict.score)


def _other_rates(
    findings: list[Findings], shown: list[tuple[Findings, Comb]]
) -> list[tuple[Findings, Comb]]:
    rates: list[tuple[Findings, Comb]] = []
    left = [(f, found) for f in findings for found in f.repetitions]
    for pair in sorted(left, key=lambda pair: -pair[1].score):
        if all(abs(pair[1].hz / other.hz - 1) > SLIP for _, other in (*shown, *rates)):
            rates.append(pair)
    return rates
