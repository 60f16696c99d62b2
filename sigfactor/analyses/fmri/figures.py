"""The figures of `fmri`."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from sigfactor.analyses.fmri.spec import FmriResult, FmriSpec
from sigfactor.analyses.fmri.wording import FINDINGS, condition_name
from sigfactor.reports.document import Arrays, Picture
from sigfactor.reports.factors import first_of
from sigfactor.reports.lanes import Lanes
from sigfactor.reports.peaks import span, thin
from sigfactor.reports.sheet import WIDTH, Style, colour_bar, legend, panels
from sigfactor.reports.style import BLUE, GREY, RED, SMALL
from sigfactor.reports.words import fixed, number, percent, sentences

# Light at both ends, so that a peak stands out from the grey of the brain.
_Z_COLOURS = LinearSegmentedColormap.from_list(
    "z", [(0, "#b8f4ff"), (0.499, "#0a35c4"), (0.501, "#c41e00"), (1, "#ffee58")]
)
_COURSE: Style = {"color": BLUE, "linewidth": 0.9}
_RESPONSE: Style = {"color": RED, "linestyle": "--", "linewidth": 1}
_MOST_CONDITIONS = 8
_MOST_MAPS = 24
_ACROSS = 6  # slices in a row
_MARGIN = 2  # voxels
_LEFT, _RIGHT = 0.65, 0.75
_ORIENTATION = (
    "Slices are as the file stores them, with i to the right and j upwards, so check which side "
    "is the left."
)


def pictures(spec: FmriSpec, result: FmriResult, arrays: Arrays) -> list[Picture]:
    task = result.task
    best = sorted(
        range(len(task)), key=lambda i: (task[i].finding == "not_related", -task[i].r_at_best_lag)
    )
    # Conditions that match nothing get a figure only where there are few, or none does better.
    count = max(sum(match.finding != "not_related" for match in task), 3)
    shown = [
        Picture(
            f"task_{index}",
            f"Component {task[index].component} and {condition_name(task[index].condition)}: "
            f"{FINDINGS[task[index].finding]}",
            f"The map where |z| > {spec.z_threshold:g}, over the mean image, and its time course "
            f"beside the predicted response at a lag of {number(task[index].best_lag_s)} s "
            f"(r = {fixed(task[index].r_at_best_lag)}, p = {number(task[index].p, 2)}). "
            + _ORIENTATION,
            partial(_task, spec, result, arrays, index),
        )
        for index in best[: min(count, _MOST_CONDITIONS)]
    ]
    some = first_of(result.components, "components", _MOST_MAPS)
    return [
        *shown,
        Picture(
            "maps",
            "All components",
            sentences(
                f"Each map where |z| > {spec.z_threshold:g}, in its fullest slice k, with its "
                "share of the variance.",
                _ORIENTATION,
                some,
            ),
            partial(_maps, spec, result, arrays),
        ),
        Picture(
            "time_courses",
            "Their time courses",
            sentences("Each on its own scale, with drifts and confounds removed.", some),
            partial(_courses, result, arrays),
        ),
    ]


def _task(spec: FmriSpec, result: FmriResult, arrays: Arrays, index: int) -> Figure:
    match = result.task[index]
    sign, planes = -1 if match.turned else 1, arrays["slice_index"][match.component]
    mean, z = _cropped(arrays)
    figure, (top, ax) = panels(
        [_height(result, mean, len(planes)), 1.1], left=_LEFT, right=_RIGHT, top=0.3, down=0.15
    )
    z = sign * z[match.component]
    _draw_slices(top, spec, result, mean, z, planes, [f"k = {plane}" for plane in planes])
    times, label, joins = _clock(result, arrays)
    ax.plot(*thin(times, sign * arrays["time_courses"][match.component], 600), **_COURSE)
    ax.plot(*thin(times, arrays["responses"][index], 600), **_RESPONSE)
    for time in joins:
        ax.axvline(time, color=GREY, linewidth=0.5)
    ax.set(xlabel=label, ylabel="Signal (SD)", xlim=span(times))
    legend(figure, [("Component", _COURSE), ("Predicted response", _RESPONSE)])
    return figure


def _maps(spec: FmriSpec, result: FmriResult, arrays: Arrays) -> Figure:
    mean, z = _cropped(arrays)
    z = z[:_MOST_MAPS]
    rows, fullest = (
        np.arange(len(z)),
        (np.abs(z) > spec.z_threshold).sum(axis=(2, 3)).argmax(axis=1),
    )
    planes = arrays["slice_index"][rows, fullest]
    names = [
        f"{k}: {percent(result.maps[k].variance)}, k = {plane}" for k, plane in enumerate(planes)
    ]
    figure, (ax,) = panels(
        [_height(result, mean, len(z))], left=_LEFT, right=_RIGHT, top=0.1, bottom=0.1
    )
    _draw_slices(ax, spec, result, mean, z[rows, fullest], planes, names)
    return figure


def _cropped(arrays: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """The mean image and the maps' slices, without the air around the mask."""
    mean, z = arrays["mean_image"], arrays["z_slices"]
    inside = np.argwhere(z.any(axis=(0, 1)))
    if not len(inside):
        return mean, z
    i, j = (slice(max(own.min() - _MARGIN, 0), own.max() + 1 + _MARGIN) for own in inside.T)
    return mean[i, j], z[..., i, j]


def _stretch(result: FmriResult) -> float:
    """A voxel's height over its width."""
    return result.voxel_mm[1] / result.voxel_mm[0] if result.voxel_mm else 1.0


def _height(result: FmriResult, mean: np.ndarray, count: int) -> float:
    each = (WIDTH - _LEFT - _RIGHT) / min(count, _ACROSS)
    tall = each * _stretch(result) * (mean.shape[1] + _label_rows(mean)) / mean.shape[0]
    return float(np.clip(tall, 0.6, 1.6)) * -(-count // _ACROSS)


def _label_rows(mean: np.ndarray) -> int:
    return -(-int(max(mean.shape[:2])) // 6)


def _draw_slices(
    ax: Axes,
    spec: FmriSpec,
    result: FmriResult,
    mean: np.ndarray,
    z: np.ndarray,
    planes: np.ndarray,
    names: Sequence[str],
) -> None:
    """`z` is (slices, i, j). All go into one mosaic, with room for a name above each."""
    across, room = min(len(z), _ACROSS), _label_rows(mean)

    def mosaic(slices: np.ndarray) -> np.ndarray:
        upright = slices.astype(float).swapaxes(1, 2)[:, ::-1]
        tiles = np.pad(upright, ((0, -len(z) % across), (room, 0), (0, 0)), constant_values=np.nan)
        return np.vstack([np.hstack(list(row)) for row in np.split(tiles, len(tiles) // across)])

    brain, maps = mosaic(mean.transpose(2, 0, 1)[planes]), mosaic(z)
    low, high = span(np.percentile(np.nan_to_num(mean), (0, 99.8)))
    ax.imshow(np.nan_to_num(brain, nan=low), "gray", vmin=low, vmax=low + 1.2 * (high - low))
    reach = max(float(np.percentile(np.abs(z), 99.9)), 2 * spec.z_threshold)
    maps[~(np.abs(maps) > spec.z_threshold)] = np.nan
    image = ax.imshow(maps, _Z_COLOURS, vmin=-reach, vmax=reach, aspect=_stretch(result))
    for place, name in enumerate(names):
        row, column = divmod(place, across)
        x, y = (column + 0.5) * z.shape[1], row * (z.shape[2] + room) + 0.55 * room
        ax.text(x - 0.5, y - 0.5, name, color="white", size=SMALL - 0.5, ha="center", va="center")
    ax.set_axis_off()
    ax.apply_aspect()
    colour_bar(ax, image, "z")


def _clock(result: FmriResult, arrays: Arrays) -> tuple[np.ndarray, str, np.ndarray]:
    """The volumes' times, their label, and the times at which a further run begins."""
    times, run = arrays["time_s"], arrays["run"]
    if len(result.runs) == 1:
        return times, "Time (s)", times[:0]
    steps = np.array([facts.tr_s for facts in result.runs])[run]
    times = np.cumsum(steps) - steps
    return times, "Time, runs joined (s)", times[1:][np.diff(run) > 0]


def _courses(result: FmriResult, arrays: Arrays) -> Figure:
    courses = arrays["time_courses"][:_MOST_MAPS]
    times, label, _ = _clock(result, arrays)
    figure, (ax,) = panels([max(0.2 * len(courses), 1)], left=1.05, top=0.1)
    lanes = Lanes(ax, [span(course) for course in courses], span(times))
    for k, course in enumerate(courses):
        lanes.line(k, times, course, linewidth=0.7)
    lanes.name([f"Component {k}" for k in range(len(courses))])
    ax.set_xlabel(label)
    return figure
