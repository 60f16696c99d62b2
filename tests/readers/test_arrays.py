import contextlib
import io
import random
import tracemalloc
import zipfile

import numpy as np
import pytest

from sigfactor.errors import InputError

X = np.random.default_rng(0).normal(size=(3, 50))


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def npz(**arrays):
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


SOURCES = pytest.mark.parametrize(
    "source", [np.asanyarray, npy, lambda x: npz(x=x)], ids=["memory", "npy", "npz"]
)


@SOURCES
@pytest.mark.parametrize(
    "array", [X, X.T, np.ascontiguousarray(X.T), X.astype(">f8"), X[None], X.T[:, None]]
)
def test_the_longer_axis_is_the_samples(read, source, array):
    stream = read(source(array)).stream()

    np.testing.assert_array_equal(stream.data, X)
    assert (stream.names, stream.rate_hz) == (["ch0", "ch1", "ch2"], None)


@SOURCES
@pytest.mark.parametrize(
    ("saved", "kept"), [("f4", "f4"), ("f2", "f4"), ("i2", "f4"), ("i4", "f8"), ("?", "f4")]
)
def test_precision_is_the_least_that_holds_the_values(read, source, saved, kept):
    array = (X[0] * 100).astype(saved)

    data = read(source(array)).stream().data

    assert data.dtype == kept
    np.testing.assert_array_equal(data, [array])


@SOURCES
@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (X * 1j, "unsupported_array: The array holds complex"),
        (np.array([{}, []], object), "unsupported_array: The array holds Python objects"),
        (np.zeros((2, 3, 4)), "unsupported_array: The array has shape (2, 3, 4)"),
        (np.zeros((3, 0)), "empty_file"),
        (np.array(5.0), "empty_file"),
        (X[:, :3], "ambiguous_layout"),
    ],
    ids=["complex", "objects", "3-D", "empty", "scalar", "square"],
)
def test_an_unusable_array_is_refused(refusal, source, array, expected):
    assert refusal(source(array)).startswith(expected)


def test_layout_overrides_the_longer_axis(read):
    np.testing.assert_array_equal(read(X, layout="samples_first").stream().data, X.T)


def test_masked_samples_are_missing(read):
    data = read(np.ma.masked_greater(X, 1)).stream().data

    np.testing.assert_array_equal(data, np.where(X > 1, np.nan, X))


@SOURCES
def test_a_structured_arrays_fields_are_its_columns(read, source):
    array = np.rec.fromarrays([np.arange(50) / 100, *X[:2]], names="time,TA,SOL")

    stream = read(source(array)).stream()

    assert (stream.names, stream.rate_hz) == (["TA", "SOL"], 100)
    np.testing.assert_array_equal(stream.data, X[:2])


def test_time_saved_with_the_channels_is_not_one_of_them(read):
    recording = read(np.vstack([np.arange(50) / 100, X]).T)

    np.testing.assert_array_equal(recording.stream().data, X)
    assert [notice.code for notice in recording.warnings] == ["time_assumed"]


def test_a_matrix_of_ramps_keeps_them_all(read):
    assert read(np.arange(150.0).reshape(3, 50)).stream().data.shape == (3, 50)


def test_an_npz_may_carry_its_rate_and_names(read):
    stream = read(npz(emg=X, fs=2000, rate=25, channels=["TA", "SOL", "GM"])).stream()

    assert (stream.names, stream.rate_hz) == (["TA", "SOL", "GM"], 2000)


def test_one_of_several_arrays_must_be_chosen(read, refusal):
    content = npz(left=X, right=-X)

    assert "left (3, 50), right (3, 50)" in refusal(content)
    assert refusal(content, variable="middle").startswith("variable_not_found")
    assert read(content, variable="right", channels=[2]).stream().data.tolist() == [list(-X[2])]


def test_a_cut_npy_gives_its_samples_only_if_every_channel_has_them(read, refusal):
    recording = read(npy(np.ascontiguousarray(X.T))[:-100])

    np.testing.assert_array_equal(recording.stream().data, X[:, :45])
    assert [notice.code for notice in recording.warnings] == ["short_file"]
    assert refusal(npy(X)[:-100]).startswith("damaged_file")
    assert refusal(npy(X)[:40]).startswith("damaged_file")
    assert refusal(npz(x=X)[:-100]).startswith("damaged_file")


def test_an_npz_that_would_expand_hugely_is_refused_unread(refusal):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive, archive.open("x.npy", "w") as entry:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10, 10**9)}
        np.lib.format.write_array_header_1_0(entry, header)

    assert refusal(file.getvalue()).startswith("too_large")


def test_a_large_npy_is_not_copied(read, tmp_path):
    array = np.resize(X.astype(np.float32), (8, 1_000_001))
    np.save(tmp_path / "large.npy", array)

    tracemalloc.start()
    data = read(tmp_path / "large.npy").stream().data
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < array.nbytes / 8
    np.testing.assert_array_equal(data, array)


@pytest.mark.parametrize("sound", [npy(X), npz(x=X, fs=100)], ids=["npy", "npz"])
def test_damaged_files_give_a_recording_or_our_own_error(read, sound):
    rng = random.Random(0)
    for _ in range(400):
        content = bytearray(sound)
        content[rng.randrange(-130, 80)] = rng.choice([rng.randrange(256), *b"019(),'<fUO"])
        with contextlib.suppress(InputError):
            assert read(bytes(content)).stream().data.size


@pytest.mark.parametrize("order", "CF")
def test_an_array_of_several_blocks_is_converted_and_checked_whole(read, refusal, order):
    array = np.asarray(np.random.default_rng(0).integers(-9, 9, (2, 1_100_000), "i1"), order=order)

    data = read(array).stream().data
    np.testing.assert_array_equal(data, array)
    data[1, 1_090_000] = data[0, -1] = np.inf
    assert "ch1 is infinite at sample 1090000" in refusal(data)


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize(
    "names", [["胫骨前肌", "µ"], [f"electrode {i}" for i in range(600)]], ids=["script", "number"]
)
def test_a_structured_npy_keeps_its_names_in_any_script_and_number(read, names):
    values = np.random.default_rng(0).normal(size=(20, len(names)))
    np.save(file := io.BytesIO(), values.view([(name, float) for name in names])[:, 0])

    assert read(file.getvalue()).stream().names == names
