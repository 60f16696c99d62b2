"""What the report of `bearing` says."""

from sigfactor.analyses.bearing.kinematics import FaultType
from sigfactor.analyses.bearing.report import Band, Change, ChannelReport, NmfBand, Trend
from sigfactor.analyses.bearing.spec import BearingResult, BearingSpec
from sigfactor.reports.document import Facts
from sigfactor.reports.words import MISSING, counted, fixed, number, sentences, short

TITLE = "Bearing diagnosis"
CLINICAL = False

_PARTS = {"outer": "outer race", "inner": "inner race", "ball": "rolling element", "cage": "cage"}
_GRADES = {
    "fault": "Fault",
    "suspect": "Suspect",
    "none": "No fault found",
    "inconclusive": "Inconclusive",
}
_INDICATORS = {"rms": "RMS", "velocity_rms_mm_s": "Velocity RMS (mm/s)", "kurtosis": "Kurtosis"}
_SEARCHES = {
    "default": "a fixed grid of overlapping bands, each plain and whitened",
    "nmf": "the bands of an orthogonal NMF of the spectrogram, each plain and whitened",
    "raw": "the whole signal",
    "kurtogram": "the band that the kurtogram picked",
    "autogram": "the band that the autogram picked",
}
_SPEED_SOURCES = {
    "stated": "as stated",
    "shaft_lines": "measured from the shaft's lines",
    "tachometer": "from the tachometer",
}
_MOST_ROWS = 64


def part_name(part: FaultType, bearing: str | None) -> str:
    return _PARTS[part] + (f" of {short(bearing, 40)}" if bearing else "")


def band_name(band: Band | NmfBand) -> str:
    return f"{number(band.low_hz)}–{number(band.high_hz)} Hz"


def finding(spec: BearingSpec, result: BearingResult) -> str:
    verdict, levels, trend = result.verdict, result.levels, result.trend
    if verdict is None:
        lead = "No fault orders were given, so there is no verdict."
        if result.repetitions:
            lead += f" The envelope repeats most strongly at {number(result.repetitions[0].hz)} Hz."
    else:
        faults = [part_name(e.type, e.bearing) for e in result.evidence if e.grade == "fault"]
        parts = f": {', '.join(faults)}" if verdict.grade == "fault" and faults else ""
        lead = f"{_GRADES[verdict.grade]}{parts}. {verdict.detail}"
    early = verdict and verdict.grade == "fault" and levels.zone in ("A", "B")
    unseen = "; overall levels often miss bearing damage" if early else ""
    return sentences(
        lead,
        len(result.channels) > 1
        and f"Of {len(result.channels)} sensors, this report shows {short(result.channel, 60)}.",
        levels.zone
        and f"Overall vibration is {number(levels.velocity_rms_mm_s, 2)} mm/s RMS, zone "
        f"{levels.zone} of ISO 20816-3{unseen}.",
        trend and trend.direction and f"The trend is {trend.direction}.",
    )


def methods(spec: BearingSpec, result: BearingResult) -> str:
    start_s, end_s = result.analysed_s
    speed, trend = result.speed, result.trend
    return sentences(
        f"Vibration from {counted(len(result.channels), 'sensor')}, sampled at "
        f"{number(result.rate_hz, 6)} Hz, was analysed from {number(start_s, 5)} to "
        f"{number(end_s, 5)} s.",
        speed
        and result.shaft_hz
        and f"The shaft turned at {number(result.shaft_hz, 4)} Hz "
        f"({number(60 * result.shaft_hz, 4)} rpm, {_SPEED_SOURCES[speed.source]}), for "
        f"{number(speed.revolutions)} revolutions.",
        speed
        and speed.tracked
        and f"It varied from {number(speed.min_hz)} to {number(speed.max_hz)} Hz, so the "
        "envelopes were resampled at even steps of its angle.",
        f"Envelope spectra were taken of {_SEARCHES[spec.method]}, and divided by their own "
        "noise floor.",
        result.verdict
        and "Each part's rate was sought within 2% of its nominal value, and scored by its first "
        "five harmonics and their sidebands, less half the score of the strongest rival comb in "
        "that band. Noise scores about 0.6; 1.1 is suspect, and 1.4 a fault.",
        result.bands
        and spec.method != "nmf"
        and "The bands in the figures come from an orthogonal NMF of the spectrogram, and take no "
        "part in the verdict.",
        trend
        and trend.direction
        and f"The baseline was the median of {counted(trend.baseline_jobs, 'earlier measurement')} "
        f"within {100 * spec.like_speed:g}% of this speed.",
    )


def tables(spec: BearingSpec, result: BearingResult) -> list[Facts]:
    evidence = [
        [
            part_name(e.type, e.bearing),
            e.grade,
            fixed(e.score),
            f"{number(e.hz, 4)} ({number(e.expected_hz, 4)})",
            number(e.order, 4),
            f"{e.harmonics}, {e.sidebands}",
            band_name(e.band),
            short(e.channel),
        ]
        for e in result.evidence
    ]
    others = [
        [number(r.hz, 4), number(r.order, 4), fixed(r.score), band_name(r.band)]
        for r in result.repetitions
    ]
    scores = next(channel for channel in result.channels if channel.name == result.channel).scores
    return [
        Facts(
            "Evidence",
            ["Part", "Grade", "Score", "Hz (expected)", "Order", "Harmonics, sidebands", "Band",
             "Sensor"],
            evidence,
        ),
        Facts(
            "Score of each part (noise gives about 0.6; a fault 1.4 or more)",
            ["Part", "Score"],
            [[part_name(s.type, s.bearing), fixed(s.score)] for s in scores],
        ),
        Facts("Other repetition rates", ["Rate (Hz)", "Order", "Score", "Band"], others),
        Facts(
            "Levels",
            ["Sensor", "Verdict", "RMS", "Peak", "Crest factor", "Kurtosis", "Velocity (mm/s RMS)",
             "Zone"],
            [_levels(channel) for channel in result.channels[:_MOST_ROWS]],
        ),
        *([_trend(result.trend)] if result.trend else []),
    ]  # fmt: skip


def _levels(channel: ChannelReport) -> list[str]:
    levels, unit = channel.levels, short(channel.levels.unit or "")
    return [
        short(channel.name, 32),
        channel.verdict.grade if channel.verdict else MISSING,
        f"{number(levels.rms)} {unit}",
        f"{number(levels.peak)} {unit}",
        *map(number, (levels.crest_factor, levels.kurtosis, levels.velocity_rms_mm_s)),
        levels.zone or MISSING,
    ]


def _trend(trend: Trend) -> Facts:
    header = ["Sensor", "Indicator", "Baseline", "Now", "Change", "Trend"]
    return Facts("Against the baseline", header, list(map(_change, trend.changes[:_MOST_ROWS])))


def _change(change: Change) -> list[str]:
    return [
        short(change.channel, 32),
        f"Score of the {part_name(change.type, change.bearing)}"
        if change.type
        else _INDICATORS[change.indicator],
        number(change.baseline),
        number(change.value),
        number(change.change) if change.change_db is None else f"{fixed(change.change_db, 1)} dB",
        change.direction,
    ]
