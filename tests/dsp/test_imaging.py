import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nilearn.glm.first_level import compute_regressor
from scipy import ndimage, stats

from sigfactor.dsp.imaging.clusters import clusters_of, z_maps
from sigfactor.dsp.imaging.motion import framewise_displacement
from sigfactor.dsp.imaging.response import Timeline
from sigfactor.dsp.imaging.smoothing import Smoother
from sigfactor.dsp.imaging.volumes import odd_volumes, voxel_statistics

shapes = st.tuples(st.integers(1, 20), st.integers(1, 20), st.integers(1, 9))
seeds = st.integers(0, 1000)


def random_mask(shape, rng):
    mask = rng.random(shape) < 0.8
    mask.flat[0] = True
    return mask, np.flatnonzero(mask.ravel("F"))


@given(shape=shapes, seed=seeds)
def test_smoothing_equals_scipys_inside_the_mask(shape, seed):
    rng = np.random.default_rng(seed)
    (mask, voxels), image = random_mask(shape, rng), rng.normal(size=shape)
    sigmas = rng.choice([0, 0.4, 1.3, 3], 3)
    blurred, weight = (
        ndimage.gaussian_filter(x * mask, sigmas, mode="constant") for x in (image, 1.0)
    )
    volumes = np.where(mask, image, np.nan).ravel("F")[None]

    smooth = Smoother(voxels, shape, sigmas).of_run(volumes, np.zeros(len(voxels)), 2)

    expected = 2 * blurred.ravel("F")[voxels] / weight.ravel("F")[voxels]
    np.testing.assert_allclose(smooth[0], expected, atol=1e-5)


@given(shape=shapes, seed=seeds)
def test_clusters_are_those_that_scipy_labels(shape, seed):
    rng = np.random.default_rng(seed)
    mask, voxels = random_mask(shape, rng)
    z, expected = rng.normal(size=shape).astype(np.float32) * mask, []
    for signed in (z, -z):
        labels, count = ndimage.label(signed > 1.1, ndimage.generate_binary_structure(3, 2))
        members = (z[labels == label] for label in range(1, count + 1))
        expected += [(len(m), m[abs(m).argmax()]) for m in members if len(m) >= 3]
    row = z.ravel("F")[voxels]

    found = clusters_of(np.array([row, row]), voxels, shape, 1.1, 3)

    for index in (0, 1):
        assert sorted((c.voxels, row[c.peak]) for c in found if c.map == index) == sorted(expected)


def test_an_activation_does_not_inflate_the_scale_of_its_z_map():
    source = 5 + 3 * np.random.default_rng(0).normal(size=20_001)
    source[:400] += 300
    expected = (source - np.median(source)) / stats.median_abs_deviation(source, scale="normal")
    np.testing.assert_allclose(z_maps(source[None])[0], expected, atol=1e-3)


@pytest.mark.parametrize("lag_s", [-5, 0, 3])
@pytest.mark.parametrize("duration_s", [0.3, 17])
def test_the_predicted_response_is_nilearns(duration_s, lag_s):
    onsets, times = np.array([11.23, 47.9, 90.05]), (np.arange(80) + 0.5) * 1.7
    events = np.array([onsets + lag_s, [duration_s] * 3, [1] * 3])
    expected = compute_regressor(events, "spm", times, oversampling=200)[0][:, 0]

    spans = np.column_stack((onsets, onsets + duration_s))[None]
    ours = Timeline(times, 0.1).responses(spans, np.array([lag_s]))[0, 0]

    assert np.corrcoef(ours, expected)[0, 1] > 0.9995


def test_constant_and_missing_voxels_have_no_deviation():
    volumes = np.random.default_rng(0).normal(1e4, 2, (50, 3000))
    volumes[:, 0], volumes[7, 1], volumes[9, 2] = 12345.678, np.nan, -np.inf

    found = voxel_statistics(volumes)

    assert not found.deviation[:3].any()
    np.testing.assert_allclose(found.deviation[3:], volumes[:, 3:].std(axis=0), rtol=1e-3)


def test_a_strong_brief_task_or_a_drift_makes_no_volume_odd():
    volumes = np.random.default_rng(0).normal(1000, 10, (100, 4000))
    volumes[40:50, :200] += 50
    assert len(odd_volumes(volumes, np.arange(4000))) == 0
    volumes += np.linspace(0, 80, 100)[:, None]
    volumes[60] *= 1.2
    assert odd_volumes(volumes, np.arange(4000)).tolist() == [60]


def test_framewise_displacement_counts_turns_at_50_mm():
    shifts = np.array([[0, 0.1, 0.1], [0, -0.2, -0.2], [0, 0, 0]])
    turns = np.array([[0, 0, 0.01], [0, 0, 0], [0, 0, -0.002]])
    np.testing.assert_allclose(framewise_displacement(shifts, turns), [0, 0.3, 0.6])
