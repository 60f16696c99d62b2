"""The checks of whether a group's synergies would be found again."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sigfactor.analyses.synergies.findings import Check, Group, Validation
from sigfactor.reports.document import Arrays
from sigfactor.reports.peaks import span
from sigfactor.reports.sheet import Style, legend, panels, say, whole_ticks
from sigfactor.reports.style import BLUE, GREY, INK, RED
from sigfactor.reports.words import fixed

_LIMIT: Style = {"color": INK, "linestyle": ":", "linewidth": 1}
_CHANCE: Style = {"facecolor": GREY}


def validation_figure(group: Group, arrays: Arrays) -> Figure:
    done = group.validation
    assert done
    figure, (agree, unseen, chance) = panels([1.15], (1, 1, 1), left=0.85, top=0.65, across=0.65)
    _agreement(agree, done)
    if check := done.leave_one_out:
        drops = 100 * np.array(check.drops)
        colours = [RED if drop > check.threshold else BLUE for drop in check.drops]
        unseen.bar(np.arange(len(drops)), drops, color=colours)
        unseen.axhline(100 * check.threshold, **_LIMIT)
        unseen.set(xlabel=f"Part left out (by {check.left_out})", ylabel="VAF lost (%)")
        unseen.set_ylim(top=1.15 * max(drops.max(), 100 * check.threshold))
        whole_ticks(unseen)
    _head(unseen, "Holds on unseen data", check)
    if test := done.permutation:
        null, observed = 100 * arrays[f"{group.name}_null_vaf"], 100 * test.vaf
        chance.hist(null, bins=30, range=span(null, observed), histtype="stepfilled", **_CHANCE)
        chance.axvline(observed, color=_colour(test), linewidth=2)
        chance.set(xlabel="VAF (%)", ylabel="Shuffled sets")
    _head(chance, "Better than chance", test, f" (p = {test.figure:.2g})" if test else "")
    legend(figure, [("This recording", {"color": BLUE, "linewidth": 2}), ("Limit", _LIMIT),
                    ("Muscles shuffled in time", _CHANCE)])  # fmt: skip
    return figure


def _agreement(ax: Axes, done: Validation) -> None:
    named = {"Halves": done.split_half, "Resamples": done.bootstrap}
    checks = {name: check for name, check in named.items() if check}
    for row, check in enumerate(checks.values()):
        ax.plot([0, check.figure], [row, row], color=_colour(check), linewidth=9,
                solid_capstyle="butt")  # fmt: skip
        ax.text(0.03, row - 0.2, fixed(check.figure), va="bottom", size=7)
        ax.axvline(check.threshold, **_LIMIT)
    ax.set(xlim=(0, 1), ylim=(max(len(checks), 1) - 0.5, -0.7), xlabel="Cosine of the weights")
    ax.set_yticks(range(len(checks)), list(checks))
    _head(ax, "Found again", min(checks.values(), key=lambda check: check.passed, default=None))


def _colour(check: Check) -> str:
    return BLUE if check.passed else RED


def _head(ax: Axes, title: str, check: Check | None, figure: str = "") -> None:
    if check is None:
        say(ax, "This check\ncould not run.")
    outcome = "" if check is None else "Yes" if check.passed else "NO"
    ax.set_title(f"{title}?\n{outcome}{figure}", color=RED if check and not check.passed else INK)
