"""One recording in every format, each written by a library that is not our reader."""

import gzip
import io
import json
import tempfile
import warnings
import zipfile
from functools import cache
from pathlib import Path

import numpy as np

NAMES = ["TA", "SOL", "GM", "VL"]
RATE_HZ = 250
# Multiples of 2**-10 below 1, which every format holds or nearly does.
SAMPLES = np.random.default_rng(0).integers(-1000, 1000, (4, 500)) / 1024


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def files_of(write):
    """What `write` leaves in a folder, by name."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        write(Path(folder))
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def file_of(name, write):
    return files_of(lambda folder: write(folder / name))[name]


def csv(samples=SAMPLES, names=NAMES):
    table = np.vstack([np.arange(samples.shape[1]) / RATE_HZ, samples]).T
    np.savetxt(
        file := io.BytesIO(), table, "%.10f", ",", header=",".join(["time", *names]), comments=""
    )
    return file.getvalue()


def workbook(**sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def xlsx(samples=SAMPLES, names=NAMES):
    rows = [[i / RATE_HZ, *row] for i, row in enumerate(samples.T.tolist())]
    return workbook(Notes=[["Subject", 17], ["Age", 60]], EMG=[["time", *names], *rows])


def mat(variables, version="5"):
    if version == "7.3":
        import hdf5storage

        how = {"matlab_compatible": True, "store_python_metadata": False}
        return file_of("x.mat", lambda path: hdf5storage.savemat(str(path), variables, **how))
    from scipy.io import savemat

    how = {"format": "4"} if version == "4" else {"do_compression": version == "7"}
    savemat(file := io.BytesIO(), variables, **how)
    return file.getvalue()


def trial(samples=SAMPLES, names=NAMES):
    return {"trial": {"emg": samples.T, "Fs": float(RATE_HZ), "labels": np.array(names, object)}}


def sound(samples=SAMPLES, form="WAV", subtype="PCM_16"):
    import soundfile

    soundfile.write(file := io.BytesIO(), samples.T, RATE_HZ, subtype, format=form)
    return file.getvalue()


def edf(samples=SAMPLES, names=NAMES, *, bdf=False, more=(), annotations=None):
    import edfio

    signal, kind = (edfio.BdfSignal, edfio.Bdf) if bdf else (edfio.EdfSignal, edfio.Edf)
    signals = [
        signal(row, RATE_HZ, label=name, physical_dimension="uV")
        for row, name in zip(samples, names, strict=True)
    ]
    notes = annotations and [edfio.EdfAnnotation(*note) for note in annotations]
    return kind([*signals, *more], annotations=notes).to_bytes()


def brainvision(samples=SAMPLES, names=NAMES, events=None):
    import pybv

    how = {"sfreq": RATE_HZ, "ch_names": names, "fname_base": "run", "events": events}
    return files_of(lambda to: pybv.write_brainvision(data=samples / 1e6, folder_out=to, **how))


def eeglab(samples=SAMPLES, names=NAMES, annotations=None):
    from eeglabio.raw import export_set

    how = {"sfreq": RATE_HZ, "ch_names": names, "annotations": annotations}
    return file_of("x.set", lambda path: export_set(str(path), samples / 1e6, **how))


def mne_raw(samples=SAMPLES, names=NAMES, kinds="eeg"):
    import mne

    return mne.io.RawArray(samples, mne.create_info(names, RATE_HZ, kinds), 100, verbose="error")


def fif(samples=SAMPLES, names=NAMES):
    return file_of("x_raw.fif", lambda path: mne_raw(samples, names).save(path, verbose="error"))


def tdms(samples=SAMPLES, names=NAMES, segments=2, **properties):
    from nptdms import ChannelObject, TdmsWriter

    properties = properties or {"wf_increment": 1 / RATE_HZ}
    with TdmsWriter(file := io.BytesIO()) as writer:
        for part in np.array_split(samples, segments, axis=1):
            named = zip(names, np.ascontiguousarray(part), strict=True)
            writer.write_segment([ChannelObject("Run", *channel, properties) for channel in named])
    return file.getvalue()


def uff(samples=SAMPLES, names=NAMES, binary=0, func_type=1):
    import pyuff

    common = {
        "type": 58, "binary": binary, "func_type": func_type, "rsp_node": 1, "rsp_dir": 3,
        "ref_node": 1, "ref_dir": 3, "abscissa_spacing": 1, "abscissa_spec_data_type": 17,
        "ordinate_spec_data_type": 12, "orddenom_spec_data_type": 0,
        "x": np.arange(samples.shape[1]) / RATE_HZ,
    }  # fmt: skip
    sets = [common | {"id1": name, "data": row} for name, row in zip(names, samples, strict=True)]
    return file_of("x.uff", lambda path: pyuff.UFF(str(path)).write_sets(sets))


def parquet(samples=SAMPLES, names=NAMES):
    import pandas as pd

    times = pd.date_range("2024-03-05", periods=samples.shape[1], freq=f"{1000 // RATE_HZ}ms")
    return pd.DataFrame(samples.T, times, names).to_parquet()


def as_json(samples=SAMPLES, names=NAMES):
    channels = dict(zip(names, samples.tolist(), strict=True))
    return json.dumps({"rate_hz": RATE_HZ, "channels": channels}).encode()


def npz(**arrays):
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


WRITERS = {
    "csv": csv,
    "zipped csv": lambda: zipped({"a/walk.csv": csv(), "__MACOSX/a/._walk.csv": "", "a.pdf": "%"}),
    "xlsx": xlsx,
    "mat 4": lambda: mat({"Fs": float(RATE_HZ), "labels": NAMES, "emg": SAMPLES.T}, "4"),
    "mat 5": lambda: mat(trial()),
    "mat 7": lambda: mat(trial(), "7"),
    "mat 7.3": lambda: mat(trial(), "7.3"),
    "wav": sound,
    "flac": lambda: sound(form="FLAC"),
    "edf": lambda: edf(annotations=[(0.5, None, "go")]),
    "gzipped edf": lambda: gzip.compress(edf()),
    "bdf": lambda: edf(bdf=True),
    "brainvision": lambda: zipped(brainvision()),
    "eeglab": eeglab,
    "fif": fif,
    "tdms": tdms,
    "uff": uff,
    "uff 58b": lambda: uff(binary=1),
    "parquet": parquet,
    "json": as_json,
    "npz": lambda: npz(emg=SAMPLES, fs=RATE_HZ, channels=NAMES),
}


@cache
def written(form):
    return WRITERS[form]()
