import gzip
import tracemalloc

import nibabel
import numpy as np
import pytest

from sigfactor.readers.read import read_recording

RUN = np.random.default_rng(0).normal(100, 10, (5, 6, 7, 9))
AFFINE = np.array([[-2.0, 0, 0, 90], [0, 3, 0, -120], [0, 0, 4, -70], [0, 0, 0, 1]])


def image(values=RUN, kind=nibabel.Nifti1Image, dtype="f4", units=("mm", "msec"), affine=AFFINE):
    made = kind(values, affine, kind.header_class(endianness=">" if ">" in dtype else "<"))
    made.set_data_dtype(dtype)
    made.header.set_xyzt_units(*units)
    made.header["pixdim"][4] = 2500
    return made.to_bytes()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", ">i2", "u1"])
def test_an_image_equals_nibabels_in_the_files_own_order(read, pack, kind, dtype):
    content = image(kind=kind, dtype=dtype)

    recording = read(pack(content))

    data, grid = recording.stream().data, recording.grid
    assert (data.dtype, data.flags.f_contiguous) == (np.float32, True)
    expected = kind.from_bytes(content).get_fdata()
    np.testing.assert_allclose(data.reshape(*grid.shape, -1, order="F"), expected, rtol=1e-6)
    np.testing.assert_array_equal(grid.affine, AFFINE)
    assert (grid.voxel_mm, grid.tr_s, recording.stream().rate_hz) == ((2, 3, 4), 2.5, 0.4)
    assert (grid.voxel_unit_stated, grid.tr_unit_stated) == (True, True)


def test_a_header_without_units_vouches_for_nothing(read):
    recording = read(image(units=(None, None), affine=None))

    grid = recording.grid
    assert (grid.affine, grid.voxel_unit_stated, grid.tr_unit_stated) == (None, False, False)
    assert (grid.tr_s, recording.stream().rate_hz) == (2500, None)


def test_a_3d_image_has_one_volume_and_may_hold_nan_and_infinity(read):
    values = RUN[..., 0].copy()
    values[1, 0, 0], values[2, 0, 0] = np.nan, np.inf

    recording = read(image(values))

    np.testing.assert_array_equal(recording.stream().data[1:3], [[np.nan], [np.inf]])
    assert (recording.grid.tr_s, recording.stream().channels[6].name) == (None, "1_1_0")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_run_cut_short_keeps_its_whole_volumes(read, pack):
    content = pack(image())

    recording = read(content[: len(content) * 6 // 10])

    assert [notice.code for notice in recording.warnings] == ["short_file"]
    assert recording.stream().samples == 5


def test_a_million_voxels_are_held_once(tmp_path):
    values = np.ones((100, 100, 100, 8), np.int16)
    (path := tmp_path / "blob").write_bytes(gzip.compress(image(values, dtype="i2"), 1))

    tracemalloc.start()
    data = read_recording(path).stream().data
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert data.shape == (10**6, 8)
    assert peak < 1.1 * data.nbytes


def test_a_header_that_declares_too_much_is_refused(refusal):
    header = nibabel.Nifti1Header()
    header.set_data_shape((500, 500, 500, 500))

    assert refusal(gzip.compress(header.binaryblock + bytes(9999))).startswith("too_large")
