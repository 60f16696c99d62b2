"""Many matrices at once, and the GPU's path: both give the answers of one matrix on the cores."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sigfactor.analyses.nmf.spec import NmfSpec
from sigfactor.analyses.nmf.sweep import settings_of, sweep_ranks
from sigfactor.runner import analyze
from sigfactor.simulate.matrices import sparse_product
from sigfactor.solvers.nmf.batch import batches, fit_each, refit_each

SHAPES = [(9, 300), (9, 140), (9, 1500), (9, 1400), (9, 5), (9, 300)]
MATRICES = [sparse_product(*shape, 3, noise=0.1, seed=seed).V for seed, shape in enumerate(SHAPES)]


def nmf(V, **spec):
    return analyze({"analysis": "nmf", **spec}, V, layout="channels_first").outcome


@pytest.mark.parametrize("algorithm", ["hals", "mult", "als"])
@pytest.mark.parametrize("shape", [(10, 200), (10, 1100), (200, 30)])
def test_a_gpu_reaches_the_fit_of_the_cores(on_gpu, algorithm, shape):
    V = sparse_product(*shape, 3, noise=0.1).V
    spec = {"min_rank": 2, "max_rank": 3, "starts": 6, "algorithm": algorithm}

    cores, gpu = nmf(V, **spec), on_gpu(nmf, V, **spec)

    assert (cores.result.device, gpu.result.device) == ("cpu", "Mock GPU")
    expected = [point.vaf for point in cores.result.curve]
    assert [point.vaf for point in gpu.result.curve] == pytest.approx(expected, abs=1e-5)
    np.testing.assert_allclose(gpu.arrays["W"], cores.arrays["W"], atol=0.02)


@pytest.mark.parametrize("factor", [np.nan, 1e-3], ids=["holes", "a quiet channel"])
def test_what_the_gpu_cannot_fit_stays_on_the_cores(on_gpu, factor):
    V = sparse_product(10, 200, 3, noise=0.1).V
    V[0, : 200 if factor > 0 else 20] *= factor

    assert on_gpu(nmf, V, rank=3).result == nmf(V, rank=3).result


@pytest.mark.parametrize("algorithm", ["hals", "als"])
def test_matrices_fitted_together_get_what_each_would_alone(on_gpu, algorithm):
    spec = NmfSpec(rank=3, algorithm=algorithm)
    alone = [sweep_ranks(V, spec) for V in MATRICES]

    together = fit_each(MATRICES, settings_of(spec), 3)
    on_device = on_gpu(fit_each, MATRICES, settings_of(spec), 3)

    for sweep, fit, device_fit in zip(alone, together, on_device, strict=True):
        np.testing.assert_array_equal(fit.factors()[1], sweep.H)
        assert device_fit.vaf == pytest.approx(sweep.vaf, abs=1e-5)


def test_matrices_refitted_together_get_what_each_would_alone(on_gpu):
    wide = MATRICES[:4]
    starts = list(np.random.default_rng(0).random((4, 2, 3, 9)))
    limits = 20, 1000, 1e-6
    alone = [refit_each([V], [own], *limits)[0] for V, own in zip(wide, starts, strict=True)]

    np.testing.assert_array_equal(refit_each(wide, starts, *limits), alone)
    for found, expected in zip(on_gpu(refit_each, wide, starts, *limits), alone, strict=True):
        assert (1 - cdist(found, expected, "cosine")).max(axis=0).min() > 0.999


def test_only_a_gpu_takes_matrices_in_batches(on_gpu):
    assert batches(3) == [range(1), range(1, 2), range(2, 3)]
    assert on_gpu(batches, 300) == [range(256), range(256, 300)]
