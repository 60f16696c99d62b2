"""What a caller says about a bearing, and the fault orders that follow. Pydantic only."""

import math
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import (
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from sigfactor.models import Model

FaultType = Literal["outer", "inner", "ball", "cage"]
Ring = Literal["inner", "outer"]


class Orders(Model):
    """Fault rates as multiples of the speed of the bearing's own shaft. Give any of them."""

    bpfo: float | None = Field(
        None, ge=1, le=100, description="The outer race's ball pass rate, over the shaft's speed."
    )
    bpfi: float | None = Field(
        None, ge=1, le=100, description="The inner race's ball pass rate, over the shaft's speed."
    )
    bsf: float | None = Field(
        None,
        ge=0.5,
        le=100,
        description="The ball's spin over the shaft's speed: one turn of the ball, not two.",
    )
    ftf: float | None = Field(
        None,
        ge=0.2,
        le=0.8,
        description="The cage's speed over the shaft's. Above 0.5 if the outer ring turns.",
    )

    @field_validator("bpfo", "bpfi", "bsf", "ftf", mode="wrap")
    @classmethod
    def _are_not_hertz(cls, given: object, check: ValidatorFunctionWrapHandler) -> object:
        try:
            return check(given)
        except ValidationError as error:
            if error.errors()[0]["type"] != "less_than_equal":
                raise
            raise ValueError("is too high: orders are multiples of shaft speed, not Hz") from error

    @model_validator(mode="after")
    def _could_be_a_bearing(self) -> Self:
        if not (self.bpfo or self.bpfi or self.bsf or self.ftf):
            raise ValueError("give at least one of bpfo, bpfi, bsf and ftf")
        if self.bpfo and self.bpfi and self.bpfo > self.bpfi:
            raise ValueError("bpfo is never above bpfi: the two seem to be swapped")
        return self


class Geometry(Model):
    """A bearing's dimensions. The two diameters share any one unit."""

    elements: int = Field(ge=3, le=100, description="The number of balls or rollers in one row.")
    element_diameter: float = Field(
        gt=0,
        le=1e6,
        description="The diameter of one ball or roller, in the unit of `pitch_diameter`.",
    )
    pitch_diameter: float = Field(
        gt=0,
        le=1e6,
        description="The diameter of the circle through the centres of the balls or rollers.",
    )
    contact_angle_deg: float = Field(
        0.0, ge=0, le=90, description="The contact angle in degrees: 0 for a purely radial load."
    )
    turning_ring: Ring = Field("inner", description="The ring that turns with the shaft.")

    @model_validator(mode="after")
    def _elements_fit(self) -> Self:
        if not 0.005 <= self.element_diameter / self.pitch_diameter <= 0.6:
            raise ValueError(
                "element_diameter must be 0.005 to 0.6 of pitch_diameter; give both in one unit"
            )
        return self

    def orders(self) -> Orders:
        ratio = self.element_diameter / self.pitch_diameter
        g = ratio * math.cos(math.radians(self.contact_angle_deg))
        # Unchecked, since the few elements of an odd bearing may pass less than once a turn.
        return Orders.model_construct(
            bpfo=self.elements * (1 - g) / 2,
            bpfi=self.elements * (1 + g) / 2,
            bsf=(1 - g * g) / (2 * ratio),
            ftf=(1 - g if self.turning_ring == "inner" else 1 + g) / 2,
        )


class Bearing(Model):
    """One bearing, on the measured shaft or on one geared to it."""

    name: str = Field(min_length=1, max_length=80, description="The bearing's name in the result.")
    ratio: float = Field(
        1.0,
        ge=0.001,
        le=1000,
        description="The speed of this bearing's shaft over the stated speed.",
    )
    orders: Orders | None = Field(None, description="This bearing's fault orders.")
    geometry: Geometry | None = Field(
        None, description="This bearing's dimensions, in place of `orders`."
    )

    @model_validator(mode="after")
    def _is_described_once(self) -> Self:
        if (self.orders is None) == (self.geometry is None):
            raise ValueError("give either orders or geometry")
        return self


@dataclass(frozen=True, slots=True)
class Target:
    """One part of one bearing. Orders are those of the bearing's own shaft."""

    bearing: str | None
    type: FaultType
    ratio: float
    order: float  # of the impacts: for a ball, twice its spin
    # How often the damage passes through the load, which gives sidebands. None if it stays put.
    modulation: float | None
    cage: float | None


def spin_is_doubled(orders: Orders) -> bool:
    """Whether `bsf` is twice the spin, as some catalogues print it."""
    if not (orders.bsf and orders.bpfo and orders.bpfi):
        return False
    g = (orders.bpfi - orders.bpfo) / (orders.bpfi + orders.bpfo)
    # The spin is (1 - g²) cos(angle) / 2g, so it cannot be above its value at no angle.
    return g > 0 and orders.bsf > 1.2 * (1 - g * g) / (2 * g)


def targets_of(name: str | None, ratio: float, orders: Orders) -> list[Target]:
    cage = orders.ftf
    if cage is None and orders.bpfo and orders.bpfi:
        cage = orders.bpfo / (orders.bpfo + orders.bpfi)
    outer_turns = cage is not None and cage > 0.5
    strikes = orders.bsf and orders.bsf * (1 if spin_is_doubled(orders) else 2)
    parts: list[tuple[FaultType, float | None, float | None]] = [
        ("outer", orders.bpfo, 1.0 if outer_turns else None),
        ("inner", orders.bpfi, None if outer_turns else 1.0),
        ("ball", strikes, cage),
        ("cage", orders.ftf, None),
    ]
    return [
        Target(name, part, ratio, order, modulation, cage)
        for part, order, modulation in parts
        if order
    ]
