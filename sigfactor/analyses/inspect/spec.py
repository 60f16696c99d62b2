from typing import Literal

from pydantic import ConfigDict, Field

from sigfactor.analyses.base import Result, Spec
from sigfactor.models import Model

MOST_CHANNELS = 4096
MOST_EVENTS = 1000
MOST_GAPS = 20


class InspectSpec(Spec):
    """Shows how a file is read: its channels, rate, events and gaps, and what was skipped."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"analysis": "inspect"}]})

    analysis: Literal["inspect"] = Field("inspect", description="The analysis to run.")

    def cost_s(self, input_bytes: int) -> float:
        return 0.01 + input_bytes / 100e6


class ChannelFacts(Model):
    """One channel. Its place in the list is its position for the reading option `channels`."""

    name: str = Field(description="Unique in the file.")
    unit: str | None = Field(description="Null where the file states none.")
    kind: Literal["force_plate", "trigger"] | None = Field(
        description="What the file itself marks the channel as."
    )
    rate_hz: float | None = Field(description="Null where the file states none.")
    samples: int = Field(description="How many samples it has, missing ones included.")
    start_s: float = Field(description="The time of its first sample, on the file's clock.")
    missing: int = Field(description="How many samples are empty or NaN.")
    minimum: float | None = Field(description="Null if every sample is missing.")
    maximum: float | None = Field(description="Null if every sample is missing.")
    preview: list[float | None] = Field(description="Its first few samples; null is missing.")


class EventFacts(Model):
    """Something that the file marks in time, such as a foot strike."""

    time_s: float = Field(description="On the file's clock.")
    label: str = Field(description="As the file spells it.")
    side: Literal["left", "right"] | None = Field(description="Null where the file shows none.")
    duration_s: float = Field(description="0 for an instant.")


class GapFacts(Model):
    """Time that the file skips."""

    before_sample: int = Field(description="The first sample after the gap, from 0.")
    lost_samples: int = Field(description="How many samples would fill it; 0 if unknown.")
    time_s: float | None = Field(description="The time of the last sample before it.")
    rate_hz: float | None = Field(description="The rate of the channels that it affects.")


class ImageFacts(Model):
    """An image's grid. Its voxels count as channels, and its volumes as samples."""

    shape: tuple[int, int, int] = Field(description="Voxels along each axis.")
    voxel_mm: tuple[float, float, float] = Field(description="As the header gives it.")
    voxel_unit_stated: bool = Field(description="If not, `voxel_mm` may be in any unit.")
    tr_s: float | None = Field(description="As the header gives it. Null for one volume.")
    tr_unit_stated: bool = Field(description="If not, `tr_s` is not to be trusted.")
    affine: list[list[float]] | None = Field(description="From voxel indices to mm, if set.")
    minimum: float | None = Field(description="Null if it is not finite.")
    maximum: float | None = Field(description="Null if it is not finite.")


class InspectResult(Result):
    """What was understood of a file. Long lists are cut; the tables hold them in full."""

    format: str = Field(description="As the content shows it, such as `text`, `edf` or `nifti`.")
    rate_hz: float | None = Field(description="Null if unknown, or if the channels differ in it.")
    samples: int = Field(description="The length of the longest channel.")
    start_s: float = Field(description="The time of the earliest sample, on the file's clock.")
    duration_s: float | None = Field(description="Gaps included. Null without a rate.")
    channel_count: int = Field(description="How many channels there are.")
    channels: list[ChannelFacts] = Field(
        description=f"The first {MOST_CHANNELS} channels; none for an image."
    )
    image: ImageFacts | None = Field(description="Null unless the file is an image.")
    event_count: int = Field(description="How many events there are.")
    events: list[EventFacts] = Field(description=f"The first {MOST_EVENTS} events, in time order.")
    gap_count: int = Field(description="How many gaps there are.")
    gaps: list[GapFacts] = Field(description=f"The first {MOST_GAPS} gaps.")
    skipped: list[str] = Field(description="The parts of the file that were not read as samples.")
