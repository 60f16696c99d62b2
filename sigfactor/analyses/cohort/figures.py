"""The figures of `cohort`."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from sigfactor.analyses.cohort.spec import CohortResult, CohortSpec
from sigfactor.analyses.synergies.figures_weights import MOST_ROWS, Row, Synergy, synergy_figure
from sigfactor.analyses.synergies.wording import TVAF1
from sigfactor.reports.document import Arrays, Picture
from sigfactor.reports.factors import first_of
from sigfactor.reports.sheet import Key, Style, legend, panels, whole_ticks
from sigfactor.reports.style import BLUE, GREY, PALE, RED
from sigfactor.reports.words import percent, sentences

USUAL: Style = {"facecolor": PALE, "alpha": 0.6}
MEAN: Style = {"color": GREY, "linewidth": 1}
_LIMBS: dict[str, Key] = {
    "all": ("Member", {"color": BLUE, "marker": "o", "linestyle": ""}),
    "left": ("Left", {"color": BLUE, "marker": "<", "linestyle": ""}),
    "right": ("Right", {"color": RED, "marker": ">", "linestyle": ""}),
}


def pictures(spec: CohortSpec, result: CohortResult, arrays: Arrays) -> list[Picture]:
    caption = sentences(
        "Each row is a synergy that recurs among the members. Black lines span one standard "
        "deviation either way.",
        first_of(len(result.clusters), "synergies", MOST_ROWS),
    )
    return [
        Picture("synergies", "Typical synergies", caption, partial(_synergies, result)),
        Picture("members", "The members", TVAF1, partial(_members, result)),
    ]


def _synergies(result: CohortResult) -> Figure:
    rows = []
    for k, cluster in enumerate(result.clusters):
        weights, sd = np.array(cluster.weights), np.array(cluster.weights_sd)
        cycle = np.array(cluster.activation) if cluster.activation else None
        synergy = Synergy(weights, cycle, (np.maximum(weights - sd, 0), weights + sd))
        rows.append(Row(f"Synergy {k}", [synergy], f"in {percent(cluster.share, 0)}\nof the limbs"))
    return synergy_figure(rows, result.muscles, activation_title="Mean activation (share of peak)")


def _members(result: CohortResult) -> Figure:
    figure, (ax, ranks) = panels([1.7], (3, 1), top=0.35)
    mean, sd = result.tvaf1_mean, result.tvaf1_sd
    ax.axhspan(mean - 2 * sd, mean + 2 * sd, **USUAL)
    ax.axhline(mean, **MEAN)
    keys = [("Mean", MEAN), ("Within two SD", USUAL)]
    for group, key in _LIMBS.items():
        if limbs := [limb for limb in result.limbs if limb.group == group]:
            ax.plot([limb.member for limb in limbs], [limb.tvaf1 for limb in limbs], **key[1])
            keys.append(key)
    ax.set(xlabel="Member (position among the inputs)", ylabel="tVAF1")
    ranks.bar(*np.unique([limb.rank for limb in result.limbs], return_counts=True), color=BLUE)
    ranks.set(xlabel="Synergies", ylabel="Limbs")
    for panel in (ax, ranks):
        whole_ticks(panel)
    whole_ticks(ranks, "y")
    legend(figure, keys, columns=5)
    return figure
