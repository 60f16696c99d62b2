"""The compiled iteration, against the same steps in plain array code."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigfactor.simulate.matrices import dense_product, sparse_product
from sigfactor.solvers.nmf.field import Field
from sigfactor.solvers.nmf.layout import ALS, HALS, MULT, STATE
from sigfactor.solvers.nmf.loop import pass_over
from sigfactor.solvers.nmf.matrix import pack, survey
from sigfactor.solvers.nmf.samples import ladder
from sigfactor.solvers.strips import STRIP, from_strips

SWEEPS = 2
ALONE = np.array([0])


def array_pass(V, W, H, pushed, algorithm, rewind, push):
    """H, its extrapolation, H V^T, H H^T and the sum of squares filled in."""
    last, H = H - pushed, H - pushed * rewind
    filled = np.where(np.isnan(V), W @ H, V)
    target, gram = W.T @ filled, W.T @ W
    if algorithm == HALS:
        for k in [*range(len(H))] * SWEEPS:
            H[k] = np.maximum(H[k] + (target[k] - gram[k] @ H) / gram[k, k], 0)
    elif algorithm == MULT:
        H = H * target / (gram @ H)
    else:
        H = np.maximum(np.linalg.solve(gram, target), 0)
    ahead = np.maximum(H + push * (H - last), 0)
    return ahead, ahead - H, ahead @ filled.T, ahead @ ahead.T, (filled[np.isnan(V)] ** 2).sum()


def to_strips(A):
    padded = np.pad(A, [(0, 0), (0, -A.shape[1] % STRIP)]).astype(np.float32)
    return np.ascontiguousarray(padded.reshape(len(A), -1, STRIP).transpose(1, 0, 2))


def strips_of(V):
    return pack(V, survey(V)).strips


def loss_of(field, V):
    fitted = field.Wt[0].T @ from_strips(field.H[0], V.shape[1]) * V.max()
    return ((V - fitted) ** 2).sum() / (V**2).sum()


@pytest.mark.parametrize("algorithm", [HALS, MULT, ALS], ids=["hals", "mult", "als"])
@given(
    channels=st.sampled_from([5, 13, 16, 70, 130]),
    samples=st.sampled_from([130, 192, 1100]),
    rank=st.integers(1, 5),
    missing=st.sampled_from([0, 0.001, 0.3]),
    rewind=st.booleans(),
)
def test_the_fused_pass_equals_its_array_form(algorithm, channels, samples, rank, missing, rewind):
    rng = np.random.default_rng(rank)
    V, H = rng.random((channels, samples)), rng.random((rank, samples))
    V[1:][rng.random(V[1:].shape) < missing] = np.nan
    V[0, 0] = 1
    W = sparse_product(channels, 1, rank).W
    data, Ht = strips_of(V), to_strips(H)
    weights = np.zeros((4, rank, -(-channels // 16) * 16))
    weights[:, :, :channels] = W.T
    pushes = np.zeros((len(Ht), rank, STRIP // 2), np.uint32)
    state, pushed = np.zeros(1, STATE)[0], np.zeros_like(H)
    state["algorithm"], state["sweeps"], state["iteration"] = algorithm, SWEEPS, 1
    state["push"] = 0.5 if algorithm == HALS else 0
    products = np.empty((rank, weights.shape[2] + rank))

    # The second pass reads the extrapolation back, which is stored at half precision.
    for state["rewind"], error in ((False, 1e-4), (rewind, 2e-2 if algorithm == HALS else 1e-4)):
        filled = pass_over(data.V, data.holes, data.means, weights, Ht, pushes, state, products)
        plan = algorithm, state["rewind"], state["push"]
        H, pushed, cross, gram, expected_filled = array_pass(V, W, H, pushed, *plan)

        np.testing.assert_allclose(from_strips(Ht, samples), H, atol=error * H.max())
        np.testing.assert_allclose(products[:, :channels], cross, atol=error * cross.max())
        np.testing.assert_allclose(products[:, -rank:], np.tril(gram), atol=error * gram.max())
        assert filled == pytest.approx(expected_filled, rel=error)


@pytest.mark.parametrize("algorithm", [HALS, MULT, ALS], ids=["hals", "mult", "als"])
@given(seed=st.integers(0, 100), iterations=st.integers(1, 40))
def test_the_tracked_loss_is_that_of_the_factors_left(algorithm, seed, iterations):
    V = sparse_product(9, 300, 4, noise=0.1, seed=seed).V
    field = Field(strips_of(V), np.random.default_rng(seed).random((1, 3, 9)), algorithm)

    field.finish(0, iterations, 0.0)

    assert field.states["iteration"][0] == iterations
    assert field.states["loss"][0] == pytest.approx(loss_of(field, V), abs=1e-6)


@given(seed=st.integers(0, 100))
def test_the_loss_of_mult_never_rises(seed):
    V = dense_product(8, 200, 3, noise=0.05, seed=seed).V
    field = Field(strips_of(V), np.random.default_rng(seed).random((1, 3, 8)) + 0.01, MULT)
    losses = []
    for iteration in range(1, 50):
        field.run(ALONE, iteration, 0.0)
        losses.append(loss_of(field, V))

    assert np.diff(losses).max() < 1e-8


@given(seed=st.integers(0, 100))
def test_als_returns_its_best_iterate(seed):
    V = np.random.default_rng(seed).random((8, 100)) ** 3
    field = Field(strips_of(V), np.random.default_rng(seed).random((1, 5, 8)), ALS)
    losses = []
    for iteration in range(1, 60):
        field.run(ALONE, iteration, 0.0)
        losses.append(loss_of(field, V))

    field.finish(0, 59, 0.0)

    assert loss_of(field, V) <= min(losses) + 1e-6


def test_a_sample_has_the_second_moments_of_the_whole_matrix():
    V = sparse_product(10, 20_000, 4, noise=0.1).V
    *samples, whole = ladder(pack(V, survey(V)), np.random.default_rng(0))

    assert len(samples) > 1
    assert whole.columns == 20_000
    for sample in samples:
        np.testing.assert_allclose(sample.gram() * V.max() ** 2, V @ V.T, rtol=1e-5)
