import struct

import h5py
import numpy as np
import pytest

from tests.readers.writers import NAMES, SAMPLES, mat


@pytest.fixture(params=["7", "7.3"])
def version(request):
    return request.param


def test_several_candidates_are_listed_by_path_and_shape(read, refusal, version):
    content = mat({"s": {"raw": SAMPLES, "clean": 2 * SAMPLES, "fs": 100.0}, "fs": 9.0}, version)

    assert "s.raw (4, 500)" in refusal(content)
    assert refusal(content, variable="raw").startswith("variable_not_found")
    stream = read(content, variable="s.clean").stream()
    np.testing.assert_array_equal(stream.data, 2 * SAMPLES)
    assert stream.rate_hz == 100


def test_a_shafts_rate_is_not_the_sampling_rate(read, version):
    assert read(mat({"b": {"gs": SAMPLES[0], "rate": 25.0}}, version)).stream().rate_hz is None


def test_a_time_vector_beside_the_samples_is_their_clock(read, version):
    stream = read(mat({"t": 2 + np.arange(500) / 50, "x": SAMPLES}, version)).stream()

    np.testing.assert_array_equal(stream.data, SAMPLES)
    assert (stream.rate_hz, stream.start_s) == (50, 2)


def test_a_struct_with_a_field_for_each_muscle_is_one_recording(read, version):
    content = mat({"emg": dict(zip(NAMES, SAMPLES, strict=True))}, version)

    np.testing.assert_array_equal(
        read(content, variable="emg", channels=NAMES).stream().data, SAMPLES
    )


def test_cells_count_from_zero(read, version):
    trials = np.empty(2, object)
    trials[:] = [SAMPLES, SAMPLES[:, :99]]

    assert read(mat({"trials": trials}, version), variable="trials.1").stream().samples == 99


def test_complex_samples_are_refused(refusal, version):
    assert "complex" in refusal(mat({"x": np.tile(SAMPLES, 50) * 1j}, version))


def test_deep_nesting_is_refused(refusal, version):
    nested = SAMPLES
    for _ in range(40):
        nested = {"a": nested}

    assert refusal(mat(nested, version)).startswith("too_deep")


@pytest.mark.parametrize("how", ["link", "storage", "virtual"])
def test_no_other_file_is_opened(refusal, tmp_path, how):
    other, path = tmp_path / "other", tmp_path / "blob"
    with h5py.File(other, "w") as file:
        file["x"] = SAMPLES
    path.write_bytes(mat({"fs": 1.0}, "7.3"))
    with h5py.File(path, "r+") as file:
        if how == "link":
            file["x"] = h5py.ExternalLink(str(other), "x")
        elif how == "storage":
            file.create_dataset("x", (500,), "u1", external=[(str(other), 0, 500)])
        else:
            layout = h5py.VirtualLayout(SAMPLES.shape, "f8")
            layout[:] = h5py.VirtualSource(str(other), "x", SAMPLES.shape)
            file.create_virtual_dataset("x", layout)

    assert refusal(path).startswith("damaged_file")


def test_cells_nested_deep_enough_to_overflow_the_stack_are_refused(refusal):
    depth = 200_000
    cell = struct.pack("<IIIIIIiiHH4s", 6, 8, 1, 0, 5, 8, 1, 1, 1, 1, b"a")
    cells = (struct.pack("<II", 14, (depth - level) * 48) + cell for level in range(depth))

    assert refusal(mat({}) + b"".join(cells) + struct.pack("<II", 14, 0)).startswith("too_deep")


@pytest.mark.parametrize("variables", [{"x": np.tile(SAMPLES, 50)}, {"s": {"x": SAMPLES}}])
@pytest.mark.parametrize("kind", [0, 14, 200])
def test_samples_of_an_unknown_type_are_refused(refusal, variables, kind):
    content = mat(variables)
    at = content.index(SAMPLES[:, 0].tobytes()) - 8

    assert refusal(content[:at] + bytes([kind]) + content[at + 1 :]).startswith("damaged_file")


def test_a_big_endian_version_4_is_read(read):
    opening = struct.pack(">5i", 1000, 500, 4, 0, 2) + b"x\0"

    np.testing.assert_array_equal(
        read(opening + SAMPLES.astype(">f8").tobytes()).stream().data, SAMPLES
    )
