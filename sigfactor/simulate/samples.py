"""Generated recordings as files, for a first try, the demo and the examples in the docs."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np

from sigfactor.recording import Channel, Recording, Stream
from sigfactor.reports.signal_files import recording_file
from sigfactor.simulate import impulses
from sigfactor.simulate.emg import both_legs, walking_emg
from sigfactor.simulate.fmri import Scan, task_scan
from sigfactor.simulate.matrices import sparse_product
from sigfactor.simulate.mixtures import blinking_eeg
from sigfactor.simulate.shifts import delayed_muscles, jittered_trials
from sigfactor.simulate.vibration import Machine

CONTROLS = [f"control-{number}" for number in range(1, 7)]


def write_walk(path: Path, recording: Recording | None = None) -> None:
    """EMG as a table. By default one leg, with four synergies."""
    stream = (recording or walking_emg().recording).stream()
    header = ",".join(["time (s)", *(f"{c.name} ({c.unit})" for c in stream.channels)])
    rows = np.column_stack([stream.times_s(), stream.data.T])
    np.savetxt(path, rows, "%.3f", ",", header=header, comments="")


def write_all(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_walk(folder / "walk.csv")
    for person, name in enumerate(CONTROLS, 1):
        _write_visit(folder, name, person, merged=())
    _write_visit(folder, "patient", len(CONTROLS) + 1, merged=(0, 1))
    _write_visit(folder, "patient-earlier", len(CONTROLS) + 1, merged=(0, 1, 2))
    np.save(folder / "matrix.npy", sparse_product(12, 2000, 4, noise=0.03).V)
    np.save(folder / "delayed.npy", delayed_muscles().trials[0])
    for number, trial in enumerate(jittered_trials(trials=6).trials, 1):
        np.save(folder / f"reach-{number}.npy", trial)
    _write(folder / "impulses.wav", _vibration(impulses.impulse_train(), impulses.RATE_HZ))
    healthy, worn = Machine(seed=1), Machine(seed=2)
    _write(folder / "healthy.wav", _vibration(healthy.healthy(), healthy.rate_hz))
    _write(folder / "worn.wav", _vibration(worn.healthy() + worn.fault("outer"), worn.rate_hz))
    _write(folder / "eeg.edf", replace(blinking_eeg()[0], format="edf"))
    write_scan(folder, task_scan())


def _write_visit(folder: Path, name: str, person: int, merged: tuple[int, ...]) -> None:
    """Both legs, with a table of gait events. Any merging is on the left."""
    recording = both_legs(
        walking_emg(seed=2 * person, person=person, side="left", merged=merged),
        walking_emg(seed=2 * person + 1, person=person, side="right"),
    )
    write_walk(folder / f"{name}.csv", recording)
    with (folder / f"{name}-events.csv").open("w", newline="") as file:
        rows = [(f"{event.time_s:.3f}", event.label, event.side) for event in recording.events]
        csv.writer(file).writerows([("time_s", "label", "side"), *rows])


def _vibration(samples: np.ndarray, rate_hz: float) -> Recording:
    return Recording("wav", (Stream(samples[None], (Channel("acceleration"),), rate_hz),))


def _write(path: Path, recording: Recording) -> None:
    with path.open("wb") as file:
        recording_file(recording)[1].write(file)


def write_scan(folder: Path, scan: Scan) -> None:
    from nibabel.nifti1 import Nifti1Image

    image = Nifti1Image(scan.image, scan.affine)
    image.header.set_xyzt_units("mm", "sec")
    image.header.set_zooms((*[scan.voxel_mm] * 3, scan.tr_s))
    image.to_filename(folder / "bold.nii.gz")
    with (folder / "events.tsv").open("w", newline="") as file:
        rows = [(event.time_s, event.duration_s, event.label) for event in scan.events]
        csv.writer(file, "excel-tab").writerows([("onset", "duration", "trial_type"), *rows])
