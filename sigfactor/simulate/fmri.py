"""Seeded fMRI runs whose task maps are known."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from sigfactor.dsp.imaging.response import Timeline
from sigfactor.recording import Event, Grid, Recording, Stream, Voxels

_NETWORKS = 8
_BLOCKS_S = {"visual": (20.0, 40.0), "auditory": (30.0, 66.0)}  # each block's length and period
_CENTRES = {"visual": (0.0, -0.55, 0.0), "auditory": (0.55, 0.1, 0.1)}


@dataclass(frozen=True, slots=True)
class Scan:
    image: np.ndarray  # (x, y, z, volumes), float32, in the memory order of NIfTI
    voxel_mm: float
    tr_s: float
    events: tuple[Event, ...]
    brain: np.ndarray
    maps: dict[str, np.ndarray]  # by condition, with a peak of 1

    @property
    def affine(self) -> np.ndarray:
        affine = np.diag([*[self.voxel_mm] * 3, 1])
        affine[:3, 3] = -self.voxel_mm * (np.array(self.brain.shape) - 1) / 2
        return affine

    def recording(self) -> Recording:
        """As the NIfTI reader would give it, with its events."""
        shape, size = self.brain.shape, self.voxel_mm
        grid = Grid(shape, self.affine, (size, size, size), self.tr_s, True, True)
        data = self.image.reshape(self.brain.size, -1, order="F")
        stream = Stream(data, Voxels(shape), 1 / self.tr_s)
        return Recording("nifti", (stream,), self.events, grid=grid)


def task_scan(
    shape: tuple[int, int, int] = (24, 28, 16),
    volumes: int = 120,
    *,
    tr_s: float = 2.0,
    effect: float = 0.03,
    seed: int = 0,
) -> Scan:
    """Two block conditions, resting networks, drift and 1% noise in an ellipsoid of brain.

    `effect` is the peak response as a share of the baseline. Every seed has the same task.
    """
    rng = np.random.default_rng(seed)
    z, y, x = np.meshgrid(*(np.linspace(-1.15, 1.15, n) for n in shape[::-1]), indexing="ij")
    brain = x**2 + y**2 + z**2 < 1
    x, y, z = x[brain], y[brain], z[brain]

    def blob(centre: np.ndarray | tuple[float, ...]) -> np.ndarray:
        distance = (x - centre[0]) ** 2 + (y - centre[1]) ** 2 + (z - centre[2]) ** 2
        return np.asarray(np.exp(-distance / 0.05))

    timeline, events = Timeline((np.arange(volumes) + 0.5) * tr_s, 0.1), []
    maps, courses = [], []
    for condition, (length_s, period_s) in _BLOCKS_S.items():
        onsets = np.arange(10, volumes * tr_s - 10, period_s)
        events += [Event(onset, condition, duration_s=length_s) for onset in onsets.tolist()]
        spans = np.column_stack((onsets, onsets + length_s))
        maps.append(blob(_CENTRES[condition]))
        courses.append(effect * timeline.responses(spans[None], np.zeros(1))[0, 0])
    for _ in range(_NETWORKS):
        maps.append(blob(rng.uniform(-0.6, 0.6, 3)) + blob(rng.uniform(-0.6, 0.6, 3)))
        courses.append(0.004 * lfilter([1], [1, -0.7], rng.standard_normal(volumes)))
    maps.append(y + 1)
    courses.append(np.linspace(-0.01, 0.01, volumes))

    tissue, sources = 1000 + 120 * np.sin(7 * x) * np.cos(5 * y + 3 * z), np.array(maps)
    data = np.zeros((volumes, *brain.shape), np.float32)
    for volume, weights in zip(data, np.transpose(courses), strict=True):
        volume[brain] = tissue * (1 + weights @ sources + 0.01 * rng.standard_normal(len(x)))
    truth = np.zeros((len(_BLOCKS_S), *brain.shape))
    truth[:, brain] = sources[: len(truth)]
    return Scan(
        data.T,
        190 / shape[0],
        tr_s,
        tuple(sorted(events, key=lambda event: event.time_s)),
        brain.T,
        {condition: image.T for condition, image in zip(_BLOCKS_S, truth, strict=True)},
    )
