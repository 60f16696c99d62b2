"""A generated recording for a first try."""

from pathlib import Path

import numpy as np

from sigfactor.simulate.emg import walking_emg


def write_sample(path: Path) -> None:
    stream = walking_emg().recording.stream()
    header = ",".join(["time (s)", *(f"{c.name} ({c.unit})" for c in stream.channels)])
    rows = np.column_stack([stream.times_s(), stream.data.T])
    try:
        with path.open("x") as file:
            np.savetxt(file, rows, "%.3f", ",", header=header, comments="")
    except OSError as error:
        raise SystemExit(f"Cannot write {path}: {error.strerror}.") from None
