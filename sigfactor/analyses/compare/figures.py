"""The figures of `compare`."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from sigfactor.analyses.cohort.figures import MEAN, USUAL
from sigfactor.analyses.compare.spec import CompareResult, CompareSpec, GroupComparison
from sigfactor.analyses.synergies.figures import PAIRS
from sigfactor.analyses.synergies.figures_weights import paired_rows, synergies_of, synergy_figure
from sigfactor.analyses.synergies.wording import TVAF1, titled
from sigfactor.reports.document import Arrays, Picture
from sigfactor.reports.peaks import span
from sigfactor.reports.sheet import Key, Style, beside, legend, name_rows, panels
from sigfactor.reports.style import BLUE
from sigfactor.reports.words import fixed, sentences

_SUBJECT: Style = {"color": BLUE, "marker": "D", "markersize": 6, "linestyle": ""}
_INTERVAL: Style = {"color": BLUE, "linewidth": 1.6}


def pictures(spec: CompareSpec, result: CompareResult, arrays: Arrays) -> list[Picture]:
    caption = sentences(
        TVAF1,
        any(group.walk_dmc is not None for group in result.groups)
        and "A walk-DMC of 100 is the controls' mean, and each 10 lower is one SD simpler.",
    )
    return [
        Picture("tvaf1", "Complexity of control", caption, partial(_tvaf1, spec, result.groups)),
        *(
            Picture(
                f"synergies_{group.name}",
                titled("Synergies and their partners", group.name),
                PAIRS,
                partial(_synergies, group, arrays),
            )
            for group in result.groups
        ),
    ]


def _tvaf1(spec: CompareSpec, groups: list[GroupComparison]) -> Figure:
    figure, (ax,) = panels([0.2 + 0.4 * len(groups)], left=1, right=1.2, top=0.4)
    cohort = groups[0].reference == "cohort"
    keys: list[Key] = [("Subject", _SUBJECT), ("Controls' mean" if cohort else "Reference", MEAN)]
    ends = []
    for row, group in enumerate(groups):
        usual = group.reference_tvaf1
        reach = (2 * (group.reference_tvaf1_sd or 0) if cohort else spec.min_change) or 0
        ax.fill_between([usual - reach, usual + reach], row - 0.35, row + 0.35, **USUAL)
        ax.vlines(usual, row - 0.35, row + 0.35, **MEAN)
        interval = usual + np.array(group.tvaf1_change_interval or (np.nan, np.nan))
        ax.plot(interval, [row, row], **_INTERVAL)
        ax.plot(group.tvaf1, row, **_SUBJECT)
        dmc = "" if group.walk_dmc is None else f"\nwalk-DMC {fixed(group.walk_dmc, 0)}"
        beside(ax, row, f"tVAF1 {fixed(group.tvaf1, 3)}{dmc}", right=True)
        ends += [usual - reach, usual + reach, group.tvaf1, *interval]
    if any(group.tvaf1_change_interval for group in groups):
        keys.insert(1, ("95% interval", _INTERVAL))
    if groups[0].reference_tvaf1_sd if cohort else spec.min_change:
        keys.append(("Within two SD" if cohort else "Within the least real change", USUAL))
    low, high = span(np.array(ends), ends[0] - 0.01)
    ax.set(
        xlabel="← more complex          tVAF1          simpler →", xlim=(low - 0.05, high + 0.05)
    )
    name_rows(ax, ["All muscles" if g.name == "all" else f"{g.name.title()} side" for g in groups])
    legend(figure, keys)
    return figure


def _synergies(group: GroupComparison, arrays: Arrays) -> Figure:
    own, reference = (
        synergies_of(np.array(weights), arrays.get(f"{group.name}_{whose}activations"))
        for weights, whose in ((group.weights, ""), (group.reference_weights, "reference_"))
    )
    sets = ("Subject", "Controls" if group.reference == "cohort" else "Reference")
    return synergy_figure(
        paired_rows(own, reference, group.matches, sets), group.muscles, sets=sets
    )
