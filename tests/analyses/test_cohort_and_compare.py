"""A cohort as a reference, one visit against another, and weights held fixed."""

import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.metrics import silhouette_score

from sigfactor.runner import analyze
from sigfactor.simulate.emg import both_legs, walking_emg
from tests.support.emg import (
    altered,
    as_reference,
    codes,
    lowest_cosine,
    only_group,
    reasons,
    refusal,
    synergies,
)


def walk(person, **options):
    return walking_emg(**{"seconds": 7, "person": person, "seed": person} | options).recording


def cohort(*runs, **spec):
    return analyze({"analysis": "cohort", **spec}, *(run.as_input() for run in runs))


def compare(subject, reference, **spec):
    return analyze({"analysis": "compare", **spec}, subject.as_input(), as_reference(reference))


def compared(subject, reference, **spec):
    (group,) = compare(subject, reference, **spec).outcome.result.groups
    return group


WALKS = [walk(person) for person in range(10)]
PATIENT = walk(20, merged=(0, 1))
PLANTED = walking_emg(seconds=1).weights


@pytest.fixture(scope="module")
def controls():
    return [synergies(source) for source in WALKS]


@pytest.fixture(scope="module")
def reference(controls):
    return cohort(*controls)


def test_a_cohort_finds_the_planted_synergies_in_their_order(controls, reference):
    result = reference.outcome.result

    tvaf1 = [run.outcome.result.groups[0].tvaf1 for run in controls]
    points = np.hstack([run.outcome.arrays["all_W"] for run in controls]).T
    labels = [cluster for limb in result.limbs for cluster in limb.clusters]
    assert (result.members, result.task, reference.warnings) == (10, "gait", [])
    assert (result.tvaf1_mean, result.tvaf1_sd) == (np.mean(tvaf1), np.std(tvaf1, ddof=1))
    assert (reference.outcome.arrays["centres"] * PLANTED).sum(axis=0).min() > 0.98
    assert [cluster.share for cluster in result.clusters] == [1] * 4
    assert result.silhouette == pytest.approx(silhouette_score(points, labels), abs=1e-3)


def test_muscles_are_matched_by_name_whatever_their_order_spelling_or_side(controls):
    names = [f"Right {name.replace('_', ' ').title()}" for name in WALKS[1].stream().names]
    relabelled = synergies(altered(WALKS[1], names=names, rows=range(11, -1, -1)))

    done = cohort(controls[0], relabelled)

    expected = cohort(*controls[:2]).outcome.arrays["centres"]
    np.testing.assert_allclose(done.outcome.arrays["centres"], expected, atol=0.02)
    assert codes(done) == {"small_cohort"}


def test_an_impaired_control_is_pointed_out_and_its_synergy_is_unclassified(controls):
    done = cohort(*controls, synergies(PATIENT), clusters=4)

    assert codes(done) == {"cohort_outliers"}
    assert done.outcome.result.limbs[-1].clusters == [None, 2, 3]


def test_a_healthy_walker_is_like_the_controls(reference):
    group = compared(synergies(walk(21)), reference)

    assert (group.merged, group.fractionated, group.change) == ([], [], None)
    assert 80 < group.walk_dmc < 120
    assert [(match.synergy, match.reference) for match in group.matches] == [
        (k, k) for k in range(4)
    ]


@pytest.mark.parametrize("pair", [(0, 1), (1, 2), (0, 3)])
def test_two_merged_synergies_are_reported_with_a_low_walk_dmc(reference, pair):
    group = compared(synergies(walk(20, merged=pair)), reference)

    (merged,) = group.merged
    mean, sd = reference.outcome.result.tvaf1_mean, reference.outcome.result.tvaf1_sd
    assert (group.rank, merged.parts, group.fractionated) == (3, list(pair), [])
    assert group.walk_dmc == pytest.approx(100 + 10 * (mean - group.tvaf1) / sd, abs=0.05)
    assert group.walk_dmc_interval[0] < group.walk_dmc < group.walk_dmc_interval[1] < 80
    assert "simpler" in group.finding


def test_a_dead_electrode_refits_the_cohort_as_if_nobody_had_that_muscle(reference):
    fewer = [synergies(altered(source, rows=range(1, 12))) for source in (PATIENT, *WALKS)]

    done = compare(fewer[0], reference)

    (group,), expected = done.outcome.result.groups, compared(fewer[0], cohort(*fewer[1:]))
    assert (group.refitted, codes(done)) == (True, {"muscles_differ"})
    assert group.walk_dmc == pytest.approx(expected.walk_dmc, abs=0.1)
    assert group.merged[0].parts == expected.merged[0].parts
    assert min(match.activation_r for match in group.matches) > 0.4


@pytest.mark.parametrize("cycles", ["join", "average", "none"])
def test_two_visits_are_both_refitted_on_the_muscles_that_they_share(cycles):
    first, second = (
        synergies(altered(WALKS[0], rows=rows), cycles=cycles) for rows in (range(11), range(1, 12))
    )

    group = compared(first, second)

    expected = only_group(altered(WALKS[0], rows=range(1, 11)), cycles=cycles)
    assert group.tvaf1 == pytest.approx(expected.tvaf1, abs=1e-5)
    assert (round(group.tvaf1_change, 6), round(group.similarity, 3)) == (0, 1)


def test_recovery_is_a_fractionation_and_a_real_change_only_beyond_min_change():
    before, after = synergies(PATIENT), synergies(walk(20))

    groups = [compared(after, before, min_change=least) for least in (0.04, 0.5, None)]

    assert [group.change for group in groups] == ["more_complex", "none", None]
    assert (groups[0].fractionated[0].parts, groups[0].merged, groups[0].walk_dmc) == (
        [0, 1],
        [],
        None,
    )
    assert compared(before, after, min_change=0.04).change == "simpler"


def test_a_change_within_the_variation_of_strides_is_not_real(controls):
    group = compared(synergies(walk(0, seed=100)), controls[0], min_change=0)

    assert group.tvaf1_change != 0
    assert group.change == "none"


def test_each_side_is_set_against_its_own(controls, reference):
    left = walking_emg(seconds=6, side="left")
    before, after = (
        synergies(both_legs(left, walking_emg(seconds=6, side="right", merged=merged)))
        for merged in ((), (0, 1))
    )

    visits, one_side = (
        compare(after, before, min_change=0.04),
        compare(after, synergies(left.recording)),
    )

    assert [(g.reference, g.change) for g in visits.outcome.result.groups] == [
        ("left", "none"),
        ("right", "simpler"),
    ]
    assert [len(g.merged) for g in compare(after, reference).outcome.result.groups] == [0, 1]
    assert (len(one_side.outcome.result.groups), codes(one_side)) == (1, {"group_not_compared"})
    assert refusal(compare, controls[0], after).code == "groups_differ"
    assert len(cohort(before, after).outcome.result.limbs) == 4


@pytest.mark.parametrize(
    ("spec", "difference"),
    [
        ({"lowpass_hz": 10}, "lowpass_hz is 10 in"),
        ({"band_low_hz": 40}, "band_low_hz is 40 in"),
        ({"normalization": "unit_variance"}, "normalization is unit_variance in"),
        ({"cycles": "average"}, "cycles is average in"),
        ({"cycles": "none"}, "cycles is none in"),
        ({"phase_points": [100, 100]}, "phase_points is [100, 100] in"),
    ],
)
def test_other_processing_is_refused_by_name(controls, reference, spec, difference):
    other = synergies(PATIENT, **spec)

    for error in (
        refusal(compare, other, reference),
        refusal(compare, other, controls[0]),
        refusal(cohort, other, controls[0]),
        refusal(synergies, PATIENT, as_reference(reference), **spec),
    ):
        assert (error.code, difference in error.detail) == ("processing_differs", True)


def test_other_muscles_are_refused(controls, reference):
    numbered = synergies(altered(PATIENT, names=[f"EMG{i}" for i in range(12)]))

    assert refusal(compare, numbered, reference).code == "too_few_shared_muscles"
    assert refusal(cohort, numbered, controls[0]).code == "too_few_shared_muscles"


def test_walk_dmc_is_for_gait_only(reference):
    def against_controls(**spec):
        runs = [synergies(source, **spec) for source in (PATIENT, *WALKS[:3])]
        return compare(runs[0], cohort(*runs[1:])), runs[0]

    (other, subject), (unknown, _) = against_controls(task="other"), against_controls(cycles="none")

    assert other.outcome.result.groups[0].walk_dmc is None
    assert refusal(compare, subject, reference).code == "processing_differs"
    assert unknown.outcome.result.groups[0].walk_dmc < 80
    assert codes(unknown) == {"gait_assumed"}


def test_controls_with_no_spread_give_no_walk_dmc(controls):
    assert compared(controls[1], cohort(controls[0], controls[0])).walk_dmc is None


def test_a_reference_fixes_the_weights_and_fits_only_the_activations(reference):
    done = synergies(PATIENT, as_reference(reference), validate=True)

    (group,), arrays = done.outcome.result.groups, done.outcome.arrays
    expected = np.transpose([nnls(arrays["all_W"], x)[0] for x in arrays["all_envelopes"].T])
    np.testing.assert_allclose(group.weights, reference.outcome.arrays["centres"], atol=2e-4)
    np.testing.assert_allclose(arrays["all_H"], expected, atol=1e-8)
    assert np.corrcoef(group.activations)[0, 1] > 0.95
    assert (group.weights_fixed, group.rank, group.n90) == (True, 4, 3)
    assert (group.validation.passed, group.validation.bootstrap) == (True, None)
    assert compared(done, reference).merged[0].parts == [0, 1]


def test_fixed_weights_follow_the_muscles_by_name():
    earlier = synergies(altered(WALKS[0], rows=range(11)))

    done = synergies(altered(WALKS[0], rows=range(11, 0, -1)), as_reference(earlier))

    (group,) = done.outcome.result.groups
    assert reasons(done) == {"biceps_femoris": "not_in_reference"}
    assert "muscles_differ" in codes(done)
    assert lowest_cosine(group.weights, earlier.outcome.arrays["all_W"][10:0:-1]) > 0.7
    assert group.vaf > 0.98
    assert refusal(synergies, WALKS[0], as_reference(earlier), rank=2).code == "rank_differs"


def test_the_real_cohort(data):
    files = sorted((data / "emg/cohort").glob("*.csv"))
    spec = {"rank_rule": "linear_fit", "starts": 20, "max_rank": None}

    result = cohort(*(synergies(path, **spec) for path in files)).outcome.result

    assert [limb.rank for limb in result.limbs] == [5] * 7 + [6] + [5] * 5 + [4, 5]
    assert (round(result.tvaf1_mean, 3), round(result.tvaf1_sd, 3)) == (0.591, 0.071)


def test_a_rate_that_is_a_little_off_is_no_other_processing(controls):
    group = compared(synergies(altered(WALKS[0], rate_hz=999.7)), controls[0])

    assert group.tvaf1_change == pytest.approx(0, abs=0.005)
