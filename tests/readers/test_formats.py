"""What holds for every format alike."""

import gzip
import os
import signal
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest

from sigfactor import threads
from sigfactor.errors import InputError
from sigfactor.readers import audio, interleaved, limits
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.read import read_recording
from sigfactor.readers.text import decode
from tests.readers import writers
from tests.readers.writers import NAMES, RATE_HZ, SAMPLES, WRITERS, written, zipped


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_gives_the_same_recording(read, form):
    recording = read(written(form))

    stream = recording.stream()
    np.testing.assert_allclose(stream.data, SAMPLES, rtol=0, atol=2e-5)
    assert (stream.rate_hz, stream.start_s, recording.warnings) == (RATE_HZ, 0, ())
    assert stream.names == (["ch0", "ch1", "ch2", "ch3"] if form in ("wav", "flac") else NAMES)


@pytest.mark.parametrize("form", WRITERS)
def test_the_options_mean_the_same_in_every_format(read, form):
    names = read(written(form)).stream().names

    by_name = read(written(form), channels=[names[3], names[1].lower()], start_s=1).stream()
    renamed = read(written(form), rename={names[3]: "x"}, channels=["x", 1], start_s=1).stream()

    np.testing.assert_allclose(by_name.data, SAMPLES[[3, 1], RATE_HZ:], rtol=0, atol=2e-5)
    np.testing.assert_array_equal(renamed.data, by_name.data)
    assert (by_name.names, renamed.names) == ([names[3], names[1]], ["x", names[1]])


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("form", WRITERS)
def test_a_file_with_no_name_is_read(form):
    with tempfile.TemporaryFile() as file:
        file.write(written(form))
        file.flush()

        recording = read_recording(Path(f"/proc/{os.getpid()}/fd/{file.fileno()}"))

    assert recording.stream().data.shape == SAMPLES.shape


@pytest.mark.parametrize("share", [1, 0.7], ids=["whole", "cut short"])
@pytest.mark.parametrize("form", ["csv", "wav", "flac", "edf", "bdf"])
def test_blocks_read_on_several_threads_give_the_same_samples(read, monkeypatch, form, share):
    content = written(form)[: int(len(written(form)) * share)]
    if form == "flac":  # it needs several frames, to be cut between them
        content = writers.sound(np.tile(SAMPLES, 40), "FLAC")
        content = content[: int(len(content) * share)]
    monkeypatch.setattr(audio, "_BLOCK_VALUES", 256)
    monkeypatch.setattr(threads, "_limit", 1)
    expected = read(content)
    monkeypatch.setattr(threads, "_limit", 3)
    monkeypatch.setattr(decode, "_PIECE_BYTES", 2000)
    monkeypatch.setattr(interleaved, "_BLOCK_BYTES", 1)

    recording = read(content)

    np.testing.assert_array_equal(recording.stream().data, expected.stream().data)
    assert recording.warnings == expected.warnings


def test_a_sound_that_cannot_be_sought_in_is_read_whole_on_several_threads(read, monkeypatch):
    content = writers.sound(SAMPLES[:1], subtype="GSM610")
    expected = read(content)
    monkeypatch.setattr(audio, "_BLOCK_VALUES", 64)
    monkeypatch.setattr(threads, "_limit", 3)

    np.testing.assert_array_equal(read(content).stream().data, expected.stream().data)


READ_AND_LIST_MODULES = """
import sys
from sigfactor.inputs import Input, gather
gather([Input(path) for path in sys.argv[1:]])
print(*sys.modules)
"""


def test_a_binary_file_loads_nothing_that_only_text_needs(tmp_path):
    np.save(tmp_path / "a.npy", SAMPLES)
    (tmp_path / "b.wav").write_bytes(written("wav"))

    modules = subprocess.check_output(
        [sys.executable, "-c", READ_AND_LIST_MODULES, *tmp_path.iterdir()], text=True
    )

    assert not {"chardet", "numba", "scipy"} & set(modules.split())


KILLED_WHILE_READING = """
import os, signal, sys
from pathlib import Path
from sigfactor.readers import fif, read
fif.recording_from_raw = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
read.read_recording(Path(sys.argv[1]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_no_copy_outlives_a_process_that_is_killed(tmp_path):
    (path := tmp_path / "blob").write_bytes(zipped({"a.gz": gzip.compress(written("fif")[:-200])}))
    (scratch := tmp_path / "scratch").mkdir()

    ended = subprocess.run(
        [sys.executable, "-c", KILLED_WHILE_READING, path], env=os.environ | {"TMPDIR": scratch}
    )

    assert ended.returncode == -signal.SIGKILL
    assert not [left for left in scratch.rglob("*") if not (left.is_symlink() or left.is_dir())]


def test_a_readme_beside_a_table_is_no_recording(read):
    assert read(zipped({"README.txt": "Walk", "a.csv": writers.csv()})).stream().names == NAMES


@pytest.mark.parametrize("share", [0.02, 0.3, 0.6, 0.9])
@pytest.mark.parametrize("form", [form for form in WRITERS if form != "csv"])
def test_a_file_cut_short_is_never_read_in_silence(read, form, share):
    content = written(form)

    try:
        recording = read(content[: int(len(content) * share)])
    except InputError:
        return
    assert "short_file" in [notice.code for notice in recording.warnings]
    data = recording.streams[0].data
    np.testing.assert_allclose(data, SAMPLES[: len(data), : data.shape[1]], rtol=0, atol=2e-5)


@pytest.mark.parametrize("form", ["wav", "edf", "fif", "tdms", "uff"])
def test_what_comes_before_a_cut_is_kept(read, form):
    content = written(form)

    assert read(content[: len(content) * 9 // 10]).warnings[0].code == "short_file"


@pytest.mark.parametrize("form", WRITERS)
def test_damage_raises_only_our_own_errors(read, form):
    rng = np.random.default_rng(0)
    for _ in range(12):
        content = np.frombuffer(written(form), np.uint8).copy()
        places = rng.integers(0, rng.choice([400, 1500, len(content)]), 3)
        content[places] = rng.choice([0, 1, 45, 57, 127, 255], 3)
        try:
            recording = read(content.tobytes())
        except InputError:
            continue
        assert all(len(s.channels) == len(s.data) > 0 for s in recording.streams)


WIDE = np.random.default_rng(1).integers(-1000, 1000, (64, 40_000)) / 1024
WIDE_NAMES = [f"ch{i}" for i in range(64)]
WIDE_WRITERS = {
    "csv": lambda: (
        writers.csv(WIDE[:, :400], WIDE_NAMES).replace(b"time", b"ch")
        + b"".join(writers.csv(WIDE[:, :400], WIDE_NAMES).splitlines(True)[1:] * 99)
    ),
    "wav": lambda: writers.sound(WIDE, subtype="DOUBLE"),
    "bdf": lambda: writers.edf(WIDE, WIDE_NAMES, bdf=True),
    "fif": lambda: writers.fif(WIDE, WIDE_NAMES),
    "tdms": lambda: writers.tdms(WIDE, WIDE_NAMES),
    "parquet": lambda: writers.parquet(WIDE, WIDE_NAMES),
}


@pytest.mark.parametrize("form", WIDE_WRITERS)
def test_choosing_a_channel_does_not_hold_the_others(read, tmp_path, form):
    (path := tmp_path / "blob").write_bytes(WIDE_WRITERS[form]())
    read(written(form))  # its library is imported

    tracemalloc.start()
    stream = read_recording(path, ReadOptions(channels=["ch7"])).stream()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    np.testing.assert_allclose(stream.data[0, :400], WIDE[7, :400], atol=1e-6)
    assert peak < WIDE.nbytes / 2


ZEROS = np.zeros((4, 2**19))
EXPANDING = {
    "npz": lambda: writers.npz(x=ZEROS),
    "mat 7": lambda: writers.mat({"a": {"b": ZEROS}}, "7"),
    "mat 7.3": lambda: writers.mat({"a": {"b": ZEROS}}, "7.3"),
    "flac": lambda: writers.sound(ZEROS, "FLAC"),
    "zip": lambda: zipped({"a.wav": writers.sound(ZEROS, subtype="DOUBLE")}),
    "gzip": lambda: gzip.compress(writers.sound(ZEROS, subtype="DOUBLE")),
    "nifti": lambda: gzip.compress(
        nibabel.Nifti1Image(ZEROS.reshape(-1, 128, 128), None).to_bytes()
    ),
    "parquet": lambda: pd.DataFrame(ZEROS.T, columns=NAMES).to_parquet(),
}


@pytest.mark.parametrize("form", EXPANDING)
def test_a_small_file_that_expands_hugely_is_refused(refusal, monkeypatch, form):
    monkeypatch.setattr(limits, "FREE_DECLARED_BYTES", 2**20)

    assert refusal(EXPANDING[form]()).startswith("too_large: The file expands more than 200 times")


def test_a_zip_of_several_files_asks_which(read, refusal):
    content = zipped({"a.csv": writers.csv(), "b/b.edf.gz": written("gzipped edf")})

    assert refusal(content).startswith("variable_required: The zip holds several files: a.csv")
    assert read(content, variable="b.edf.gz").format == "edf"


def test_a_zips_paths_are_never_written_to(read, tmp_path):
    content = zipped({f"../../../..{tmp_path}/escaped.csv": writers.csv()})

    assert read(content).stream().names == NAMES
    assert not list(tmp_path.iterdir())


def test_an_archive_in_an_archive_is_refused(refusal):
    assert refusal(zipped({"a.zip": written("zipped csv")})).startswith("too_deep")


def test_parquet_without_its_extra_says_how_to_get_it(refusal, monkeypatch):
    content = written("parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)

    assert "pip install pyarrow" in refusal(content)
