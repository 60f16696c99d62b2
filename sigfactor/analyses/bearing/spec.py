"""The parameters and result of `bearing`."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from sigfactor.analyses.base import Result, Role, Spec, Takes
from sigfactor.analyses.bearing.kinematics import Bearing, Geometry, Orders, Target, targets_of
from sigfactor.analyses.bearing.report import (
    ChannelReport,
    Evidence,
    Levels,
    NmfBand,
    Repetition,
    Speed,
    Trend,
    Verdict,
)
from sigfactor.models import Model

Method = Literal["default", "nmf", "raw", "kurtogram", "autogram"]
MachineClass = Literal["medium_rigid", "medium_flexible", "large_rigid", "large_flexible"]

_FASTEST_HZ = 1e5
_FASTEST_RPM = 60 * _FASTEST_HZ
_WIDEST_RANGE = 20


class Tachometer(Model):
    """A channel of pulses from the shaft."""

    channel: str = Field(
        min_length=1, max_length=256, description="The name of the channel of pulses, in any case."
    )
    pulses_per_rev: float = Field(
        1.0, ge=0.01, le=10_000, description="The pulses in one turn of the shaft."
    )


class BearingSpec(Spec):
    """Tell from a vibration recording whether a rolling bearing is damaged, and which part."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "analysis": "bearing",
                    "shaft_hz": 24.6,
                    "orders": {"bpfo": 3.5848, "bpfi": 5.4152, "bsf": 2.3567, "ftf": 0.3983},
                },
                {
                    "analysis": "bearing",
                    "shaft_rpm_min": 1200,
                    "shaft_rpm_max": 1800,
                    "geometry": {"elements": 9, "element_diameter": 7.94, "pitch_diameter": 39.04},
                },
            ]
        }
    )
    takes: ClassVar[Mapping[Role, Takes]] = {
        "data": Takes(least=1),
        "reference": Takes(sources=("bearing",), most=100),
    }

    analysis: Literal["bearing"] = Field("bearing", description="The name of the analysis.")
    shaft_hz: float | None = Field(
        None, ge=0, le=_FASTEST_HZ, description="The shaft's speed in turns a second; 0 if stopped."
    )
    shaft_rpm: float | None = Field(
        None, ge=0, le=_FASTEST_RPM, description="The shaft's speed in rpm, in place of `shaft_hz`."
    )
    shaft_hz_min: float | None = Field(
        None,
        ge=1e-3,
        le=_FASTEST_HZ,
        description="The lowest speed to search, in Hz, if it is not known.",
    )
    shaft_hz_max: float | None = Field(
        None,
        ge=1e-3,
        le=_FASTEST_HZ,
        description="The highest speed to search, in Hz, if it is not known.",
    )
    shaft_rpm_min: float | None = Field(
        None,
        ge=0.06,
        le=_FASTEST_RPM,
        description="The lowest speed to search, in rpm, if it is not known.",
    )
    shaft_rpm_max: float | None = Field(
        None,
        ge=0.06,
        le=_FASTEST_RPM,
        description="The highest speed to search, in rpm, if it is not known.",
    )
    speed_tolerance: float = Field(
        0.12,
        ge=0,
        le=0.25,
        description="How far the shaft's lines may move a stated speed, as a share of it. With 0 "
        "the speed is taken as exact, and the signal cannot contradict it.",
    )
    tachometer: Tachometer | None = Field(
        None, description="A channel of pulses that gives the shaft's speed."
    )
    order_tracking: bool = Field(True, description="Follow the speed when it varies.")
    orders: Orders | None = Field(
        None,
        description="The fault orders of one bearing. With no `orders`, `geometry` or `bearings` "
        "there is no verdict, only the levels and the strongest repetition rates.",
    )
    geometry: Geometry | None = Field(
        None, description="The dimensions of one bearing, in place of `orders`."
    )
    bearings: list[Bearing] | None = Field(
        None,
        min_length=1,
        max_length=16,
        description="Several bearings on geared shafts, in place of `orders` or `geometry`.",
    )
    ignore_hz: list[Annotated[float, Field(ge=0.01, le=1e6)]] = Field(
        [],
        max_length=32,
        description="Repetition rates in Hz that are no fault. Their harmonics are ignored too.",
    )
    ignore_orders: list[Annotated[float, Field(ge=0.01, le=1000)]] = Field(
        [],
        max_length=32,
        description="Repetition rates that are no fault, as multiples of the shaft's speed.",
    )
    ignore_tolerance: float = Field(
        0.01,
        ge=0,
        le=0.05,
        description="How far an ignored rate may lie from its stated value, as a share of it.",
    )
    mains_hz: list[Annotated[float, Field(ge=10, le=1000)]] = Field(
        [50.0, 60.0],
        max_length=2,
        description="The possible mains frequencies. A fault rate on twice one of them is only "
        "`suspect`. Empty where no mains is near.",
    )
    method: Method = Field(
        "default",
        description="Which bands are searched. `default`: a fixed grid. `nmf`: the bands of the "
        "spectrogram's NMF. For comparison, `raw`: the whole signal's squared envelope; "
        "`kurtogram` and `autogram`: that of the one band that they pick.",
    )
    machine_class: MachineClass | None = Field(
        None, description="The ISO 20816-3 size and support, which give the velocity's zone."
    )
    baseline_jobs: int = Field(
        10, ge=1, le=100, description="How many of the oldest references make the trend's baseline."
    )
    like_speed: float = Field(
        0.05,
        ge=0.001,
        le=1,
        description="How far a reference's speed may lie from this job's, as a share of it.",
    )

    @model_validator(mode="after")
    def _speed_is_given_once(self) -> Self:
        ranges = (self.shaft_hz_min, self.shaft_hz_max), (self.shaft_rpm_min, self.shaft_rpm_max)
        for unit, (low, high) in zip(("hz", "rpm"), ranges, strict=True):
            if (low is None) != (high is None):
                raise ValueError(f"give both shaft_{unit}_min and shaft_{unit}_max")
            if low and high and not low <= high <= _WIDEST_RANGE * low:
                raise ValueError(
                    f"shaft_{unit}_max must be 1 to {_WIDEST_RANGE} times shaft_{unit}_min"
                )
        ways = (self.shaft_hz, self.shaft_rpm, self.shaft_hz_min, self.shaft_rpm_min)
        given = sum(way is not None for way in ways)
        if given > 1:
            raise ValueError("give the speed once: shaft_hz, shaft_rpm, or a range of either")
        needed = self.orders or self.geometry or self.bearings or self.ignore_orders
        if needed and not given and not self.tachometer:
            raise ValueError("orders need a speed: shaft_hz, shaft_rpm, a range or a tachometer")
        return self

    @model_validator(mode="after")
    def _bearings_are_given_once(self) -> Self:
        if sum(way is not None for way in (self.orders, self.geometry, self.bearings)) > 1:
            raise ValueError("give only one of orders, geometry and bearings")
        names = [bearing.name for bearing in self.bearings or ()]
        if len(set(names)) < len(names):
            raise ValueError("each of bearings needs a name of its own")
        return self

    @property
    def stated_hz(self) -> float | None:
        return self.shaft_hz if self.shaft_rpm is None else self.shaft_rpm / 60

    @property
    def range_hz(self) -> tuple[float, float] | None:
        if self.shaft_hz_min and self.shaft_hz_max:
            return self.shaft_hz_min, self.shaft_hz_max
        if self.shaft_rpm_min and self.shaft_rpm_max:
            return self.shaft_rpm_min / 60, self.shaft_rpm_max / 60
        return None

    def described(self) -> list[tuple[str | None, float, Orders]]:
        """Each bearing's name, speed ratio and orders."""
        given: list[tuple[str | None, float, Orders | None, Geometry | None]] = [
            (b.name, b.ratio, b.orders, b.geometry) for b in self.bearings or ()
        ]
        return [
            (name, ratio, known)
            for name, ratio, orders, geometry in given or [(None, 1.0, self.orders, self.geometry)]
            if (known := geometry.orders() if geometry else orders)
        ]

    def targets(self) -> list[Target]:
        return [target for bearing in self.described() for target in targets_of(*bearing)]

    def cost_s(self, input_bytes: int) -> float:
        shafts = len({bearing.ratio for bearing in self.bearings or ()}) or 1
        return 0.05 + input_bytes * 1e-7 * shafts * (4 if self.method == "autogram" else 1)


class BearingResult(Result):
    """The verdict on a machine's bearings, and what it rests on."""

    verdict: Verdict | None = Field(description="That of the worst channel. Null without orders.")
    shaft_hz: float | None = Field(description="The mean speed that was used.")
    speed: Speed | None = Field(description="How it was settled.")
    channel: str = Field(description="The worst channel, which `levels` and `bands` describe.")
    levels: Levels = Field(description="Its overall measures.")
    evidence: list[Evidence] = Field(
        description="The verdict's own first, then any further fault, each from its best channel."
    )
    repetitions: list[Repetition] = Field(
        description="The strongest rates that `evidence`, the shafts and the ignored rates leave."
    )
    bands: list[NmfBand] = Field(description="The NMF bands. Empty if the method uses none.")
    channels: list[ChannelReport] = Field(description="Every sensor.")
    trend: Trend | None = Field(description="Null without a `reference`.")
    rate_hz: float = Field(description="The sampling rate.")
    analysed_s: tuple[float, float] = Field(
        description="The stretch that the verdict rests on, on the file's clock."
    )
