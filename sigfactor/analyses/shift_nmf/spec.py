"""The parameters and result of `shift_nmf`, and the parts of them that `synergies` shares."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from sigfactor.analyses.base import Result, Role, Takes
from sigfactor.analyses.nmf.spec import Baseline, FitSpec, NmfSpec
from sigfactor.models import Model

LEVEL = 0.05  # of the shift test
LARGEST_SHIFT = 10_000  # samples
HIGHEST_SHIFTED_RANK = 32

Verdict = Literal["needed", "no_gain", "missing_synergy", "chance", "untested"]
Grid = list[list[float | None]]


class ShiftOptions(Model):
    """What may shift, and how far."""

    model: Literal["channel", "trial"] = Field(
        "channel",
        description="`channel`: each channel follows each synergy with a delay of its own. "
        "`trial`: each synergy comes early or late, and weak or strong, in each trial.",
    )
    max_shift_ms: Annotated[float, Field(gt=0, le=1e9)] | Literal["auto"] | None = Field(
        None,
        description="The largest shift either way. By default 50 ms for `channel` and 100 ms for "
        "`trial`, or 5 and 10 percent of a time-normalised cycle. `auto` takes three times the "
        "spread of the shifts in a wider fit.",
    )
    max_shift_pct: float | None = Field(
        None, gt=0, le=25, description="The same in percent of a time-normalised cycle."
    )
    max_shift_samples: int | None = Field(
        None, ge=1, le=LARGEST_SHIFT, description="The same in samples, which needs no rate."
    )
    search_step: int = Field(
        1,
        ge=1,
        le=LARGEST_SHIFT,
        description="Shifts are searched in multiples of this, in samples.",
    )
    penalty: float = Field(
        1e-3,
        ge=0,
        le=100,
        description="The L2 penalty on shifts: the VAF that one synergy must gain to put all its "
        "shifts at the bound. 0 turns it off.",
    )
    permutations: int = Field(
        39,
        ge=0,
        le=9999,
        description="Draws of each null in the test of whether shifts are needed: 19 or more, or "
        "0 to skip the test.",
    )

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if (self.max_shift_ms, self.max_shift_pct, self.max_shift_samples).count(None) < 2:
            raise ValueError("give only one of max_shift_ms, max_shift_pct and max_shift_samples")
        if self.permutations and (self.permutations + 1) * LEVEL < 1:
            raise ValueError(f"permutations must be 0, or 19 or more to reach p = {LEVEL}")
        return self

    def shift_cost_s(self, entries: int, rank: int, starts: int) -> float:
        """Roughly the seconds that one core needs, beside plain NMF."""
        fits = 2 if self.max_shift_ms == "auto" else 1
        small = min(entries, 50_000)
        return (
            rank
            * (fits * (100 * entries + 5 * starts * small) + 60 * self.permutations * small)
            * 2e-9
        )


class ShiftNmfSpec(ShiftOptions, FitSpec):
    """Factorise a non-negative matrix into synergies that shift in time, by channel or by trial."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"analysis": "shift_nmf", "rank": 3},
                {"analysis": "shift_nmf", "rank": 3, "model": "trial", "max_shift_ms": "auto"},
            ]
        }
    )
    takes: ClassVar[dict[Role, Takes]] = {"data": Takes(least=1, most=200)}

    analysis: Literal["shift_nmf"] = Field("shift_nmf", description="The name of the analysis.")
    channel_vaf_floor: float | None = Field(
        0.75, ge=0, le=1, description=FitSpec.model_fields["channel_vaf_floor"].description
    )
    baseline: Baseline = Field("auto", description=NmfSpec.model_fields["baseline"].description)
    trial_samples: int | None = Field(
        None,
        ge=4,
        le=10**9,
        description="Each input holds trials of this many samples, one after another. By default "
        "each input is one trial.",
    )
    time_normalised: bool = Field(
        False,
        description="Each trial is one cycle, stretched to a common length. Shifts are then in "
        "percent of it, and any rate is ignored.",
    )

    def cost_s(self, input_bytes: int) -> float:
        entries = input_bytes // 4
        plain = self.fit_cost_s(entries) * (4 if self.rank else 1.5)
        return plain + self.shift_cost_s(entries, self.rank or 5, self.starts)


class NullFigures(Model):
    """One figure of the data beside the same figure of its nulls, all from a lighter fit."""

    observed: float = Field(description="The data's figure.")
    null_median: float = Field(description="The nulls' median.")
    null_highest: float = Field(description="The nulls' highest.")
    draws: int = Field(description="Nulls fitted; fewer once significance is out of reach.")
    p_value: float = Field(description="The chance of so high a figure under the null.")


class ShiftTest(Model):
    """The same model, fitted to data that hold no shifts."""

    p_value: float = Field(description="The larger of the two p-values.")
    significant: bool = Field(description=f"Whether that is {LEVEL} or less.")
    coordination: NullFigures = Field(description="The VAF, against channels rolled apart in time.")
    timing: NullFigures = Field(
        description="The VAF that shifts add, against the unshifted fit plus its rolled residual."
    )


class Histogram(Model):
    """The shifts that are not null."""

    unit: Literal["ms", "pct", "samples"] = Field(description="The unit of `edges`.")
    edges: list[float] = Field(description="The bins' edges, one more than the bins.")
    counts: list[list[int]] = Field(description="Synergies x bins.")


class ShiftFindings(Model):
    """A shifted fit. Every VAF covers the same samples."""

    model: Literal["channel", "trial"] = Field(description="What was shifted.")
    shifts_needed: bool | None = Field(
        description="True only if the verdict is `needed`; null if it is `untested`."
    )
    verdict: Verdict = Field(
        description="`needed`; `no_gain`: the fit without shifts is as good; `missing_synergy`: so "
        "is one more synergy without shifts; `chance`: so are the nulls; `untested`: no null ran."
    )
    statement: str = Field(description="The verdict and its figures, as a sentence.")
    vaf: float = Field(description="The share of the sum of squares that the shifted fit explains.")
    plain_vaf: float = Field(description="That of plain NMF at the same rank.")
    unshifted_vaf: float = Field(
        description="That of this model with every shift zero. For `channel` it is plain NMF."
    )
    next_rank_vaf: float | None = Field(
        description="`unshifted_vaf` with one more synergy; null if the channels allow no more."
    )
    test: ShiftTest | None = Field(description="Null if `permutations` is 0.")
    shifts_ms: Grid | None = Field(
        description="Channels or trials x rank. Positive is later than the synergy's weighted "
        "mean; null where the weight is too small to tell. Null as a whole without a rate."
    )
    shifts_pct: Grid | None = Field(description="The same in percent of a time-normalised cycle.")
    shifts_samples: Grid | None = Field(
        description="The same in samples, if neither unit is known."
    )
    gains: Grid | None = Field(
        description="Trials x rank, with a mean of 1 for each synergy; null where most of its "
        "activity is missing. Null as a whole for `channel`."
    )
    max_shift_ms: float | None = Field(description="The bound that was used; null without a rate.")
    max_shift_pct: float | None = Field(description="The same in percent of the cycle.")
    max_shift_samples: int = Field(description="The same in samples.")
    share_at_bound: float = Field(description="The share of the reported shifts that reach it.")
    histogram: Histogram = Field(description="How the shifts are spread.")
    converged: bool = Field(description="False if the fit stopped at `max_iter` sweeps.")
    convergence: list[float] = Field(
        description="The objective over the data's sum of squares: without shifts, for the winning "
        "start, and after each later sweep. At most 100 points, thinned evenly."
    )


class ShiftNmfResult(Result, ShiftFindings):
    """The shifted fit, and whether its shifts can be believed."""

    rank: int = Field(description="The number of synergies.")
    plain_rank: int | None = Field(
        description="The rank that `rank_rule` picked for plain NMF; null if `rank` was given."
    )
    trials: int = Field(description="The number of trials.")
    baseline_subtracted: bool = Field(
        description="If true, the fit describes the data less the array `baseline`."
    )
    channels: list[str] | None = Field(description="The channels' names. Null for a large W.")
    weights: list[list[float]] | None = Field(
        description="W, channels x rank. Null if it is large."
    )
