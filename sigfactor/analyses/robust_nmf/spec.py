"""The parameters and result of `robust_nmf`."""

from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from sigfactor.analyses.base import Result, Spec
from sigfactor.models import Model

USUAL_RANK = 10
USUAL_SMOOTHING = 0.05
USUAL_SPARSITY = 0.2


class RobustNmfSpec(Spec):
    """Split a signal's spectrogram, or any non-negative matrix, into bands that do not overlap."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"analysis": "robust_nmf", "rank": 10},
                {"analysis": "robust_nmf", "rank": 20, "variant": "oednmf", "window": 256},
            ]
        }
    )

    analysis: Literal["robust_nmf"] = Field("robust_nmf", description="The name of the analysis.")
    rank: int | None = Field(
        None,
        ge=1,
        le=128,
        description=f"The number of bands, not of sources. By default {USUAL_RANK}, or half the "
        "rows or the columns where that is less.",
    )
    variant: Literal["nmf", "oednmf", "smodrnmf", "smodrnmflq"] = Field(
        "smodrnmflq",
        description="`nmf`: Euclidean, unconstrained. `oednmf`: with an orthogonal W. `smodrnmf`: "
        "also smooth, and fitted to the worst of the IS, KL and Euclidean divergences. "
        "`smodrnmflq`: also with a sparse H.",
    )
    iterations: int = Field(
        60,
        ge=1,
        le=10_000,
        description="The number of iterations. All are run: the bands sharpen up to the last.",
    )
    smooth_w: float | None = Field(
        None,
        ge=0,
        le=10,
        description="The penalty on differences between neighbouring rows of W, relative to the "
        f"data term. By default {USUAL_SMOOTHING} in the two smooth variants, else 0.",
    )
    smooth_h: float | None = Field(
        None,
        ge=0,
        le=10,
        description="The penalty on differences between neighbouring columns of H, relative to the "
        f"data term. By default {USUAL_SMOOTHING} in the two smooth variants, else 0.",
    )
    sparse_h: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The L1/2 penalty on H, relative to the data term. By default "
        f"{USUAL_SPARSITY} in `smodrnmflq`, else 0.",
    )
    floor: float = Field(
        1e-4,
        ge=1e-8,
        le=0.1,
        description="Entries below this share of the mean are raised to it, since the IS "
        "divergence is infinite at zero.",
    )
    window: int = Field(
        128, ge=8, le=16_384, description="The samples in a frame of a signal's spectrogram."
    )
    hop: int | None = Field(
        None,
        ge=1,
        le=16_384,
        description="The samples from one frame to the next. By default a quarter of `window`.",
    )
    envelope_max_hz: float | None = Field(
        None,
        gt=0,
        le=1e9,
        description="Where the envelope spectra end. By default an eighth of the sampling rate.",
    )

    @model_validator(mode="after")
    def _frames_touch(self) -> Self:
        if self.frame_step > self.window:
            raise ValueError(f"hop must not be above window ({self.window})")
        return self

    @property
    def frame_step(self) -> int:
        return self.hop or self.window // 4

    def cost_s(self, input_bytes: int) -> float:
        samples, rank = input_bytes / 2, self.rank or USUAL_RANK
        entries = samples * max(self.window / self.frame_step / 2, 1)
        return entries * (rank + 4) * self.iterations * 2e-10 + samples * rank * 2e-8


class Penalties(Model):
    """The weights that the fit used."""

    smooth_w: float = Field(description="On the roughness of W.")
    smooth_h: float = Field(description="On the roughness of H.")
    sparse_h: float = Field(description="On the L1/2 norm of H.")


class Line(Model):
    """A line of a band's envelope spectrum: a rate at which the band swells."""

    hz: float = Field(description="Its frequency.")
    depth: float = Field(description="Its amplitude in the squared envelope, over the mean.")
    prominence: float = Field(description="Its power over that of the spectrum around it.")


class Band(Model):
    """One column of W with its row of H. It owns the rows where its share is above a half."""

    share: float = Field(description="Its share of the sum of W H.")
    rows: int = Field(description="How many rows it owns.")
    runs: list[tuple[int, int]] = Field(
        description="The first and last row of each run that it owns; of very many, the longest."
    )
    peak_row: int = Field(description="Where its column of W is largest.")
    runs_hz: list[tuple[float, float]] | None = Field(
        description="The edges of those runs. Null for a matrix, as are the next two."
    )
    peak_hz: float | None = Field(description="The frequency of `peak_row`.")
    lines: list[Line] | None = Field(
        description="The deepest lines that stand clear of the noise, the deepest first."
    )


class RobustNmfResult(Result):
    """The fit V = W H, where V is the matrix or the signal's magnitude spectrogram."""

    source: Literal["matrix", "spectrogram"] = Field(description="What V is.")
    rank: int = Field(description="The number of bands.")
    divergences: list[float] = Field(
        description="For beta 0 (IS), 1 (KL) and 2 (half the squared error): the mean per entry, "
        "with V scaled to a mean of 1."
    )
    weights: list[float] = Field(description="What each of the three weighed in the end.")
    overlap: float = Field(
        description="The mean, over the columns of W, of the largest cosine with another. "
        "Orthogonal columns give 0."
    )
    vaf: float = Field(description="The share of the sum of squares that the fit explains.")
    penalties: Penalties = Field(description="The spec's weights, or the variant's own.")
    bands: list[Band] = Field(description="In the order of W's columns, from low rows to high.")
