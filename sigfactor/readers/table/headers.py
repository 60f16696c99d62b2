"""What the rows above the numbers state: units, rates and lengths, in several vendors' words."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from sigfactor.readers.limits import check_channel_count
from sigfactor.readers.table import labels
from sigfactor.readers.table.cells import Row
from sigfactor.readers.table.columns import Column
from sigfactor.readers.table.outline import Outline, padded

_VALUE = r"(\d{1,12}(?:[.,]\d{1,20})?(?:e[-+]?\d{1,3})?)"
_RATE = re.compile(
    r"[%#]?(?:(?:sampl(?:e|ing)|data|analog|scan|acquisition|update)[ _]?)?"
    r"(?:rate|freq(?:uency)?|fs|sfreq|srate|abtastrate|采样频?率)"
    rf"[ _(\[]*(k?hz)?[)\]]?[\s:=：]*{_VALUE}\s*(k?hz|s/s|samples/s\w*)?",
    re.IGNORECASE,
)
_HERTZ = re.compile(rf"{_VALUE} ?hz", re.IGNORECASE)
_STEP = re.compile(rf"delta_x {_VALUE}(?: .*)?", re.IGNORECASE)  # LabVIEW
_ROWS = re.compile(r"(?:nrows ?=|datarows) ?(\d{1,12})", re.IGNORECASE)  # OpenSim
_DELSYS = re.compile(
    rf"Label: (.*) Sampling frequency: {_VALUE} Number of points: (\d{{1,12}}) .*?Unit: (\S*)",
    re.IGNORECASE,
)


def describe_columns(outline: Outline) -> list[Column]:
    check_channel_count(outline.width - 1)
    names = [" ".join(name.split()) for name in padded(outline.names, outline.width)]
    lines = [" ".join(filter(None, row[:32]))[:500] for row in outline.titles]
    rate_hz = stated_rate(outline.titles)
    rows = next((int(match[1]) for line in lines if (match := _ROWS.fullmatch(line))), None)
    # LabVIEW lists its units among the titles.
    unit_rows = [["", *row[1:]] for row in outline.titles if row[0].casefold() == "y_unit_label"]
    notes = [padded(row, outline.width) for row in (*outline.under_names, *unit_rows)]
    columns = []
    for at, name in enumerate(names):
        cells = [row[at] for row in notes]
        units = [*map(labels.plain_unit, cells), labels.split_unit(name)[1]]
        rates = [_positive(match[1]) for cell in cells if (match := _HERTZ.fullmatch(cell))]
        columns.append(
            Column(
                name,
                unit=next(filter(None, units), None),
                rate_hz=rates[0] if rates else rate_hz,
                declared_samples=rows,
                stamped=at in outline.stamp_columns,
            )
        )
    for at in outline.unitless_stamps:
        columns[at] = replace(columns[at], name="time", unit=None, stamped=False)
    return _with_delsys_labels(columns, outline.titles)


def stated_rate(titles: Sequence[Row]) -> float | None:
    lines = [" ".join(filter(None, row[:32]))[:500] for row in titles]
    # Noraxon writes a row of keys over a row of values.
    lines += [
        f"{key} {value}"[:500]
        for keys, values in pairwise(titles)
        if len(keys) > 2
        for key, value in zip(keys[:32], values, strict=False)
    ]
    for line in lines:
        if (rate := _RATE.fullmatch(line)) and not re.fullmatch(r"\d\d?[.,]000", rate[2]):
            kilo = "k" in f"{rate[1]}{rate[3]}".casefold()
            return _positive(rate[2], 1000 if kilo else 1)
        if (step := _STEP.fullmatch(line)) and (step_s := _positive(step[1])) and step_s != 1:
            return 1 / step_s  # a step of 1 is what LabVIEW writes when it knows none
    return None


def _with_delsys_labels(columns: list[Column], titles: Sequence[Row]) -> list[Column]:
    """Delsys has a `Label:` line for each channel."""
    lines = (",".join(row[:8])[:500].rstrip(",") for row in titles)
    found = {
        " ".join(match[1].casefold().split()): match
        for line in lines
        if (match := _DELSYS.match(line))
    }
    for at, column in enumerate(columns):
        # Some versions add the unit to the column's name.
        if label := found.get(labels.split_unit(column.name)[0].casefold()):
            columns[at] = replace(
                column,
                unit=label[4] or None,
                rate_hz=_positive(label[2]),
                declared_samples=int(label[3]),
            )
    return columns


def _positive(text: str, factor: float = 1) -> float | None:
    value = float(text.replace(",", ".")) * factor
    return value if 1e-12 < value < math.inf else None
