"""Reading files, detection included, against the bare library told what it is reading."""

import io
import tempfile
import tracemalloc
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from c3d import Reader

from benchmarks.harness import DATA, Row, best_of, skipped, speedup
from sigfactor.readers.read import read_recording


def write_table(path: Path, samples: int, channels: int, *, european: bool = False) -> None:
    """Timed noise. A long table repeats its samples, which is quicker to write."""
    text = io.StringIO()
    noise = np.random.default_rng(0).normal(0, 50, (min(samples, 10_000), channels))
    np.savetxt(text, noise, fmt="%.6f", delimiter=",")
    lines = text.getvalue().splitlines()
    spelling = str.maketrans(",.", ";," if european else ",.")
    with path.open("w") as file:
        file.write(",".join(["time", *(f"M{i}" for i in range(channels))]).translate(spelling))
        for i in range(samples):
            file.write(f"\n{i / 1000:.3f},{lines[i % len(lines)]}".translate(spelling))
        file.write("\n")


def against_pandas(what: str, path: Path, repeats: int, target: float | None, **how: str) -> Row:
    recording, ours_s = best_of(repeats, partial(read_recording, path))
    frame, peer_s = best_of(repeats, partial(pd.read_csv, path, **how))
    np.testing.assert_allclose(recording.stream().data, frame.to_numpy().T[1:], rtol=1e-12)
    return speedup(f"{what}, against pandas.read_csv", ours_s, peer_s, target)


def peak_memory(path: Path) -> Row:
    tracemalloc.start()
    read_recording(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    ratio = peak / path.stat().st_size
    return Row(
        "100 MB CSV, peak memory allocated",
        ours=f"{peak / 1e6:.0f} MB",
        figure=f"{ratio:.2g}x its size",
        target="under 2.5x",
        met=ratio < 2.5,
    )


def frame_by_frame(path: Path) -> np.ndarray:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        frames = Reader(file).read_frames(copy=False, check_nan=False)
        return np.hstack([analog for _, _, analog in frames])


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table"
        write_table(path, 5000, 13)
        yield against_pandas("13 x 5,000 CSV", path, 20, None)
        write_table(path, 570_000, 16)
        yield against_pandas("100 MB CSV", path, 3, 0.5)
        yield peak_memory(path)
        write_table(path, 570_000, 16, european=True)
        yield against_pandas("100 MB, decimal commas", path, 3, 0.5, sep=";", decimal=",")

    what = "C3D, 38 x 11,600, against the c3d library"
    path = DATA / "emg" / "pyomeca_shoulder.c3d"
    if not path.exists():
        yield skipped(what)
        return
    recording, ours_s = best_of(5, partial(read_recording, path))
    samples, peer_s = best_of(5, partial(frame_by_frame, path))
    np.testing.assert_array_equal(recording.stream().data, samples)
    yield speedup(what, ours_s, peer_s, 1 / 1.2)
