"""The inputs of the whole table. Their seeds and shapes serve no test and no other benchmark."""

import csv
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import wavfile

from service.cli.running.here import run_here
from service.cli.running.task import JOB_FILE, Task
from sigfactor.catalog import SPEC_ADAPTER
from sigfactor.dsp.imaging.response import Timeline, drift_terms, residual, unit
from sigfactor.readers.options import ReadOptions
from sigfactor.reports.formats import FACTORS
from sigfactor.reports.signal_files import recording_file
from sigfactor.simulate.emg import walking_emg
from sigfactor.simulate.fmri import task_scan
from sigfactor.simulate.matrices import sparse_product
from sigfactor.simulate.mixtures import blinking_eeg
from sigfactor.simulate.samples import write_scan, write_walk
from sigfactor.simulate.shifts import delayed_muscles
from sigfactor.simulate.vibration import ORDERS_6205, Machine
from sigfactor.solvers.ica.quality import amari_distance

SEED = 90_210
SHAFT_HZ = 29.3
# The analysis and inputs behind each folder of an earlier run, for a service to run again.
EARLIER: dict[Path, tuple[str, list[tuple[str, Path]]]] = {}


@dataclass(frozen=True, slots=True)
class Made:
    shape: str
    inputs: list[tuple[str, Path]]  # each with its role
    score: Callable[[Mapping[str, np.ndarray]], float] | None = None  # of ours or a peer's arrays


@dataclass(frozen=True, slots=True)
class Series:
    """One task at its sizes. Of three, the last has ten times the data of the second."""

    name: str
    spec: dict[str, Any]
    make: Callable[[Path, Any], Made]
    sizes: tuple[Any, ...]
    quality: str = ""  # what the score is, if there is a peer; lower is better
    options: dict[str, Any] = field(default_factory=dict)  # for reading


def _saved(folder: Path, V: np.ndarray) -> list[tuple[str, Path]]:
    np.save(folder / "matrix.npy", V.astype(np.float32))
    return [("data", folder / "matrix.npy")]


def _matrix(folder: Path, samples: int, channels=16, rank=5, missing=0.0) -> Made:
    V = sparse_product(channels, samples, rank, noise=0.06, seed=SEED).V
    V[np.random.default_rng(SEED).random(V.shape) < missing] = np.nan

    def unexplained(fit):
        return np.square(V - fit["W"] @ fit["H"]).sum() / np.square(V).sum()

    return Made(f"{channels} x {samples:,}, npy", _saved(folder, V), unexplained)


def _square(folder: Path, size: int) -> Made:
    return _matrix(folder, size, channels=size, rank=50)


def _counts(folder: Path, samples: int) -> Made:
    rng = np.random.default_rng(SEED)
    V = rng.poisson(rng.gamma(0.6, 1, (96, 10)) @ rng.gamma(0.6, 1, (10, samples)))

    def divergence(fit):
        model = np.maximum(fit["W"] @ fit["H"], 1e-12)
        return np.mean(V * np.log(np.maximum(V, 1e-12) / model) - V + model)

    return Made(f"96 x {samples:,}, npy", _saved(folder, V), divergence)


def _delayed(folder: Path, samples: int) -> Made:
    V = delayed_muscles(muscles=14, samples=samples, seed=SEED).trials[0]
    return Made(f"14 x {samples:,}, npy", _saved(folder, V))


def _vibration(folder: Path, seconds: int) -> Made:
    machine = Machine(seconds, 48_000, SHAFT_HZ, seed=SEED)
    samples = machine.healthy() + machine.fault("inner")
    wavfile.write(folder / "machine.wav", 48_000, samples.astype(np.float32))
    return Made(f"{seconds} s at 48 kHz, WAV", [("data", folder / "machine.wav")])


def _eeg(folder: Path, seconds: int, channels=48) -> Made:
    recording, truth = blinking_eeg(channels, seconds, 256, seed=SEED)
    with (folder / "eeg.edf").open("wb") as file:
        recording_file(replace(recording, format="edf"))[1].write(file)
    mixing = truth.mixing
    return Made(
        f"{channels} x {seconds:,} s at 256 Hz, EDF",
        [("data", folder / "eeg.edf")],
        lambda fit: amari_distance(fit["unmixing"], mixing),
    )


def _walk(folder: Path, seconds: int, channels=12, person=None) -> Made:
    """Past twelve channels, electrodes share the muscles as those of a grid do."""
    walk = walking_emg(seconds=seconds, seed=SEED + (person or 0), stride_s=1.17, person=person)
    weights, rng = walk.weights, np.random.default_rng(SEED)
    if channels == 12:
        write_walk(file := folder / "walk.csv", walk.recording)
    else:
        weights = np.resize(weights, (channels, 4)) * rng.uniform(0.7, 1.3, (channels, 4))
        level = weights @ walk.activations
        carrier = np.fft.rfft(walk.recording.stream().data[0])
        phases = np.exp(2j * np.pi * rng.random((channels, len(carrier))))
        emg = np.fft.irfft(abs(carrier) * phases) * (level + 0.02)
        wavfile.write(file := folder / "grid.wav", 1000, emg.T.astype(np.float32, "C"))
        weights = weights / level.max(axis=1, keepdims=True)
    with (folder / "events.csv").open("w", newline="") as table:
        strikes = [(f"{time_s:.3f}", "Foot Strike") for time_s in walk.foot_strikes_s]
        csv.writer(table).writerows([("time_s", "label"), *strikes])

    def unlikeness(fit):
        found, planted = (W / np.linalg.norm(W, axis=0) for W in (fit["all_W"], weights))
        return 1 - (found.T @ planted).max(axis=0).mean()

    shape = f"{channels} x {seconds} s at 1 kHz, {file.suffix[1:].upper()}"
    return Made(shape, [("data", file), ("events", folder / "events.csv")], unlikeness)


def _table(folder: Path, seconds: int) -> Made:
    made = _walk(folder, seconds)
    return Made(made.shape, made.inputs[:1])


def _scan(folder: Path, shape: tuple[int, int, int]) -> Made:
    scan = task_scan(shape, volumes := 140, seed=SEED)
    write_scan(folder, replace(scan, image=scan.image.astype(np.int16)))
    drift, timeline = drift_terms(volumes, 5), Timeline((np.arange(volumes) + 0.5) * 2, 0.1)
    blocks = (
        [(e.time_s, e.time_s + e.duration_s) for e in scan.events if e.label == condition]
        for condition in scan.maps
    )
    tasks = np.array([timeline.responses(np.array([spans]), np.zeros(1))[0, 0] for spans in blocks])

    def unlikeness(fit):
        r = unit(residual(tasks, drift)) @ unit(residual(fit["time_courses"], drift)).T
        return 1 - abs(r).max(axis=1).mean()

    inputs = [("data", folder / "bold.nii.gz"), ("events", folder / "events.tsv")]
    return Made(f"{' x '.join(map(str, shape))} x {volumes}, nii.gz", inputs, unlikeness)


def _kept(folder: Path, analysis: str, inputs: list[tuple[str, Path]]) -> Path:
    """An earlier run, as `--out` keeps it, and beside it what it came from."""
    spec = SPEC_ADAPTER.validate_python({"analysis": analysis})
    done = run_here(Task(spec, [(r, str(p)) for r, p in inputs], ReadOptions()), lambda _: None)
    for name in (JOB_FILE, FACTORS):
        done.save(name, folder / name)
    EARLIER[folder] = analysis, inputs
    return folder


def _cohort(folder: Path, members: int) -> Made:
    inputs = []
    for person in range(1, members + 1):
        (own := folder / str(person)).mkdir()
        inputs.append(("data", _kept(own, "synergies", _walk(own, 8, person=person).inputs)))
    return Made(f"{members} members", inputs)


def _comparison(folder: Path, members: int) -> Made:
    subject, *controls = _cohort(folder, members + 1).inputs
    return Made(
        f"with {members} controls", [subject, ("reference", _kept(folder, "cohort", controls))]
    )


_SWEEP = {"analysis": "nmf", "max_rank": 10}
_ICA = {"analysis": "ica", "highpass_hz": 1}
_SYNERGIES = {"analysis": "synergies"}
_BEARING = {"analysis": "bearing", "shaft_hz": SHAFT_HZ, "orders": ORDERS_6205}
_SHIFTS = {"analysis": "shift_nmf", "rank": 3, "max_shift_samples": 40}
_KL = {"analysis": "nmf", "rank": 10, "loss": "kl", "starts": 1}
_RANK_50, _ROWS = {"analysis": "nmf", "rank": 50}, {"layout": "channels_first"}
_SCANS = (26, 30, 20), (50, 58, 40), (108, 125, 86)

SERIES = (
    Series("inspect", {"analysis": "inspect"}, _table, (6, 60, 600)),
    Series("nmf", _SWEEP, _matrix, (1500, 30_000, 300_000), "1 - VAF"),
    Series("nmf, KL", _KL, _counts, (500, 10_000, 100_000), "divergence"),
    Series("nmf, a fifth missing", _SWEEP, partial(_matrix, missing=0.2), (1500, 30_000, 300_000)),
    Series("nmf, rank 50", _RANK_50, _square, (1500,), "1 - VAF", _ROWS),
    Series("nmf, rank 50, one start", _RANK_50 | {"starts": 1}, _square, (1500,), "1 - VAF", _ROWS),
    Series("shift_nmf", _SHIFTS, _delayed, (2000, 20_000, 200_000)),
    Series("robust_nmf", {"analysis": "robust_nmf"}, _vibration, (1, 10, 100)),
    Series("bearing", _BEARING, _vibration, (1, 10, 100)),
    Series("synergies", _SYNERGIES, _walk, (8, 60, 600), "1 - cosine"),
    Series("synergies, a grid", _SYNERGIES, partial(_walk, channels=256), (60,), "1 - cosine"),
    Series("cohort", {"analysis": "cohort"}, _cohort, (3, 10, 100)),
    Series("compare", {"analysis": "compare"}, _comparison, (3, 10, 100)),
    Series("ica", _ICA, _eeg, (60, 600, 6000), "Amari distance"),
    Series("ica, an hour", _ICA, partial(_eeg, channels=128), (3600,), "Amari distance"),
    Series("fmri", {"analysis": "fmri"}, _scan, _SCANS, "1 - r"),
)
