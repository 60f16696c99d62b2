"""Each check passes on true synergies, and fails where it should."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import linear_sum_assignment

from sigfactor.analyses.synergies import refits
from sigfactor.analyses.synergies.matching import pairs_of, unit_columns
from sigfactor.analyses.synergies.pieces import Pieces
from sigfactor.analyses.synergies.spec import SynergiesSpec
from sigfactor.analyses.synergies.validation import permutation
from sigfactor.recording import Channel, Recording, Stream
from sigfactor.runner import analyze
from sigfactor.simulate.emg import walking_emg
from sigfactor.threads import limit_threads
from tests.support.emg import altered, codes, only_group, synergies

WALK = walking_emg(seconds=8).recording
CHECKS = ("split_half", "permutation", "leave_one_out", "bootstrap")


def independent(seed, muscles=6, samples=600):
    noise = np.random.default_rng(seed).standard_normal((muscles, samples))
    return gaussian_filter1d(noise, 6, mode="wrap") ** 2


def finished(V):
    return Recording("test", (Stream(V, tuple(Channel(f"m{i}") for i in range(len(V)))),))


@pytest.mark.parametrize("cycles", ["join", "average", "none"])
def test_every_check_runs_by_default_and_passes_on_planted_synergies(cycles):
    done = analyze({"analysis": "synergies", "cycles": cycles, "max_rank": 5}, WALK)

    (group,) = done.outcome.result.groups
    checks, bootstrap = group.validation, group.validation.bootstrap
    assert [getattr(checks, name).passed for name in CHECKS] == [True] * 4
    assert (checks.passed, checks.permutation.figure, done.warnings) == (True, 1 / 200, [])
    assert bootstrap.tvaf1_interval[0] < group.tvaf1 < bootstrap.tvaf1_interval[1]
    widths = np.subtract(bootstrap.weights_high, bootstrap.weights_low)
    assert 0.02 < widths.max() < 0.2


def test_independent_muscles_fail():
    done = synergies(finished(independent(0, 10, 1200)), rank=4, cycle_samples=200, validate=True)

    checks = done.outcome.result.groups[0].validation
    assert [getattr(checks, name).passed for name in CHECKS] == [False] * 4
    assert "validation_failed" in codes(done)


def test_a_trial_with_other_synergies_fails_when_left_out():
    odd = altered(WALK, data=np.roll(WALK.stream().data, 1, axis=0))

    check = only_group(
        WALK, WALK, odd, rank=4, validate=True, bootstraps=20
    ).validation.leave_one_out

    assert (check.left_out, check.passed, np.argmax(check.drops)) == ("trial", False, 2)


def test_the_bound_gives_the_p_value_of_refitting_every_roll():
    spec, significant = SynergiesSpec(rank=2, starts=3), 0

    def vafs_of(matrices):
        return [vaf for _, vaf in refits.fit_each(matrices, spec)]

    for seed in range(20):
        V = independent(seed)
        check, _ = permutation(V, vafs_of, 2, 19, np.random.default_rng(seed), lambda done: None)

        offsets = np.random.default_rng(seed).integers(600, size=(19, 6))
        own, *null = vafs_of([V, *(np.array(list(map(np.roll, V, -each))) for each in offsets)])
        assert check.figure == (1 + np.sum(np.array(null) >= own)) / 20
        significant += check.passed
    assert significant <= 3


def test_the_bound_for_many_muscles_is_above_every_rolls_svd():
    V = np.random.default_rng(0).random((150, 2)) ** 4 @ independent(0, 2, 300)

    check, null = permutation(
        V, lambda matrices: [1.0], 2, 19, np.random.default_rng(0), lambda done: None
    )

    offsets = np.random.default_rng(0).integers(300, size=(19, 150))
    rolled = np.array([list(map(np.roll, V, -each)) for each in offsets])
    best = np.linalg.eigvalsh(rolled @ rolled.mT)[:, -2:].sum(axis=1) / np.square(V).sum()
    assert check.passed
    assert ((best < null) & (null < best + 0.1)).all()


def test_the_result_is_the_same_on_two_threads():
    spec = {"rank": 3, "validate": True, "bootstraps": 60, "permutations": 40}
    alone = only_group(WALK, **spec)
    limit_threads(2)
    try:
        shared = only_group(WALK, **spec)
    finally:
        limit_threads(1)

    assert shared.validation == alone.validation


def test_a_gpu_takes_the_refits_in_batches_and_finds_the_same(on_gpu):
    spec = {"rank": 4, "validate": True, "bootstraps": 20, "permutations": 19}

    found, expected = on_gpu(only_group, WALK, **spec), only_group(WALK, **spec)

    for name in CHECKS:
        figure = getattr(expected.validation, name).figure
        assert getattr(found.validation, name).figure == pytest.approx(figure, abs=1e-3)


@given(seed=st.integers(0, 999), ranks=st.tuples(st.integers(1, 4), st.integers(1, 4)))
def test_pairs_have_the_highest_sum_of_cosines(seed, ranks):
    W, other = (unit_columns(np.random.default_rng(seed + k).random((6, k)) ** 4) for k in ranks)

    own, partners, _ = pairs_of(W, other[::-1])

    expected = linear_sum_assignment(W.T @ other[::-1], maximize=True)
    np.testing.assert_array_equal((own, partners), expected)


@pytest.mark.parametrize(
    ("muscles", "averaged", "within"),
    [(6, False, 1e-9), (40, False, 2e-3), (40, True, 1e-9), (100, True, 2e-3)],
)
def test_resampled_tvaf1_is_that_of_the_pieces_joined_or_averaged(muscles, averaged, within):
    size = 200 if averaged else 100
    V = independent(1, muscles, 6 * size)
    pieces = Pieces(V, np.arange(6 * size) // size, np.zeros(6, int), averaged)

    errors = pieces.tvaf1_errors(9, np.random.default_rng(0))

    draws = [
        V.reshape(muscles, 6, size).repeat(counts, axis=1)
        for counts in pieces.draw(9, np.random.default_rng(0))
    ]
    draws = [x.mean(axis=1) if averaged else x.reshape(muscles, -1) for x in draws]
    expected = np.array([np.linalg.norm(x, 2) ** 2 / np.square(x).sum() for x in draws])
    assert errors == pytest.approx(expected - np.median(expected), abs=within)


def test_the_interval_covers_the_tvaf1_of_other_walks_of_the_same_person():
    walks = [walking_emg(seconds=14, seed=seed).recording for seed in range(8)]
    spec = {"rank": 1, "validate": True, "permutations": 19, "normalization": "unit_variance"}

    groups = [only_group(walk, **spec) for walk in walks]

    truth = np.mean([group.tvaf1 for group in groups])
    lows, highs = np.transpose([group.validation.bootstrap.tvaf1_interval for group in groups])
    assert ((lows < truth) & (truth < highs)).sum() >= 6
    assert (highs - lows).max() < 0.04


def test_checks_that_the_data_does_not_allow_are_null():
    one_cycle = synergies(altered(WALK, events=WALK.events[:4]), validate=True)
    full_rank = only_group(finished(independent(0, 3)), rank=3, validate=True)

    checks = one_cycle.outcome.result.groups[0].validation
    assert [name for name in CHECKS if getattr(checks, name)] == ["permutation"]
    assert "few_cycles" in codes(one_cycle)
    assert full_rank.validation.passed is None


def test_a_long_walk_is_validated_on_a_sample_of_its_columns():
    walk = walking_emg(seconds=90, rate_hz=500.0).recording

    checks = only_group(walk, rank=4, validate=True, bootstraps=20).validation

    assert (checks.passed, len(checks.leave_one_out.drops)) == (True, 10)


def test_the_r_packages_matrix_gives_the_known_figures(data):
    path = data / "emg/msr_walk_normalised_by_R.csv"

    checks = only_group(path, rank=4, cycle_samples=200, validate=True, starts=20).validation

    assert (checks.permutation.vaf, checks.permutation.figure) == (0.8906, 0.005)
    assert np.round([min(checks.leave_one_out.drops), checks.leave_one_out.figure], 3).tolist() == [
        0.007,
        0.017,
    ]
    assert checks.split_half.lowest > 0.94
