"""Runs `fmri`: prepares the runs, separates their maps, and matches them with the task."""

from functools import partial
from typing import Any

import numpy as np

from sigfactor.analyses.fmri.decompose import Components, decompose, run_maps
from sigfactor.analyses.fmri.headers import placement
from sigfactor.analyses.fmri.images import nifti_file, pictures
from sigfactor.analyses.fmri.runs import Run, Study, prepare
from sigfactor.analyses.fmri.spec import ClusterFacts, ComponentFacts, FmriResult, FmriSpec
from sigfactor.analyses.fmri.task import Task, match_task
from sigfactor.analyses.outcome import Inputs, Outcome, Progress, part
from sigfactor.dsp.imaging.box import positions_of
from sigfactor.dsp.imaging.clusters import clusters_of, z_maps
from sigfactor.dsp.imaging.motion import motion_images, motion_likeness
from sigfactor.reports.exports import File, Table
from sigfactor.threads import one_blas_thread, parallel_map

_CLUSTERS_PER_MAP, _CLUSTERS_INLINE = 10, 100
_CLUSTER_COLUMNS = ("component", "voxels", "peak_z", "i", "j", "k", "x_mm", "y_mm", "z_mm")


@one_blas_thread()
def run(inputs: Inputs, spec: FmriSpec, progress: Progress) -> Outcome:
    study = prepare(inputs, spec, part(progress, 0, 0.3))
    found = decompose(study.runs, spec, part(progress, 0.4, 0.9))
    moves = motion_images(study.mean, study.voxels, study.grid.shape, study.smoother)
    maps = _describe(found, moves)
    task = match_task(study.runs, found, maps, moves if study.whole_brain else None, spec.seed)
    z = z_maps(found.maps)
    clusters = _cluster_rows(study, z, spec)
    result = FmriResult(
        **found.separation.facts(),
        rank=found.rank,
        contrast=found.contrast,
        voxels=len(study.voxels),
        voxel_mm=study.voxel_mm,
        runs=[run.facts for run in study.runs],
        task=task.matches,
        maps=maps,
        clusters=_largest_clusters(clusters, task, len(z)),
    )
    courses = np.hstack([course * course.shape[1] ** 0.5 for course in found.courses])
    times_s = np.concatenate([run.plan.timeline.times_s for run in study.runs])
    run_of = np.repeat(np.arange(len(study.runs)), [len(run.X) for run in study.runs])
    arrays = {
        "time_courses": courses,
        "time_s": times_s,
        "run": run_of,
        "conditions": np.array([match.condition for match in task.matches], np.str_),
        "responses": task.responses,
        **pictures(study, z, spec.z_threshold),
    }
    by_volume = zip(run_of.tolist(), times_s.tolist(), courses.T.round(5).tolist(), strict=True)
    tables = {
        "clusters": Table(_CLUSTER_COLUMNS, clusters),
        "time_courses": Table(
            ["run", "time_s", *(f"component_{k}" for k in range(len(z)))],
            [[index, time_s, *values] for index, time_s, values in by_volume],
        ),
    }
    warnings = [*study.warnings, *found.warnings, *task.warnings]
    return Outcome(result, arrays, tables, warnings, _files(study, found, task, z))


def _describe(found: Components, moves: np.ndarray) -> list[ComponentFacts]:
    likeness = parallel_map(partial(motion_likeness, moves=moves), list(found.maps))
    return [
        ComponentFacts(
            component=k,
            variance=round(found.variances[k], 5),
            skewness=round(found.separation.skewness[k], 3),
            motion_likeness=round(likeness[k], 3),
            stability=found.separation.stability[k],
        )
        for k in range(len(likeness))
    ]


def _cluster_rows(study: Study, z: np.ndarray, spec: FmriSpec) -> list[list[Any]]:
    grid = study.grid
    clusters = clusters_of(z, study.voxels, grid.shape, spec.z_threshold, spec.min_cluster_voxels)
    peaks = study.voxels[[cluster.peak for cluster in clusters]]
    indices = positions_of(peaks, grid.shape).T
    positions = np.full(indices.shape, None)
    if (affine := placement(grid)) is not None:
        positions = (indices @ affine[:3, :3].T + affine[:3, 3]).round(2)
    return [
        [c.map, c.voxels, round(float(z[c.map, c.peak]), 2), *index, *position]
        for c, index, position in zip(clusters, indices.tolist(), positions.tolist(), strict=True)
    ]


def _largest_clusters(rows: list[list[Any]], task: Task, components: int) -> list[ClusterFacts]:
    shown: list[tuple[str | None, int, bool]] = [
        (match.condition, match.component, match.turned) for match in task.matches
    ] or [(None, k, False) for k in range(components)]
    most = max(1, min(_CLUSTERS_PER_MAP, _CLUSTERS_INLINE // len(shown)))
    return [
        ClusterFacts(
            condition=condition,
            component=component,
            voxels=row[1],
            peak_z=row[2] * (-1 if turned else 1),
            peak_voxel=row[3:6],
            peak_mm=None if row[6] is None else row[6:],
        )
        for condition, component, turned in shown
        for row in [row for row in rows if row[0] == component][:most]
    ]


def _files(study: Study, found: Components, task: Task, z: np.ndarray) -> dict[str, File]:
    files = {
        "z_maps.nii.gz": nifti_file(study, lambda: z),
        "mask.nii.gz": nifti_file(study, lambda: np.ones(len(study.voxels), np.uint8)),
    }
    if task.matches:
        turned = [-z[m.component] if m.turned else z[m.component] for m in task.matches]
        files["task_z_maps.nii.gz"] = nifti_file(study, lambda: np.array(turned))
    if len(study.runs) > 1:
        for index, (own, courses) in enumerate(zip(study.runs, found.courses, strict=True)):
            files[f"run_{index}_z_maps.nii.gz"] = nifti_file(study, partial(_run_z, own, courses))
    return files


def _run_z(own: Run, courses: np.ndarray) -> np.ndarray:
    return z_maps(run_maps(own, courses))
