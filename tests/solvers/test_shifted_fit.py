import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sigfactor.simulate.shifts import delayed_muscles, independent_muscles, jittered_trials
from sigfactor.solvers.nmf.fit import Settings
from sigfactor.solvers.shift_nmf.descent import SHIFTS
from sigfactor.solvers.shift_nmf.factors import Factors, improve, plain_fitter
from sigfactor.solvers.shift_nmf.fit import fit_shifted
from sigfactor.solvers.shift_nmf.nulls import against_nulls
from sigfactor.solvers.shift_nmf.problem import Problem, end_to_end

SETTINGS = Settings(starts=20, algorithm="hals", init="nndsvd", max_iter=1000, tol=1e-6, seed=0)


def problem_of(V, model, bound):
    return Problem(model, V / np.nanmax(V), np.array([[0, V.shape[2]]]), bound, 1, 1e-3)


def fit(V, model, rank, bound):
    problem = problem_of(V, model, bound)
    return fit_shifted(problem, plain_fitter(problem, SETTINGS, rank).fit(rank), SETTINGS).shifted


def objective(problem, factors):
    """The definition, term by term."""
    V = problem.V if problem.model == "trial" else problem.V.swapaxes(0, 1)
    times = np.flatnonzero(problem.inside)
    model = sum(
        np.einsum("i,j,it->ijt", a, b, h[times - tau[:, None]])
        for a, b, h, tau in zip(factors.A, factors.B, factors.H, factors.tau, strict=True)
    )
    error = np.nansum((V[:, :, times] - model) ** 2) / np.nansum(V[:, :, times] ** 2)
    return error + problem.penalty * (factors.tau**2).sum() / (len(V) * problem.bound**2)


@settings(max_examples=150)
@given(
    model=st.sampled_from(["channel", "trial"]),
    bound=st.integers(1, 9),
    step=st.integers(1, 3),
    penalty=st.sampled_from([0, 1e-3, 0.5]),
    lost=st.sampled_from([0, 0.2]),
    seed=st.integers(0, 9999),
)
def test_the_objective_is_as_defined_and_never_rises(model, bound, step, penalty, lost, seed):
    rng = np.random.default_rng(seed)
    pieces = end_to_end(4 * bound + rng.integers(0, 30, rng.integers(1, 4)))
    rows, rank, samples = rng.integers(1, 7), rng.integers(1, 4), pieces[-1, 1]
    mixed = rng.integers(1, 5) if model == "trial" else 1
    V = rng.random((rows, mixed, samples)) ** 4
    V[rng.random(V.shape) < lost] = np.nan
    V[0, 0, bound] = 1
    step = min(step, bound)
    problem = Problem(
        model, V if model == "trial" else V.swapaxes(0, 1), pieces, bound, step, penalty
    )
    A, B = (rng.random((rank, count)) for count in (rows, mixed))
    A, B = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (A, B))
    tau = rng.integers(-(bound // step), bound // step + 1, A.shape) * step
    start = Factors(A, B, rng.random((rank, samples)), tau)

    descent = improve(problem, start, SHIFTS, 25, 0.0, stride=seed % 4)

    assert descent.history[0] == pytest.approx(objective(problem, start), abs=1e-10)
    assert descent.objective == pytest.approx(objective(problem, descent.factors), abs=1e-10)
    assert np.diff(descent.history).max() <= 1e-12
    assert np.abs(descent.factors.tau).max() <= bound
    assert not (descent.factors.tau % step).any()
    assert descent.factors.H.min() >= 0


@pytest.mark.parametrize("seed", range(4))
def test_planted_delays_and_shifts_come_back_within_two_samples(seed):
    delayed, jittered = delayed_muscles(seed=seed), jittered_trials(seed=seed)

    by_channel = fit(delayed.trials, "channel", 3, 50).factors
    by_trial = fit(jittered.trials, "trial", 3, 100).factors

    assert delayed.shift_error(by_channel.A.T, by_channel.tau.T) < 2
    assert jittered.shift_error(by_trial.B.T, by_trial.tau.T) < 2


def test_white_noise_does_not_pin_the_delays():
    planted = delayed_muscles(noise=0, seed=9)
    noise = np.random.default_rng(0).normal(0, 0.15, planted.trials.shape)
    found = fit(np.maximum(planted.trials + noise, 0), "channel", 3, 100).factors
    assert planted.shift_error(found.A.T, found.tau.T) < 2


@pytest.mark.parametrize("bound", [20, 300])
def test_the_delays_of_a_white_signal_are_exact(bound):
    source = np.random.default_rng(0).random(5000) ** 8
    delays = np.array([0, 17, -13, 5, -4]) * (bound // 20) + np.arange(5)
    V = np.array([[np.roll(source, delay) for delay in delays]])

    found = fit(V, "channel", 1, bound)

    assert np.ptp(found.factors.tau[0] - delays) == 0
    assert found.vaf > 0.999


def test_a_long_record_that_mostly_rests_is_fitted_where_it_is_active():
    planted = delayed_muscles(muscles=8, samples=2000, rank=2, seed=1)
    V = np.random.default_rng(0).random((1, 8, 50_000)) * 0.01
    V[:, :, 31_000:33_000] += planted.trials
    found = fit(V, "channel", 2, 50).factors
    assert planted.shift_error(found.A.T, found.tau.T) < 2


def test_independent_muscles_are_seldom_called_coordinated():
    problems = (
        problem_of(independent_muscles(muscles=6, samples=1000, seed=seed), "channel", 50)
        for seed in range(40)
    )
    p_values = [against_nulls(p, 2, SETTINGS, 19, 0.05).coordination.p_value for p in problems]
    assert sum(p <= 0.05 for p in p_values) <= 5  # a fair test exceeds this once in 70 tries
