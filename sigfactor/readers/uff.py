"""Universal Files: the time responses among their sets 58 and 58b, one channel each."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sigfactor.errors import InputError, Notice, listing
from sigfactor.readers.choose import Stored, load_chosen
from sigfactor.readers.damage import cut_short, damaged, reading
from sigfactor.readers.limits import check_decoded_size, check_part_count
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.table import labels
from sigfactor.recording import Channel, Recording

Header = dict[str, Any]

_KIND = "a Universal File"
_FUNCTIONS = {
    0: "a general function", 1: "a complex or unevenly spaced time response", 2: "an autospectrum",
    3: "a cross spectrum", 4: "a frequency response", 6: "a coherence", 9: "a power density",
    12: "a spectrum",
}  # fmt: skip
_DIRECTIONS = {1: "X", 2: "Y", 3: "Z", 4: "RX", 5: "RY", 6: "RZ"}


def read(path: Path, options: ReadOptions) -> Recording:
    import pyuff

    check_decoded_size(path.stat().st_size)
    with reading(_KIND):
        uff = pyuff.UFF(str(path))
        types = uff.get_set_types().tolist()
        check_part_count(len(types), "sets")
        headers = {
            at: uff.read_sets(at, header_only=True) for at, kind in enumerate(types) if kind == 58
        }
        timed = {at: header for at, header in headers.items() if _is_time_response(header)}
        others = Counter(
            _FUNCTIONS.get(headers[at]["func_type"], "another function")
            if kind == 58
            else f"set {kind}"
            for at, kind in enumerate(types)
            if at not in timed
        )
        held = listing(f"{what} ({count})" for what, count in others.items())
        closed = _is_closed(path)
        if not timed and not closed:
            raise damaged(_KIND, "it is cut off before its first time response ends")
        if not timed:
            raise InputError(
                "no_channels",
                f"The Universal File holds no time response, only {held}. Export the time data.",
            )
        detail = "The file is cut off within a set, which was left out."
        warnings = [] if closed else [Notice("short_file", detail)]
        streams = load_chosen(_stored(uff, timed, warnings), options)
    return Recording("uff", streams, warnings=(*warnings,), skipped=(held,) if held else ())


def _is_time_response(header: Header) -> bool:
    in_time = header["func_type"] == 1 or (
        header["func_type"] == 0 and header["abscissa_spec_data_type"] == 17
    )
    even = header["abscissa_spacing"] == 1 and 1e-10 <= header["abscissa_inc"] <= 1e6
    return bool(in_time and even and header["ord_data_type"] in (2, 4) and header["num_pts"] > 0)


def _is_closed(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 256, 0))
        return file.read().rstrip(b" \r\n\0\x1a").endswith(b"    -1")


def _stored(uff: Any, headers: dict[int, Header], warnings: list[Notice]) -> list[Stored]:
    titles = Counter(header["id1"] for header in headers.values())
    clocks: dict[tuple[float, float, int], list[int]] = {}
    for at, header in headers.items():
        unit_s = labels.seconds_per_unit("", header.get("abscissa_axis_units_lab")) or 1
        rate_hz = float(f"{1 / (header['abscissa_inc'] * unit_s):.9g}")
        clock = (rate_hz, header["abscissa_min"] * unit_s, header["num_pts"])
        clocks.setdefault(clock, []).append(at)
    return [
        Stored(
            partial(_load, uff, sets, samples, warnings),
            [_channel(headers[at], titles[headers[at]["id1"]] == 1) for at in sets],
            rate_hz,
            start_s,
        )
        for (rate_hz, start_s, samples), sets in clocks.items()
    ]


def _channel(header: Header, has_own_title: bool) -> Channel:
    """Named by its title, or else by its place and direction, as in `Bearing 3:+Z`."""
    title, entity, unit = (
        "" if (text := str(header.get(key) or "").strip()).upper() == "NONE" else text
        for key in ("id1", "rsp_ent_name", "ordinate_axis_units_lab")
    )
    direction = header.get("rsp_dir") or 0
    axis = _DIRECTIONS.get(abs(direction))
    place = f"{entity} {header.get('rsp_node') or ''}".strip()
    place += f":{'-' if direction < 0 else '+'}{axis}" if axis and place else ""
    # The library decodes as UTF-8, and most writers use a Windows code page.
    unit = re.sub("(?<=/s)\ufffd", "²", unit)
    return Channel(title if title and (has_own_title or not place) else place, unit or None)


def _load(
    uff: Any, sets: Sequence[int], samples: int, warnings: list[Notice], rows: list[int]
) -> np.ndarray:
    channels = [uff.read_sets(sets[row])["data"][:samples] for row in rows]
    present = min(map(len, channels))
    if not present:
        raise damaged(_KIND, "a set has no samples")
    warnings += cut_short(samples, present, "samples")
    return np.stack([values[:present] for values in channels])
