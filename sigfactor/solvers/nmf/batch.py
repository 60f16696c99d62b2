"""Fits many matrices with the same channels in one go, which a GPU needs to be kept busy.

Each matrix is (channels, samples), with no negative entry and not all zero.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sigfactor import devices
from sigfactor.solvers.nmf.field import Field
from sigfactor.solvers.nmf.fit import Fitter, Settings
from sigfactor.solvers.nmf.layout import HALS
from sigfactor.solvers.nmf.matrix import pack, survey
from sigfactor.solvers.nmf.result import Fit

_GPU_BATCH = 256


def batches(count: int) -> list[range]:
    """Which of so many matrices to fit together. Without a GPU, threads share them one by one."""
    size = _GPU_BATCH if devices.find_gpu() else 1
    return [range(first, min(first + size, count)) for first in range(0, count, size)]


def fit_each(matrices: Sequence[np.ndarray], settings: Settings, rank: int) -> list[Fit]:
    """What a `Fitter` makes of each matrix."""
    alike: defaultdict[tuple[int, int], dict[int, Fitter]] = defaultdict(dict)
    for index, V in enumerate(matrices):
        fitter = Fitter(pack(V, survey(V)), settings, rank)
        alike[fitter.build][index] = fitter
    fits: dict[int, Fit] = {}
    for group in alike.values():
        fits.update(zip(group, Fitter.fit_together(list(group.values()), rank), strict=True))
    return [fits[index] for index in range(len(matrices))]


def refit_each(
    matrices: Sequence[np.ndarray],
    starts: Sequence[np.ndarray],
    heat: int,
    max_iter: int,
    tol: float,
) -> np.ndarray:
    """Each wide matrix's W^T, by `hals` from the one of its starts that leads after `heat`."""
    field = Field([pack(V, survey(V)).strips for V in matrices], starts, HALS, tol)
    field.run(np.concatenate(field.entrants), min(heat, max_iter))
    best = np.array([own[field.states["best_loss"][own].argmin()] for own in field.entrants])
    field.run(best, max_iter)
    return np.asarray(field.Wt[best])
