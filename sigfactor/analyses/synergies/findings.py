"""The parts of a `synergies` result. The API imports this module, so it imports Pydantic only."""

from typing import Literal

from pydantic import Field

from sigfactor.analyses.nmf.spec import CurvePoint, RankPicks
from sigfactor.analyses.shift_nmf.spec import ShiftFindings
from sigfactor.models import Model

POINTS = 200  # of a time-normalised cycle

InputKind = Literal["raw", "rectified", "envelope", "finished"]
Normalization = Literal["max", "unit_variance", "none"]
GroupName = Literal["left", "right", "all"]
Cut = Literal["strides", "segments", "rows", "record"]
Task = Literal["gait", "other", "unknown"]
Reason = Literal[
    "not_emg",
    "dead",
    "trigger",
    "slow_signal",
    "mostly_missing",
    "hum_only",
    "noise_only",
    "clipped",
    "spoils_cycles",
    "no_side",
    "not_in_every_trial",
    "not_in_reference",
]
Fault = Literal["dropout", "clipping", "artefact", "irregular", "missing_event", "rest"]


class Exclusion(Model):
    """A channel that is not analysed."""

    channel: str = Field(description="Its name.")
    reason: Reason = Field(description="Why, as a stable code.")
    detail: str = Field(description="Why, in words and figures.")


class Processing(Model):
    """What was really done to the data. A step that was skipped is null or empty."""

    input_kind: InputKind = Field(description="What the data was taken for.")
    band_low_hz: float | None = Field(description="The lower edge of the band-pass.")
    band_high_hz: float | None = Field(description="The upper edge of the band-pass.")
    band_order: int | None = Field(description="The order of the band-pass.")
    lowpass_hz: float | None = Field(description="The cut-off of the low-pass.")
    lowpass_order: int | None = Field(description="The order of the low-pass.")
    normalization: Normalization = Field(description="What each muscle was divided by.")
    mains_hz: float | None = Field(description="The measured frequency of the hum.")
    hum_removed: list[str] = Field(description="The muscles that hum was subtracted from.")
    heartbeat_removed: list[str] = Field(
        description="The muscles that the heartbeat was subtracted from. Their band-pass starts "
        "at 30 Hz or above."
    )
    envelope_rate_hz: float | None = Field(
        description="The rate of the envelopes before cycles are cut; null if the data has none."
    )
    analysed_s: float | None = Field(description="The usable time, before cycles are cut.")
    artefact_s: float | None = Field(description="The time left out for artefacts.")
    rest_s: float | None = Field(description="The time at rest.")


class Cutting(Model):
    """How a group's time was divided."""

    cut: Cut = Field(
        description="`strides`: from foot strike to foot strike. `segments`: at the spec's events. "
        "`rows`: every `cycle_samples`. `record`: not at all."
    )
    averaged: bool = Field(description="The mean cycle was fitted, and not the joined cycles.")
    phase_points: list[int] | None = Field(description="The points that each phase was given.")


class LeftOutCycle(Model):
    """A cycle that is not analysed."""

    trial: int = Field(description="Its place among the data inputs.")
    start_s: float = Field(description="Its start on the file's clock, or its first row.")
    end_s: float = Field(description="Its end.")
    reason: Fault = Field(description="Why, as a stable code.")
    muscles: list[str] = Field(description="Up to five muscles that show the fault.")


class Timing(Model):
    """When the synergies act, in percent of the cycle."""

    centre_percent: list[float] = Field(description="Each synergy's centre of activity.")
    fwhm_percent: list[float] = Field(description="The share of a cycle above half of its peak.")
    phases_percent: list[float] = Field(description="Where each later phase, or swing, begins.")
    cycle_s: float | None = Field(description="The mean length of a cycle.")


class Check(Model):
    """One test of whether the synergies can be trusted."""

    figure: float = Field(description="What was measured.")
    threshold: float = Field(description="The figure's limit.")
    passed: bool = Field(description="Whether the figure is on the right side of the threshold.")


class SplitHalf(Check):
    """The mean cosine between the synergies of two random halves, which should be high."""

    lowest: float = Field(description="The worst matched pair, averaged over the splits.")
    splits: int = Field(description="How many ways the data was halved.")


class Permutation(Check):
    """The p-value of the VAF against muscles that are rolled apart in time, which should be low."""

    vaf: float = Field(description="The VAF that was tested.")
    null_vaf_95: float = Field(description="95% of the rolled sets have a VAF of this at most.")
    permutations: int = Field(description="The number of rolled sets.")


class LeaveOneOut(Check):
    """The largest share of VAF lost on data that the weights have not seen, which should be low."""

    left_out: Literal["trial", "cycle", "stretch"] = Field(description="What was held back.")
    drops: list[float] = Field(description="The share lost in each turn.")


class Bootstrap(Check):
    """The mean cosine with the full fit that 95% of resamples reach, which should be high."""

    resamples: int = Field(description="How often the cycles or stretches were drawn anew.")
    tvaf1_interval: tuple[float, float] = Field(description="From 2.5 to 97.5%.")
    weights_low: list[list[float]] | None = Field(
        description="Muscles x rank, at 2.5%. Null if that is large: see the artifacts."
    )
    weights_high: list[list[float]] | None = Field(description="The same at 97.5%.")


class Validation(Model):
    """A check is null where the data does not allow it."""

    passed: bool | None = Field(description="Whether every check passed; null if none could run.")
    split_half: SplitHalf | None = Field(None, description="Do two halves agree?")
    permutation: Permutation | None = Field(None, description="Is the fit better than chance?")
    leave_one_out: LeaveOneOut | None = Field(None, description="Does it hold on unseen data?")
    bootstrap: Bootstrap | None = Field(None, description="How sure are the weights and tVAF1?")


class Shifted(ShiftFindings):
    """A shifted fit at the group's rank. Its synergies are in the order of the plain ones."""

    weights: list[list[float]] = Field(description="Muscles x rank. Each column has length 1.")
    activations: list[list[float]] = Field(description="Rank x 200, before any shift.")


class Group(Model):
    """The synergies of a set of muscles."""

    name: GroupName = Field(description="Which muscles these are.")
    muscles: list[str] = Field(description="Their names, in the order of `weights`.")
    bare_muscles: list[str] = Field(description="The names without the side, to compare by.")
    cycles: int = Field(description="The cycles analysed; 0 stands for the whole record.")
    cutting: Cutting = Field(description="How time was divided.")
    task: Task = Field(description="Walk-DMC is for gait only.")
    left_out: list[LeftOutCycle] = Field(description="The first 50 cycles that were left out.")
    rank: int = Field(description="The number of synergies.")
    n90: int | None = Field(description="The lowest rank with a VAF of 0.90; null if none has.")
    tvaf1: float = Field(description="The VAF of one synergy. Higher means simpler control.")
    vaf: float = Field(description="The share of the sum of squares that the fit explains.")
    r2: float = Field(description="The share of the variance about the grand mean explained.")
    muscle_vaf: list[float] = Field(description="Each muscle's own VAF.")
    weights: list[list[float]] = Field(description="Muscles x rank. Each column has length 1.")
    weights_fixed: bool = Field(description="The weights are the reference's, and not fitted.")
    activations: list[list[float]] = Field(
        description="Rank x 200: the mean cycle, or the whole record resampled."
    )
    timing: Timing | None = Field(description="Null without cycles.")
    validation: Validation | None = Field(description="Null if `validate` is off.")
    shift: Shifted | None = Field(description="Null unless the spec asks for it.")
    converged: bool = Field(description="False if the fit stopped at `max_iter`.")
    iterations: int = Field(description="The iterations of the final fit.")
    curve: list[CurvePoint] = Field(description="Every rank of the sweep.")
    picks: RankPicks = Field(description="What each rank rule makes of the curve.")


class Match(Model):
    """Two synergies that are paired, one to one, so that the cosines sum to the most."""

    synergy: int = Field(description="Its index in the subject, or on the left.")
    reference: int = Field(description="Its partner's index in the reference, or on the right.")
    cosine: float = Field(description="How alike their weights are. From 0.8 they count as one.")
    activation_r: float | None = Field(
        description="The correlation of their mean cycles; null without cycles."
    )


class Symmetry(Model):
    """How alike the two sides are."""

    muscles: list[str] = Field(description="The muscles that both have.")
    refitted: bool = Field(description="The sides differ in muscles, and were fitted on these.")
    similarity: float = Field(description="The mean cosine of the matches.")
    matches: list[Match] = Field(description="The left synergies and their partners on the right.")
    tvaf1_difference: float = Field(description="Left minus right.")
