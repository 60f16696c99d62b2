"""Clean text tables."""

from pathlib import Path

import numpy as np

from sigfactor.readers.options import ReadOptions
from sigfactor.recording import Channel, Recording, Stream


def matches(head: bytes) -> bool:
    return True


def read(path: Path, options: ReadOptions) -> Recording:
    lines = path.read_text().split("endheader\n")[-1].splitlines()
    separator = "," if "," in lines[0] else None
    names = [name.strip('"') for name in lines[0].split(separator)]
    data = np.loadtxt(lines[1:], delimiter=separator, ndmin=2).T
    rate_hz, start_s = None, 0.0
    if names[0].lower().startswith("time"):
        times, data, names = data[0], data[1:], names[1:]
        if (times % 1).any():
            rate_hz, start_s = round((len(times) - 1) / float(np.ptp(times)), 6), float(times[0])
    return Recording("text", (Stream(data, tuple(map(Channel, names)), rate_hz, start_s),))
