"""The figures of `synergies`."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from sigfactor.analyses.nmf.figures import draw_rank_curve
from sigfactor.analyses.shift_nmf.figures import shifts_caption, shifts_figure
from sigfactor.analyses.synergies.figures_signals import signal_pictures
from sigfactor.analyses.synergies.figures_validation import validation_figure
from sigfactor.analyses.synergies.figures_weights import (
    CYCLE,
    MOST_ROWS,
    Clock,
    Row,
    Synergy,
    paired_rows,
    synergies_of,
    synergy_figure,
)
from sigfactor.analyses.synergies.findings import POINTS, Group
from sigfactor.analyses.synergies.spec import SynergiesResult, SynergiesSpec
from sigfactor.analyses.synergies.wording import TVAF1, titled
from sigfactor.reports.document import Arrays, Picture
from sigfactor.reports.factors import channel_fit_figure, first_of
from sigfactor.reports.sheet import Style, legend, panels
from sigfactor.reports.words import fixed, sentences

PAIRS = (
    "The cosine tells how alike two synergies' weights are: 1 is identical, and from 0.8 they "
    "count as the same synergy."
)
_VALIDATION = (
    "Left: how alike the weights are when parts of the recording are fitted apart. Middle: what "
    "the weights lose on a part that they were not fitted to. Right: the fit, beside the best "
    "that muscles with no coordination could reach."
)


def pictures(spec: SynergiesSpec, result: SynergiesResult, arrays: Arrays) -> list[Picture]:
    groups = result.groups
    shown = [
        _of_group(
            "synergies", "Synergies", group, _caption(group), partial(_synergies, group, arrays)
        )
        for group in groups
    ]
    if symmetry := result.symmetry:
        refitted = "The sides differ in their muscles, so both were fitted again on those shared."
        caption = sentences(PAIRS, symmetry.refitted and refitted)
        shown.append(
            Picture("sides", "Left against right", caption, partial(_sides, spec, result, arrays))
        )
    if any(len(group.curve) > 1 for group in groups):
        caption = f"How much of the activity each number of synergies explains. {TVAF1}"
        shown.append(Picture("rank", "How many synergies", caption, partial(_rank, spec, groups)))
    for group in groups:
        if group.shift:
            caption = f"{group.shift.statement} {shifts_caption(group.shift)}"
            shown.append(_of_group("shifts", "Shifts", group, caption, partial(_shifts, group)))
    for group in groups:
        if group.validation and group.validation.passed is not None:
            draw = partial(validation_figure, group, arrays)
            shown.append(_of_group("validation", "Validation", group, _VALIDATION, draw))
    fit = partial(
        channel_fit_figure,
        np.concatenate([group.muscle_vaf for group in groups]),
        [muscle for group in groups for muscle in group.muscles],
        spec.channel_vaf_floor,
    )
    caption = "The share of each muscle's activity that its synergies explain."
    shown.append(Picture("fit", "Fit of each muscle", caption, fit))
    return shown + signal_pictures(result, arrays)


def _of_group(name: str, title: str, group: Group, caption: str, draw: partial[Figure]) -> Picture:
    return Picture(f"{name}_{group.name}", titled(title, group.name), caption, draw)


def _caption(group: Group) -> str:
    return sentences(
        "Each row is one synergy: the muscles that act together, and when they do.",
        group.weights_fixed and "The weights are the reference's.",
        group.validation
        and group.validation.bootstrap
        and "Black lines span the 95% interval of each weight.",
        group.cycles > 1 and f"The curve is the mean of {group.cycles} cycles.",
        group.cycles > 1
        and not group.cutting.averaged
        and "The band spans one standard deviation either way.",
        first_of(group.rank, "synergies", MOST_ROWS),
    )


def _synergies(group: Group, arrays: Arrays) -> Figure:
    W, H = np.array(group.weights), arrays[f"{group.name}_H"][:MOST_ROWS]
    spreads = None
    if timing := group.timing:
        cycles = H.reshape(len(H), -1, POINTS)
        H, spreads = (
            cycles.mean(axis=1),
            cycles.std(axis=1, ddof=1) if cycles.shape[1] > 1 else None,
        )
        strides = group.cutting.cut == "strides"
        label = "Stride from foot strike (%)" if strides else CYCLE.label
        clock = Clock(
            CYCLE.x, label, timing.phases_percent, "Foot off" if strides else "Next phase"
        )
    else:
        clock, H = _along_record(H, arrays.get(f"{group.name}_times_s"))
    ends = arrays.get(f"{group.name}_W_interval")
    rows = [
        Row(
            f"Synergy {k}",
            [
                Synergy(
                    W[:, k],
                    H[k],
                    None if ends is None else (ends[0, :, k], ends[1, :, k]),
                    None if spreads is None else spreads[k],
                )
            ],
        )
        for k in range(len(H))
    ]
    return synergy_figure(
        rows, group.muscles, clock, activation_title="Activation (unit of the envelopes)"
    )


def _along_record(H: np.ndarray, times: np.ndarray | None) -> tuple[Clock, np.ndarray]:
    """With the line broken where time was left out."""
    if times is None or len(times) < 2:
        return Clock(np.arange(H.shape[1]), "Sample"), H
    steps = np.diff(times)
    if (steps <= 0).any():
        return Clock(np.arange(len(times)) * np.median(steps), "Time, trials joined (s)"), H
    after = np.flatnonzero(steps > 3 * np.median(steps)) + 1
    clock = Clock(np.insert(times, after, times[after]), "Time (s)")
    return clock, np.insert(H, after, np.nan, axis=1)


def _sides(spec: SynergiesSpec, result: SynergiesResult, arrays: Arrays) -> Figure:
    from sigfactor.analyses.synergies.limbs import limb_of  # loads the solver

    assert result.symmetry
    muscles, sets = result.symmetry.muscles, ("Left", "Right")
    limbs = (limb_of(group, spec, arrays).on(muscles) for group in result.groups)
    left, right = (synergies_of(limb.weights, limb.cycle) for limb in limbs)
    return synergy_figure(
        paired_rows(left, right, result.symmetry.matches, sets), muscles, sets=sets
    )


def _rank(spec: SynergiesSpec, groups: list[Group]) -> Figure:
    figure, axes = panels([1.7], [1] * len(groups), top=0.65)
    keys: dict[str, Style] = {}
    for ax, group in zip(axes, groups, strict=True):
        keys |= dict(draw_rank_curve(ax, spec, group.curve, group.rank, "muscle"))
        title = f"{titled('tVAF1', group.name)}: {fixed(group.tvaf1, 3)}"
        ax.set(xlabel="Number of synergies", title=title)
    lowest = min(ax.get_ylim()[0] for ax in axes)
    for ax in axes:
        ax.set_ylim(bottom=lowest)
    legend(figure, list(keys.items()), columns=5)
    return figure


def _shifts(group: Group) -> Figure:
    assert group.shift
    grid = getattr(group.shift, f"shifts_{group.shift.histogram.unit}")
    return shifts_figure(group.shift, grid and np.array(grid, float), group.muscles, "Cycle")
