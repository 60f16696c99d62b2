"""Spatial ICA of one run or a group, and each run's time courses by dual regression."""

from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.fmri.runs import Run
from sigfactor.analyses.fmri.spec import FmriSpec
from sigfactor.analyses.ica.separate import Separation, convergence_notices, cut_to_rank, separate
from sigfactor.analyses.ica.spec import Contrast
from sigfactor.analyses.outcome import Progress
from sigfactor.dsp.imaging.response import residual, unit
from sigfactor.errors import InputError, Notice
from sigfactor.solvers.ica.products import covariance, inner, product
from sigfactor.solvers.ica.tiles import Tiles
from sigfactor.solvers.ica.whitening import Axes, principal_axes

_RANK_FLOOR = 1e-6  # the covariance is summed in single precision
_FEWEST_VOXELS_EACH = 5
_CUBE_VOXELS_EACH = 100
_SPIKE_LEVERAGE = 0.75
_MOST_STACKED = 600


@dataclass(frozen=True, slots=True)
class Components:
    separation: Separation
    maps: np.ndarray  # (components, voxels)
    rank: int
    contrast: Contrast
    raw_courses: list[np.ndarray]  # each run's (components, volumes), before anything is removed
    courses: list[np.ndarray]  # and after, with unit length
    variances: np.ndarray  # shares of the cleaned data's, averaged over the runs
    warnings: list[Notice]


def decompose(runs: list[Run], spec: FmriSpec, progress: Progress) -> Components:
    own_axes = [_cleaned_axes(run) for run in runs]
    depth = max(30, 3 * spec.components // 2) if len(runs) > 1 else spec.components
    if len(runs) == 1:
        X, axes = runs[0].X, own_axes[0]
    else:
        X = _stacked(runs, own_axes, depth)
        axes = principal_axes(covariance(X), _RANK_FLOOR)
    rank = min(len(axes), X.shape[1] // _FEWEST_VOXELS_EACH)
    why = "The rank is the volumes less the terms removed, or a fifth of the voxels."
    count, warnings = cut_to_rank(spec.components, rank, why)
    if count > (volumes := sum(len(run.X) for run in runs)) / 2:
        detail = (
            f"{count} components from {volumes} volumes will split networks and fit noise. Ask for "
            f"{volumes // 2} at most."
        )
        warnings.append(Notice("many_components", detail))

    contrast = spec.contrast or _contrast(spec, own_axes, count, X.shape[1])
    axes = axes.first(count)
    white = Tiles.of(product(axes.whitener, X))
    separation = separate(white, axes, spec, contrast, progress)
    warnings += convergence_notices(separation.fit.converged, separation.fit.gradient_norm)

    maps = separation.sources.array()
    overlap = np.linalg.inv(inner(maps, maps))
    raw = [overlap @ inner(maps, run.X) for run in runs]
    cleaned = [residual(courses, run.nuisance) for courses, run in zip(raw, runs, strict=True)]
    shares = [(c**2).sum(1) / own.variances.sum() for c, own in zip(cleaned, own_axes, strict=True)]
    courses = [unit(course) for course in cleaned]
    variances = np.mean(shares, axis=0)
    return Components(separation, maps, rank, contrast, raw, courses, variances, warnings)


def run_maps(run: Run, courses: np.ndarray) -> np.ndarray:
    """The second step of dual regression."""
    return product(np.linalg.pinv(courses.T, rcond=1e-6), run.X)


def _cleaned_axes(run: Run) -> Axes:
    """The axes lie outside the nuisance terms, so cleaning never has to touch the voxels."""
    C = covariance(run.X)
    cleaned = residual(residual(C, run.nuisance).T, run.nuisance)
    rounding = np.finfo(np.float32).eps * np.maximum(C.diagonal(), 1e-4)  # voxels came with SD 1
    axes = principal_axes(cleaned, _RANK_FLOOR, rounding)
    if not len(axes):
        raise InputError(
            "nothing_left",
            "Once drift, confounds and each volume's mean are removed, a run does not vary. Check "
            "that it is a BOLD time series.",
        )
    return axes


def _stacked(runs: list[Run], own_axes: list[Axes], depth: int) -> np.ndarray:
    """Each run's strongest axes, whitened so that every run has the same say.

    A large group is compressed as it grows (Smith et al. 2014), which bounds the memory.
    """
    parts: list[np.ndarray] = []
    most = max(_MOST_STACKED, 4 * depth)
    for run, axes in zip(runs, own_axes, strict=True):
        if sum(map(len, parts)) > most:
            stack = np.vstack(parts)
            strongest = principal_axes(covariance(stack), _RANK_FLOOR).first(most // 2)
            parts = [product(strongest.directions.T, stack)]
        parts.append(product(axes.first(depth).whitener, run.X))
    return np.vstack(parts)


def _contrast(spec: FmriSpec, own_axes: list[Axes], count: int, voxels: int) -> Contrast:
    """The cube finds compact maps best, but needs many voxels and is drawn to spikes.

    A spike shows as a volume that has a principal axis almost to itself.
    """
    leverage = max((axes.first(count).directions ** 2).sum(axis=1).max() for axes in own_axes)
    suits_cube = voxels >= _CUBE_VOXELS_EACH * count and leverage < _SPIKE_LEVERAGE
    return "cube" if suits_cube and spec.algorithm != "infomax" else "tanh"
