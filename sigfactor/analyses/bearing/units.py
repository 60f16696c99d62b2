"""The units of vibration, however they are spelt."""

import re
from typing import NamedTuple

_SIZES = {
    "mm/s2": {
        "g": 9806.65,
        "gs": 9806.65,
        "mg": 9.80665,
        "m/s2": 1000.0,
        "cm/s2": 10.0,
        "mm/s2": 1.0,
        "in/s2": 25.4,
        "ft/s2": 304.8,
    },
    "mm/s": {"m/s": 1000.0, "cm/s": 10.0, "mm/s": 1.0, "um/s": 1e-3, "in/s": 25.4, "ips": 25.4},
}


class Unit(NamedTuple):
    base: str  # mm/s2 or mm/s, or else the unit itself
    size: float  # in that base


def unit_of(name: str | None) -> Unit:
    plain = re.sub(r"[\s^*()\[\]']", "", (name or "").lower())
    plain = plain.replace("²", "2").replace("sec", "s").replace("/s/s", "/s2").replace("s-2", "/s2")
    known = (Unit(base, sizes[plain]) for base, sizes in _SIZES.items() if plain in sizes)
    return next(known, Unit(plain, 1.0))
