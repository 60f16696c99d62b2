"""The parts of a `bearing` result. Pydantic only."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from sigfactor.analyses.bearing.kinematics import FaultType
from sigfactor.models import Model

Grade = Literal["fault", "suspect", "none", "inconclusive"]
Reason = Literal[
    "stopped",
    "too_few_revolutions",
    "rate_too_low",
    "speed_contradicted",
    "speed_not_found",
    "overloaded",
    "weak_evidence",
    "unexplained_repetition",
    "fault_or_mains",
    "fault_or_drive",
    "fault_or_shaft",
]
SpeedSource = Literal["stated", "shaft_lines", "tachometer"]
BandSource = Literal["grid", "nmf", "raw", "kurtogram", "autogram"]
Direction = Literal["rising", "steady", "falling"]
Zone = Literal["A", "B", "C", "D"]


class Verdict(Model):
    """Whether a bearing is damaged."""

    grade: Grade = Field(
        description="`fault`: alarm. `suspect`: look again. `none`: a fault would have shown, and "
        "did not. `inconclusive`: this recording cannot tell."
    )
    type: FaultType | None = Field(description="The damaged part. Null unless `fault`.")
    score: float | None = Field(
        description="The strength of the best evidence: about 0.6 for noise, and 1.4 or more for "
        "a fault. Null if nothing could be scored."
    )
    reason: Reason | None = Field(description="Why the grade is `suspect` or `inconclusive`.")
    channel: str = Field(description="The sensor that gave it.")
    bearing: str | None = Field(description="The damaged one of `bearings`. Null unless `fault`.")
    detail: str = Field(description="The finding in a sentence, for people.")


class Levels(Model):
    """Overall measures, about the signal's mean."""

    unit: str | None = Field(description="Of `rms` and `peak`.")
    rms: float = Field(description="Root mean square.")
    peak: float = Field(description="The largest distance from the mean.")
    crest_factor: float = Field(description="Peak over RMS. A sine has 1.414.")
    kurtosis: float = Field(description="Gaussian noise has 3: this is not the excess.")
    velocity_rms_mm_s: float | None = Field(
        description="Null without a unit of acceleration or velocity."
    )
    velocity_band_hz: tuple[float, float] | None = Field(description="The band that it covers.")
    zone: Zone | None = Field(description="Its ISO 20816-3 zone, given `machine_class`.")


class Speed(Model):
    """How the shaft's speed was settled."""

    source: SpeedSource = Field(description="`stated` if the signal shows no shaft lines.")
    stated_hz: float | None = Field(description="The one speed that the spec gave.")
    tracked: bool = Field(description="Whether the speed varied, and the spectra follow it.")
    min_hz: float = Field(description="The lowest speed in the analysed stretch.")
    max_hz: float = Field(description="The highest.")
    revolutions: float = Field(description="In the analysed stretch.")


class Band(Model):
    """A band of the signal's spectrum."""

    low_hz: float = Field(description="Its lower edge.")
    high_hz: float = Field(description="Its upper edge.")
    source: BandSource = Field(description="What chose it.")


class NmfBand(Model):
    """One component of the spectrogram: a column of W and a row of H."""

    low_hz: float = Field(description="The lower edge of its main run of frequencies.")
    high_hz: float = Field(description="The upper edge.")
    peak_hz: float = Field(description="Where it is loudest.")
    strength: float | None = Field(
        description="How strongly it shows the first of `evidence`, or else of `repetitions`. "
        "Noise gives about 0.7."
    )


class Line(Model):
    """A line of the envelope spectrum."""

    harmonic: int = Field(description="The multiple of the fault rate.")
    sideband: int = Field(description="Steps of `sideband_spacing_hz` from it; 0 for itself.")
    hz: float = Field(description="Where it lies.")
    snr_db: float = Field(description="Its power over the noise around it.")


class Evidence(Model):
    """Impacts that repeat at the rate of one part."""

    grade: Literal["fault", "suspect"] = Field(description="Alarm only on `fault`.")
    type: FaultType = Field(description="The part whose rate it fits. A finding only if `fault`.")
    bearing: str | None = Field(description="The name from `bearings`.")
    channel: str = Field(description="The sensor.")
    score: float = Field(description="As in the verdict.")
    pattern: Literal["comb", "bursts"] = Field(
        description="`comb`: sharp lines. `bursts`: broad humps, from a ball that strikes in fits."
    )
    hz: float = Field(description="The rate of the impacts.")
    order: float = Field(description="That over the speed of the bearing's shaft.")
    expected_hz: float = Field(description="The rate that the orders give.")
    band: Band = Field(description="Where the impacts ring.")
    harmonics: int = Field(description="How many of the first five stand out.")
    sidebands: int = Field(description="How many sidebands do.")
    sideband_spacing_hz: float | None = Field(description="Null for a part that has none.")
    lines: list[Line] = Field(description="Those harmonics and sidebands.")


class Repetition(Model):
    """A rate at which the envelope repeats, whatever its cause."""

    hz: float = Field(description="The rate.")
    order: float | None = Field(description="That over `shaft_hz`.")
    score: float = Field(description="As in the verdict.")
    channel: str = Field(description="The sensor.")
    band: Band = Field(description="Where it rings.")


class PartScore(Model):
    """The evidence against one part, however faint."""

    bearing: str | None = Field(description="The name from `bearings`.")
    type: FaultType = Field(description="The part.")
    score: float = Field(description="As in the verdict.")


class ChannelReport(Model):
    """One sensor."""

    name: str = Field(description="The channel's name.")
    verdict: Verdict | None = Field(description="Null without fault orders.")
    levels: Levels = Field(description="Its overall measures.")
    scores: list[PartScore] = Field(description="For each part that could be scored.")
    noise_only: bool = Field(
        False, description="Whether it shows no sign of a turning machine. No trend uses it then."
    )


class Change(Model):
    """One indicator against its baseline."""

    channel: str = Field(description="The sensor.")
    indicator: Literal["rms", "velocity_rms_mm_s", "kurtosis", "score"] = Field(
        description="A level, or the score of the part that has changed most."
    )
    bearing: str | None = Field(description="For a score.")
    type: FaultType | None = Field(description="For a score.")
    baseline: float = Field(description="The median of the baseline jobs.")
    value: float = Field(description="Now.")
    change: float = Field(description="Now minus the baseline.")
    change_db: float | None = Field(description="For the two RMS levels.")
    direction: Direction = Field(description="`steady` within the baseline's own scatter.")


class TrendPoint(Model):
    """One measurement of the verdict's channel."""

    job: str | None = Field(description="Its id. Null for this job, and in the library.")
    measured_at: datetime | None = Field(description="When it was made.")
    use: Literal["baseline", "later", "now"] = Field(description="Its part in the trend.")
    shaft_hz: float | None = Field(description="Its speed.")
    grade: Grade | None = Field(description="Its grade.")
    score: float | None = Field(description="Its score.")
    rms: float = Field(description="Its RMS.")
    kurtosis: float = Field(description="Its kurtosis.")


class Trend(Model):
    """The change from earlier measurements of the same point at a like speed."""

    direction: Direction | None = Field(
        description="`rising` if an RMS level or a score is. Null without a usable baseline."
    )
    baseline_jobs: int = Field(description="The references that make up the baseline.")
    left_out: dict[str, int] = Field(description="The references not compared, by cause.")
    changes: list[Change] = Field(description="Each indicator of each channel.")
    history: list[TrendPoint] = Field(description="The comparable jobs in order, then this one.")
