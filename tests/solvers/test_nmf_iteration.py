"""The compiled iteration, against the same steps in array form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigfactor.simulate.matrices import dense_product, sparse_product
from sigfactor.solvers.nmf.arrays import ArrayPasses
from sigfactor.solvers.nmf.field import Field
from sigfactor.solvers.nmf.layout import ALS, HALS, MULT
from sigfactor.solvers.nmf.loop import PASS_ONLY, empty_products, iterate
from sigfactor.solvers.nmf.matrix import gram_of, pack, survey
from sigfactor.solvers.nmf.samples import ladder
from sigfactor.solvers.strips import STRIP, from_strips
from tests.support.mock_gpu import MOCK_GPU

ALONE = np.array([0])
every_algorithm = pytest.mark.parametrize(
    "algorithm", [HALS, MULT, ALS], ids=["hals", "mult", "als"]
)


def to_strips(A):
    padded = np.pad(A, [(0, 0), (0, -A.shape[1] % STRIP)]).astype(np.float32)
    return np.ascontiguousarray(padded.reshape(len(A), -1, STRIP).transpose(1, 0, 2))


def strips_of(V):
    return pack(V, survey(V)).strips


def field_of(V, start, algorithm):
    return Field([strips_of(V)], [start[None]], algorithm, 0.0)


def loss_of(field, V):
    fitted = field.Wt[0].T @ from_strips(field.activations(0), V.shape[1]) * V.max()
    return ((V - fitted) ** 2).sum() / (V**2).sum()


def compiled_pass(field, V, H, pushes):
    """All three are in strips, and a negative entry of V is missing."""
    products = empty_products(field.weights, 1)
    data = V, (V < 0).any(axis=(1, 2)), np.zeros(V.shape[1]), H[None], pushes[None]
    iterate(*data, field.weights, field.states, ALONE, products, PASS_ONLY)
    return products[0]


def assert_close(found, expected, share):
    np.testing.assert_allclose(found, expected, atol=share * expected.max())


@every_algorithm
@given(
    channels=st.sampled_from([5, 13, 16, 70, 130]),
    samples=st.sampled_from([130, 192, 1100]),
    rank=st.integers(1, 5),
    rewind=st.booleans(),
)
def test_the_fused_pass_equals_its_array_form(algorithm, channels, samples, rank, rewind):
    V = np.random.default_rng(rank).random((channels, samples))
    data, field = strips_of(V), field_of(V, sparse_product(channels, 1, rank).W.T, algorithm)
    arrays, state = ArrayPasses(MOCK_GPU, [data], 1, rank), field.states[0]
    H = np.zeros((len(data.V), rank, STRIP), np.float32)
    pushes = np.zeros((len(H), rank, STRIP // 2), np.uint32)
    push = 0.5 if algorithm == HALS else 0

    # The last pass reads the extrapolation back, which the kernel stores at half precision.
    steps = (0, False, 0, 1e-4), (1, False, push, 1e-4), (2, rewind, push, 2e-2 if push else 1e-4)
    for state["iteration"], state["rewind"], state["push"], error in steps:
        found = compiled_pass(field, data.V, H, pushes)
        expected = arrays.do_pass(field.weights, field.states, ALONE)[0]

        assert_close(H, arrays.activations(0)[: len(H)], error)
        assert_close(found[:, :channels], expected[:, :channels], error)
        assert_close(found[:, -rank - 1 : -1], np.tril(expected[:, -rank - 1 : -1]), error)
        field.weights[0, :, 0, 1] += 0.2  # so that the next pass has a step to take


@every_algorithm
@given(
    channels=st.sampled_from([5, 16, 130]),
    rank=st.integers(1, 5),
    missing=st.sampled_from([0.001, 0.3]),
)
def test_a_pass_takes_the_current_fit_for_what_is_missing(algorithm, channels, rank, missing):
    rng = np.random.default_rng(rank)
    V, H = rng.random((channels, 1100)), rng.random((rank, 1100))
    W, holes = sparse_product(channels, 1, rank).W, rng.random(V.shape) < missing
    field = field_of(V, W.T, algorithm)
    field.states["iteration"] = 1
    holed_H, filled_H = to_strips(H), to_strips(H)
    pushes = np.zeros((len(holed_H), rank, STRIP // 2), np.uint32)

    holed = compiled_pass(field, to_strips(np.where(holes, -1, V)), holed_H, pushes)
    filled = compiled_pass(field, to_strips(np.where(holes, W @ H, V)), filled_H, pushes)

    assert_close(holed_H, filled_H, 1e-4)
    assert_close(holed[:, :-1], filled[:, :-1], 1e-4)
    assert holed[0, -1] == pytest.approx(((W @ H)[holes] ** 2).sum(), rel=1e-4)


@every_algorithm
@given(seed=st.integers(0, 100), iterations=st.integers(1, 40))
def test_the_tracked_loss_is_that_of_the_factors_left(algorithm, seed, iterations):
    V = sparse_product(9, 300, 4, noise=0.1, seed=seed).V
    field = field_of(V, np.random.default_rng(seed).random((3, 9)), algorithm)

    field.run(ALONE, iterations)
    field.keep_best(ALONE)

    assert field.states["iteration"][0] == iterations
    assert field.states["loss"][0] == pytest.approx(loss_of(field, V), abs=1e-6)


@given(seed=st.integers(0, 100))
def test_the_loss_of_mult_never_rises(seed):
    V = dense_product(8, 200, 3, noise=0.05, seed=seed).V
    field = field_of(V, np.random.default_rng(seed).random((3, 8)) + 0.01, MULT)
    losses = []
    for iteration in range(1, 50):
        field.run(ALONE, iteration)
        losses.append(loss_of(field, V))

    assert np.diff(losses).max() < 1e-8


@given(seed=st.integers(0, 100))
def test_als_returns_its_best_iterate(seed):
    V = np.random.default_rng(seed).random((8, 100)) ** 3
    field = field_of(V, np.random.default_rng(seed).random((5, 8)), ALS)
    losses = []
    for iteration in range(1, 60):
        field.run(ALONE, iteration)
        losses.append(loss_of(field, V))

    field.keep_best(ALONE)

    assert loss_of(field, V) <= min(losses) + 1e-6


def test_a_sample_has_the_second_moments_of_the_whole_matrix():
    V = sparse_product(10, 20_000, 4, noise=0.1).V
    *samples, whole = ladder(pack(V, survey(V)), np.random.default_rng(0))

    assert len(samples) > 1
    assert whole.columns == 20_000
    for sample in samples:
        np.testing.assert_allclose(gram_of(sample.V) * V.max() ** 2, V @ V.T, rtol=1e-5)
