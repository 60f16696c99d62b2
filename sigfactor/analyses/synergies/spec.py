"""The parameters and result of `synergies`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from sigfactor.analyses.base import Result, Role, Takes
from sigfactor.analyses.nmf.spec import FitSpec
from sigfactor.analyses.shift_nmf.spec import ShiftOptions
from sigfactor.analyses.synergies.findings import (
    POINTS,
    Exclusion,
    Group,
    InputKind,
    Normalization,
    Processing,
    Symmetry,
)
from sigfactor.errors import InputError
from sigfactor.models import Model

MOST_TRIALS = 100

ShiftModel = Literal["channel", "trial"]
Name = Annotated[str, Field(min_length=1, max_length=200)]


class Sides(Model):
    """Which muscles are on which side, by name or case-blind glob. Others are left out."""

    left: list[Name] = Field([], max_length=1024, description="The muscles on the left.")
    right: list[Name] = Field([], max_length=1024, description="The muscles on the right.")

    @model_validator(mode="after")
    def _names_some(self) -> Self:
        if not self.left and not self.right:
            raise ValueError("name the muscles of left, right or both")
        return self


class Segments(Model):
    """The labels of the events that bound each repetition of a task."""

    start: Name = Field(description="The event that starts it.")
    phases: list[Name] = Field(
        [], max_length=9, description="The events that start its later phases, in order."
    )
    end: Name | None = Field(
        None,
        description="The event that ends it. By default it lasts as long as the start event or, "
        "if that has no duration, until the next start.",
    )


class SynergiesSpec(FitSpec):
    """Find the muscle synergies of an EMG recording, and how many it takes to explain it."""

    takes: ClassVar[Mapping[Role, Takes]] = {
        "data": Takes(least=1, most=MOST_TRIALS),
        "events": Takes(most=MOST_TRIALS),
        "reference": Takes(sources=("synergies", "cohort")),
    }
    model_config = ConfigDict(
        serialize_by_alias=True,
        json_schema_extra={
            "examples": [
                {"analysis": "synergies"},
                {"analysis": "synergies", "lowpass_hz": 10, "rank_rule": "linear_fit"},
                {
                    "analysis": "synergies",
                    "segments": {"start": "go", "phases": ["grasp"], "end": "release"},
                },
            ]
        },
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
        True,
        description="Leave out channels that hold only noise or only hum, or are badly clipped.",
    )
    min_duration_s: float = Field(
        0.8,
        ge=0.05,
        le=3600,
        description="Less usable signal than this, about one stride, is refused.",
    )
    sides: Literal["auto", "none"] | Sides = Field(
        "auto",
        description="`auto` reads each muscle's side from its name, `none` analyses all muscles "
        "together, and an object assigns them.",
    )
    cycles: Literal["join", "average", "none"] = Field(
        "join",
        description="Fit the cycles end to end, fit their mean, which gives higher VAFs, or ignore "
        "the events and fit the whole record.",
    )
    cycle_side: Literal["left", "right", "both"] | None = Field(
        None,
        description="Settles what the labels do not. Events with no side belong to this side, or "
        "to `both`, and muscles with no side are cut at this side's events.",
    )
    segments: Segments | None = Field(
        None, description="Cut at these events, and not at foot strikes."
    )
    phase_points: list[Annotated[int, Field(ge=1, le=POINTS)]] | None = Field(
        None,
        min_length=1,
        max_length=10,
        description=f"How the {POINTS} points of a cycle are shared among its phases, such as "
        "[100, 100] for stance and swing. By default a stride is stretched evenly, and the phases "
        "of `segments` get equal shares.",
    )
    cycle_samples: int | None = Field(
        None,
        ge=10,
        le=1_000_000,
        description="For data that is already time-normalised: the rows of each cycle.",
    )
    task: Literal["auto", "gait", "other"] = Field(
        "auto",
        description="Whether walk-DMC applies. `auto` takes foot strikes for gait and `segments` "
        "for another task.",
    )
    remove_bad_cycles: bool = Field(
        True,
        description="Leave out cycles with clipping, artefacts, rest or a missed foot strike. "
        "Those with a dropout are always left out.",
    )
    shift: ShiftOptions | None = Field(
        None,
        description="Also fit a shifted model at the chosen rank: `channel` for a delay of each "
        "muscle, `trial` for a shift and gain of each cycle, or an object with more options. The "
        "other figures stay those of the plain fit.",
    )
    validates: bool = Field(
        True, alias="validate", description="Run every check that the data allows."
    )
    permutations: int = Field(199, ge=19, le=9999, description="The sets of the permutation test.")
    bootstraps: int = Field(200, ge=20, le=10_000, description="The resamples of the bootstrap.")

    @field_validator(
        "shift", mode="before", json_schema_input_type=ShiftOptions | ShiftModel | None
    )
    @classmethod
    def _model_alone_will_do(cls, given: object) -> object:
        return {"model": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _frequencies_make_sense(self) -> Self:
        if self.band_low_hz >= self.band_high_hz:
            raise ValueError(f"band_low_hz must be below band_high_hz ({self.band_high_hz:g} Hz)")
        if self.mains_hz and self.mains_hz < 40:
            raise ValueError("mains_hz must be from 40 to 70, or 0 to leave hum in")
        return self

    @model_validator(mode="after")
    def _cycles_make_sense(self) -> Self:
        if self.segments and self.cycle_samples:
            raise ValueError("give segments or cycle_samples, not both")
        if self.cycles == "none" and (self.segments or self.cycle_samples or self.phase_points):
            raise ValueError("cycles is none, so segments, cycle_samples and phase_points are idle")
        phases = len(self.segments.phases) + 1 if self.segments else 1 if self.cycle_samples else 2
        points = self.phase_points
        if points and (len(points) not in (1, phases) or sum(points) != POINTS):
            raise ValueError(f"phase_points must be {phases} numbers that sum to {POINTS}")
        return self

    def check_inputs(self, inputs: Sequence[tuple[Role, str]]) -> None:
        super().check_inputs(inputs)
        if self.shift and any(role == "reference" for role, _ in inputs):
            raise InputError(
                "invalid_inputs", "inputs: a reference fixes the weights, which shift would refit."
            )

    def cost_s(self, input_bytes: int) -> float:
        samples = input_bytes // 4
        fitted_share = min(1.0, max(0.1, self.lowpass_hz / 60))
        fitted = int(samples * fitted_share)
        refits = self.bootstraps + self.permutations / 10 if self.validates else 0
        refit_s = 5e-4 + min(fitted, 100_000) * 5e-8
        shift_s = self.shift.shift_cost_s(samples // 2, 5, self.starts) if self.shift else 0
        return samples * 1.5e-7 + self.fit_cost_s(fitted) + refits * refit_s + shift_s


class SynergiesResult(Result):
    """The synergies, the channels that were left out, and the processing behind them."""

    groups: list[Group] = Field(description="One analysis for each side, or one of all muscles.")
    symmetry: Symmetry | None = Field(description="Null unless both sides share three muscles.")
    excluded: list[Exclusion] = Field(description="The channels left out, each with its reason.")
    processing: Processing = Field(description="Compare results only where this agrees.")
