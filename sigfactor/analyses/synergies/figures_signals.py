"""A trial's signals and envelopes, with what was analysed and what was left out."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from sigfactor.analyses.synergies.findings import Group
from sigfactor.analyses.synergies.spec import SynergiesResult
from sigfactor.reports.document import Arrays, Picture
from sigfactor.reports.factors import lane_height
from sigfactor.reports.lanes import Lanes
from sigfactor.reports.peaks import span
from sigfactor.reports.sheet import Key, Style, legend, panels, room_for
from sigfactor.reports.style import BLUE, GREY, RED
from sigfactor.reports.words import number, sentences, series, short
from sigfactor.runs import runs_of

_SIGNAL: Style = {"color": "#9aa2ac"}
_ENVELOPE: Style = {"color": BLUE, "linewidth": 1}
_CYCLE: Style = {"facecolor": "#e3f0f8", "edgecolor": GREY, "linewidth": 0.5}
_BAD_CYCLE: Style = {"facecolor": "#fbe3d2", "edgecolor": RED, "linewidth": 0.5, "hatch": "//"}
_UNUSABLE: Style = {"facecolor": "#f5dfa6"}
_MOST_PARTED_CYCLES = 120


def signal_pictures(result: SynergiesResult, arrays: Arrays) -> list[Picture]:
    trials = range(sum(name.endswith("_signals") for name in arrays))
    caption = sentences(
        "Each channel as recorded. On the right stands its largest value, or why it was left out.",
        result.processing.lowpass_hz and "Its envelope is enlarged to the height of the row.",
    )
    return [
        Picture(
            f"signals_{index}",
            "Signals and envelopes" + f", trial {index}" * (len(trials) > 1),
            sentences(caption, _not_shown(result, arrays, index)),
            partial(_signals, result, arrays, index, len(trials)),
        )
        for index in trials
    ]


def _not_shown(result: SynergiesResult, arrays: Arrays, trial: int) -> str:
    shown = set(arrays[f"trial{trial}_channels"].tolist())
    analysed = [name for group in result.groups for name in group.muscles if name not in shown]
    left_out = [item.channel for item in result.excluded if item.channel not in shown]
    return sentences(
        left_out and f"Left out, and not shown: {series(left_out, 6)}.",
        analysed and f"Analysed, but not shown: {series(analysed, 6)}.",
    )


def _signals(result: SynergiesResult, arrays: Arrays, trial: int, trials: int) -> Figure:
    channels, units, times, signals, usable = (
        arrays[f"trial{trial}_{name}"]
        for name in ("channels", "units", "times_s", "signals", "usable")
    )
    names, signals = channels.tolist(), signals.astype(float)
    reasons = {item.channel: item.reason.replace("_", " ") for item in result.excluded}
    raw = result.processing.input_kind == "raw"
    if raw:  # an amplifier's offset would hide the bursts
        signals[:, :2] -= np.array([_middle(signal[:2]) for signal in signals])[:, None, None]
    peaks = [span(np.abs(signal[:2]), 0)[1] for signal in signals]
    ranges = [(-p, p) if raw else span(s[:2], 0) for p, s in zip(peaks, signals, strict=True)]

    figure, (ax,) = panels(
        [lane_height(len(names), 0.36)], left=room_for(names), right=1.15, top=0.4
    )
    lanes = Lanes(ax, ranges, span(times), detail=trials**-0.7)
    lanes.name(names)
    for lane, (low, high, envelope) in enumerate(signals):
        lanes.band(lane, times, low, high, **_SIGNAL)
        if reason := reasons.get(names[lane]):
            lanes.note(lane, f"out: {reason}", RED)
        else:
            lanes.line(lane, times, envelope / span(envelope, 0)[1] * ranges[lane][1], **_ENVELOPE)
            lanes.note(lane, f"{number(peaks[lane], 2)} {short(units[lane], 10)}")
    timed = result.processing.envelope_rate_hz is not None
    ax.set_xlabel("Time (s)" if timed else "Sample")

    keys: dict[str, Style] = {"Signal": {"facecolor": _SIGNAL["color"]}, "Envelope": _ENVELOPE}
    for group in result.groups:
        if group.cutting.cut != "rows" or not timed:
            keys |= _shade_cycles(lanes, names, group, arrays, trial)
    if not usable.all():
        edges = np.r_[times[0], (times[1:] + times[:-1]) / 2, times[-1]]
        lanes.shade(edges[runs_of(~usable)], zorder=0.2, **_UNUSABLE)
        keys["Time left out"] = _UNUSABLE
    legend(figure, list(keys.items()), columns=5)
    return figure


def _middle(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else 0.0


def _shade_cycles(
    lanes: Lanes, names: list[str], group: Group, arrays: Arrays, trial: int
) -> list[Key]:
    own = [lane for lane, name in enumerate(names) if name in group.muscles]
    keys: list[Key] = []
    if group.cycles:
        cycles = arrays[f"{group.name}_cycles_s"][arrays[f"{group.name}_piece_trials"] == trial]
        parted = len(cycles) <= _MOST_PARTED_CYCLES
        lanes.shade(cycles if parted else _joined(cycles), own, **_CYCLE)
        keys.append(("Cycle analysed" if parted else "Cycles analysed", _CYCLE))
    if bad := [(cycle.start_s, cycle.end_s) for cycle in group.left_out if cycle.trial == trial]:
        lanes.shade(np.array(bad), own, **_BAD_CYCLE)
        keys.append(("Cycle left out", _BAD_CYCLE))
    return keys


def _joined(spans: np.ndarray) -> np.ndarray:
    apart = spans[1:, 0] != spans[:-1, 1]
    return np.transpose([spans[np.r_[True, apart], 0], spans[np.r_[apart, True], 1]])
