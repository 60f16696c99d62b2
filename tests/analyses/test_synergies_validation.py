"""Each check passes on true synergies, and fails where it should."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from sigfactor.analyses.synergies import refits
from sigfactor.analyses.synergies.pieces import Pieces
from sigfactor.analyses.synergies.spec import SynergiesSpec
from sigfactor.analyses.synergies.validation import permutation
from sigfactor.recording import Channel, Recording, Stream
from sigfactor.runner import analyze
from sigfactor.simulate.emg import walking_emg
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
    done = analyze({"analysis": "synergies", "cycles": cycles}, WALK)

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

    def vaf_of(V):
        return refits.fit(V, spec)[1]

    for seed in range(20):
        V = independent(seed)
        check, _ = permutation(V, vaf_of, 2, 19, np.random.default_rng(seed), lambda done: None)

        offsets = np.random.default_rng(seed).integers(600, size=(19, 6))
        null = [vaf_of(np.array(list(map(np.roll, V, -each)))) for each in offsets]
        assert check.figure == (1 + np.sum(np.array(null) >= vaf_of(V))) / 20
        significant += check.passed
    assert significant <= 3


@pytest.mark.parametrize("muscles", [6, 40])
def test_resampled_tvaf1_is_that_of_the_pieces_laid_end_to_end(muscles):
    V = independent(1, muscles)
    pieces = Pieces(V, np.arange(600) // 100, np.zeros(6, int), averaged=False)

    errors = pieces.tvaf1_errors(9, np.random.default_rng(0))

    draws = [
        V[:, np.repeat(np.arange(600), np.repeat(counts, 100))]
        for counts in pieces.draw(9, np.random.default_rng(0))
    ]
    expected = np.array([np.linalg.norm(x, 2) ** 2 / np.square(x).sum() for x in draws])
    assert errors == pytest.approx(
        expected - np.median(expected), abs=2e-3 if muscles > 24 else 1e-9
    )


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
    checks = only_group(walking_emg(seconds=90).recording, validate=True, bootstraps=20).validation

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
