"""What every reader gives and every analysis takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, overload

import numpy as np

from sigfactor.errors import InputError, Notice, listing

ChannelKind = Literal["force_plate", "trigger"]
Side = Literal["left", "right"]


@dataclass(frozen=True, slots=True)
class Channel:
    name: str
    unit: str | None = None
    kind: ChannelKind | None = None  # only where the file itself says so


@dataclass(frozen=True, slots=True)
class Voxels(Sequence[Channel]):
    """An image's channels, named `x_y_z` and made only when asked for. x runs fastest."""

    shape: tuple[int, int, int]

    def __len__(self) -> int:
        return math.prod(self.shape)

    @overload
    def __getitem__(self, index: int) -> Channel: ...

    @overload
    def __getitem__(self, index: slice) -> list[Channel]: ...

    def __getitem__(self, index: int | slice) -> Channel | list[Channel]:
        at = range(len(self))[index]
        if isinstance(at, range):
            return [self[row] for row in at]
        return Channel("_".join(map(str, np.unravel_index(at, self.shape, order="F"))))


@dataclass(frozen=True, slots=True)
class Grid:
    """Where an image's voxels lie. `data.reshape(*shape, -1, order="F")` is a view of it in 4-D.

    A size or a TR whose unit the header does not state is its raw number, which is often wrong.
    """

    shape: tuple[int, int, int]
    affine: np.ndarray | None  # voxel indices to mm; None where the header sets none
    voxel_mm: tuple[float, float, float]
    tr_s: float | None  # None for a 3-D image, or where the header has no positive value
    voxel_unit_stated: bool
    tr_unit_stated: bool


@dataclass(frozen=True, slots=True)
class Event:
    time_s: float  # on the file's clock
    label: str
    side: Side | None = None
    duration_s: float = 0.0


@dataclass(frozen=True, slots=True)
class Gap:
    """Time that the file skips. The samples on either side are adjacent in the data."""

    before_sample: int
    lost_samples: int  # 0 where the file marks a break but not its length


@dataclass(frozen=True, slots=True)
class Stream:
    """Channels that share a clock."""

    # (channels, samples), float32 or float64, with NaN for a missing sample. It may be a
    # read-only view in either memory order, so never write to it.
    data: np.ndarray
    channels: Sequence[Channel]  # a tuple, or an image's `Voxels`
    rate_hz: float | None = None
    start_s: float = 0.0
    gaps: tuple[Gap, ...] = ()

    @property
    def names(self) -> list[str]:
        return [channel.name for channel in self.channels]

    @property
    def samples(self) -> int:
        return int(self.data.shape[1])

    def require_rate(self) -> float:
        if self.rate_hz is None:
            raise InputError(
                "rate_required",
                "The file states no sampling rate. Give it as the reading option rate_hz.",
            )
        return self.rate_hz

    def take(self, rows: list[int]) -> Self:
        """Keep these channels, in this order."""
        if rows == list(range(len(self.channels))):
            return self
        return replace(self, data=self.data[rows], channels=tuple(self.channels[i] for i in rows))

    def stretches(self) -> list[slice]:
        """The runs of samples with no gap in time. A filter must not cross from one to the next."""
        edges = [0, *(gap.before_sample for gap in self.gaps), self.samples]
        return [slice(edges[i], edges[i + 1]) for i in range(len(edges) - 1)]

    def end_s(self) -> float:
        """The time just after the last sample."""
        ticks = self.samples + sum(gap.lost_samples for gap in self.gaps)
        return self.start_s + ticks / self.require_rate()

    def times_s(self) -> np.ndarray:
        """The time of each sample on the file's clock."""
        ticks = np.ones(self.samples)
        for gap in self.gaps:
            ticks[gap.before_sample] += gap.lost_samples
        return self.start_s + (np.cumsum(ticks) - 1) / self.require_rate()


@dataclass(frozen=True, slots=True)
class Recording:
    """A file's contents. It has several streams only where its channels differ in their clock."""

    format: str
    streams: tuple[Stream, ...]
    events: tuple[Event, ...] = ()  # sorted by time
    warnings: tuple[Notice, ...] = ()
    skipped: tuple[str, ...] = ()  # the parts of the file that are not samples, for people
    grid: Grid | None = None  # only an image has one; its stream is (voxels, volumes)
    edf_identity: bytes | None = None  # an EDF header's patient, recording, date and time
    uncropped_end_s: float | None = None  # where it ended before `start_s` and `end_s` cut it

    def stream(self) -> Stream:
        """The one stream. Mixed rates are never merged unasked."""
        if len(self.streams) > 1:
            groups = (
                f"{stream.samples} samples"
                + (f" at {stream.rate_hz:g} Hz" if stream.rate_hz else "")
                + f" ({listing(stream.names, most=8)})"
                for stream in self.streams[:8]
            )
            raise InputError(
                "mixed_rates",
                f"The channels differ in rate or length: {'; '.join(groups)}. "
                "Choose channels of one kind with the reading option channels.",
            )
        return self.streams[0]
