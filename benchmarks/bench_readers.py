"""Reading files, detection included, against the bare library told what it is reading."""

import gzip
import io
import math
import tempfile
import tracemalloc
import warnings
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import edfio
import h5py
import mne
import nibabel
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pyuff
import soundfile
from c3d import Reader
from nptdms import TdmsFile
from python_calamine import CalamineWorkbook
from scipy.io import loadmat

from benchmarks.harness import DATA, Row, best_of, duration, skipped, speedup
from benchmarks.roofline import of_bandwidth
from sigfactor.readers.read import read_recording
from sigfactor.readers.text.scan import scan
from sigfactor.threads import core_count, limit_threads, thread_count
from tests.readers import writers

NAMES = [f"M{i}" for i in range(16)]
BINARY_TARGET = 0.84  # within 1.2 times the library's time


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
    with pd.option_context("mode.max_threads", thread_count()):
        frame, peer_s = best_of(repeats, partial(pd.read_csv, path, **how))
    np.testing.assert_allclose(recording.stream().data, frame.to_numpy().T[1:], rtol=1e-12)
    return speedup(f"{what}, against pandas.read_csv", ours_s, peer_s, target)


def number_parser(path: Path) -> Row:
    lines = path.read_bytes()[: 2**18].splitlines(keepends=True)[1:-1]
    piece = b"".join(lines)
    found, seconds = best_of(50, partial(scan, piece, 17, ",", "."))
    what = f"The number parser, {seconds / found.values.size * 1e9:.0f} ns a number"
    return of_bandwidth(what, len(piece) + found.values.nbytes, "text + 8 x numbers", seconds)


def on_every_core(path: Path) -> Row:
    limit_threads(core_count())
    try:
        return against_pandas(f"100 MB CSV on {core_count()} threads", path, 3, 1)
    finally:
        limit_threads(1)


def peak_bytes(path: Path) -> int:
    tracemalloc.start()
    read_recording(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def peak_memory(path: Path) -> Row:
    peak = peak_bytes(path)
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


def growth(path: Path, small_s: float) -> Row:
    """Ten times the table, against the time and the memory that linear growth would take."""
    small_size = path.stat().st_size
    write_table(path, 5_700_000, 16)
    times = path.stat().st_size / small_size
    large_s = best_of(2, lambda: read_recording(path).format)[1]
    peak = peak_bytes(path) / path.stat().st_size
    return Row(
        "1 GB CSV, against 100 MB",
        ours=duration(large_s),
        figure=f"{large_s / small_s:.3g}x the time for {times:.3g}x the size; {peak:.2g}x its size",
        target="12x at most, under 2.5x its size",
        met=large_s / small_s < 12 and peak < 2.5,
    )


def noise(samples: int) -> np.ndarray:
    return np.random.default_rng(0).integers(-1000, 1000, (len(NAMES), samples)) / 1024


def bare_edf(read: Callable[[Path], Any], path: Path) -> np.ndarray:
    return np.array([signal.data for signal in read(path).signals])


def bare_zip(path: Path) -> np.ndarray:
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
        archive.extractall(folder)
        return mne.io.read_raw_brainvision(Path(folder, "run.vhdr"), scale=1e6).get_data()


def bare_sheet(path: Path) -> np.ndarray:
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_name("EMG")
    return np.array(sheet.to_python()[1:]).T[1:]


def bare_parquet(path: Path) -> np.ndarray:
    columns = pq.read_table(path, use_threads=False).columns
    return np.array([column.to_numpy() for column in columns[: len(NAMES)]])


def nifti(samples: np.ndarray, names: list[str]) -> bytes:
    values = (samples * 1024).astype(np.int16).reshape(len(names), 50, 50, -1)
    return gzip.compress(nibabel.Nifti1Image(values, np.eye(4)).to_bytes(), 1)


def bare_nifti(path: Path) -> np.ndarray:
    values = nibabel.load(path).get_fdata(dtype=np.float32)
    return values.reshape(-1, values.shape[-1], order="F")


def as_npy(samples: np.ndarray, names: list[str]) -> bytes:
    np.save(file := io.BytesIO(), samples)
    return file.getvalue()


# A file's name, its samples per channel, its writer, and the library's way to the same matrix.
FORMATS: dict[str, tuple[str, int, Callable[..., bytes], Callable[[Path], np.ndarray]]] = {
    "WAV, against soundfile": (
        "x.wav", 1_000_000, lambda x, _: writers.sound(x),
        lambda path: soundfile.read(path, dtype="float32")[0].T,
    ),
    ".mat v7, against SciPy": (
        "x.mat", 250_000, lambda x, _: writers.mat({"x": x.T}, "7"),
        lambda path: loadmat(path)["x"].T,
    ),
    ".mat v7.3, against h5py": (
        "x.mat", 250_000, lambda x, _: writers.mat({"x": x.T}, "7.3"),
        lambda path: h5py.File(path)["x"][()],
    ),
    "EDF, against edfio": ("x.edf", 1_000_000, writers.edf, partial(bare_edf, edfio.read_edf)),
    "BDF, against edfio": (
        "x.bdf", 500_000, partial(writers.edf, bdf=True), partial(bare_edf, edfio.read_bdf),
    ),
    "BrainVision in a zip, against MNE": (
        "x.zip", 250_000, lambda *given: writers.zipped(writers.brainvision(*given)), bare_zip,
    ),
    "EEGLAB, against MNE": (
        "x.set", 500_000, writers.eeglab,
        lambda path: mne.io.read_raw_eeglab(path).get_data(units="uV"),
    ),
    "FIF, against MNE": (
        "x_raw.fif", 1_000_000, writers.fif, lambda path: mne.io.read_raw_fif(path).get_data(),
    ),
    "TDMS, against npTDMS": (
        "x.tdms", 500_000, partial(writers.tdms, segments=500),
        lambda path: np.array([c[:] for c in TdmsFile.read(path)["Run"].channels()]),
    ),
    "UFF 58b, against pyuff": (
        "x.uff", 100_000, partial(writers.uff, binary=1),
        lambda path: np.array([one["data"] for one in pyuff.UFF(str(path)).read_sets()]),
    ),
    "xlsx, against calamine": ("x.xlsx", 10_000, writers.xlsx, bare_sheet),
    "Parquet, against pyarrow": ("x.parquet", 500_000, writers.parquet, bare_parquet),
    "NIfTI, against nibabel": ("x.nii.gz", 500_000, nifti, bare_nifti),
    ".npy, against NumPy": ("x.npy", 500_000, as_npy, np.load),
    ".npz, against NumPy": (
        "x.npz", 250_000, lambda x, _: writers.npz(x=x), lambda path: np.load(path)["x"],
    ),
}  # fmt: skip


def against_library(what: str, folder: Path) -> Row:
    name, samples, write, bare = FORMATS[what]
    (path := folder / name).write_bytes(write(noise(samples), NAMES))
    ours_s = peer_s = math.inf
    with mne.use_log_level("error"), warnings.catch_warnings(action="ignore"):
        for _ in range(5):  # in turn, so that a busy moment does not fall on one side
            recording, seconds = best_of(1, partial(read_recording, path))
            ours_s = min(ours_s, seconds)
            expected, seconds = best_of(1, partial(bare, path))
            peer_s = min(peer_s, seconds)
    np.testing.assert_allclose(recording.stream().data[:, :99], expected[:, :99], atol=1e-6)
    what = what.replace(",", f", {len(NAMES)} x {samples:,},", 1)
    return speedup(what, ours_s, peer_s, BINARY_TARGET)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table"
        write_table(path, 5000, 13)
        yield against_pandas("13 x 5,000 CSV", path, 20, None)
        write_table(path, 570_000, 16)
        yield against_pandas("100 MB CSV", path, 3, 1)
        yield on_every_core(path)
        yield number_parser(path)
        yield peak_memory(path)
        write_table(path, 570_000, 16, european=True)
        yield against_pandas("100 MB, decimal commas", path, 3, 1, sep=";", decimal=",")
        write_table(path, 570_000, 16)
        yield growth(path, best_of(3, lambda: read_recording(path).format)[1])
        for what in FORMATS:
            yield against_library(what, Path(folder))

    what = "C3D, 38 x 11,600, against the c3d library"
    path = DATA / "emg" / "pyomeca_shoulder.c3d"
    if not path.exists():
        yield skipped(what)
        return
    recording, ours_s = best_of(5, partial(read_recording, path))
    samples, peer_s = best_of(5, partial(frame_by_frame, path))
    np.testing.assert_array_equal(recording.stream().data, samples)
    yield speedup(what, ours_s, peer_s, BINARY_TARGET)
