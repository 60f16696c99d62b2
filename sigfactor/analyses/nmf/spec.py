"""The parameters and result of `nmf`, and the fit parameters that other analyses share."""

from typing import Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from sigfactor.analyses.base import Result, Role, Spec, Takes
from sigfactor.models import Model

HIGHEST_RANK = 256
HIGHEST_DEFAULT_RANK = 16

Baseline = Literal["auto", "subtract", "keep"]


class FitSpec(Spec):
    """How a non-negative factorisation is fitted and its rank chosen."""

    rank: int | None = Field(
        None,
        ge=1,
        le=HIGHEST_RANK,
        description="Fit this many components. By default a range of ranks is fitted and "
        "`rank_rule` picks one.",
    )
    min_rank: int = Field(1, ge=1, le=HIGHEST_RANK, description="The lowest rank of the sweep.")
    max_rank: int | None = Field(
        None,
        ge=1,
        le=HIGHEST_RANK,
        description="The highest rank of the sweep. By default three quarters of the channels, "
        f"but at least 4 (or all of fewer channels) and at most {HIGHEST_DEFAULT_RANK}.",
    )
    rank_rule: Literal["vaf", "elbow", "linear_fit"] = Field(
        "vaf",
        description="`vaf`: the lowest rank that reaches `vaf_threshold` and `channel_vaf_floor`. "
        "`elbow`: the sharpest bend of the VAF curve. `linear_fit`: the lowest rank from which "
        "the R2 curve is a straight line.",
    )
    vaf_threshold: float = Field(
        0.9, gt=0, le=1, description="The overall VAF that the `vaf` rule asks for."
    )
    channel_vaf_floor: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The VAF that the `vaf` rule asks of every channel; null asks nothing.",
    )
    starts: int = Field(
        20, ge=1, le=1000, description="Starting points per rank. They race, and the best is kept."
    )
    algorithm: Literal["hals", "mult", "als"] = Field(
        "hals",
        description="`hals`: extrapolated coordinate descent, the fastest and the most exact. "
        "`mult`: multiplicative updates. `als`: alternating least squares, clipped at zero.",
    )
    init: Literal["nndsvd", "random"] = Field(
        "nndsvd",
        description="`nndsvd`: the first start comes from the singular vectors, the second from "
        "the rank below, and the rest are random. `random`: all are random.",
    )
    max_iter: int = Field(1000, ge=1, le=100_000, description="The most iterations of one fit.")
    tol: float = Field(
        1e-6,
        ge=0,
        le=0.1,
        description="A fit has converged when ten iterations change its VAF by less than this.",
    )
    seed: int = Field(0, ge=0, le=2**63 - 1, description="Seeds the random starts.")

    @model_validator(mode="after")
    def _ranks_agree(self) -> Self:
        if self.max_rank is not None and self.min_rank > self.max_rank:
            raise ValueError(f"min_rank must not be above max_rank ({self.max_rank})")
        if self.rank is not None and not self.min_rank <= self.rank <= (self.max_rank or self.rank):
            raise ValueError("rank must lie between min_rank and max_rank; give it alone")
        return self

    def fit_cost_s(self, entries: int) -> float:
        """Roughly the seconds that one core needs for a matrix with this many entries.

        Its shape is not known yet. A short one races on a small sample and a square one on the
        whole, which differ thirtyfold at a million entries, so this lies between them.
        """
        top = self.max_rank or max(self.min_rank, 12)
        ranks = [self.rank] if self.rank else range(self.min_rank, top + 1)
        passes = 50 * entries + 40 * self.starts * min(entries, 10_000 + entries // 5, 200_000)
        effort = 4 if self.algorithm == "mult" else 1
        return effort * passes * sum(rank + rank**2 / 16 for rank in ranks) * 1e-10


class NmfSpec(FitSpec):
    """Factorise a non-negative matrix into weights and activations: V = W H."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"analysis": "nmf", "rank": 4},
                {"analysis": "nmf", "max_rank": 8, "rank_rule": "linear_fit"},
            ]
        }
    )
    takes: ClassVar[dict[Role, Takes]] = {"data": Takes(least=1), "reference": Takes(("nmf",))}

    analysis: Literal["nmf"] = Field("nmf", description="The name of the analysis.")
    channel_vaf_floor: float | None = Field(
        0.75, ge=0, le=1, description=FitSpec.model_fields["channel_vaf_floor"].description
    )
    loss: Literal["frobenius", "kl", "is"] = Field(
        "frobenius",
        description="`frobenius`: the sum of squared errors. `kl`: Kullback-Leibler, for counts. "
        "`is`: Itakura-Saito, for power spectra. The last two use the algorithm `mult`.",
    )
    baseline: Baseline = Field(
        "auto",
        description="Whether each channel's minimum is subtracted before the fit. `auto` does so "
        "where the minima dwarf the variation above them, and would pass for a perfect fit.",
    )

    @model_validator(mode="before")
    @classmethod
    def _divergences_default_to_mult(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("loss") in ("kl", "is"):
            return {"algorithm": "mult", **given}
        return given

    @model_validator(mode="after")
    def _algorithm_suits_loss(self) -> Self:
        if self.loss != "frobenius" and self.algorithm != "mult":
            raise ValueError(f"algorithm must be mult, or left out, for the loss {self.loss}")
        return self

    def cost_s(self, input_bytes: int) -> float:
        return self.fit_cost_s(input_bytes // 4) * (1 if self.loss == "frobenius" else 3)


class CurvePoint(Model):
    """How well one rank fits."""

    rank: int = Field(description="The number of components.")
    vaf: float = Field(description="The share of the sum of squares that the fit explains.")
    r2: float = Field(
        description="The share of the variance about the grand mean that it explains."
    )
    lowest_channel_vaf: float = Field(
        description="The VAF of the worst fitted channel, of those that are not faint."
    )
    converged: bool = Field(description="False if the fit stopped at `max_iter`.")


class NmfCurvePoint(CurvePoint):
    """How well one rank fits."""

    divergence: float | None = Field(description="As in the result, at this rank.")


class RankPicks(Model):
    """The rank that each rule picks; null where it cannot tell."""

    vaf: int | None = Field(description="Null if no rank reaches the thresholds.")
    elbow: int | None = Field(description="Null if the VAF curve is too short or has no bend.")
    linear_fit: int | None = Field(description="Null if the R2 curve is too short.")


class ChannelFit(Model):
    """One row of the matrix."""

    name: str = Field(description="The channel's name.")
    vaf: float | None = Field(description="Its own VAF; null if it holds nothing to explain.")
    baseline: float = Field(description="What was subtracted from it before the fit.")
    weights: list[float] = Field(description="Its row of W.")


class NmfResult(Result):
    """The fit V = baseline + W H at the chosen rank."""

    rank: int = Field(description="The number of components.")
    vaf: float = Field(description="The share of the sum of squares that the fit explains.")
    r2: float = Field(
        description="The share of the variance about the grand mean that it explains."
    )
    divergence: float | None = Field(
        description="Under `kl` or `is`, the mean divergence per entry, with V scaled to a mean "
        "of 1. Null under `frobenius`."
    )
    converged: bool = Field(description="False if the fit stopped at `max_iter`.")
    iterations: int = Field(description="The iterations of the final fit to the whole matrix.")
    baseline_subtracted: bool = Field(
        description="If true, W, H and every VAF and R2 describe the data less each channel's "
        "minimum, which is the array `baseline`."
    )
    weights_fixed: bool = Field(
        description="If true, W is that of the `reference`, and only H was fitted."
    )
    curve: list[NmfCurvePoint] = Field(description="Every rank that was fitted.")
    picks: RankPicks = Field(description="What each rank rule makes of the curve.")
    channels: list[ChannelFit] | None = Field(
        description="Each channel's VAF and weights. Null for a large W: see the artifacts."
    )
