"""`nmf` as its users meet it: known answers, rank rules, outputs and refusals."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from sigfactor.analyses.nmf.spec import NmfSpec
from sigfactor.errors import InputError
from sigfactor.readers.options import ReadOptions
from sigfactor.runner import Input, analyze
from sigfactor.simulate.matrices import dense_product, sparse_product


def nmf(V, **spec):
    given = Input(V, ReadOptions(layout="channels_first")) if isinstance(V, np.ndarray) else V
    return analyze({"analysis": "nmf", **spec}, given).outcome


def codes(outcome):
    return [notice.code for notice in outcome.warnings]


@pytest.fixture
def walk(data):
    return data / "emg" / "msr_walk_normalised_by_R.csv"


def test_the_walk_gives_the_r_packages_curve_and_rank(walk):
    result = nmf(walk, rank_rule="linear_fit").result

    assert (result.rank, round(result.r2, 3), len(result.curve)) == (4, 0.832, 10)
    assert result.picks.model_dump() == {"vaf": 5, "elbow": 3, "linear_fit": 4}
    vaf = [point.vaf for point in result.curve[:5]]
    assert vaf == pytest.approx([0.4728, 0.6963, 0.8431, 0.8906, 0.9123], abs=6e-5)
    assert not result.baseline_subtracted


@pytest.mark.parametrize(("algorithm", "vaf"), [("mult", 0.8906), ("als", 0.8900)])
def test_the_classic_algorithms_reach_their_known_fits(walk, algorithm, vaf):
    assert nmf(walk, rank=4, algorithm=algorithm).result.vaf == pytest.approx(vaf, abs=1.5e-4)


def test_the_cohort_gives_the_r_packages_ranks(data):
    files = sorted((data / "emg" / "cohort").glob("*.csv"))
    ranks = [nmf(path, rank_rule="linear_fit").result.rank for path in files]

    assert ranks == [5, 5, 5, 5, 5, 5, 5, 6, 5, 5, 5, 5, 5, 4, 5]


def test_one_loud_muscle_does_not_make_the_walk_rank_one(walk):
    V = np.loadtxt(walk, delimiter=",", skiprows=1)[:, 1:].T
    V[0] *= 100

    assert nmf(V).result.rank == 4


@pytest.mark.parametrize("gain", [100, 1e4, 1e6])
@pytest.mark.parametrize("loud", [0, 7], ids=["of one component", "of several"])
def test_one_loud_channel_neither_hides_the_others_nor_raises_the_rank(gain, loud):
    V = sparse_product(10, 2000, 4).V
    V[loud] *= gain

    outcome = nmf(V)

    assert outcome.result.rank == 4
    assert min(channel.vaf for channel in outcome.result.channels) >= 0.75
    assert "dominant_channel" in codes(outcome)


@pytest.mark.parametrize("shape", [(12, 1000), (200, 100)], ids=["wide", "tall"])
@pytest.mark.parametrize("gains", [(1e3, 1e3), (1e3, 1e6)])
def test_several_loud_channels_are_fitted_with_the_rest(shape, gains):
    V = sparse_product(*shape, 4, noise=0.02).V
    V[[5, 7]] *= np.array(gains)[:, None]
    V[1, 1] = np.nan

    outcome = nmf(V, max_rank=6)

    assert (outcome.result.rank, outcome.result.vaf) == (4, pytest.approx(1, abs=1e-5))
    errors = np.nansum((V - outcome.arrays["W"] @ outcome.arrays["H"]) ** 2, axis=1)
    assert (errors < 0.25 * np.nansum(V**2, axis=1)).all()


@pytest.mark.parametrize("gain", [1e-2, 1e-6])
def test_a_faint_muscle_does_not_raise_the_walks_rank(walk, gain):
    V = np.loadtxt(walk, delimiter=",", skiprows=1)[:, 1:].T
    V[8] *= gain

    assert nmf(V).result.rank == 5


def test_a_faint_channel_of_noise_is_named_and_does_not_raise_the_rank():
    V = sparse_product(10, 1000, 3, noise=0.05).V
    V[9] = 1e-3 * np.random.default_rng(1).random(1000) ** 4

    outcome = nmf(V)

    assert (outcome.result.rank, codes(outcome)) == (3, ["faint_channels"])
    assert "ch9" in outcome.warnings[0].detail


def test_a_faint_channel_keeps_a_component_that_the_data_can_show():
    V = sparse_product(10, 2000, 4).V
    V[3] *= 1e-3

    outcome = nmf(V)

    assert (outcome.result.rank, codes(outcome)) == (4, [])


def test_the_convergence_curve_ends_at_the_reported_fit():
    outcome = nmf(sparse_product(8, 300, 3, noise=0.1).V, rank=3)

    curve = outcome.arrays["convergence"]
    assert len(curve) == outcome.result.iterations
    assert curve[0] > curve[-1] == pytest.approx(1 - outcome.result.vaf, abs=1e-6)


@pytest.mark.parametrize("offset", [3, 1000, 1e9, np.arange(1, 11)[:, None] * 1000.0])
@pytest.mark.parametrize("rank", [None, 3])
def test_an_offset_is_subtracted_and_the_result_says_so(offset, rank):
    planted = sparse_product(10, 1000, 3)
    V = planted.V + offset + 2

    outcome = nmf(V, rank=rank)

    W, H, baseline = (outcome.arrays[name] for name in ("W", "H", "baseline"))
    assert (outcome.result.rank, outcome.result.baseline_subtracted) == (3, True)
    assert codes(outcome) == ["baseline_subtracted"]
    assert (planted.W.T @ W).max(axis=1).min() > 0.999
    np.testing.assert_allclose(baseline[:, None] + W @ H - V, 0, atol=0.02)


def test_the_baseline_is_kept_on_request():
    result = nmf(sparse_product(10, 1000, 3).V + 1000, baseline="keep").result

    assert (result.rank, result.baseline_subtracted) == (1, False)


def test_signed_data_is_fitted_above_its_minima_on_request():
    assert nmf(sparse_product(10, 1000, 3).V - 5, baseline="subtract").result.rank == 3


@pytest.mark.parametrize(
    ("V", "rank"),
    [
        (dense_product(8, 2000, 3).V, None),
        (dense_product(100, 120, 50).V, 50),
        (np.arange(1.0, 10).reshape(3, 3), None),
    ],
)
def test_data_that_merely_stays_above_zero_is_fitted_as_it_is(V, rank):
    assert not nmf(V, rank=rank, starts=1, max_iter=20).result.baseline_subtracted


@pytest.mark.parametrize("rule", ["vaf", "elbow", "linear_fit"])
def test_each_rule_finds_a_clear_rank(rule):
    assert nmf(sparse_product(12, 1000, 4, noise=0.02).V, rank_rule=rule).result.rank == 4


def test_three_channels_are_too_few_for_the_curve_rules():
    outcome = nmf(sparse_product(3, 500, 3).V, rank_rule="elbow")

    assert outcome.result.picks.model_dump() == {"vaf": 3, "elbow": None, "linear_fit": None}
    assert (outcome.result.rank, codes(outcome)) == (3, ["rank_rule_undecided"])


def test_a_default_sweep_of_many_channels_stops_at_16_and_says_if_that_is_too_few():
    outcome = nmf(np.random.default_rng(0).random((100, 150)) ** 4, starts=2)

    assert (outcome.result.rank, outcome.result.picks.vaf) == (16, None)
    assert "no_rank_meets_rule" in codes(outcome)


def test_max_rank_ends_where_the_matrix_does():
    assert len(nmf(sparse_product(5, 300, 2).V, max_rank=30).result.curve) == 5


@pytest.mark.parametrize("V", [np.arange(50.0)[None], np.full((4, 50), 7.0)], ids=["one", "flat"])
def test_a_single_or_constant_channel_is_exact_at_rank_one(V):
    outcome = nmf(V)

    assert (outcome.result.rank, outcome.result.vaf) == (1, pytest.approx(1))
    np.testing.assert_allclose(outcome.arrays["W"] @ outcome.arrays["H"], V, atol=1e-4)


def test_the_outputs_carry_the_channel_names(tmp_path):
    V = sparse_product(4, 200, 2).V
    V[3] = 0
    np.savetxt(tmp_path / "v.csv", V.T, delimiter=",", header="TA,SOL,GM,RF", comments="")

    outcome = nmf(tmp_path / "v.csv", rank=2)

    names, channels = ["TA", "SOL", "GM", "RF"], outcome.result.channels
    assert [channel.name for channel in channels] == names
    assert [channel.vaf for channel in channels] == pytest.approx([1, 1, 1, None], abs=1e-4)
    np.testing.assert_allclose([c.weights for c in channels], outcome.arrays["W"], atol=1e-6)
    assert outcome.arrays["channels"].tolist() == names
    assert outcome.arrays["channels"].dtype.kind == "U"
    assert [row[0] for row in outcome.tables["weights"].rows] == names
    assert outcome.tables["curve"].rows[0][:2] == [2, outcome.result.vaf]


def test_a_large_w_stays_out_of_the_result():
    outcome = nmf(sparse_product(3000, 40, 3).V, rank=3)

    assert len(outcome.result.model_dump_json()) < 2000
    assert len(outcome.tables["weights"].rows) == 3000


def with_value(value):
    V = sparse_product(4, 100, 2).V
    V[2, 50] = value
    return V


@pytest.mark.parametrize(
    ("V", "spec", "code", "advice"),
    [
        (with_value(-0.01), {}, "negative_values", "synergies"),
        (with_value(1e305), {}, "infinite_values", "NaN"),
        (np.zeros((4, 100)), {}, "nothing_to_fit", "zero"),
        (np.ones((4, 100)), {"baseline": "subtract"}, "nothing_to_fit", "constant"),
        (with_value(1), {"rank": 5}, "rank_too_high", "at most 4"),
        (with_value(1), {"min_rank": 5}, "rank_too_high", "min_rank"),
    ],
)
def test_unusable_data_is_refused_with_the_cause(V, spec, code, advice):
    with pytest.raises(InputError, match=advice) as refusal:
        nmf(V, **spec)
    assert refusal.value.code == code


@given(
    shape=st.tuples(st.integers(1, 6), st.sampled_from([1, 2, 5, 70, 600])),
    values=st.lists(
        st.sampled_from([0, 1, 0.3, 1e-12, 1e-320, 1e12, 1e299, np.nan]), min_size=1, max_size=5
    ),
    algorithm=st.sampled_from(["hals", "mult", "als"]),
)
def test_awkward_values_give_a_finite_result_or_a_refusal(shape, values, algorithm):
    V = np.random.default_rng(0).choice(np.array(values, float), shape)
    if not (V > 0).any():
        with pytest.raises(InputError):
            nmf(V)
        return

    outcome = nmf(V, algorithm=algorithm)

    json.dumps(outcome.result.model_dump(), allow_nan=False)
    assert np.isfinite(outcome.arrays["W"]).all()
    assert np.isfinite(outcome.arrays["H"][:, ~np.isnan(V).all(axis=0)]).all()
    assert 0 < outcome.result.vaf <= 1


@pytest.mark.parametrize("seed", range(10))
def test_als_does_not_run_away_where_holes_leave_the_factors_undetermined(seed):
    V = np.random.default_rng(seed).choice([np.nan, 0.3], (3, 70))

    assert min(point.vaf for point in nmf(V, algorithm="als", baseline="keep").result.curve) > 0.5


@pytest.mark.parametrize("fields", [{}, {"rank": 3}, {"min_rank": 2, "max_rank": 5}])
def test_a_spec_with_its_defaults_filled_in_is_valid(fields):
    spec = NmfSpec(**fields)
    assert NmfSpec.model_validate_json(spec.model_dump_json()) == spec


@pytest.mark.parametrize("fields", [{"min_rank": 4, "max_rank": 3}, {"rank": 5, "max_rank": 3}])
def test_ranks_that_disagree_are_refused(fields):
    with pytest.raises(ValidationError, match="max_rank"):
        NmfSpec(**fields)
