"""How to read a file. The API imports this module, so it imports Pydantic only."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sigfactor.models import Model

Name = Annotated[str, Field(min_length=1, max_length=256)]
Seconds = Annotated[float, Field(ge=-1e12, le=1e12)]
Position = Annotated[int, Field(ge=0, le=10**9, strict=True)]


class ReadOptions(Model):
    """What the caller knows about a file. A stated value wins over the file's own."""

    rate_hz: float | None = Field(None, ge=1e-6, le=1e10, description="The sampling rate.")
    unit: Name | None = Field(None, description="The unit of the samples, after `scale`.")
    scale: float | None = Field(None, ge=-1e30, le=1e30, description="Multiplies every sample.")
    delay_ms: float | None = Field(
        None,
        ge=-1e9,
        le=1e9,
        description="How late the samples arrive, as in wireless EMG. Their clock is moved back "
        "by this much; events stay where they are.",
    )
    channels: list[Name | Position] | None = Field(
        None,
        min_length=1,
        max_length=10_000,
        description="Names, case-blind globs or zero-based positions.",
    )
    rename: dict[Name, Name] | None = Field(
        None, max_length=10_000, description="Old name to new name, applied before `channels`."
    )
    variable: Name | None = Field(None, description="The array to read from a file of several.")
    start_s: Seconds | None = Field(None, description="Read from this time on the file's clock.")
    end_s: Seconds | None = Field(None, description="Read up to this time on the file's clock.")
    decimal: Literal[".", ","] | None = Field(None, description="Settles an ambiguous table.")
    layout: Literal["channels_first", "samples_first"] | None = Field(
        None, description="Which axis comes first. By default the longer one is the samples."
    )

    @model_validator(mode="after")
    def _values_make_sense(self) -> Self:
        if self.start_s is not None and self.end_s is not None and self.start_s >= self.end_s:
            raise ValueError(f"start_s must be before end_s ({self.end_s:g} s)")
        if self.scale == 0:
            raise ValueError("scale must not be zero")
        return self
