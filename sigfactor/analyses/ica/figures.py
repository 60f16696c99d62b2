"""The figures of `ica`."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from sigfactor.analyses.ica.spec import IcaResult, IcaSpec
from sigfactor.reports.document import Arrays, Picture
from sigfactor.reports.factors import MOST_LANES, lane_height, name_channels, room_below
from sigfactor.reports.lanes import Lanes, range_notes
from sigfactor.reports.peaks import span
from sigfactor.reports.sheet import colour_bar, legend, name_rows, panels, room_for
from sigfactor.reports.spectra import decibels
from sigfactor.reports.style import BLUE, ORANGE, RED
from sigfactor.reports.words import percent, sentences, short

_PER_FIGURE = 16
_MOST_CLEANED = 12
_SPECTRUM_DB = 50


def pictures(spec: IcaSpec, result: IcaResult, arrays: Arrays) -> list[Picture]:
    shown = _shown(result)
    some = len(shown) < result.components and (
        f"Of {result.components} components, {len(shown)} are shown: any that were removed or "
        "follow a reference channel, and the strongest."
    )
    marked = result.removed and "Removed ones are orange."
    cleaning = Picture(
        "cleaning",
        "Before and after cleaning",
        "The channels that changed most, each on its own scale, which stands on the right. What "
        "shows in orange was removed.",
        partial(_cleaning, arrays),
    )
    sources = [
        Picture(
            f"sources_{index}",
            "Sources and their spectra" + f" ({index + 1})" * (len(shown) > _PER_FIGURE),
            sentences(
                "The start of each source, on its own scale. On the right stand its share of the "
                "variance and the channel that it weighs on most.",
                marked,
                some,
            ),
            partial(_sources, result, arrays, shown[start : start + _PER_FIGURE]),
        )
        for index, start in enumerate(range(0, len(shown), _PER_FIGURE))
    ]
    return [
        *([cleaning] if result.removed else []),
        *sources,
        Picture(
            "weights",
            "Weights",
            sentences(
                "How strongly each source shows in each channel, as a share of its largest weight. "
                "Only the pattern of signs matters, since a source can be turned over.",
                some,
            ),
            partial(_weights, arrays, shown),
        ),
        Picture(
            "overview",
            "Sources over the whole recording",
            sentences("Every peak is kept, so brief artefacts stand out.", marked, some),
            partial(_overview, result, arrays, shown),
        ),
    ]


def _shown(result: IcaResult) -> list[int]:
    followers = np.abs([source.r for source in result.sources]).argmax(axis=0).tolist()
    wanted = dict.fromkeys([*(result.removed or ()), *followers, *range(result.components)])
    return sorted(list(wanted)[:MOST_LANES])


def _labels(arrays: Arrays) -> tuple[str, str]:
    """Of time and frequency. With no rate, the run counts samples."""
    times = arrays["excerpt_time"]
    if np.array_equal(times, np.arange(len(times))):
        return "Sample", "Cycles per sample"
    return "Time (s)", "Frequency (Hz)"


def _colour(result: IcaResult, component: int) -> str:
    return RED if component in (result.removed or ()) else BLUE


def _name(result: IcaResult, component: int) -> str:
    return f"{component}{' (removed)' * (component in (result.removed or ()))}"


def _sources(result: IcaResult, arrays: Arrays, shown: list[int]) -> Figure:
    peaks = [short(result.sources[k].peak_channel, 14) for k in shown]
    figure, (left, right) = panels(
        [lane_height(len(shown), 0.42)], (3, 1), left=0.85, right=max(room_for(peaks), 0.6),
        across=0.25,
    )  # fmt: skip
    times, excerpts = arrays["excerpt_time"], arrays["source_excerpt"][shown]
    hertz, power = arrays["spectrum_frequency"], arrays["source_spectrum"][shown]
    traces = Lanes(left, [span(row) for row in excerpts], span(times))
    spectra = Lanes(right, [(-_SPECTRUM_DB, 0)] * len(shown), span(hertz))
    for lane, k in enumerate(shown):
        colour, source = _colour(result, k), result.sources[k]
        traces.line(lane, times, excerpts[lane], color=colour, linewidth=0.5)
        level = decibels(np.sqrt(power[lane, 1:]), _SPECTRUM_DB)
        spectra.line(lane, hertz[1:], level, color=colour, linewidth=0.8)
        spectra.note(lane, f"{percent(source.variance)}\n{peaks[lane]}")
    traces.name([_name(result, k) for k in shown])
    spectra.rule(-_SPECTRUM_DB)
    time, frequency = _labels(arrays)
    left.set(title="Source (arbitrary unit)", xlabel=time)
    right.set(title=f"Power ({_SPECTRUM_DB} dB a row)", xlabel=frequency)
    return figure


def _weights(arrays: Arrays, shown: list[int]) -> Figure:
    names, mixing = arrays["channels"].tolist(), arrays["mixing"][:, shown].T
    figure, (ax,) = panels(
        [max(0.125 * len(shown), 1.3)], left=1.05, right=0.85, top=0.1, bottom=room_below(names)
    )
    shares = mixing / np.maximum(np.abs(mixing).max(axis=1, keepdims=True), np.finfo(float).tiny)
    image = ax.imshow(shares, "RdBu_r", vmin=-1, vmax=1, aspect="auto")
    name_rows(ax, [f"Component {k}" for k in shown])
    name_channels(ax, names)
    colour_bar(ax, image, "Weight (largest = 1)")
    return figure


def _overview(result: IcaResult, arrays: Arrays, shown: list[int]) -> Figure:
    figure, (ax,) = panels([max(0.14 * len(shown), 0.4 * min(len(shown), 6))], left=0.85, top=0.1)
    times, traces = arrays["trace_time"], arrays["source_trace"][shown]
    lanes = Lanes(ax, [span(trace) for trace in traces], span(times))
    for lane, (k, trace) in enumerate(zip(shown, traces, strict=True)):
        lanes.band(lane, times, *trace, color=_colour(result, k))
    lanes.name([_name(result, k) for k in shown])
    ax.set_xlabel(_labels(arrays)[0])
    return figure


def _cleaning(arrays: Arrays) -> Figure:
    before, after, times = arrays["before_trace"], arrays["after_trace"], arrays["trace_time"]
    ranges = [span(one, other) for one, other in zip(before, after, strict=True)]
    changes = np.nan_to_num(np.abs(before - after)).mean(axis=(1, 2)) / np.ptp(ranges, axis=1)
    rows = np.sort(np.argsort(-changes, kind="stable")[:_MOST_CLEANED])
    names = arrays["channels"][rows].tolist()
    ranges = [ranges[row] for row in rows]
    notes = range_notes(ranges, arrays["units"][rows].tolist())
    height = lane_height(len(rows), 0.45)
    figure, (whole, close) = panels(
        [height], (1, 1), left=room_for(names), right=room_for(notes), top=0.5, across=0.2
    )
    lanes = Lanes(whole, ranges, span(times))
    for lane, row in enumerate(rows):
        lanes.band(lane, times, *before[row], color=ORANGE)
        lanes.band(lane, times, *after[row], color=BLUE)
    lanes.name(names)
    times, pairs = arrays["close_up_time"], arrays["close_up"][:, rows]
    lanes = Lanes(close, ranges, span(times), detail=0.5)
    for lane, (one, other) in enumerate(zip(*pairs, strict=True)):
        lanes.line(lane, times, one, color=ORANGE)
        lanes.line(lane, times, other, color=BLUE)
    lanes.notes(notes)
    whole.set(title="The whole recording", xlabel=_labels(arrays)[0])
    close.set(title="Where most was removed", xlabel=_labels(arrays)[0])
    legend(figure, [("Before", {"facecolor": ORANGE}), ("After", {"facecolor": BLUE})])
    return figure
