"""A measurement beside the earlier ones of the same point."""

from datetime import UTC, datetime
from functools import partial

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure

from sigfactor.analyses.bearing.report import Trend
from sigfactor.analyses.bearing.scoring import FAULT, SUSPECT
from sigfactor.reports.document import Picture
from sigfactor.reports.peaks import span
from sigfactor.reports.sheet import Key, Style, beside, legend, panels, whole_ticks
from sigfactor.reports.style import BLUE, GREEN, GREY, INK, RED
from sigfactor.reports.words import short

_USES: dict[str, Key] = {
    "baseline": ("Baseline", {"color": GREEN, "marker": "s", "linestyle": ""}),
    "later": ("Later", {"color": BLUE, "marker": "o", "linestyle": ""}),
    "now": ("This one", {"color": RED, "marker": "D", "linestyle": "", "markersize": 6}),
}
_LIMIT: Style = {"color": INK, "linestyle": ":", "linewidth": 0.8}


def trend_picture(trend: Trend, unit: str | None) -> Picture:
    caption = (
        "Measurements of this sensor at a like speed. The score is that of the worst part. "
        "Gaussian noise has a kurtosis of 3, and impacts raise it."
    )
    return Picture("trend", "Trend", caption, partial(_trend, trend, unit))


def _trend(trend: Trend, unit: str | None) -> Figure:
    history = trend.history
    times = [_aware(point.measured_at) for point in history if point.measured_at]
    dated = len(times) == len(history) and (max(times) - min(times)).total_seconds() >= 60
    x = date2num(times) if dated else np.arange(len(history)) + 1  # type: ignore[no-untyped-call]
    labels = {"score": "Fault score", "rms": f"RMS ({short(unit or 'file unit', 10)})",
              "kurtosis": "Kurtosis"}  # fmt: skip
    if all(point.score is None for point in history):
        del labels["score"]
    figure, axes = panels([0.85] * len(labels), left=0.85, right=0.7, down=0.15, bottom=0.5)
    uses = np.array([point.use for point in history])
    for ax, (field, label) in zip(axes, labels.items(), strict=True):
        y = np.array([getattr(point, field) for point in history], float)
        ax.plot(x, y, color=GREY, linewidth=0.7)
        for use, (_, style) in _USES.items():
            ax.plot(x[uses == use], y[uses == use], **style)
        for name, level in (("suspect", SUSPECT), ("fault", FAULT)) if field == "score" else ():
            ax.axhline(level, **_LIMIT)
            beside(ax, level, name, right=True, va="bottom" if name == "fault" else "top")
        low, high = span(y, 0, FAULT * (field == "score"))
        ax.set(ylabel=label, ylim=(1.15 * low, 1.15 * high))
        if ax is not axes[-1]:
            ax.set_xticks([])
    if dated:
        dates = AutoDateLocator(minticks=3, maxticks=9)  # type: ignore[no-untyped-call]
        axes[-1].xaxis.set_major_locator(dates)
        axes[-1].xaxis.set_major_formatter(ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]
    else:
        whole_ticks(axes[-1])
    axes[-1].set_xlabel("Measured (UTC)" if dated else "Measurement, in order")
    legend(figure, [key for use, key in _USES.items() if use in uses])
    return figure


def _aware(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)
