"""Cycles, segments and several trials."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import signal

from sigfactor.analyses.synergies.spec import SynergiesSpec
from sigfactor.errors import InputError
from sigfactor.recording import Event, Gap
from sigfactor.runner import Input, analyze
from sigfactor.simulate.emg import walking_emg
from tests.support.emg import (
    altered,
    codes,
    lowest_cosine,
    only_group,
    reasons,
    refusal,
    synergies,
)

WALK = walking_emg(seconds=9, seed=5)
SOURCE, RAW, STRIKES = WALK.recording, WALK.recording.stream().data, WALK.foot_strikes_s
CYCLES = len(STRIKES) - 1
TIMES = np.arange(RAW.shape[1]) / 1000
SOLEUS = 3
CLEAN = only_group(SOURCE)


def within(cycle, start=0.0, end=1.0):
    return slice(
        *(1000 * np.interp(cycle + np.array([start, end]), range(CYCLES + 1), STRIKES)).astype(int)
    )


def test_cycles_equal_scipys_envelopes_cut_at_the_strikes():
    passed = signal.sosfiltfilt(signal.butter(4, (20, 450), "band", fs=1000, output="sos"), RAW)
    smooth = signal.butter(2, 6, fs=1000, output="sos")
    envelopes = signal.sosfiltfilt(smooth, np.abs(passed), padtype="even", padlen=500).clip(0)
    times = np.interp(np.arange(200 * CYCLES) / 200, range(CYCLES + 1), STRIKES)
    V = np.array([np.interp(times, TIMES, row) for row in envelopes])
    V /= V.max(axis=1, keepdims=True)

    joined, averaged = (synergies(SOURCE, cycles=how).outcome for how in ("join", "average"))

    np.testing.assert_allclose(joined.arrays["all_envelopes"], V, atol=0.01)
    mean = V.reshape(12, CYCLES, 200).mean(axis=1)
    np.testing.assert_allclose(averaged.arrays["all_envelopes"], mean, atol=0.005)
    (group,) = averaged.result.groups
    assert (group.cycles, group.cutting.averaged) == (CYCLES, True)
    assert group.vaf > CLEAN.vaf
    assert len(joined.tables["all_activations"].rows) == 200 * CYCLES


def test_timing_is_the_planted_one():
    timing = CLEAN.timing

    assert timing.centre_percent == pytest.approx([10, 42, 66, 89], abs=1)
    assert timing.fwhm_percent == pytest.approx(235.5 * np.array([0.055, 0.07, 0.055, 0.05]), abs=2)
    assert (timing.phases_percent, round(timing.cycle_s, 1), CLEAN.task) == ([62.0], 1.1, "gait")


def test_a_centre_at_the_strike_is_averaged_round_the_circle():
    later = [Event(time + 0.11, "Foot Strike") for time in STRIKES]

    centres = only_group(altered(SOURCE, events=later)).timing.centre_percent

    assert min(min(centre, 100 - centre) for centre in centres) < 1


def test_stance_and_swing_can_have_their_own_points():
    timing = only_group(SOURCE, phase_points=[100, 100]).timing

    assert timing.phases_percent == [50]
    assert timing.centre_percent[1] == pytest.approx(50 * 42 / 62, abs=1)


@pytest.mark.parametrize(
    "labels",
    [
        ("heel_strike", "toe_off"),
        ("LHS", "LTO"),
        ("Right IC", "Right TO"),
        ("touchdown", "liftoff"),
    ],
)
def test_events_may_be_unsorted_repeated_and_named_otherwise(labels):
    events = [replace(e, label=labels[e.label == "Foot Off"]) for e in SOURCE.events]
    twice = [replace(event, time_s=event.time_s + 0.01) for event in events]

    assert only_group(altered(SOURCE, events=[*twice, *events[::-1]])) == CLEAN


def spoil(fault):
    x, events = RAW.copy(), SOURCE.events
    if fault == "dropout":
        x[SOLEUS, within(3, 0.3, 0.5)] = 0
    elif fault == "clipping":
        x[SOLEUS, within(3)] = np.clip(
            4 * x[SOLEUS, within(3)], *np.ptp(RAW[SOLEUS]) * np.array([-0.6, 0.6])
        )
    elif fault == "smooth artefact":
        x[SOLEUS, within(3)] *= 3
    elif fault == "knock":
        x[:, within(3, 0.5, 0.52)] += 10 * RAW.max() * np.sin(314 * TIMES[within(3, 0.5, 0.52)])
    elif fault == "missed strike":
        events = [event for event in events if event.time_s != STRIKES[4]]
    elif fault == "missed strike, no offs":
        events = [Event(time, "Foot Strike") for time in np.delete(STRIKES, 4)]
    return altered(SOURCE, data=x, events=events)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("dropout", "dropout"),
        ("clipping", "clipping"),
        ("smooth artefact", "artefact"),
        ("knock", "artefact"),
        ("missed strike", "irregular"),
        ("missed strike, no offs", "irregular"),
    ],
)
def test_a_spoilt_cycle_is_reported_and_left_out(fault, reason):
    done = synergies(spoil(fault))

    (group,) = done.outcome.result.groups
    (cycle,) = group.left_out
    assert (cycle.reason, cycle.start_s) == (reason, pytest.approx(STRIKES[3], abs=1e-4))
    assert group.tvaf1 == pytest.approx(CLEAN.tvaf1, abs=0.01)
    assert lowest_cosine(group.weights, WALK.weights) > 0.98
    assert "cycles_left_out" in codes(done)


def test_the_caller_can_keep_odd_cycles():
    assert only_group(spoil("smooth artefact"), remove_bad_cycles=False).cycles == CYCLES


def test_an_artefact_is_found_among_trials_of_one_stride():
    x = spoil("smooth artefact").stream().data
    trials = [
        altered(SOURCE, data=x, events=[Event(t, "HS") for t in STRIKES[i : i + 2]])
        for i in range(5)
    ]
    trials[0] = altered(trials[0], data=2.5 * RAW)  # more effort is no fault

    assert [(c.trial, c.reason) for c in only_group(*trials).left_out] == [(3, "artefact")]


def test_a_change_of_effort_loses_no_cycle():
    walk = walking_emg(seconds=24)
    effort = np.where(np.arange(24_000) > 1000 * walk.foot_strikes_s[14], 3, 1)

    group = only_group(altered(walk.recording, data=walk.recording.stream().data * effort))

    assert group.left_out == []


def test_a_bad_electrode_costs_its_muscle_and_not_the_walk():
    flaky, saturated = RAW.copy(), RAW.copy()
    for cycle in range(1, CYCLES):
        flaky[SOLEUS, within(cycle, 0.4, 0.5)] = np.nan
    saturated[SOLEUS] = RAW[SOLEUS].clip(-RAW[SOLEUS].std(), RAW[SOLEUS].std())

    for x, reason in ((flaky, "spoils_cycles"), (saturated, "clipped")):
        done = synergies(altered(SOURCE, data=x))
        assert reasons(done) == {"soleus": reason}
        assert done.outcome.result.groups[0].cycles == CYCLES


def test_a_cycle_across_a_gap_in_time_is_left_out():
    at = within(3, 0.5).start
    source = altered(SOURCE, data=np.delete(RAW, np.s_[at : at + 200], 1), gaps=(Gap(at, 200),))

    group = only_group(source)

    assert [cycle.reason for cycle in group.left_out] == ["dropout"]
    assert group.timing.centre_percent == pytest.approx([10, 42, 66, 89], abs=1)


@pytest.mark.parametrize(
    "events", [[Event(1.0, "Foot Strike")], [Event(1.0, "go"), Event(2.0, "go")]]
)
def test_without_a_full_cycle_the_whole_record_is_used(events):
    done = synergies(altered(SOURCE, events=events))

    assert done.outcome.result.groups == [only_group(SOURCE, cycles="none")]
    assert codes(done) == {"whole_record_used"}


def test_two_strikes_too_close_for_a_stride_are_no_cycle():
    assert only_group(altered(SOURCE, events=[Event(1.0, "HS"), Event(1.4, "HS")])).cycles == 0


def test_a_flood_of_events_is_refused():
    events = [Event(i / 500, "x") for i in range(10_500)]
    source = altered(SOURCE, data=np.tile(RAW, 3), rows=range(3), events=events)

    assert refusal(synergies, source, segments={"start": "x"}).code == "too_many_cycles"


def test_events_outside_the_recording():
    in_ms = [replace(event, time_s=1000 * event.time_s) for event in SOURCE.events]

    done = synergies(altered(SOURCE, data=RAW[:, : within(3, 0.5).start]))

    assert (done.outcome.result.groups[0].cycles, codes(done)) == (3, {"events_outside"})
    assert refusal(synergies, altered(SOURCE, events=in_ms)).code == "events_outside_recording"
    rateless = altered(SOURCE, data=WALK.weights @ WALK.activations, rate_hz=None)
    assert refusal(synergies, rateless).code == "rate_required"


def reaches(directions):
    """Reaches of 1 s, each with the synergy of its direction, and fidgeting in between."""
    rng = np.random.default_rng(0)
    times = np.arange(3000 * len(directions)) / 1000
    level, events = np.zeros((12, len(times))), []
    for index, direction in enumerate(directions):
        start = 3 * index + 0.5
        level += WALK.weights[:, [direction]] * np.exp(-0.5 * ((times - start - 0.25) / 0.08) ** 2)
        level += np.exp(-0.5 * ((times - start - 1.7) / 0.1) ** 2)
        events += [Event(start + t, x) for t, x in ((0, "Go"), (0.25, "grasp"), (1, "Release"))]
    carrier = signal.lfilter([1, 1], [1], rng.standard_normal(level.shape))
    return altered(SOURCE, data=(level + 0.01) * carrier, events=events)


def test_segments_leave_out_what_lies_between_and_keep_every_direction():
    source = reaches([0, 1, 2, 3] * 2)

    plain = only_group(source, segments={"start": "go", "end": "release"})
    phased = only_group(source, segments={"start": "go", "phases": ["Grasp"], "end": "release"})

    assert (plain.cycles, plain.rank, plain.task, plain.left_out) == (8, 4, "other", [])
    assert lowest_cosine(plain.weights, WALK.weights) > 0.97
    assert plain.timing.centre_percent == pytest.approx([25] * 4, abs=8)
    assert phased.cutting.phase_points == [100, 100]
    assert np.argmax(phased.activations, axis=1) == pytest.approx([100] * 4, abs=15)


def test_segments_with_a_duration_a_missing_end_or_an_unknown_label():
    source = reaches([0, 1, 2, 3])
    lasting = [replace(event, duration_s=1.0) for event in source.events]
    unfinished = altered(source, events=source.events[:2] + source.events[3:])
    segments = {"start": "go", "end": "release"}

    error = refusal(synergies, source, segments={"start": "onset"})

    assert only_group(altered(source, events=lasting), segments={"start": "go"}) == only_group(
        source, segments=segments
    )
    assert [x.reason for x in only_group(unfinished, segments=segments).left_out] == [
        "missing_event"
    ]
    assert (error.code, "Go, grasp, Release" in error.detail) == ("event_not_found", True)


@pytest.mark.parametrize("cycles", ["join", "none"])
def test_trials_may_differ_in_order_unit_rate_and_length(cycles):
    other = walking_emg(seconds=4, seed=6).recording
    x, names = other.stream().data, other.stream().names
    faster = signal.resample_poly(x, 2, 1, axis=1)[::-1] / 1000
    unlike = altered(
        other, data=faster, names=[n.upper() for n in names[::-1]], unit="mV", rate_hz=2000.0
    )

    expected, group = (only_group(SOURCE, second, cycles=cycles) for second in (other, unlike))

    assert group.muscles == names
    assert group.tvaf1 == pytest.approx(expected.tvaf1, abs=0.002)
    assert lowest_cosine(group.weights, expected.weights) > 0.999


def test_a_second_weighs_the_same_in_a_short_trial_and_a_long_one():
    arrays = synergies(SOURCE, altered(SOURCE, data=RAW[:, :3000]), cycles="none").outcome.arrays

    first, second = np.bincount(arrays["all_piece_trials"][arrays["all_pieces"]])

    assert first / second == pytest.approx(3, rel=0.01)


def test_the_slowest_trial_limits_the_band_of_all():
    slow = walking_emg(seconds=4, rate_hz=800.0).recording

    mixed = synergies(SOURCE, slow).outcome.result

    assert mixed == synergies(SOURCE, slow, band_high_hz=360).outcome.result


def test_trials_with_other_muscles_or_no_cycle():
    done = synergies(SOURCE, altered(SOURCE, rows=range(1, 12)), altered(SOURCE, events=[]))

    assert reasons(done) == {"gluteus_medius": "not_in_every_trial"}
    assert done.outcome.result.groups[0].cycles == 2 * CYCLES
    assert "trials_unused" in codes(done)


@pytest.mark.parametrize(
    ("second", "code", "cause"),
    [
        (altered(SOURCE, names=list("abcdefghijkl")), "trials_differ", "share only 0"),
        (altered(SOURCE, data=np.abs(RAW)), "trials_differ", "trial 1 is rectified"),
        (altered(SOURCE, data=RAW / 1000, unit=None), "trials_differ", "units or gains"),
        (altered(SOURCE, data=RAW[:, :300]), "too_short", "Trial 1: "),
    ],
)
def test_trials_that_cannot_be_joined_are_refused(second, code, cause):
    error = refusal(synergies, SOURCE, second)

    assert (error.code, cause in error.detail) == (code, True)


@pytest.mark.parametrize(
    "spec",
    [
        {"phase_points": [100, 50]},
        {"phase_points": [100, 50, 50]},
        {"cycles": "none", "segments": {"start": "go"}},
        {"sides": {}},
    ],
)
def test_a_senseless_spec_is_refused(spec):
    with pytest.raises(ValidationError):
        SynergiesSpec(**spec)


def test_a_filled_spec_can_be_posted_back():
    spec = SynergiesSpec(validate=False, segments={"start": "go"}, sides={"left": ["*"]})

    assert json.loads(spec.model_dump_json())["validate"] is False
    assert SynergiesSpec.model_validate_json(spec.model_dump_json()) == spec


def check_any_events(seed):
    rng = np.random.default_rng(seed)
    labels, sides = ["Foot Strike", "Foot Strike", "Foot Off", "go"], [None, "left", "right"]
    sides = [sides[i] for i in rng.integers(3, size=rng.integers(1, 3))]

    def trial():
        x = RAW[::2, :3000].copy()
        start = rng.integers(3000)
        x[rng.choice([0, slice(None)]), start : start + rng.choice([1, 300, 2000])] = rng.choice(
            [0, np.nan, 1e5]
        )
        times = rng.uniform(-1, 4, rng.integers(14)).round(rng.choice([0, 1, 3]))
        events = [
            Event(t, rng.choice(labels), rng.choice(sides), rng.choice([0, 1e-4, 0.5]))
            for t in times
        ]
        return altered(SOURCE, data=x, names=names, events=events)

    names = [[*"abcdef"], ["L_a", "L_b", "L_c", "R_a", "R_b", "R_c"]][rng.integers(2)]
    options = [{}, {"cycles": "average"}, {"phase_points": [1, 199]}, {"segments": {"start": "go"}}]
    spec = {"validate": True, "bootstraps": 20, "permutations": 19, "max_iter": 20, "max_rank": 2}
    spec |= options[rng.integers(4)] | {"cycle_side": rng.choice([None, "left", "both"])}
    try:
        result = synergies(*(trial() for _ in range(rng.integers(1, 3))), **spec).outcome.result
    except InputError:
        return
    json.dumps(result.model_dump(), allow_nan=False)


@pytest.mark.filterwarnings("error")
def test_any_events_give_a_finite_result_or_a_refusal():
    for seed in range(80):
        check_any_events(seed)


def test_the_real_walk_has_five_cycles(data):
    events = Input(data / "emg/msr_walk_cycles.csv", role="events")

    done = analyze({"analysis": "synergies"}, data / "emg/msr_walk_emg.csv", events)

    (group,) = done.outcome.result.groups
    assert (group.cycles, group.n90, group.validation.passed, done.warnings) == (5, 3, True, [])


def test_the_real_c3d_has_three_cycles_a_side(data):
    groups = synergies(data / "emg/stanev_gait.c3d").outcome.result.groups

    assert [(g.name, len(g.muscles), g.cycles) for g in groups] == [("left", 5, 3), ("right", 5, 3)]


def test_the_r_packages_matrix_gives_the_known_timing(data):
    path = data / "emg/msr_walk_normalised_by_R.csv"

    timing = only_group(path, rank=4, cycle_samples=200).timing

    centres, widths = zip(
        *sorted(zip(timing.centre_percent, timing.fwhm_percent, strict=True)), strict=True
    )
    assert centres == pytest.approx([6.5, 30.8, 84.3, 89.6], abs=0.15)
    assert widths == pytest.approx([9.5, 14.5, 7.4, 15.5], abs=0.15)
    assert refusal(synergies, path, cycle_samples=300).code == "invalid_cycle_samples"


@pytest.mark.parametrize(
    ("start", "end"), [(0.2, 0.6), (0.98, 1.02)], ids=["inside", "at a strike"]
)
def test_a_knock_in_one_of_three_strides_costs_no_muscle_and_is_no_other_foot(start, end):
    x, at = RAW.copy(), within(1, start, end)
    x[:4, at] += 10 * np.abs(RAW[:4]).max(axis=1)[:, None] * np.sin(2 * np.pi * 40 * TIMES[at])
    strikes = [Event(time, "Foot Strike") for time in STRIKES[:4]]

    group = only_group(altered(SOURCE, data=x, events=strikes))

    assert group.muscles == CLEAN.muscles
    assert group.cycles == (2 if end < 1 else 1)
    assert group.tvaf1 == pytest.approx(CLEAN.tvaf1, abs=0.04)


@pytest.mark.parametrize("label", ["HS{}", "RHS{}", "Foot Strike {}", "Right heel strike_{}"])
def test_numbered_strikes_are_strikes(label):
    events = [Event(time, label.format(index + 1)) for index, time in enumerate(STRIKES)]

    assert only_group(altered(SOURCE, events=events)).cycles == CYCLES


@pytest.mark.parametrize("steps", [12, 16, 24, 32, 64])
def test_a_slow_coarse_converter_has_no_dropouts(steps):
    x = np.round(steps * RAW / np.abs(RAW).max(axis=1, keepdims=True))[:, ::5]

    done = synergies(altered(SOURCE, data=x, rate_hz=200.0))

    assert not reasons(done)
    assert "dropouts_left_out" not in codes(done)
