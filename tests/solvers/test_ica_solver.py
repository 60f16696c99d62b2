import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import FastICA

from sigfactor import threads
from sigfactor.simulate.mixtures import ideal_mixture
from sigfactor.solvers.ica.fit import Method, fit, fit_once, random_start
from sigfactor.solvers.ica.objectives import likelihood, orthogonal
from sigfactor.solvers.ica.passes import Plain, White
from sigfactor.solvers.ica.products import covariance
from sigfactor.solvers.ica.quality import amari_distance, near_gaussian, shape_of, stability
from sigfactor.solvers.ica.tiles import TILE, Tiles
from sigfactor.solvers.ica.whitening import principal_axes, white_sample
from tests.support.mock_gpu import MOCK_GPU

ALGORITHMS = ["lbfgs", "newton3", "fastica", "infomax"]
CONTRASTS = ["tanh", "cube", "gauss"]
PAIRS = [(a, c) for a in ALGORITHMS for c in CONTRASTS if a != "infomax" or c == "tanh"]


def white(X):
    X = X - X.mean(axis=1, keepdims=True)
    whitener = principal_axes(covariance(X), 1e-14).whitener
    return whitener @ X, whitener


def tiled(Z):
    return White.of(Tiles.of(Z))


def exact(Z):
    """The array form, in double precision."""
    return Plain(MOCK_GPU, MOCK_GPU.xp.asarray(Z[None]), Z.shape[1])


def method(algorithm="lbfgs", contrast="tanh", max_iter=2000):
    return Method(algorithm, contrast, 1e-6, max_iter)


@given(
    k=st.integers(1, 21),
    samples=st.integers(1, 3 * TILE + 1),
    contrast=st.sampled_from(CONTRASTS),
    scale=st.sampled_from([0.1, 1, 20]),
)
def test_the_fused_pass_equals_the_plain_one(k, samples, contrast, scale):
    rng = np.random.default_rng(k * samples)
    Z, W = scale * rng.laplace(size=(k, samples)), random_start(k, samples)
    expected = exact(Z).moments(W, contrast)

    for cross in (True, False):
        found = tiled(Z).moments(W, contrast, cross)
        for ours, plain in list(zip(found, expected, strict=True))[not cross :]:
            np.testing.assert_allclose(ours, plain, atol=1e-5 * max(scale, 1, abs(plain).max()))


def test_a_pass_shared_among_threads_gives_the_same_sums(monkeypatch):
    data = tiled(np.random.default_rng(0).laplace(size=(32, 40_000)))
    W = random_start(32, 0)
    alone = data.moments(W, "tanh")

    monkeypatch.setattr(threads, "_limit", 3)

    for shared, single in zip(data.moments(W, "tanh"), alone, strict=True):
        np.testing.assert_allclose(shared, single, atol=1e-12)


@pytest.mark.parametrize(("algorithm", "contrast"), PAIRS)
def test_every_algorithm_recovers_peaky_and_flat_sources(algorithm, contrast):
    mixture = ideal_mixture(10, 20_000)
    Z, whitener = white(mixture.X)

    found = fit(tiled(Z), method(algorithm, contrast), seed=0)

    assert found.converged
    assert amari_distance(found.W @ whitener, mixture.mixing) < 0.012


@pytest.mark.parametrize(("algorithm", "contrast"), PAIRS[:-1])
def test_convergence_holds_in_double_precision(algorithm, contrast):
    Z, _ = white(ideal_mixture(7, 3000, seed=1).X)

    W = fit(tiled(Z), method(algorithm, contrast), seed=0).W

    assert orthogonal(W, exact(Z).moments(W, contrast)).norm < 1.2e-6
    np.testing.assert_allclose(W @ W.T, np.eye(7), atol=1e-10)


@pytest.mark.parametrize("contrast", CONTRASTS)
def test_the_plain_pass_takes_the_means_that_define_it(contrast, on_gpu):
    Z, W = np.random.default_rng(0).laplace(size=(5, 500)), random_start(5, 0)
    g = {"tanh": np.tanh, "cube": lambda y: y**3, "gauss": lambda y: y * np.exp(-y * y / 2)}[
        contrast
    ]
    Y = W @ Z

    G, beta, gamma = on_gpu(tiled, Z).moments(W, contrast)

    np.testing.assert_allclose(G, g(Y) @ Y.T / 500, atol=1e-4)
    np.testing.assert_allclose(beta, (g(Y) * Y).mean(axis=1), rtol=1e-5)
    np.testing.assert_allclose(gamma, (g(Y + 1e-5) - g(Y - 1e-5)).mean(axis=1) / 2e-5, atol=1e-5)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_plain_pass_leads_to_the_same_fit(algorithm, on_gpu):
    Z, _ = white(ideal_mixture(5, 2000).X)
    fused, plain = (fit(data, method(algorithm), 0) for data in (tiled(Z), on_gpu(tiled, Z)))
    np.testing.assert_allclose(fused.W, plain.W, atol=1e-4)


@pytest.mark.parametrize("algorithm", ["lbfgs", "infomax"])
def test_a_start_on_a_sample_saves_passes_and_ends_in_the_same_fit(algorithm, monkeypatch):
    data = tiled(white(ideal_mixture(12, 40_000).X)[0])
    found = fit(data, method(algorithm), seed=0)

    monkeypatch.setattr("sigfactor.solvers.ica.fit._WORTH_SAMPLING", np.inf)
    plain = fit(data, method(algorithm), seed=0)

    assert found.converged
    assert found.iterations < plain.iterations
    assert abs(found.W @ plain.W.T).max(axis=1).min() > 1 - 1e-8


@pytest.mark.parametrize("period", [8, 9, 16, TILE])
def test_a_sample_is_white_and_holds_a_wave_of_any_period(period):
    t = np.arange(33_000)
    Z, _ = white(np.vstack((np.sin(2 * np.pi * t / period), ideal_mixture(3, len(t)).sources)))
    sample = white_sample(Tiles.of(Z), 8, seed=0).array()
    np.testing.assert_allclose(np.cov(sample, bias=True), np.eye(4), atol=1e-4)


def test_a_source_that_the_sample_misses_is_still_found():
    sources = ideal_mixture(6, 33_000).sources
    sources[0] = 0
    sources[0, -3:] = 100
    mixing = np.random.default_rng(0).normal(size=(6, 6))
    Z, whitener = white(mixing @ sources)

    found = fit(tiled(Z), method(), seed=0)

    assert found.converged
    assert amari_distance(found.W @ whitener, mixing) < 0.02


def test_the_infomax_gradient_is_that_of_its_likelihood():
    Z, _ = white(ideal_mixture(3, 500).X)
    rng = np.random.default_rng(0)
    W, D = random_start(3, 0) + 0.1 * rng.normal(size=(3, 3)), 1e-6 * rng.normal(size=(3, 3))
    slope = likelihood(W, exact(Z).moments(W, "tanh"))

    def loss(W):
        Y = W @ Z
        density = Y**2 / 2 + slope.signs[:, None] * np.log(np.cosh(Y))
        return density.mean(axis=1).sum() - np.linalg.slogdet(W)[1]

    change = (loss(W + D @ W) - loss(W - D @ W)) / 2
    assert np.vdot(slope.gradient, D) == pytest.approx(change, rel=1e-4)


@pytest.mark.parametrize(("ours", "theirs"), [("tanh", "logcosh"), ("cube",) * 2, ("gauss", "exp")])
def test_the_components_are_those_of_scikit_learn(ours, theirs):
    Z, _ = white(ideal_mixture(6, 5000).X)
    peer = FastICA(whiten=False, fun=theirs, tol=1e-12, max_iter=1000, random_state=1).fit(Z.T)

    W = fit(tiled(Z), method(contrast=ours), seed=0).W

    assert abs(W @ peer.components_.T).max(axis=1).min() > 1 - 1e-8


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_ten_wild_samples_do_not_stop_convergence(algorithm):
    X = ideal_mixture(10, 20_000).X
    X[3, 100:110] *= 1e4
    data = tiled(white(X)[0])
    assert all(fit(data, method(algorithm), seed).converged for seed in range(0, 9, 3))


def test_a_fit_that_runs_out_is_the_best_of_three_and_says_so():
    data, brief = tiled(white(ideal_mixture(8, 2000).X)[0]), method(max_iter=2)

    found = fit(data, brief, seed=4)

    assert (found.converged, found.iterations) == (False, 2)
    assert found.gradient_norm == min(fit_once(data, brief, s).gradient_norm for s in (4, 5, 6))


@given(channels=st.integers(2, 12), rank=st.integers(1, 12), samples=st.integers(50, 3000))
def test_whitening_finds_the_rank_and_gives_unit_covariance(channels, rank, samples):
    rng, rank = np.random.default_rng(samples), min(rank, channels)
    X = np.linalg.qr(rng.normal(size=(channels, rank)))[0] @ rng.normal(size=(rank, samples))

    axes = principal_axes(covariance(Tiles.of(X)), 1e-8)
    Z = Tiles.of(X).overwritten(axes.whitener).array()

    assert len(axes) == rank
    np.testing.assert_allclose(Z @ Z.T / samples, np.eye(rank), atol=1e-5)
    np.testing.assert_allclose(axes.mixing(np.eye(rank)) @ Z, X, atol=1e-5)


def test_real_sources_are_stable_and_gaussian_noise_is_not():
    rng = np.random.default_rng(0)
    S = np.vstack((rng.laplace(size=(3, 6000)), rng.normal(size=(12, 6000))))
    Z, _ = white(S)
    data = tiled(Z)
    found = fit(data, method(), seed=0)
    real = abs(np.corrcoef(found.W @ Z, S[:3])[:15, 15:]).max(axis=1) > 0.9

    index = stability(data, method(), found, 8, lambda done: None)

    assert real.sum() == 3
    assert index[real].min() > 0.95
    assert np.median(index[~real]) < 0.8


@pytest.mark.parametrize("period", [7.3, 90, 700])
def test_a_periodic_source_is_not_near_gaussian(period):
    sine = np.sin(2 * np.pi * np.arange(2000) / period)
    shapes = [shape_of((y - y.mean()).astype(np.float32), 2) for y in (sine, np.sign(sine))]
    assert near_gaussian(shapes) == [False, False]
    assert shapes[0].kurtosis == pytest.approx(-1.5, abs=0.06)


def test_the_amari_distance_ignores_order_and_scale():
    assert amari_distance(np.array([[0, -2.0], [3, 0]]), np.eye(2)) == 0
    assert amari_distance(np.ones((3, 3)), np.eye(3)) == 1
