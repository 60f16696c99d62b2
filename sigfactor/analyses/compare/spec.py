"""The parameters and result of `compare`."""

from collections.abc import Mapping
from typing import ClassVar, Literal

from pydantic import ConfigDict, Field

from sigfactor.analyses.base import Result, Role, Spec, Takes
from sigfactor.analyses.synergies.findings import GroupName, Match
from sigfactor.models import Model

Change = Literal["simpler", "more_complex", "none"]


class CompareSpec(Spec):
    """Set a `synergies` job against an earlier visit or a cohort."""

    takes: ClassVar[Mapping[Role, Takes]] = {
        "data": Takes(sources=("synergies",), least=1),
        "reference": Takes(sources=("synergies", "cohort"), least=1),
    }
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"analysis": "compare"}, {"analysis": "compare", "min_change": 0.04}]
        }
    )

    analysis: Literal["compare"] = Field("compare", description="The name of the analysis.")
    min_change: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The change in tVAF1 that your clinic sees between visits of an unchanged "
        "person, as from placing the electrodes again. Without it no change is called real.",
    )
    min_coefficient: float = Field(
        0.2,
        gt=0,
        lt=1,
        description="A synergy is part of another when its coefficient is above this.",
    )
    min_cosine: float = Field(
        0.8, ge=0, le=1, description="From this cosine, a match or a combination holds."
    )

    def cost_s(self, input_bytes: int) -> float:
        return 0.1 + input_bytes * 5e-8


class Combination(Model):
    """One synergy as a non-negative sum of the other set's."""

    synergy: int = Field(description="The whole: its index in its own set.")
    parts: list[int] = Field(description="The indices, in the other set, of those that make it up.")
    coefficients: list[float] = Field(description="How much of each part.")
    cosine: float = Field(description="How alike the whole and the sum are.")


class GroupComparison(Model):
    """One group of the subject against the reference. Change is subject minus reference."""

    name: GroupName = Field(description="The subject's group.")
    reference: Literal[GroupName, "cohort"] = Field(description="What it is set against.")
    finding: str = Field(description="The comparison in a sentence or two.")
    muscles: list[str] = Field(description="The muscles that both have, without the side.")
    refitted: bool = Field(description="The muscles differ, so the figures are of fits on these.")
    rank: int = Field(description="The subject's number of synergies.")
    reference_rank: int = Field(description="The reference's, or its number of clusters.")
    weights: list[list[float]] = Field(description="The subject's: muscles x rank.")
    reference_weights: list[list[float]] = Field(description="The reference's.")
    matches: list[Match] = Field(description="The subject's synergies and their partners.")
    similarity: float = Field(description="The mean cosine of the matches.")
    merged: list[Combination] = Field(
        description="Synergies of the subject that each stand for several of the reference's."
    )
    fractionated: list[Combination] = Field(
        description="Synergies of the reference that are each split over several of the subject's."
    )
    tvaf1: float = Field(description="The subject's.")
    reference_tvaf1: float = Field(description="The reference's, or the cohort's mean.")
    reference_tvaf1_sd: float | None = Field(description="The cohort's; null against a visit.")
    tvaf1_change: float = Field(description="Above zero, control is simpler.")
    tvaf1_change_interval: tuple[float, float] | None = Field(
        description="From 2.5 to 97.5% over the strides of each visit. It does not cover the "
        "placing of the electrodes. Null where there is too little to resample."
    )
    change: Change | None = Field(
        description="Against a visit: a change beyond `min_change` whose interval is clear of "
        "zero. Null without `min_change`, and against a cohort."
    )
    walk_dmc: float | None = Field(
        description="Against a cohort, for gait: 100 is the controls' mean, and each 10 lower is "
        "one SD simpler."
    )
    walk_dmc_interval: tuple[float, float] | None = Field(description="Over the subject's strides.")


class CompareResult(Result):
    """The subject against the reference."""

    groups: list[GroupComparison] = Field(description="One for each group that has a partner.")
