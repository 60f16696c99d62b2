import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.special import kl_div
from sklearn.decomposition import non_negative_factorization

from sigfactor.analyses.nmf.spec import NmfSpec
from sigfactor.readers.options import ReadOptions
from sigfactor.runner import Input, analyze

pytestmark = pytest.mark.filterwarnings("error")

LOSSES = pytest.mark.parametrize("loss", ["kl", "is"])


def fit(V, loss, **spec):
    given = Input(V, ReadOptions(layout="channels_first"))
    return analyze({"analysis": "nmf", "loss": loss, "starts": 4, **spec}, given).outcome


def planted(channels=12, samples=500, rank=3, seed=0):
    """A product of sparse factors, and the same under multiplicative noise."""
    rng = np.random.default_rng(seed)
    W = np.eye(rank)[np.arange(channels) % rank] + 0.05 * rng.random((channels, rank))
    clean = W @ (rng.gamma(0.5, 1, (rank, samples)) + 0.01)
    return clean, clean * rng.gamma(100, 0.01, clean.shape)


def rebuilt(outcome):
    return outcome.arrays["W"] @ outcome.arrays["H"]


def divergence(V, Y, loss):
    if loss == "kl":
        return np.nanmean(kl_div(V, Y)) / np.nanmean(V)
    return np.nanmean(V / Y - np.log(V / Y) - 1)


def codes(outcome):
    return [notice.code for notice in outcome.warnings]


@LOSSES
@pytest.mark.parametrize("shape", [(12, 500), (12, 5000), (300, 20)], ids=["wide", "long", "tall"])
def test_the_fit_is_as_good_as_scikit_learns_and_reports_its_divergence(loss, shape):
    V = planted(*shape)[1]
    options = {"solver": "mu", "beta_loss": int(loss == "kl"), "max_iter": 300, "tol": 0}
    W, H, _ = non_negative_factorization(
        V, n_components=3, init="nndsvda", random_state=0, **options
    )

    outcome = fit(V, loss, rank=3)

    result, Y = outcome.result, rebuilt(outcome)
    assert result.divergence == pytest.approx(divergence(V, Y, loss), rel=1e-3)
    assert result.divergence < 1.001 * divergence(V, W @ H, loss)
    assert result.vaf == pytest.approx(1 - ((V - Y) ** 2).sum() / (V**2).sum(), abs=1e-5)
    assert codes(outcome) == []


@LOSSES
@pytest.mark.parametrize("samples", [300, 2100])
def test_a_gpu_gives_the_fit_of_the_cores(loss, samples, on_gpu):
    V = planted(samples=samples)[1]
    V[2, 50:80] = np.nan
    spec = {"rank": 3, "tol": 1e-9, "max_iter": 400}
    cores, gpu = fit(V, loss, **spec), on_gpu(fit, V, loss, **spec)
    assert gpu.result.device == "Mock GPU" != cores.result.device
    assert gpu.result.divergence == pytest.approx(cores.result.divergence, rel=1e-5)


@pytest.mark.parametrize("starts", [1, 3, 33])
def test_any_number_of_starts_finds_the_planted_factors(starts):
    clean, V = planted(samples=100)
    outcome = fit(V, "kl", rank=3, starts=starts)
    assert outcome.result.divergence < divergence(V, clean, "kl")


def test_rank_one_under_kl_is_the_product_of_the_margins():
    V = np.random.default_rng(0).poisson(0.7, (8, 200)).astype(float)
    expected = np.outer(V.sum(axis=1), V.sum(axis=0)) / V.sum()
    np.testing.assert_allclose(rebuilt(fit(V, "kl", rank=1)), expected, rtol=1e-4)


@LOSSES
@pytest.mark.parametrize("rule", ["vaf", "elbow"])
def test_a_sweep_finds_the_planted_rank(loss, rule):
    result = fit(planted()[1], loss, max_rank=6, rank_rule=rule).result

    divergences = [point.divergence for point in result.curve]
    assert (result.rank, result.divergence) == (3, divergences[2])
    assert divergences == sorted(divergences, reverse=True)


@LOSSES
@pytest.mark.parametrize("samples", [500, 5000])
def test_missing_values_are_left_out_and_estimated(loss, samples):
    clean, V = planted(24, samples)
    V[np.random.default_rng(1).random(V.shape) < 0.15] = np.nan
    V[:, 9] = V[5] = np.nan

    outcome = fit(V, loss, rank=3)

    Y = rebuilt(outcome)
    assert np.isnan(Y[:, 9]).all()
    assert not outcome.arrays["W"][5].any()
    assert outcome.result.divergence == pytest.approx(divergence(V, Y, loss), rel=1e-3)
    assert np.nanmedian(np.abs(Y / clean - 1)[np.isnan(V)][Y[np.isnan(V)] > 0]) < 0.05


@LOSSES
def test_the_unit_changes_only_the_scale_of_h(loss):
    V = planted()[1]
    usual = fit(V, loss, rank=3)
    for unit in (1e-250, 1e-6, 1e250):
        scaled = fit(V * unit, loss, rank=3)
        np.testing.assert_allclose(rebuilt(scaled) / unit, rebuilt(usual), rtol=1e-3)
        assert scaled.result.divergence == pytest.approx(usual.result.divergence, rel=1e-4)


def test_under_is_a_source_a_billion_times_fainter_is_fitted_as_well():
    V = planted()[1]
    gains = np.where(np.arange(12) % 3, 1, 1e-9)[:, None]
    usual, unequal = fit(V, "is", rank=3), fit(V * gains, "is", rank=3)
    np.testing.assert_allclose(rebuilt(unequal) / gains, rebuilt(usual), rtol=1e-2)


@LOSSES
def test_zeros_leave_the_fit_unbiased(loss):
    clean = 2 * planted(60, 600)[0] + 0.2
    V = np.random.default_rng(2).exponential(clean).round(1)
    V[3] = V[:, 4] = 0

    outcome = fit(V, loss, rank=3)

    Y = rebuilt(outcome)
    assert not Y[3].any()
    assert not Y[:, 4].any()
    assert Y.mean() == pytest.approx(V.mean(), rel=0.05)
    assert ("zeros_raised" in codes(outcome)) == (loss == "is")


@given(
    channels=st.integers(1, 20),
    samples=st.sampled_from([1, 7, 64, 100, 2100]),
    decades=st.sampled_from([0, 2, 60]),
    zeros=st.sampled_from([0, 0.5, 0.99]),
    missing=st.sampled_from([0, 0.5]),
    loss=st.sampled_from(["kl", "is"]),
)
def test_any_matrix_gives_finite_factors(channels, samples, decades, zeros, missing, loss):
    rng, shape = np.random.default_rng(0), (channels, samples)
    V = 10 ** rng.uniform(-decades, 0, shape) * (rng.random(shape) >= zeros)
    V[rng.random(shape) < missing] = np.nan
    V[0, 0] = 1

    outcome = fit(V, loss, max_rank=3, max_iter=100, baseline="keep")

    assert outcome.result.divergence >= 0
    assert np.isfinite(rebuilt(outcome)[~np.isnan(V)]).all()
    assert np.nanmin(rebuilt(outcome)) >= 0


def test_a_divergence_takes_multiplicative_updates_only():
    spec = NmfSpec(loss="kl")
    assert spec.algorithm == "mult"
    assert NmfSpec(**spec.model_dump()) == spec
    with pytest.raises(ValidationError, match="algorithm must be mult"):
        NmfSpec(loss="is", algorithm="hals")
