"""The parameters and result of `cohort`."""

from collections.abc import Mapping
from typing import ClassVar, Literal

from pydantic import ConfigDict, Field

from sigfactor.analyses.base import Result, Role, Spec, Takes
from sigfactor.analyses.synergies.findings import Cutting, GroupName, Processing, Task
from sigfactor.models import Model

MOST_MEMBERS = 200


class CohortSpec(Spec):
    """Build a reference from the `synergies` jobs of controls: typical synergies, and tVAF1."""

    takes: ClassVar[Mapping[Role, Takes]] = {
        "data": Takes(sources=("synergies",), least=2, most=MOST_MEMBERS)
    }
    model_config = ConfigDict(json_schema_extra={"examples": [{"analysis": "cohort"}]})

    analysis: Literal["cohort"] = Field("cohort", description="The name of the analysis.")
    clusters: int | None = Field(
        None,
        ge=1,
        le=64,
        description="The number of typical synergies. By default the best silhouette decides.",
    )
    min_cosine: float = Field(
        0.8, ge=0, le=1, description="A synergy less like its cluster's centre is unclassified."
    )
    seed: int = Field(0, ge=0, le=2**63 - 1, description="Seeds the clustering.")

    def cost_s(self, input_bytes: int) -> float:
        return 0.3 + input_bytes * 2e-8


class Cluster(Model):
    """One typical synergy."""

    weights: list[float] = Field(description="Its centre, of length 1, in the order of `muscles`.")
    weights_sd: list[float] = Field(description="The spread of its members about the centre.")
    share: float = Field(description="The share of the limbs that have it.")
    cosine: float = Field(description="Its members' mean cosine with the centre.")
    activation: list[float] | None = Field(
        description="Its members' mean cycle, each scaled to a peak of 1; null without cycles."
    )


class CohortLimb(Model):
    """One group of one member. A member with two sides gives two."""

    member: int = Field(description="Its place among the data inputs.")
    group: GroupName = Field(description="The group's name.")
    rank: int = Field(description="Its number of synergies.")
    tvaf1: float = Field(description="Its tVAF1 on the cohort's muscles.")
    clusters: list[int | None] = Field(description="Each synergy's cluster; null if unclassified.")


class CohortResult(Result):
    """What is typical of the members."""

    members: int = Field(description="The number of jobs.")
    muscles: list[str] = Field(description="The muscles that all have, without the side.")
    tvaf1_mean: float = Field(description="The mean over the limbs.")
    tvaf1_sd: float = Field(description="The sample standard deviation over the limbs.")
    clusters: list[Cluster] = Field(description="By time of peak, or else the commonest first.")
    silhouette: float | None = Field(description="From -1 to 1, how distinct the clusters are.")
    limbs: list[CohortLimb] = Field(description="Every group of every member.")
    task: Task = Field(description="Walk-DMC is for gait only.")
    processing: Processing = Field(description="The filters that all share.")
    cutting: Cutting = Field(description="How all divided their time.")
