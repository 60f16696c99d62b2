"""The public bearing recordings, and harder cases made from them."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import signal

from sigfactor.analyses.bearing.kinematics import Geometry
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.read import read_recording
from sigfactor.runner import Input, analyze
from sigfactor.simulate.vibration import interference


@dataclass(frozen=True)
class Case:
    name: str
    rig: str
    label: str  # healthy, or the damaged part
    x: np.ndarray
    rate_hz: float
    shaft_hz: float
    orders: dict

    def diagnose(self, **spec):
        spec = {"analysis": "bearing", "shaft_hz": self.shaft_hz, "orders": self.orders, **spec}
        return analyze(spec, Input(self.x, ReadOptions(rate_hz=self.rate_hz))).outcome.result

    def first(self, seconds: float) -> "Case":
        return replace(self, x=self.x[: int(seconds * self.rate_hz)])

    def drifting(self, change: float) -> "Case":
        """Played back at a speed that rises by this share."""
        dense, u = signal.resample_poly(self.x, 8, 1), np.linspace(0, 1, len(self.x))
        places = (u + change / 2 * (u**2 - u)) * len(dense)
        return replace(self, x=np.interp(places, np.arange(len(dense)), dense))

    def misstated(self, factor: float) -> "Case":
        return replace(self, shaft_hz=self.shaft_hz * factor)


def recordings(folder: Path, *names: str) -> Iterator[Case]:
    """Those named, by their files' stems, or else all."""
    with (folder / "MANIFEST.tsv").open(newline="") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    for row in rows:
        path, variable = folder / row["file"], row["variable"]
        if names and path.stem not in names:
            continue
        pick = {"channels": [int(variable)]} if variable.isdigit() else {"variable": variable}
        yield Case(
            path.stem,
            row["rig"],
            row["label"],
            read_recording(path, ReadOptions(**pick)).stream().data[0],
            float(row["fs"]),
            float(row["shaft_hz"]),
            {name: float(row[name]) for name in ("bpfo", "bpfi", "bsf", "ftf")},
        )


def buried(cases: list[Case], seed: int) -> Iterator[Case]:
    """The first 4 s of each, under interference of three times its RMS."""
    rng = np.random.default_rng(seed)
    for case in cases:
        x = case.first(4).x
        yield replace(case, x=x + x.std() * interference(len(x), case.rate_hz, case.shaft_hz, rng))


def decoys(cases: list[Case], seed: int, each: int = 20) -> Iterator[Case]:
    """The healthy recordings, described as bearings that they do not have."""
    rng = np.random.default_rng(seed)
    for case in cases:
        for _ in range(each if case.label == "healthy" else 0):
            elements, ratio = int(rng.integers(7, 17)), rng.uniform(0.12, 0.28)
            made_up = Geometry(elements=elements, element_diameter=ratio, pitch_diameter=1)
            yield replace(case, orders=made_up.orders().model_dump())
