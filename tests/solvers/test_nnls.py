import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import nnls

from sigfactor.solvers.nnls.fit import fit_activations


@pytest.mark.parametrize("unit", [1.0, 1e-200, 1e200])
@pytest.mark.parametrize("smooth", [False, True])
def test_activations_match_scipy_in_any_unit(unit, smooth):
    rng = np.random.default_rng(0)
    W, V = rng.random((9, 5)) * [1, 1e3, 1e-3, 1, 1], rng.random((9, 300)) ** 4
    V = gaussian_filter1d(V, 5) if smooth else V
    expected = np.column_stack([nnls(W, sample)[0] for sample in V.T])

    fit = fit_activations(V * unit, W)

    np.testing.assert_allclose(fit.H / unit, expected, rtol=1e-7, atol=1e-9)
    errors = np.square(V - W @ expected)
    assert fit.vaf == pytest.approx(1 - errors.sum() / np.square(V).sum())
    np.testing.assert_allclose(fit.channel_vaf, 1 - errors.sum(1) / np.square(V).sum(1))


@settings(max_examples=150)
@given(st.integers(1, 10), st.integers(1, 12), st.sampled_from([0, 0.4]), st.integers(0, 999))
def test_the_error_is_scipys_with_holes_and_dependent_or_empty_columns(rows, rank, lost, seed):
    rng = np.random.default_rng(seed)
    W = rng.random((rows, rank)) * (rng.random((rows, rank)) < 0.6)
    W[:, -1] = W[:, 0] + seed % 2 * W[:, rank // 2]
    V = np.where(rng.random((rows, 30)) < lost, np.nan, rng.normal(1, 1, (rows, 30)))

    H = fit_activations(V, W).H

    for v, h in zip(V.T, H.T, strict=True):
        if (seen := ~np.isnan(v)).any():
            best = np.linalg.norm(v[seen] - W[seen] @ nnls(W[seen], v[seen])[0])
            assert h.min() >= 0
            assert np.linalg.norm(v[seen] - W[seen] @ h) <= best + 1e-6
        else:
            assert np.isnan(h).all()


def test_a_long_float32_product_is_recovered_across_blocks():
    rng = np.random.default_rng(1)
    W, H = rng.random((12, 4)), rng.random((4, 20_000)) * (rng.random((4, 20_000)) < 0.5)

    fit = fit_activations((W @ H).astype(np.float32, order="F"), W)

    np.testing.assert_allclose(fit.H, H, atol=1e-5)


def test_zeros_have_zero_activations_and_no_vaf():
    fit = fit_activations(np.zeros((3, 5)), np.ones((3, 2)))
    assert not fit.H.any()
    assert np.isnan(fit.vaf)
