import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import non_negative_factorization

from sigfactor.solvers.beta.cells import lay_out
from sigfactor.solvers.beta.descent import Descent
from sigfactor.solvers.beta.engine import ArrayEngine
from sigfactor.solvers.beta.fused import FusedEngine
from sigfactor.threads import limit_threads

ENGINES = pytest.mark.parametrize("make", [FusedEngine, ArrayEngine])
MIXES = [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0.2, 0.3, 0.5)]


def problem(rows, columns, rank, seed=0):
    rng = np.random.default_rng(seed)
    V = rng.gamma(2, 0.5, (rows, columns))
    return V, rng.uniform(0.1, 1, (rank, rows)), rng.uniform(0.1, 1, (rank, columns))


@ENGINES
def test_the_divergences_of_two_from_one(make):
    engine = make(lay_out(np.full((3, 70), 2.0)), np.ones((1, 70)))
    expected = [1 - np.log(2), 2 * np.log(2) - 1, 0.5]
    np.testing.assert_allclose(engine.divergences(np.ones((1, 3))), expected, rtol=1e-6)


@pytest.mark.parametrize("ratio", [1e-9, 0.01, 0.7, 0.71, 0.999, 1.001, 1.41, 1.42, 1e9])
def test_the_compiled_logarithm_holds_far_from_one_and_near_it(ratio):
    q = float(np.float32(ratio))
    engine = FusedEngine(lay_out(np.full((1, 64), q)), np.ones((1, 64)))
    expected = [q - np.log(q) - 1, q * np.log(q) - q + 1, (q - 1) ** 2 / 2]
    np.testing.assert_allclose(engine.divergences(np.ones((1, 1))), expected, rtol=1e-3)


@given(
    rows=st.integers(1, 90),
    columns=st.integers(1, 400),
    rank=st.integers(1, 7),
    mix=st.sampled_from(MIXES),
    missing=st.sampled_from([0, 0.002, 0.3]),
    constraint=st.sampled_from(["none", "push", "penalties"]),
)
def test_the_fused_pass_follows_the_formulas(rows, columns, rank, mix, missing, constraint):
    V, Wt, H = problem(rows, columns, rank)
    rng = np.random.default_rng(1)
    V.flat[1:][rng.random(V.size - 1) < missing] = np.nan
    penalties = rng.random((2, rank)) * (constraint == "penalties")
    fused, plain = FusedEngine(lay_out(V), H), ArrayEngine(lay_out(V), H)

    for push in (0, 0.8 * (constraint == "push")):
        step = Wt, np.array(mix, float), push, penalties
        np.testing.assert_allclose(fused.update(*step), plain.update(*step), rtol=2e-5, atol=1e-9)
        np.testing.assert_allclose(fused.H, plain.H, rtol=2e-5)
    np.testing.assert_allclose(fused.divergences(Wt), plain.divergences(Wt), rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("beta", [1, 2])
def test_plain_updates_are_those_of_scikit_learn(beta):
    V, Wt, H = problem(20, 300, 4)
    options = {"init": "custom", "solver": "mu", "beta_loss": beta, "max_iter": 20, "tol": 0}
    Ht, expected, _ = non_negative_factorization(V.T, H.T.copy(), Wt.copy(), 4, **options)

    descent = Descent(FusedEngine(lay_out(V), H), Wt, beta, extrapolate=False)
    descent.run(20)

    np.testing.assert_allclose(descent.Wt, expected, rtol=1e-4)
    np.testing.assert_allclose(descent.engine.H, Ht.T, rtol=1e-4)


@pytest.mark.parametrize("beta", [0, 1])
def test_extrapolation_does_in_100_iterations_what_takes_200_without(beta):
    V, Wt, H = problem(40, 500, 6)
    fast, slow = (
        Descent(FusedEngine(lay_out(V), H), Wt, beta, extrapolate=flag) for flag in (True, False)
    )
    fast.run(100)
    slow.run(200)
    assert fast.loss < slow.loss


def test_threads_change_nothing():
    V, Wt, H = problem(65, 5000, 20)
    step = Wt, np.array(MIXES[-1]), 0.0, np.full((2, 20), 0.3)
    alone = FusedEngine(lay_out(V), H)
    limit_threads(3)
    try:
        shared = FusedEngine(lay_out(V), H)
        assert len(shared._spans) == 3
        np.testing.assert_allclose(shared.update(*step), alone.update(*step), rtol=1e-12)
        np.testing.assert_allclose(shared.divergences(Wt), alone.divergences(Wt), rtol=1e-12)
    finally:
        limit_threads(1)
    np.testing.assert_array_equal(shared.H, alone.H)
