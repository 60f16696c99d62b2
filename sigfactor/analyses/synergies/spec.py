"""The parameters and result of `synergies`."""

from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from sigfactor.analyses.base import Result
from sigfactor.analyses.nmf.spec import CurvePoint, FitSpec, RankPicks
from sigfactor.models import Model

InputKind = Literal["raw", "rectified", "envelope", "finished"]
Normalization = Literal["max", "unit_variance", "none"]
Reason = Literal[
    "not_emg", "dead", "trigger", "slow_signal", "mostly_missing", "hum_only", "noise_only"
]


class SynergiesSpec(FitSpec):
    """Find the muscle synergies of an EMG recording, and how many it takes to explain it."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"analysis": "synergies"},
                {"analysis": "synergies", "lowpass_hz": 10, "rank_rule": "linear_fit"},
            ]
        }
    )

    analysis: Literal["synergies"] = Field("synergies", description="The name of the analysis.")
    input_kind: Literal["auto", InputKind] = Field(
        "auto",
        description="`raw` goes through the whole chain, `rectified` skips the band-pass, "
        "`envelope` is only normalised, and `finished` is factorised as it is. `auto` tells "
        "them apart from the data.",
    )
    band_low_hz: float = Field(
        20.0, ge=1, le=1000, description="The band-pass removes drift and movement below this."
    )
    band_high_hz: float = Field(
        450.0,
        ge=10,
        le=20_000,
        description="The band-pass removes noise above this, or above 0.45 of the sampling rate "
        "if that is lower.",
    )
    band_order: int = Field(
        4, ge=1, le=8, description="The Butterworth order of each band edge, in each direction."
    )
    lowpass_hz: float = Field(
        6.0,
        ge=0.1,
        le=200,
        description="The cut-off that smooths the rectified signal. It changes every VAF, so keep "
        "it the same across a study.",
    )
    lowpass_order: int = Field(
        2, ge=1, le=8, description="The Butterworth order of the low-pass, in each direction."
    )
    normalization: Normalization = Field(
        "max",
        description="What each muscle's envelope is divided by: its maximum, its standard "
        "deviation, or nothing.",
    )
    mains_hz: float | None = Field(
        None,
        ge=0,
        le=70,
        description="The mains frequency. Hum within 1 Hz of it, and its harmonics, are removed "
        "from the channels that have them. Null looks for 50 and 60 Hz; 0 leaves hum in.",
    )
    remove_heartbeat: bool = Field(
        True, description="Remove the heart's pulses from the channels that show them."
    )
    remove_artefacts: bool = Field(
        True, description="Leave out moments that tower over a muscle's usual bursts."
    )
    remove_rest: bool = Field(
        True, description="Leave out time that is more than half a second from any activity."
    )
    exclude_noise: bool = Field(
        True, description="Leave out channels that hold only noise or only hum."
    )
    min_duration_s: float = Field(
        0.8,
        ge=0.05,
        le=3600,
        description="Less usable signal than this, about one stride, is refused.",
    )

    @model_validator(mode="after")
    def _frequencies_make_sense(self) -> Self:
        if self.band_low_hz >= self.band_high_hz:
            raise ValueError(f"band_low_hz must be below band_high_hz ({self.band_high_hz:g} Hz)")
        if self.mains_hz and self.mains_hz < 40:
            raise ValueError("mains_hz must be from 40 to 70, or 0 to leave hum in")
        return self

    def cost_s(self, input_bytes: int) -> float:
        samples = input_bytes // 4
        fitted_share = min(1.0, max(0.1, self.lowpass_hz / 60))
        return samples * 1.5e-7 + self.fit_cost_s(int(samples * fitted_share))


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
        description="The rate of the fitted envelopes and of H; null if the data has no rate."
    )
    analysed_s: float | None = Field(description="The time that was fitted.")
    artefact_s: float | None = Field(description="The time left out for artefacts.")
    rest_s: float | None = Field(description="The time left out as rest.")


class Group(Model):
    """The synergies of a set of muscles."""

    name: Literal["all"] = Field(description="Which muscles these are.")
    muscles: list[str] = Field(description="Their names, in the order of `weights`.")
    cycles: int = Field(description="The cycles analysed; 0 stands for the whole record.")
    rank: int = Field(description="The number of synergies.")
    n90: int | None = Field(description="The lowest rank with a VAF of 0.90; null if none has.")
    tvaf1: float = Field(description="The VAF of one synergy. Higher means simpler control.")
    vaf: float = Field(description="The share of the sum of squares that the fit explains.")
    r2: float = Field(description="The share of the variance about the grand mean explained.")
    muscle_vaf: list[float] = Field(description="Each muscle's own VAF.")
    weights: list[list[float]] = Field(description="Muscles x rank. Each column has length 1.")
    activations: list[list[float]] = Field(
        description="Rank x 200: the analysed time, resampled. The artifacts hold all of it."
    )
    converged: bool = Field(description="False if the fit stopped at `max_iter`.")
    iterations: int = Field(description="The iterations of the final fit.")
    curve: list[CurvePoint] = Field(description="Every rank of the sweep.")
    picks: RankPicks = Field(description="What each rank rule makes of the curve.")


class SynergiesResult(Result):
    """The synergies, the channels that were left out, and the processing behind them."""

    groups: list[Group] = Field(description="One analysis for each set of muscles.")
    excluded: list[Exclusion] = Field(description="The channels left out, each with its reason.")
    processing: Processing = Field(description="Compare results only where this agrees.")
