"""The sweep finds the right factors, whatever the matrix's shape, scale and holes."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import NMF

from sigfactor.analyses.nmf import sweep as sweep_module
from sigfactor.analyses.nmf.spec import NmfSpec
from sigfactor.analyses.nmf.sweep import sweep_ranks
from sigfactor.simulate.matrices import dense_product, sparse_product
from sigfactor.solvers.nmf import race
from sigfactor.threads import limit_threads


def fit(V, **spec):
    return sweep_ranks(V, NmfSpec(**spec))


def worst_cosine(W, planted):
    cosines = planted.T @ W
    return cosines[linear_sum_assignment(-cosines)].min()


def codes(sweep):
    return [notice.code for notice in sweep.warnings]


@pytest.fixture
def threads():
    yield limit_threads
    limit_threads(1)


@pytest.mark.parametrize("algorithm", ["hals", "mult", "als"])
@pytest.mark.parametrize("init", ["nndsvd", "random"])
@pytest.mark.parametrize("shape", [(12, 150), (12, 6000), (3000, 40), (400, 500)])
def test_planted_factors_come_back(algorithm, init, shape):
    planted = sparse_product(*shape, 4)

    sweep = fit(planted.V, rank=4, algorithm=algorithm, init=init)

    assert sweep.vaf > 0.9995
    assert worst_cosine(sweep.W, planted.W) > 0.995


@given(
    channels=st.integers(1, 40),
    samples=st.integers(1, 700),
    rank=st.integers(1, 6),
    missing=st.sampled_from([0, 0.2]),
    algorithm=st.sampled_from(["hals", "mult", "als"]),
)
def test_the_figures_are_those_of_the_factors(channels, samples, rank, missing, algorithm):
    rng, rank = np.random.default_rng(samples), min(rank, channels, samples)
    V = rng.random((channels, samples)) ** 2
    V[:, 1:][rng.random(V[:, 1:].shape) < missing] = np.nan

    sweep = fit(V, rank=rank, algorithm=algorithm)

    errors = np.nansum((V - sweep.W @ sweep.H) ** 2, axis=1)
    assert sweep.vaf == pytest.approx(1 - errors.sum() / np.nansum(V**2), abs=1e-6)
    np.testing.assert_allclose(sweep.channel_vaf, 1 - errors / np.nansum(V**2, axis=1), atol=1e-4)
    if V.size > 1:
        variation = np.nansum((V - np.nanmean(V)) ** 2)
        assert sweep.r2 == pytest.approx(1 - errors.sum() / variation, abs=1e-5)
    assert sweep.W.min() >= 0
    assert np.nanmin(sweep.H) >= 0
    np.testing.assert_allclose(np.linalg.norm(sweep.W, axis=0)[sweep.W.any(axis=0)], 1)
    assert (np.diff(np.nansum(sweep.H**2, axis=1, dtype=float)) <= 1e-4).all()


@given(seed=st.integers(0, 1000))
def test_the_svd_gives_rank_one_and_bounds_the_rest(seed):
    V = np.random.default_rng(seed).random((9, 900)) ** 3
    powers = np.linalg.svd(V, compute_uv=False) ** 2
    bound = np.cumsum(powers)[:7] / powers.sum()

    vaf = np.array([point.vaf for point in fit(V, seed=seed).curve])

    assert vaf[0] == pytest.approx(bound[0], abs=1e-6)
    assert (vaf <= bound + 1e-6).all()
    assert (np.diff(vaf) > 0).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("make", [sparse_product, dense_product])
def test_every_rank_fits_as_well_as_scikit_learn(make):
    V = make(10, 1200, 5, noise=0.1).V
    for point in fit(V, max_rank=6).curve:
        peers = (NMF(point.rank, init="random", random_state=s).fit(V.T) for s in range(3))
        error = min(peer.reconstruction_err_ for peer in peers)
        assert point.vaf > 1 - error**2 / (V**2).sum() - 1e-4


def test_a_brief_burst_in_a_long_recording_gets_its_component():
    planted = sparse_product(10, 60_000, 4)
    planted.H[3] = 0
    planted.H[3, 31_000:31_005] = 30

    assert worst_cosine(fit(planted.W @ planted.H, rank=4).W, planted.W) > 0.999


@pytest.mark.parametrize("unit", [1e-300, 1e-42, 1e-6, 1e42, 1e290])
def test_the_unit_changes_nothing_but_h(unit):
    V = sparse_product(8, 700, 3, noise=0.05).V
    plain, scaled = fit(V, rank=3), fit(V * unit, rank=3)

    assert scaled.vaf == pytest.approx(plain.vaf, abs=1e-6)
    np.testing.assert_allclose(scaled.W, plain.W, atol=1e-3)
    np.testing.assert_allclose(scaled.H / unit, plain.H, atol=1e-2)


def test_memory_order_and_integer_type_change_nothing():
    V = (1000 * sparse_product(8, 700, 3, noise=0.05).V).round()
    frozen = np.asfortranarray(V, np.float32)
    frozen.flags.writeable = False
    for form in (frozen, V.astype(">i2"), np.repeat(V, 2, axis=1)[:, ::2]):
        np.testing.assert_array_equal(fit(form).H, fit(V).H)


@pytest.mark.parametrize("algorithm", ["hals", "mult", "als"])
@pytest.mark.parametrize("shape", [(16, 500), (16, 6000), (900, 60)])
def test_scattered_holes_are_left_out_of_the_loss(algorithm, shape):
    planted = sparse_product(*shape, 3)
    holes = np.random.default_rng(0).random(shape) < 0.3

    sweep = fit(np.where(holes, np.nan, planted.V), rank=3, algorithm=algorithm)

    assert sweep.vaf > 0.9995
    assert worst_cosine(sweep.W, planted.W) > 0.995
    assert np.median(np.abs(sweep.W @ sweep.H - planted.V)[holes]) < 0.01
    assert codes(sweep) == ["missing_values"]


@pytest.mark.parametrize("samples", [1000, 20_000])
@pytest.mark.parametrize("lost", [0.5, 0.95])
def test_a_long_dropout_is_not_taken_for_rest(samples, lost):
    planted = sparse_product(12, samples, 3, noise=0.02)
    V = planted.V.copy()
    V[1, : int(lost * samples)] = np.nan

    sweep = fit(V, max_rank=4)

    assert sweep.rank == 3
    assert worst_cosine(sweep.W, planted.W) > 0.995


@pytest.mark.parametrize("shape", [(10, 800), (300, 50)])
def test_blank_samples_are_nan_in_h_and_blank_channels_zero_in_w(shape):
    V = sparse_product(*shape, 3, noise=0.05).V
    without = fit(np.delete(V, 7, axis=0)[:, 20:], rank=3)
    V[7], V[:, :20] = np.nan, np.nan

    sweep = fit(V, rank=3)

    assert np.isnan(sweep.H[:, :20]).all()
    assert np.isfinite(sweep.H[:, 20:]).all()
    assert not sweep.W[7].any()
    assert np.isnan(sweep.channel_vaf[7])
    assert (sweep.vaf, sweep.r2) == pytest.approx((without.vaf, without.r2), abs=1e-5)
    assert codes(sweep) == ["missing_values", "empty_channels"]


def test_an_empty_component_is_reported():
    V = np.zeros((4, 300))
    V[0] = np.arange(300)

    sweep = fit(V, rank=3, starts=1)

    assert sweep.vaf == pytest.approx(1)
    assert not sweep.W[:, 1:].any()
    assert not sweep.H[1:].any()
    assert "empty_components" in codes(sweep)


def test_stopping_at_max_iter_is_reported():
    sweep = fit(dense_product(8, 300, 4).V, rank=4, max_iter=5)

    assert (sweep.converged, sweep.iterations, codes(sweep)) == (False, 5, ["not_converged"])


def test_fitting_the_chosen_rank_again_gives_what_keeping_it_would(monkeypatch):
    V = sparse_product(10, 3000, 4, noise=0.1).V
    kept = fit(V)
    monkeypatch.setattr(sweep_module, "_KEPT_BYTES", 0)

    np.testing.assert_array_equal(fit(V).H, kept.H)


def test_a_field_too_large_to_race_at_once_runs_in_heats(monkeypatch):
    planted = sparse_product(40, 600, 16)
    monkeypatch.setattr(race, "_HEAT_BYTES", 4 * planted.H.size * 4)

    assert worst_cosine(fit(planted.V, rank=16, starts=20).W, planted.W) > 0.999


@pytest.mark.parametrize("missing", [0, 0.1])
def test_threads_share_a_large_fit_without_changing_it(threads, missing):
    V = sparse_product(32, 40_000, 8, noise=0.1).V
    V[np.random.default_rng(0).random(V.shape) < missing] = np.nan
    alone = fit(V, rank=8)
    threads(2)

    shared = fit(V, rank=8)

    assert shared.vaf == pytest.approx(alone.vaf, abs=1e-6)
    np.testing.assert_array_equal(fit(V, rank=8).H, shared.H)


@pytest.mark.parametrize("shape", [(20, 30_000), (30_000, 20)], ids=["wide", "tall"])
def test_a_matrix_of_many_blocks_is_put_together_again(threads, shape):
    rng = np.random.default_rng(0)
    above = rng.random((shape[0], 1)) * rng.random(shape[1])
    above[:, 0], above[:, -3] = 0, np.nan
    levels = rng.normal(size=(shape[0], 1))
    threads(2)

    sweep = sweep_ranks(above + levels, NmfSpec(rank=1), baseline="subtract")

    np.testing.assert_allclose(sweep.W @ sweep.H, above, atol=1e-4)
    np.testing.assert_array_equal(sweep.baseline, levels[:, 0])


@pytest.mark.parametrize("mode", ["r", "c"])
def test_a_mapped_file_reads_the_same_after_a_fit(tmp_path, mode):
    V = sparse_product(8, 3000, 3).V
    np.save(tmp_path / "v.npy", V)
    mapped = np.load(tmp_path / "v.npy", mmap_mode=mode)
    if mode == "c":
        mapped[0] = V[0] = 2 * V[0]

    assert fit(mapped[:, 5:], rank=3).vaf > 0.9999
    np.testing.assert_array_equal(mapped, V)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_sweep_needs_less_memory_than_the_float64_matrix_takes(order):
    V = np.asarray(np.tile(sparse_product(32, 2000, 16).V, 100), order=order)
    tracemalloc.start()
    fit(V, min_rank=14, starts=2, max_iter=3, vaf_threshold=0.1, channel_vaf_floor=None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < V.nbytes
