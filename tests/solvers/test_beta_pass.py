from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import non_negative_factorization

from sigfactor.solvers.beta.arrays import ArrayEngine
from sigfactor.solvers.beta.cells import lay_out
from sigfactor.solvers.beta.descent import Descent
from sigfactor.solvers.beta.engine import FIRST, Step
from sigfactor.solvers.beta.fused import FusedEngine
from sigfactor.threads import limit_threads
from tests.support.mock_gpu import MOCK_GPU

ON_DEVICE = partial(ArrayEngine, MOCK_GPU)
ENGINES = pytest.mark.parametrize("make", [FusedEngine, ON_DEVICE], ids=["fused", "arrays"])
MIXES = [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0.2, 0.3, 0.5)]


def problem(rows, columns, rank, starts=1):
    rng = np.random.default_rng(0)
    V = rng.gamma(2, 0.5, (rows, columns))
    return V, *(rng.uniform(0.1, 1, (starts, rank, size)) for size in (rows, columns))


def step_of(mixes, push, penalties):
    pushes = np.tile(push, (len(mixes), 1))
    return Step(*(np.array(part, np.float32) for part in (mixes, pushes, penalties)))


def every_h(engine, starts):
    return [engine.device.host(engine.H(start)) for start in range(starts)]


@ENGINES
def test_the_divergences_of_two_from_one(make):
    engine = make(lay_out(np.full((3, 70), 2.0)), np.ones((1, 1, 70)))
    expected = [1 - np.log(2), 2 * np.log(2) - 1, 0.5]
    np.testing.assert_allclose(
        engine.divergences(FIRST, np.ones((1, 1, 3)))[0], expected, rtol=1e-6
    )


@pytest.mark.parametrize("ratio", [1e-9, 0.01, 0.7, 0.71, 0.999, 1.001, 1.41, 1.42, 1e9])
def test_the_compiled_logarithm_holds_far_from_one_and_near_it(ratio):
    q = float(np.float32(ratio))
    engine = FusedEngine(lay_out(np.full((1, 64), q)), np.ones((1, 1, 64)))
    expected = [q - np.log(q) - 1, q * np.log(q) - q + 1, (q - 1) ** 2 / 2]
    np.testing.assert_allclose(
        engine.divergences(FIRST, np.ones((1, 1, 1)))[0], expected, rtol=1e-3
    )


@given(
    rows=st.integers(1, 90),
    columns=st.integers(1, 400),
    rank=st.integers(1, 7),
    mixes=st.lists(st.sampled_from(MIXES), min_size=1, max_size=3),
    missing=st.sampled_from([0, 0.002, 0.3]),
    constraint=st.sampled_from(["none", "push", "penalties"]),
)
def test_the_fused_pass_follows_the_formulas(rows, columns, rank, mixes, missing, constraint):
    V, Wt, H = problem(rows, columns, rank, starts=3)
    rng = np.random.default_rng(1)
    V.flat[1:][rng.random(V.size - 1) < missing] = np.nan
    penalties = rng.random((len(mixes), 2, rank)) * (constraint == "penalties")
    which = np.array([2, 0, 1][: len(mixes)])
    fused, plain = FusedEngine(lay_out(V), H), ON_DEVICE(lay_out(V), H)

    for push in np.array([(0, 0), (0.8, 0.3)]) * (constraint == "push"):
        step = which, Wt[which], step_of(mixes, push, penalties)
        np.testing.assert_allclose(fused.update(*step), plain.update(*step), rtol=2e-5, atol=1e-9)
        np.testing.assert_allclose(every_h(fused, 3), every_h(plain, 3), rtol=2e-5)
    ours, theirs = (engine.divergences(which, Wt[which]) for engine in (fused, plain))
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-7)


@ENGINES
@pytest.mark.parametrize("beta", [1, 2])
def test_plain_updates_are_those_of_scikit_learn(beta, make):
    V, Wt, H = problem(20, 300, 4)
    options = {"init": "custom", "solver": "mu", "beta_loss": beta, "max_iter": 20, "tol": 0}
    Ht, expected, _ = non_negative_factorization(V.T, H[0].T.copy(), Wt[0].copy(), 4, **options)

    descent = Descent(make(lay_out(V), H), Wt, beta, extrapolate=False)
    descent.run(20)

    np.testing.assert_allclose(descent.Wt[0], expected, rtol=1e-4)
    np.testing.assert_allclose(every_h(descent.engine, 1)[0], Ht.T, rtol=1e-4)


@pytest.mark.parametrize("beta", [0, 1])
def test_extrapolation_does_in_100_iterations_what_takes_200_without(beta):
    V, Wt, H = problem(40, 500, 6)
    fast, slow = (
        Descent(FusedEngine(lay_out(V), H), Wt, beta, extrapolate=flag) for flag in (True, False)
    )
    fast.run(100)
    slow.run(200)
    assert fast.loss[0] < slow.loss[0]


def test_starts_side_by_side_end_as_each_does_alone():
    V, Wt, H = problem(10, 200, 3, starts=4)
    betas, until = np.array([0, 1, 2, 1]), np.array([30, 1000, 10, 0])
    field = Descent(FusedEngine(lay_out(V), H), Wt, betas, extrapolate=True)
    field.run(until, tol=1e-4)

    assert field.converged.tolist() == [False, True, False, False]
    for n in range(4):
        alone = Descent(FusedEngine(lay_out(V), H[[n]]), Wt[[n]], betas[n], extrapolate=True)
        alone.run(until[n], tol=1e-4)
        np.testing.assert_array_equal(field.Wt[n], alone.Wt[0])


@pytest.mark.parametrize("starts", [1, 2])
def test_threads_change_nothing(starts):
    V, Wt, H = problem(65, 5000, 20, starts)
    which = np.arange(starts)
    step = which, Wt, step_of(MIXES[-starts:], (0, 0), np.full((starts, 2, 20), 0.3))
    alone = FusedEngine(lay_out(V), H)
    limit_threads(3)
    try:
        shared = FusedEngine(lay_out(V), H)
        assert len(shared._spans(starts, shared._tiles)) == 3
        np.testing.assert_allclose(shared.update(*step), alone.update(*step), rtol=1e-12)
        ours, theirs = (engine.divergences(which, Wt) for engine in (shared, alone))
        np.testing.assert_allclose(ours, theirs, rtol=1e-12)
    finally:
        limit_threads(1)
    np.testing.assert_array_equal(every_h(shared, starts), every_h(alone, starts))
