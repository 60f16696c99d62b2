"""Takes each run to a smoothed matrix of volumes by voxels, and the terms to remove from it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.fmri import design
from sigfactor.analyses.fmri.confounds import Confounds, motion_notices, read_columns
from sigfactor.analyses.fmri.headers import common_grid, repetition_time, voxel_size
from sigfactor.analyses.fmri.spec import FmriSpec, RunFacts, TrSource
from sigfactor.analyses.outcome import Companions, Inputs, Progress
from sigfactor.dsp.imaging.box import positions_of
from sigfactor.dsp.imaging.response import Timeline, basis_of
from sigfactor.dsp.imaging.smoothing import FWHM_TO_SIGMA, Smoother
from sigfactor.dsp.imaging.volumes import VoxelStatistics, brain_mask, odd_volumes, voxel_statistics
from sigfactor.errors import InputError, Notice, listing
from sigfactor.recording import Grid, Recording
from sigfactor.threads import parallel_map

_FEWEST_VOXELS = 50
_WIDEST_SMOOTHING = 0.2  # of the brain's length


@dataclass(frozen=True, slots=True)
class Plan:
    """All that is known of a run before its voxels are read."""

    tr_s: float
    tr_source: TrSource
    timeline: Timeline
    conditions: design.Conditions
    drift: np.ndarray
    drift_cutoff_s: float
    confounds: Confounds


@dataclass(frozen=True, slots=True)
class Run:
    plan: Plan
    X: np.ndarray  # (volumes, voxels), float32, with zero mean along both axes
    odd: np.ndarray
    nuisance: np.ndarray  # orthonormal columns: drift, confounds and the odd volumes
    facts: RunFacts


@dataclass(frozen=True, slots=True)
class Study:
    grid: Grid
    voxel_mm: list[float] | None
    voxels: np.ndarray  # those in the mask
    whole_brain: bool  # False for a mask of one region
    mean: np.ndarray  # the first run's mean image
    smoother: Smoother
    runs: list[Run]
    warnings: list[Notice]


def prepare(inputs: Inputs, spec: FmriSpec, progress: Progress) -> Study:
    recordings = inputs.recordings
    grid = common_grid(recordings, inputs.mask, spec)
    labels, warnings = design.condition_names([recording.events for recording in recordings])
    plans = []
    for index, recording in enumerate(recordings):
        with _about_run(index, len(recordings), warnings) as notices:
            plans.append(_plan(recording, inputs.companions[index], labels, spec, notices))
    voxel_mm, notices = voxel_size(grid, spec)
    warnings += notices

    series = [recording.stream().data.T[spec.skip_volumes :] for recording in recordings]
    statistics = [voxel_statistics(volumes) for volumes in series]
    voxels = _mask(statistics, inputs.mask, warnings)
    smoother = Smoother(voxels, grid.shape, _sigmas(voxels, grid, voxel_mm, spec.fwhm_mm))
    runs = []
    for index, (plan, volumes, own) in enumerate(zip(plans, series, statistics, strict=True)):
        with _about_run(index, len(recordings), warnings) as notices:
            notices += motion_notices(plan.confounds.displacement_mm, voxel_mm)
            X = smoother.of_run(volumes, own.mean[voxels], 1 / own.deviation[voxels].mean())
            parallel_map(lambda volume: np.subtract(volume, volume.mean(), out=volume), list(X))
            runs.append(_run(plan, X, odd_volumes(volumes, voxels), spec, notices))
        progress((index + 1) / len(plans))
    whole = inputs.mask is None or 4 * len(voxels) > brain_mask(statistics[0]).sum()
    return Study(grid, voxel_mm, voxels, bool(whole), statistics[0].mean, smoother, runs, warnings)


@contextmanager
def _about_run(index: int, runs: int, warnings: list[Notice]) -> Iterator[list[Notice]]:
    """In a group, every message says which run it is about."""
    prefix, notices = f"Run {index}: " if runs > 1 else "", list[Notice]()
    try:
        yield notices
    except InputError as error:
        raise InputError(error.code, prefix + error.detail) from error
    warnings += [Notice(notice.code, prefix + notice.detail) for notice in notices]


def _plan(
    run: Recording, companions: Companions, labels: list[str], spec: FmriSpec, notices: list[Notice]
) -> Plan:
    assert run.grid
    tr_s, source, disagreements = repetition_time(run, run.grid, companions.sidecar, spec)
    stream = run.stream()
    # A run read from start_s on begins at a later volume of its file.
    start_s = stream.start_s * (stream.rate_hz or 1 / tr_s) * tr_s
    end_s = start_s + stream.samples * tr_s
    notices += disagreements + design.check_events(run.events, start_s, end_s, tr_s)
    volumes = np.arange(spec.skip_volumes, stream.samples)
    timeline = Timeline(start_s + (volumes + spec.slice_reference) * tr_s, max(0.1, tr_s / 30))
    conditions = design.conditions_of(run.events, labels)
    drift, cutoff_s = design.drift_basis(timeline, tr_s, conditions, spec.drift_cutoff_s)
    confounds = read_columns(companions.confounds, stream.samples, spec)
    return Plan(tr_s, source, timeline, conditions, drift, cutoff_s, confounds)


def _run(plan: Plan, X: np.ndarray, odd: np.ndarray, spec: FmriSpec, notices: list[Notice]) -> Run:
    spikes = np.arange(len(X))[:, None] == odd
    nuisance = basis_of(np.hstack((plan.drift, plan.confounds.removed.T, spikes)))
    if len(X) - nuisance.shape[1] < 4:
        raise InputError(
            "nothing_left",
            f"{plan.drift.shape[1]} drift terms, {len(plan.confounds.removed)} confounds and "
            f"{len(odd)} odd volumes leave next to nothing of {len(X)} volumes. Name fewer "
            "confounds, raise drift_cutoff_s, or check the TR.",
        )
    in_file = (odd + spec.skip_volumes).tolist()
    if in_file:
        detail = (
            f"Volumes {listing(in_file, most=12)} lie far from the median image, as unsaturated, "
            "empty or spiked ones do, and were left out."
        )
        notices.append(Notice("odd_volumes", detail))
    displacement = plan.confounds.displacement_mm
    facts = RunFacts(
        volumes=len(X),
        tr_s=plan.tr_s,
        tr_source=plan.tr_source,
        drift_cutoff_s=plan.drift_cutoff_s,
        odd_volumes=in_file,
        confounds=len(plan.confounds.removed),
        largest_fd_mm=None if displacement is None else round(displacement.max(), 3),
    )
    return Run(plan, X, odd, nuisance, facts)


def _mask(
    statistics: Sequence[VoxelStatistics], given: Recording | None, warnings: list[Notice]
) -> np.ndarray:
    """The voxels that every run can use."""
    if given is None:
        usable = np.logical_and.reduce([brain_mask(own) for own in statistics])
    else:
        # Half the peak suits both a binary mask and one that resampling has made fractional.
        values = np.nan_to_num(given.stream().data[:, 0], posinf=0, neginf=0)
        inside = abs(values) > min(abs(values).max(), 1) / 2
        usable = np.logical_and.reduce([inside, *(own.deviation > 0 for own in statistics)])
        if lost := int(inside.sum() - usable.sum()):
            detail = f"{lost} of the mask's {inside.sum()} voxels are constant or have NaN."
            warnings.append(Notice("voxels_dropped", f"{detail} They were left out."))
    if usable.sum() < _FEWEST_VOXELS:
        raise InputError(
            "too_few_voxels",
            f"{usable.sum()} voxels lie in the brain, vary, and are finite throughout every "
            f"run; ICA needs {_FEWEST_VOXELS} or more. Look for an empty mask, a volume of NaN, or "
            "runs that do not overlap.",
        )
    return np.flatnonzero(usable)


def _sigmas(
    voxels: np.ndarray, grid: Grid, voxel_mm: list[float] | None, fwhm_mm: float
) -> list[float]:
    if voxel_mm is None:
        return [0.0] * 3
    sides = np.ptp(positions_of(voxels, grid.shape), axis=1) + 1
    if fwhm_mm > max(
        _WIDEST_SMOOTHING * (length_mm := (sides * voxel_mm).max()), 4 * min(voxel_mm)
    ):
        raise InputError(
            "smoothing_too_wide",
            f"fwhm_mm is {fwhm_mm:g}, and the brain is only {length_mm:.3g} mm long, so smoothing "
            f"would erase every map. Give about two voxels ({2 * min(voxel_mm):.2g}), or voxel_mm "
            "if the header is wrong.",
        )
    return [fwhm_mm * FWHM_TO_SIGMA / size for size in voxel_mm]
