"""Diagnoses one sensor, and keeps only what the result needs of its spectra."""

from dataclasses import dataclass, field

import numpy as np

from sigfactor.analyses.bearing import traces
from sigfactor.analyses.bearing.examine import USUAL_SHAFT_HZ, Findings, examine, top_hz
from sigfactor.analyses.bearing.report import Evidence, NmfBand, PartScore, Repetition, Verdict
from sigfactor.analyses.bearing.scoring import SLIP, SUSPECT, Comb
from sigfactor.analyses.bearing.sensors import Sensor, rounded
from sigfactor.analyses.bearing.spec import BearingSpec
from sigfactor.analyses.bearing.speed import FEWEST_TO_LOOK, Shaft
from sigfactor.analyses.bearing.stretch import Stretch
from sigfactor.analyses.bearing.verdict import evidence_of, judge
from sigfactor.analyses.bearing.views import Factors, factorise, look
from sigfactor.analyses.bearing.visibility import STOPPED, is_silent, too_narrow, too_short
from sigfactor.dsp.vibration.envelopes import Carrier

_FEWEST_SAMPLES = 512


@dataclass(frozen=True, slots=True)
class Diagnosis:
    verdict: Verdict | None
    scores: list[PartScore] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    repetitions: list[Repetition] = field(default_factory=list)
    bands: list[NmfBand] = field(default_factory=list)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)


def diagnose(
    sensor: Sensor, carrier: Carrier, stretch: Stretch, shaft: Shaft | None, spec: BearingSpec
) -> Diagnosis:
    x = sensor.x[stretch.samples]
    rate_hz, targets = len(x) / carrier.seconds, spec.targets()
    fatal = stretch.obstacle or (shaft.obstacle if shaft else None)
    known = None if fatal else shaft
    groups = {t.ratio: [u for u in targets if u.ratio == t.ratio] for t in targets if known}
    speeds = {ratio: known and known.hz * ratio for ratio in groups or [1.0]}
    tops = {
        ratio: top_hz(hz, groups.get(ratio, []))
        for ratio, hz in speeds.items()
        if len(x) >= _FEWEST_SAMPLES and _can_show(carrier, hz or USUAL_SHAFT_HZ, bool(groups))
    }

    factors = None
    if tops and spec.method in ("default", "nmf"):
        factors = factorise(x, rate_hz, max(tops.values()))
    findings = [
        examine(
            look(
                x,
                carrier,
                factors,
                spec.method,
                top_hz=top,
                floor_hz=speeds[ratio] or USUAL_SHAFT_HZ,
                angle=known.angle if known else None,
            ),
            known,
            ratio,
            groups.get(ratio, []),
            spec,
        )
        for ratio, top in tops.items()
    ]
    _drop_other_shafts_faults(findings)

    verdict = None
    if targets:
        limit = known and (
            too_short(carrier.seconds, known, targets) or too_narrow(carrier, known, targets)
        )
        repeats = any(f.repetitions or f.faults or f.suspects for f in findings)
        if shaft and not (limit or repeats) and is_silent(carrier, shaft, spec.mains_hz):
            fatal = fatal if fatal and fatal.reason == "stopped" else STOPPED
        verdict = judge(sensor.name, findings, fatal, limit)
    return _summarise(sensor, stretch, rate_hz, known, factors, findings, verdict)


def _can_show(carrier: Carrier, shaft_hz: float, has_parts: bool) -> bool:
    fewest = FEWEST_TO_LOOK if has_parts else 1
    return shaft_hz * carrier.seconds >= fewest and 4 * shaft_hz < carrier.nyquist_hz


def _drop_other_shafts_faults(findings: list[Findings]) -> None:
    """A rate that fits parts on two shafts is one fault, of the part that it fits best."""
    claimed: list[Comb] = []
    for shaft in sorted(findings, key=lambda f: -max((c.score for c in f.faults), default=0)):
        shaft.faults[:] = [
            found
            for found in shaft.faults
            if all(abs(found.hz / other.hz - 1) > SLIP / 4 for other in claimed)
        ]
        claimed += shaft.faults


def _summarise(
    sensor: Sensor,
    stretch: Stretch,
    rate_hz: float,
    shaft: Shaft | None,
    factors: Factors | None,
    findings: list[Findings],
    verdict: Verdict | None,
) -> Diagnosis:
    if not findings:
        return Diagnosis(verdict)
    grade = verdict.grade if verdict else None
    shown = [(f, found) for f in findings for found in f.faults if not f.misplaced]
    if grade == "suspect":
        shown = [(f, found) for f in findings for found in f.suspects[:1]]
    # The verdict's own comes first.
    shown.sort(key=lambda pair: not verdict or round(pair[1].score, 3) != verdict.score)

    rates: list[tuple[Findings, Comb]] = []
    left = [(f, found) for f in findings for found in f.repetitions if found.score >= SUSPECT]
    for pair in sorted(left, key=lambda pair: -pair[1].score):
        if all(abs(pair[1].hz / other.hz - 1) > SLIP for _, other in (*shown, *rates)):
            rates.append(pair)

    source, main = (*shown, *rates, (findings[0], None))[0]
    arrays = traces.envelopes(source, main.band if main else 0)
    if factors:
        arrays |= traces.factors(factors, rate_hz, stretch.start_s)
    return Diagnosis(
        verdict,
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
                order=rounded(found.hz / shaft.hz) if shaft else None,
                score=round(found.score, 3),
                channel=sensor.name,
                band=f.views.bands[found.band],
            )
            for f, found in rates
        ],
        bands=_nmf_bands(factors, rate_hz, source, main) if factors else [],
        arrays=arrays,
    )


def _nmf_bands(
    factors: Factors, rate_hz: float, source: Findings, main: Comb | None
) -> list[NmfBand]:
    first = len(source.views.bands) - len(factors.edges)
    strengths = source.spectra.strengths(main.hz) if main else None
    return [
        NmfBand(
            low_hz=band.low_hz,
            high_hz=band.high_hz,
            peak_hz=rounded(factors.W[:, k].argmax() / (len(factors.W) - 1) * rate_hz / 2),
            strength=None if strengths is None else round(float(strengths[first + k]), 2),
        )
        for k, band in enumerate(source.views.bands[first:])
    ]
