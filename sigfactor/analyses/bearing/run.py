"""Runs `bearing` on a recording's sensors."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import Any

import numpy as np

from sigfactor.analyses.bearing import traces
from sigfactor.analyses.bearing.diagnose import Diagnosis, diagnose
from sigfactor.analyses.bearing.notices import cautions
from sigfactor.analyses.bearing.report import ChannelReport, Evidence, Levels, NmfBand, Speed
from sigfactor.analyses.bearing.scoring import strengths
from sigfactor.analyses.bearing.sensors import measure, rounded, take_snapshot
from sigfactor.analyses.bearing.spec import BearingResult, BearingSpec
from sigfactor.analyses.bearing.speed import Shaft, settle_speed
from sigfactor.analyses.bearing.stretch import Stretch, choose_stretch
from sigfactor.analyses.bearing.trend import compare
from sigfactor.analyses.bearing.verdict import SEVERITY
from sigfactor.analyses.bearing.views import Factors
from sigfactor.analyses.outcome import Inputs, Outcome, Progress
from sigfactor.dsp.vibration.envelopes import Carrier
from sigfactor.errors import Notice
from sigfactor.reports.exports import Table
from sigfactor.threads import one_blas_thread, parallel_map, thread_count

_VERDICT_COLUMNS = ("grade", "type", "bearing", "score", "reason")
_LEVEL_COLUMNS = tuple(name for name in Levels.model_fields if name != "velocity_band_hz")


@one_blas_thread()
def run(inputs: Inputs, spec: BearingSpec, progress: Progress) -> Outcome:
    notices: list[Notice] = []
    snapshot = take_snapshot(inputs.recordings[0], spec, inputs.chosen_channels, notices)
    sensors, rate_hz = snapshot.sensors, snapshot.rate_hz
    stretch = choose_stretch(snapshot, spec, notices)
    carriers = parallel_map(lambda sensor: Carrier.of(sensor.x[stretch.samples], rate_hz), sensors)
    shaft = None if stretch.obstacle else settle_speed(carriers, spec, stretch.turns)
    shaft_hz = rounded(shaft.hz) if shaft else None

    def diagnose_sensor(i: int) -> Diagnosis:
        return diagnose(sensors[i], carriers[i], stretch, shaft, spec)

    # A sensor to a thread. One that is left over spreads its own work.
    diagnoses: list[Diagnosis] = []
    while waiting := range(len(diagnoses), len(sensors)):
        progress((len(diagnoses) + 0.3) / (len(sensors) + 0.3))
        diagnoses += parallel_map(diagnose_sensor, waiting[: thread_count()])
    worst = max(range(len(sensors)), key=lambda i: _gravity(diagnoses[i]))
    sensor, found = sensors[worst], diagnoses[worst]

    def factorise() -> Factors | None:
        scope = found.scope if spec.method in ("default", "nmf") else None
        return scope.factorise(sensor.x[stretch.samples]) if scope else None

    def draw() -> dict[str, np.ndarray]:
        return {
            "channels": np.array([sensor.name], np.str_),
            **traces.waveform(sensor, rate_hz, snapshot.start_s),
            **traces.close_up(sensor, rate_hz, stretch.start_s, stretch.samples, shaft_hz),
            **traces.spectrum(carriers[worst], sensor.rms),
            **(traces.speed(shaft, stretch.start_s, stretch.seconds) if shaft else {}),
        }

    measures = [partial(measure, each, rate_hz, shaft_hz, spec) for each in sensors]
    chores: list[Callable[[], Any]] = [factorise, *measures, draw]
    factors, *levels, arrays = parallel_map(call, chores)
    bands, band_arrays = _nmf_bands(factors, found, stretch, rate_hz) if factors else ([], {})
    channels = [
        ChannelReport(
            name=each.name, verdict=d.verdict, levels=own, scores=d.scores, noise_only=d.noise_only
        )
        for each, d, own in zip(sensors, diagnoses, levels, strict=True)
    ]

    result = BearingResult(
        verdict=found.verdict,
        shaft_hz=shaft_hz,
        speed=_speed(shaft, spec, stretch.seconds) if shaft else None,
        channel=sensor.name,
        levels=levels[worst],
        evidence=_evidence(found, diagnoses),
        repetitions=found.repetitions,
        bands=bands,
        channels=channels,
        trend=None,
        rate_hz=rate_hz,
        analysed_s=(round(stretch.start_s, 6), round(stretch.start_s + stretch.seconds, 6)),
    )
    notices += cautions(spec, shaft, channels, result.evidence)
    if inputs.references:
        trend = compare(result, inputs.measured_at, inputs.references, spec, notices)
        result = result.model_copy(update={"trend": trend})

    return Outcome(
        result, arrays | found.arrays | band_arrays, {"channels": _table(channels)}, notices
    )


def _gravity(found: Diagnosis) -> tuple[int, float]:
    if not found.verdict:
        return 0, max((rate.score for rate in found.repetitions), default=0)
    return SEVERITY[found.verdict.grade], found.verdict.score or 0


def _nmf_bands(
    factors: Factors, found: Diagnosis, stretch: Stretch, rate_hz: float
) -> tuple[list[NmfBand], dict[str, np.ndarray]]:
    """The spectrogram's own bands, which show where the finding rings."""
    assert found.scope
    views = found.scope.nmf_views(factors)
    rates = [e.hz for e in found.evidence] + [r.hz for r in found.repetitions]
    shown = strengths(views.lines, rates[0], found.scope.floor_hz) if rates else None
    peaks_hz = factors.W.argmax(axis=0) / (len(factors.W) - 1) * rate_hz / 2
    bands = [
        NmfBand(
            low_hz=band.low_hz,
            high_hz=band.high_hz,
            peak_hz=rounded(peaks_hz[k]),
            strength=None if shown is None else round(float(shown[k]), 2),
        )
        for k, band in enumerate(views.bands)
    ]
    return bands, traces.factors(factors, views, rate_hz, stretch.start_s)


def _speed(shaft: Shaft, spec: BearingSpec, seconds: float) -> Speed:
    speeds = traces.speed(shaft, 0, seconds)["speed_hz"]
    return Speed(
        source=shaft.source,
        stated_hz=spec.stated_hz,
        tracked=shaft.angle is not None,
        min_hz=rounded(speeds.min()),
        max_hz=rounded(speeds.max()),
        revolutions=rounded(shaft.hz * seconds),
    )


def _evidence(worst: Diagnosis, diagnoses: Sequence[Diagnosis]) -> list[Evidence]:
    others = [found for d in diagnoses for found in d.evidence if found.grade == "fault"]
    parts: dict[tuple[str | None, str], Evidence] = {}
    for found in (*worst.evidence[:1], *sorted(others, key=lambda found: -found.score)):
        parts.setdefault((found.bearing, found.type), found)
    return list(parts.values())


def _table(channels: Sequence[ChannelReport]) -> Table:
    rows = [
        [
            channel.name,
            *(getattr(channel.verdict, name, None) for name in _VERDICT_COLUMNS),
            *(getattr(channel.levels, name) for name in _LEVEL_COLUMNS),
        ]
        for channel in channels
    ]
    return Table(["channel", *_VERDICT_COLUMNS, *_LEVEL_COLUMNS], rows)
