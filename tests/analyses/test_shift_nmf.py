import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import linear_sum_assignment

from sigfactor.analyses.nmf.spec import NmfSpec
from sigfactor.analyses.shift_nmf.clock import Clock
from sigfactor.analyses.shift_nmf.fitting import ShiftFitter
from sigfactor.analyses.shift_nmf.spec import ShiftNmfSpec, ShiftOptions
from sigfactor.errors import InputError
from sigfactor.recording import Channel, Gap, Recording, Stream
from sigfactor.runner import analyze
from sigfactor.simulate.shifts import delayed_muscles, independent_muscles, jittered_trials
from sigfactor.threads import limit_threads

DELAYED, JITTERED = delayed_muscles(), jittered_trials()
V = DELAYED.trials[0]
QUICK = {"rank": 3, "permutations": 0}


def recording(data, rate_hz=1000.0, names=None, gaps=()):
    channels = tuple(Channel(name) for name in names or (f"m{i}" for i in range(len(data))))
    return Recording("simulated", (Stream(data, channels, rate_hz, gaps=gaps),))


def fit(*trials, **spec):
    inputs = (recording(each) if isinstance(each, np.ndarray) else each for each in trials)
    return analyze({"analysis": "shift_nmf", **spec}, *inputs).outcome


def codes(outcome):
    return [notice.code for notice in outcome.warnings]


def error_ms(planted, outcome):
    return planted.shift_error(outcome.arrays["W"], np.array(outcome.result.shifts_ms, float))


def test_delays_are_found_and_claimed_with_no_options():
    outcome = fit(V)

    result = outcome.result
    assert (result.rank, result.verdict, result.shifts_needed) == (3, "needed", True)
    assert result.plain_rank > 3
    assert error_ms(DELAYED, outcome) < 2
    assert result.vaf > result.next_rank_vaf > result.plain_vaf
    assert (result.max_shift_ms, result.converged, codes(outcome)) == (50, True, [])
    assert result.convergence == sorted(result.convergence, reverse=True)
    shifts = np.array(result.shifts_ms, float)
    assert np.isnan(shifts).sum() == (DELAYED.W == 0).sum()
    assert np.sum(result.histogram.counts, axis=1).tolist() == np.isfinite(shifts).sum(0).tolist()
    assert np.abs(np.nansum(shifts * outcome.arrays["W"] ** 2, axis=0)).max() < 0.1


def test_trial_shifts_and_gains_are_found():
    outcome = fit(*JITTERED.trials, model="trial")

    result = outcome.result
    assert (result.rank, result.trials, result.verdict, codes(outcome)) == (3, 10, "needed", [])
    assert error_ms(JITTERED, outcome) < 2
    _, order = linear_sum_assignment(JITTERED.W.T @ outcome.arrays["W"], maximize=True)
    expected = JITTERED.weights / JITTERED.weights.mean(axis=0)
    np.testing.assert_allclose(np.array(result.gains)[:, order], expected, atol=0.08)
    assert result.unshifted_vaf < result.vaf < result.plain_vaf


@pytest.mark.parametrize(("model", "planted"), [("channel", DELAYED), ("trial", JITTERED)])
def test_the_arrays_rebuild_the_reported_vaf(model, planted):
    outcome = fit(*planted.trials, model=model, **QUICK)

    W, H, shifts = (outcome.arrays[name] for name in ("W", "H", "shifts"))
    times = np.arange(
        outcome.result.max_shift_samples, H.shape[1] - outcome.result.max_shift_samples
    )
    moved = H[np.arange(3)[:, None], times - shifts[:, :, None]]
    if model == "channel":
        rebuilt = np.einsum("mk,mkt->mt", W, moved)
    else:
        rebuilt = np.einsum("mk,ik,ikt->imt", W, outcome.arrays["gains"], moved)
    seen = planted.trials[:, :, times]
    assert 1 - ((seen - rebuilt) ** 2).sum() / (seen**2).sum() == pytest.approx(outcome.result.vaf)


@pytest.mark.parametrize("noise", [0, 0.03])
def test_two_synergies_80_ms_apart_are_not_claimed_as_delays(noise):
    rng = np.random.default_rng(0)
    H = gaussian_filter1d((rng.random((3, 4000)) < 0.003) * 50.0, 25, mode="wrap")
    W = np.kron(np.eye(4), np.ones((3, 1))) * rng.uniform(0.6, 1, (12, 1))
    data = W @ np.vstack([H, np.roll(H[2], 80)]) + noise * rng.random((12, 4000))

    outcome = fit(data, rank=3, permutations=19)

    result = outcome.result
    assert result.vaf > result.plain_vaf + 0.03
    assert (result.shifts_needed, result.verdict) == (False, "missing_synergy")
    assert "try rank 4" in result.statement
    assert "shifts_not_needed" in codes(outcome)
    assert fit(data, permutations=0).result.rank == 4


@pytest.mark.parametrize(
    ("model", "trials", "verdict"),
    [
        ("channel", delayed_muscles(largest=0).trials, "no_gain"),
        ("trial", jittered_trials(largest=0).trials, "no_gain"),
        ("channel", independent_muscles(), "chance"),
        ("trial", independent_muscles(trials=8, samples=800), "chance"),
    ],
)
def test_shifts_are_not_claimed_where_there_are_none(model, trials, verdict):
    result = fit(*trials, model=model, rank=3, permutations=19).result
    assert (result.shifts_needed, result.verdict) == (False, verdict)


@pytest.mark.parametrize("seed", range(3))
def test_noise_that_grows_with_the_bursts_is_not_taken_for_jitter(seed):
    drive = jittered_trials(largest=0, noise=0, seed=seed).trials + 0.03
    raw = drive * gaussian_filter1d(np.random.default_rng(seed).normal(size=drive.shape), 1.5)
    result = fit(*gaussian_filter1d(np.abs(raw), 25), model="trial", rank=3, permutations=19).result
    assert result.shifts_needed is False


def test_a_tight_window_warns_and_auto_widens_it():
    planted = delayed_muscles(largest=90)

    tight, auto = fit(*planted.trials, **QUICK), fit(*planted.trials, **QUICK, max_shift_ms="auto")

    assert "shifts_at_bound" in codes(tight)
    assert tight.result.share_at_bound > 0
    assert codes(auto) == []
    assert error_ms(planted, auto) < 2


def test_auto_narrows_the_window_to_three_spreads():
    planted = jittered_trials(largest=20)
    result = fit(*planted.trials, model="trial", **QUICK, max_shift_ms="auto").result
    assert result.max_shift_ms == pytest.approx(3 * planted.shifts.std(axis=0).max(), rel=0.2)


def test_the_step_coarsens_shifts_and_the_penalty_shrinks_them():
    free, stepped, held = (
        fit(V, **QUICK, **more).arrays["shifts"]
        for more in ({}, {"search_step": 7}, {"penalty": 1})
    )
    assert stepped.any()
    assert not (stepped % 7).any()
    assert np.abs(held).sum() < 0.7 * np.abs(free).sum()


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (1, 1000)])
def test_units_and_offsets_leave_the_delays_alone(factor, offset):
    outcome = fit(V * factor + offset, **QUICK)
    assert error_ms(DELAYED, outcome) < 2
    assert outcome.result.baseline_subtracted == bool(offset)


def test_milliseconds_follow_the_rate():
    outcome = fit(recording(V[:, ::2].astype(np.float32), 500.0), **QUICK)
    assert outcome.result.max_shift_samples == 25
    assert error_ms(DELAYED, outcome) < 2


@pytest.mark.parametrize(("model", "planted"), [("channel", DELAYED), ("trial", JITTERED)])
def test_missing_values_are_not_taken_for_rest(model, planted):
    trials = planted.trials.copy()
    trials[np.random.default_rng(0).random(trials.shape) < 0.05] = np.nan
    trials[0, 2, 300:600] = trials[:, :, 1000:1030] = np.nan

    outcome = fit(*trials, model=model, rank=3, permutations=19)

    assert error_ms(planted, outcome) < 2
    assert outcome.result.vaf > 0.98
    assert outcome.result.shifts_needed
    assert codes(outcome) == ["missing_values"]


def test_a_dead_channel_and_a_missing_burst_get_no_shift():
    trials = JITTERED.trials.copy()
    trials[:, 5] = 0
    trials[3] = trials[6, :, :480] = np.nan

    outcome = fit(*trials, model="trial", rank=3, permutations=19)

    assert outcome.result.shifts_ms[3] == [None] * 3
    assert not outcome.arrays["W"][5].any()
    assert outcome.result.gains[3] == [None] * 3
    assert outcome.result.shifts_ms[6].count(None) == outcome.result.gains[6].count(None) == 1
    assert np.nanmean(outcome.arrays["gains"]) == pytest.approx(1)


def test_no_shift_crosses_a_gap_or_the_joint_between_files():
    pieces = [V[:, 2500:], V[:, :1200], V[:, 1300:1400], V[:, 1500:2400]]
    gaps = tuple(Gap(at, 100) for at in (1500, 2700, 2800))

    gapped, separate = fit(recording(np.hstack(pieces), gaps=gaps), **QUICK), fit(*pieces, **QUICK)

    assert gapped.result == separate.result
    assert error_ms(DELAYED, gapped) < 2
    assert codes(gapped) == ["short_trials_left_out"]
    assert np.flatnonzero(np.isnan(gapped.arrays["H"][0])).tolist() == list(range(2700, 2800))


def test_trials_are_matched_by_channel_name_or_cut_from_one_file():
    first, *others = JITTERED.trials
    turned = [recording(each[::-1], names=[f"m{11 - i}" for i in range(12)]) for each in others]

    expected = fit(*JITTERED.trials, model="trial", **QUICK).result

    assert fit(first, *turned, model="trial", **QUICK).result == expected
    joined = np.hstack(JITTERED.trials)
    assert fit(joined, model="trial", trial_samples=1200, **QUICK).result == expected


def test_without_a_rate_shifts_are_in_samples():
    outcome = fit(recording(V, None), **QUICK)

    assert (outcome.result.shifts_ms, codes(outcome)) == (None, ["shifts_in_samples"])
    shifts = np.array(outcome.result.shifts_samples, float)
    assert DELAYED.shift_error(outcome.arrays["W"], shifts) < 2


def test_cycles_are_fitted_to_their_very_ends_and_measured_in_percent():
    shifts = np.array([-6, -2, 0, 3, 5])
    bursts = np.exp(-0.5 * ((np.arange(200) - 8 - shifts[:, None]) / 5) ** 2)
    cycles = [np.outer([1, 0.5, 0.2], burst) for burst in bursts]

    fitter = ShiftFitter(cycles, Clock(6, 0.5), ShiftOptions(model="trial"), NmfSpec())
    found = fitter.tested(fitter.fit(1))

    np.testing.assert_allclose(np.ravel(found.findings.shifts_pct), shifts / 2, atol=0.05)
    np.testing.assert_allclose(np.ravel(found.findings.shifts_ms), shifts * 6, atol=0.6)
    unshifted = cycles[2]
    np.testing.assert_allclose(found.synergies.W @ found.synergies.H, unshifted, atol=0.02)


def test_the_usual_window_shrinks_to_fit_a_short_record():
    outcome = fit(V[:, 1000:1120], rank=1)
    assert outcome.result.max_shift_samples == 30
    assert "shift_window_reduced" in codes(outcome)


def test_the_result_is_the_same_on_two_threads():
    alone = fit(V, rank=3, permutations=19).result
    limit_threads(2)
    try:
        shared = fit(V, rank=3, permutations=19).result
    finally:
        limit_threads(1)
    assert (shared.shifts_ms, shared.test) == (alone.shifts_ms, alone.test)


EDGES_ONLY = np.pad(np.zeros((3, 400)), ((0, 0), (10, 10)), constant_values=1)
GAPPED = recording(V, gaps=(Gap(500, 10),))


@pytest.mark.parametrize(
    ("inputs", "spec", "code", "cause"),
    [
        ([V[:, :300]], {"max_shift_ms": 100}, "shift_window_too_long", "allows 75 ms"),
        ([V[:, :3]], {}, "shift_window_too_long", "3 samples"),
        ([V], {"max_shift_ms": 0.5}, "shift_window_too_short", "1 ms"),
        ([V], {"search_step": 60}, "shift_window_too_short", "60 samples"),
        ([recording(V, None)], {"max_shift_ms": 20}, "rate_required", "rate_hz"),
        ([V], {"max_shift_pct": 5}, "cycles_required", "time_normalised"),
        ([V], {"model": "trial"}, "too_few_trials", "trial_samples"),
        ([V, V[:, 1:]], {"model": "trial"}, "unequal_trials", "4000, 3999"),
        ([V, V[:, 1:]], {"time_normalised": True}, "unequal_trials", "4000, 3999"),
        ([V], {"trial_samples": 300}, "unequal_trials", "4000 samples"),
        ([V, V[:11]], {}, "trials_differ", "m11"),
        ([V, recording(V, 500.0)], {}, "trials_differ", "1000 Hz and 500 Hz"),
        ([V, recording(V, None)], {}, "trials_differ", "no rate"),
        ([V, GAPPED], {"model": "trial"}, "gap_in_trial", "input 1"),
        ([V - 0.1], {}, "negative_values", "synergies"),
        ([V * 1e301], {}, "infinite_values", "m0"),
        ([V * np.nan], {}, "nothing_to_fit", "missing"),
        ([EDGES_ONLY], {}, "nothing_to_fit", "50 samples at each end"),
        ([V], {"rank": 13}, "rank_too_high", "at most 12"),
        ([np.broadcast_to(1.0, (8, 10**7))], {}, "too_large_to_shift", "start_s"),
    ],
)
def test_bad_input_names_its_cause(inputs, spec, code, cause):
    with pytest.raises(InputError, match=cause) as error:
        fit(*inputs, **spec)
    assert error.value.code == code


@pytest.mark.parametrize(
    "spec", [{"max_shift_ms": 5, "max_shift_samples": 5}, {"permutations": 18}, {"max_shift_ms": 0}]
)
def test_options_that_cannot_work_are_refused(spec):
    with pytest.raises(ValidationError):
        ShiftNmfSpec(**spec)


@settings(max_examples=150)
@given(
    shape=st.tuples(st.integers(1, 3), st.integers(1, 5), st.integers(1, 60)),
    filled=st.sampled_from([0.03, 0.5, 1]),
    stand_in=st.sampled_from([0, 1, np.nan]),
    spec=st.fixed_dictionaries(
        {
            "model": st.sampled_from(["channel", "trial"]),
            "rank": st.sampled_from([None, 1, 2, 4]),
            "max_shift_ms": st.sampled_from([None, "auto"]),
            "time_normalised": st.booleans(),
            "permutations": st.sampled_from([0, 19]),
            "max_iter": st.sampled_from([1, 30]),
            "seed": st.integers(0, 999),
        }
    ),
)
def test_any_small_input_gives_a_sound_result_or_an_input_error(shape, filled, stand_in, spec):
    rng = np.random.default_rng(spec["seed"])
    trials = np.where(rng.random(shape) < filled, rng.random(shape), stand_in)
    try:
        outcome = fit(*trials, starts=3, **spec)
    except InputError:
        return
    result = outcome.result
    assert result.unshifted_vaf - 1e-9 <= result.vaf <= 1
    assert np.diff(result.convergence).max() <= 1e-8
    assert type(result).model_validate_json(result.model_dump_json()) == result
    assert not np.isinf(outcome.arrays["H"]).any()


def test_the_real_walk_keeps_its_known_answers(data):
    walk = data / "emg" / "msr_walk_normalised_by_R.csv"

    by_channel = [fit(walk, rank=rank, max_shift_samples=10, permutations=0) for rank in (1, 4)]
    by_cycle = fit(walk, rank=4, model="trial", trial_samples=200, time_normalised=True).result

    window = np.loadtxt(walk, delimiter=",", skiprows=1)[10:-10, 1:]
    energies = np.linalg.svd(window, compute_uv=False) ** 2
    assert by_channel[0].result.plain_vaf == pytest.approx(energies[0] / energies.sum())
    assert by_channel[0].result.vaf == pytest.approx(0.558, abs=2e-3)
    assert by_channel[1].result.vaf >= 0.918
    assert by_cycle.plain_vaf == pytest.approx(0.8906, abs=1e-4)
    assert not by_cycle.shifts_needed


def test_templates_stay_non_negative_at_the_ends_of_real_cycles(data):
    spec = {"model": "trial", "rank": 4, "trial_samples": 200, "time_normalised": True}
    run = analyze({"analysis": "shift_nmf", **spec}, data / "emg/msr_walk_normalised_by_R.csv")
    assert run.outcome.arrays["H"].min() >= 0
