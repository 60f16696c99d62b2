"""Synergies as rows of weights beside activations: alone, or each with its partner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from sigfactor.analyses.synergies.findings import POINTS, Match
from sigfactor.analyses.synergies.matching import ALIKE
from sigfactor.reports.factors import MOST_BARS, lane_height, name_channels, room_below
from sigfactor.reports.lanes import Lanes
from sigfactor.reports.peaks import span
from sigfactor.reports.sheet import Key, Style, legend, panels
from sigfactor.reports.style import BLUE, GREY, INK, ORANGE, RED
from sigfactor.reports.words import fixed

MOST_ROWS = 16

_BARS: list[Style] = [{"facecolor": BLUE}, {"facecolor": ORANGE}]
_LINES: list[Style] = [{"color": BLUE}, {"color": RED, "linestyle": "--"}]
_PHASE: Style = {"color": GREY, "linestyle": ":", "linewidth": 0.9}


@dataclass(frozen=True, slots=True)
class Synergy:
    weights: np.ndarray
    activation: np.ndarray | None = None
    interval: tuple[np.ndarray, np.ndarray] | None = None  # of the weights
    spread: np.ndarray | None = None  # of the activation


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    synergies: Sequence[Synergy | None]  # one, or a pair
    note: str = ""


@dataclass(frozen=True, slots=True)
class Clock:
    """What the activations run along."""

    x: np.ndarray
    label: str
    phases: Sequence[float] = ()
    phase_name: str = "Next phase"


CYCLE = Clock(np.arange(POINTS) * 100 / POINTS, "Cycle (%)")


def synergy_figure(
    rows: Sequence[Row],
    muscles: Sequence[str],
    clock: Clock = CYCLE,
    sets: Sequence[str] = (),
    activation_title: str = "Activation (peak = 1)",
) -> Figure:
    """`sets` names the two sides of the pairs."""
    rows = rows[:MOST_ROWS]
    timed = any(s and s.activation is not None for row in rows for s in row.synergies)
    figure, axes = panels(
        [lane_height(len(rows), 0.68)], (1, 1) if timed else (1,), left=1.15, top=0.5, across=0.5,
        right=0.95 if any(row.note for row in rows) else 0.2, bottom=room_below(muscles),
    )  # fmt: skip
    ends = [s.interval[1] if s.interval else s.weights for r in rows for s in r.synergies if s]
    top = float(np.ceil(10 * span(*ends, 0)[1]) / 10)
    lanes = Lanes(axes[0], [(0, top)] * len(rows), (0, len(muscles)))
    name_channels(axes[0], muscles)
    for lane, row in enumerate(rows):
        _draw_weights(lanes, lane, row)
    lanes.label([row.name for row in rows])
    lanes.rule()
    lanes.scale()
    axes[0].set_title("Weights (unit length)")
    keys: list[Key] = list(zip(sets, _BARS, strict=False))
    if timed:
        lanes = _draw_activations(
            Lanes(axes[1], list(map(_range, rows)), span(clock.x)), rows, clock
        )
        axes[1].set(title=activation_title, xlabel=clock.label)
        keys += zip(sets, _LINES, strict=False)
        keys += [(clock.phase_name, _PHASE)] if clock.phases else []
    for lane, row in enumerate(rows):
        lanes.note(lane, row.note, INK)
    legend(figure, keys, columns=5)
    return figure


def _draw_weights(lanes: Lanes, lane: int, row: Row) -> None:
    width = 0.8 / len(row.synergies)
    for place, synergy in enumerate(row.synergies):
        if synergy is None:
            continue
        x = np.arange(len(synergy.weights)) + (place + 0.5) * width - 0.4
        if len(x) <= MOST_BARS:
            lanes.bars(lane, x, synergy.weights, width, **_BARS[place])
            if synergy.interval:
                lanes.whiskers(lane, x, *synergy.interval)
        else:
            lanes.line(lane, x, synergy.weights, **_LINES[place])
            if synergy.interval:
                lanes.band(lane, x, *synergy.interval, alpha=0.2, linewidth=0)


def _range(row: Row) -> tuple[float, float]:
    tops = [
        s.activation + (0 if s.spread is None else s.spread)
        for s in row.synergies
        if s and s.activation is not None
    ]
    return span(*tops, 0)


def _draw_activations(lanes: Lanes, rows: Sequence[Row], clock: Clock) -> Lanes:
    for lane, row in enumerate(rows):
        for synergy, style in zip(row.synergies, _LINES, strict=False):
            if synergy and (mean := synergy.activation) is not None:
                lanes.line(lane, clock.x, mean, **style)
                if synergy.spread is not None:
                    low, high = np.maximum(mean - synergy.spread, 0), mean + synergy.spread
                    lanes.band(lane, clock.x, low, high, alpha=0.2, linewidth=0)
    lanes.rule()
    lanes.scale()
    if clock.x is CYCLE.x:
        lanes.ax.set(xlim=(0, 100), xticks=range(0, 101, 20))
    for at in clock.phases:
        lanes.ax.axvline(at, **_PHASE)
    return lanes


def synergies_of(W: np.ndarray, cycles: np.ndarray | None) -> list[Synergy]:
    """With each mean cycle scaled to a peak of 1, so that two can be compared in shape."""
    return [
        Synergy(weights, None if cycles is None else cycles[k] / (cycles[k].max() or 1))
        for k, weights in enumerate(W.T)
    ]


def paired_rows(
    first: Sequence[Synergy],
    second: Sequence[Synergy],
    matches: Sequence[Match],
    sets: Sequence[str],
) -> list[Row]:
    """The matches, and then the synergies that have no partner."""
    one, other = sets
    rows = [
        Row(
            f"{one} {match.synergy}\n{other} {match.reference}",
            (first[match.synergy], second[match.reference]),
            "unlike:\n" * (match.cosine < ALIKE)
            + f"cosine {fixed(match.cosine)}"
            + ("" if match.activation_r is None else f"\ntiming r {fixed(match.activation_r)}"),
        )
        for match in matches
    ]
    lone = set(range(len(first))) - {match.synergy for match in matches}
    rows += [Row(f"{one} {k}", (first[k], None), "no partner") for k in sorted(lone)]
    lone = set(range(len(second))) - {match.reference for match in matches}
    return rows + [Row(f"{other} {k}", (None, second[k]), "no partner") for k in sorted(lone)]
