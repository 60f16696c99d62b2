import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sigfactor.analyses.bearing.kinematics import Geometry
from sigfactor.analyses.bearing.spec import BearingResult, BearingSpec
from sigfactor.simulate.impulses import FAULT_HZ, RATE_HZ, impulse_train
from sigfactor.simulate.vibration import ORDERS_6205, Machine, masked_fault
from sigfactor.threads import limit_threads
from tests.support.bearing import codes, diagnose, finding, run, without_nmf_bands

GEOMETRY_6205 = {"elements": 9, "element_diameter": 0.3126, "pitch_diameter": 1.537}
ROLLER = {"bpfo": 6.63, "bpfi": 8.37, "bsf": 4.25, "ftf": 0.442}


def test_geometry_gives_the_published_orders_of_a_6205():
    assert Geometry(**GEOMETRY_6205).orders().model_dump() == pytest.approx(ORDERS_6205, abs=1e-4)
    turning = Geometry(**GEOMETRY_6205, turning_ring="outer").orders()
    assert turning.model_dump() == pytest.approx(ORDERS_6205 | {"ftf": 0.6017}, abs=1e-4)


@pytest.mark.parametrize("part", ["outer", "inner", "ball", "cage"])
def test_each_part_is_named_with_its_rate_and_band(part):
    machine = Machine()
    order = {"outer": 3.5848, "inner": 5.4152, "ball": 4.7134, "cage": 0.3983}[part]

    result = diagnose(machine, machine.healthy() + machine.fault(part))

    (evidence,) = result.evidence
    assert finding(result) == ("fault", part)
    assert evidence.hz == pytest.approx(order * machine.shaft_hz, rel=0.004)
    assert evidence.band.low_hz <= 8000 <= evidence.band.high_hz
    assert evidence.harmonics >= 4
    assert (evidence.sidebands >= 4) == (part in ("inner", "ball"))
    ringing = max(result.bands, key=lambda band: band.strength)
    assert ringing.low_hz - 1000 < 8000 < ringing.high_hz + 1000


@settings(max_examples=12)
@given(
    st.integers(7, 20),
    st.floats(0.1, 0.3),
    st.floats(8, 70),
    st.sampled_from([12_000, 20_000, 44_100]),
    st.sampled_from([None, "outer", "inner"]),
)
def test_no_machine_gets_a_wrong_alarm_or_a_wrong_all_clear(elements, ratio, hz, rate_hz, part):
    geometry = Geometry(elements=elements, element_diameter=ratio, pitch_diameter=1)
    machine = Machine(45 / hz, rate_hz, hz, geometry.orders().model_dump())
    x = machine.healthy() + machine.knocks(1, 1.5, 2000)
    verdict = diagnose(machine, x + (machine.fault(part, 3, 4500) if part else 0)).verdict
    assert verdict.type in (None, part)
    # A shaft at exactly the mains frequency cannot be told from hum on a stopped machine.
    healthy = ("none", "inconclusive") if min(abs(hz - 50), abs(hz - 60)) < 0.1 else ("none",)
    assert verdict.grade in (("fault", "suspect") if part else healthy)


def test_a_ball_that_strikes_in_bursts_is_found():
    machine = Machine(seconds=5)
    result = diagnose(machine, machine.healthy() + machine.ball_bursts())
    assert (finding(result), result.evidence[0].pattern) == (("fault", "ball"), "bursts")


@pytest.mark.parametrize("size", [0.5, 0])
@without_nmf_bands()
def test_the_masked_fault_is_found_in_every_seed_and_never_invented(size):
    machines = [Machine(shaft_hz=25, seed=seed) for seed in range(20 if size else 5)]
    found = {finding(diagnose(machine, masked_fault(machine, size))) for machine in machines}
    assert found == {("fault", "outer") if size else ("none", None)}


@pytest.mark.parametrize("method", ["nmf", "raw", "kurtogram", "autogram"])
def test_every_method_finds_a_plain_fault_and_only_nmf_the_masked_one(method):
    machine = Machine(shaft_hz=25)
    plain = diagnose(machine, machine.healthy() + machine.fault("inner"), method=method)
    assert (finding(plain), plain.evidence[0].band.source) == (("fault", "inner"), method)
    masked = diagnose(machine, masked_fault(machine), method=method)
    assert (masked.verdict.grade == "fault") == (method == "nmf")


@pytest.mark.parametrize("ring_hz", [8000, 3000], ids=["one resonance", "two"])
@without_nmf_bands()
def test_a_second_fault_is_reported(ring_hz):
    machine = Machine()
    x = machine.healthy() + machine.fault("outer") + machine.fault("inner", 3, ring_hz)
    result = diagnose(machine, x)
    assert {(e.grade, e.type) for e in result.evidence} == {("fault", "outer"), ("fault", "inner")}
    assert result.evidence[0].type == result.verdict.type


def test_a_fault_on_a_geared_shaft_names_its_bearing():
    motor = Machine(seconds=4)
    output = Machine(seconds=4, shaft_hz=motor.shaft_hz * 17 / 47, orders=ROLLER)
    bearings = [
        {"name": "motor", "geometry": GEOMETRY_6205},
        {"name": "output", "ratio": 17 / 47, "orders": ROLLER},
    ]
    x = motor.healthy() + motor.tone(17, 2) + output.knocks(1)

    damaged = diagnose(motor, x + output.fault("inner", 3), orders=None, bearings=bearings)

    assert (finding(damaged), damaged.verdict.bearing) == (("fault", "inner"), "output")
    assert len(damaged.evidence) == 1
    assert finding(diagnose(motor, x, orders=None, bearings=bearings)) == ("none", None)


def test_two_bearings_of_one_kind_give_one_fault_and_a_warning():
    machine = Machine()
    bearings = [{"name": name, "orders": ORDERS_6205} for name in ("left", "right")]
    done = run(machine, machine.healthy() + machine.fault("outer"), orders=None, bearings=bearings)
    assert len(done.outcome.result.evidence) == 1
    assert codes(done) == ["part_ambiguous"]


def test_a_catalogue_that_prints_twice_the_ball_spin_is_understood():
    machine = Machine()
    x = machine.healthy() + machine.fault("ball")
    done = run(machine, x, orders=ORDERS_6205 | {"bsf": 4.7134})
    assert (finding(done.outcome.result), codes(done)) == (("fault", "ball"), ["bsf_halved"])


@pytest.mark.parametrize(
    "speed",
    [
        {"shaft_rpm": 1476},
        {"shaft_hz": 26.5},
        {"shaft_hz": 22.5},
        {"shaft_hz_min": 10, "shaft_hz_max": 60},
        {"shaft_hz_min": 10, "shaft_hz_max": 200},
        {"shaft_rpm_min": 1200, "shaft_rpm_max": 1800},
    ],
    ids=str,
)
@without_nmf_bands()
def test_the_speed_comes_from_the_shafts_lines(speed):
    machine = Machine()
    x = machine.healthy() + machine.fault("outer")
    result = diagnose(machine, x, **{"shaft_hz": None} | speed)
    assert finding(result) == ("fault", "outer")
    assert (result.shaft_hz, result.speed.source) == (pytest.approx(24.6, rel=0.002), "shaft_lines")


@pytest.mark.parametrize("part", ["outer", "inner", "ball"])
@without_nmf_bands()
def test_a_drifting_speed_is_followed(part):
    machine = Machine(seconds=4, profile=lambda u: 0.98 + 0.04 * u)
    result = diagnose(machine, machine.healthy() + machine.knocks(1) + machine.fault(part))
    assert (finding(result), result.speed.tracked) == (("fault", part), True)
    assert result.speed.max_hz / result.speed.min_hz == pytest.approx(1.04, abs=0.01)


def test_a_tachometer_follows_a_run_up_that_has_no_shaft_lines():
    machine = Machine(seconds=3, profile=lambda u: 0.6 + 0.8 * u)
    signals = {"DE": machine.noise() + machine.fault("outer"), "Pulse": machine.tachometer(4)}
    tachometer = {"channel": "pulse", "pulses_per_rev": 4}

    result = diagnose(machine, signals, shaft_hz=None, tachometer=tachometer)

    assert (finding(result), result.speed.source) == (("fault", "outer"), "tachometer")
    assert [channel.name for channel in result.channels] == ["DE"]
    assert result.shaft_hz == pytest.approx(24.6, rel=0.002)
    wrong = diagnose(machine, signals, tachometer={"channel": "pulse"})
    assert finding(wrong) == ("inconclusive", "speed_contradicted")


def test_threads_change_nothing():
    machine = Machine(seconds=3, profile=lambda u: 0.98 + 0.04 * u)
    signals = {name: machine.healthy() + machine.fault("outer") for name in "xyz"}
    alone = run(machine, signals).outcome
    limit_threads(2)
    try:
        shared = run(machine, signals).outcome
    finally:
        limit_threads(1)
    assert shared.result == alone.result
    np.testing.assert_array_equal(shared.arrays["envelope"], alone.arrays["envelope"])


def test_the_verdict_is_that_of_the_worst_channel():
    machine = Machine()
    signals = {
        "x": machine.healthy(),
        "y": machine.healthy() + machine.fault("outer"),
        "spare": np.zeros_like(machine.times_s),
        "Temp C": 40 + machine.noise(),
    }
    done = run(machine, signals)
    result = done.outcome.result
    assert (result.verdict.channel, result.levels) == ("y", result.channels[1].levels)
    assert [channel.verdict.grade for channel in result.channels] == ["none", "fault"]
    assert codes(done) == ["not_vibration", "dead_sensor"]


@pytest.mark.parametrize("ignore", [{"ignore_hz": [88]}, {"ignore_orders": [3.55]}], ids=str)
@without_nmf_bands()
def test_an_ignored_rate_raises_no_alarm_and_hides_no_other_fault(ignore):
    machine = Machine()
    x = machine.healthy() + machine.knocks(3.5625)
    assert finding(diagnose(machine, x)) == ("fault", "outer")
    assert finding(diagnose(machine, x, **ignore)) == ("none", None)
    assert finding(diagnose(machine, x + machine.fault("inner"), **ignore)) == ("fault", "inner")


def test_without_orders_the_papers_simulation_gives_its_rate_and_no_verdict():
    result = diagnose(Machine(rate_hz=RATE_HZ), impulse_train(), shaft_hz=None, orders=None)
    assert (result.verdict, result.shaft_hz, result.evidence) == (None, None, [])
    assert result.repetitions[0].hz == pytest.approx(FAULT_HZ, abs=0.2)


def test_with_a_speed_alone_a_repetition_has_its_order():
    machine = Machine()
    x = machine.healthy() + machine.knocks(1) + machine.fault("outer")
    assert diagnose(machine, x, orders=None).repetitions[0].order == pytest.approx(3.585, abs=0.01)


@pytest.mark.parametrize(
    ("unit", "size"), [("g", 1), ("m/s²", 9.80665), ("m/s^2", 9.80665), ("mm/s", 15.608)]
)
@without_nmf_bands()
def test_one_g_at_100_hz_is_11_mm_a_second(unit, size):
    machine = Machine(seconds=1)
    x = 3 + size * np.sin(2 * np.pi * 100 * machine.times_s)
    levels = diagnose(machine, x, unit=unit, machine_class="large_flexible").levels
    assert (levels.velocity_rms_mm_s, levels.zone) == (pytest.approx(11.04, abs=0.01), "D")
    expected = [size * 0.5**0.5, size, 2**0.5, 1.5]
    found = [levels.rms, levels.peak, levels.crest_factor, levels.kurtosis]
    assert found == pytest.approx(expected, rel=1e-3)


def test_there_is_no_velocity_or_zone_without_a_unit():
    machine = Machine(seconds=1)
    done = run(machine, machine.healthy(), machine_class="medium_rigid")
    levels = done.outcome.result.levels
    assert (levels.velocity_rms_mm_s, levels.zone, codes(done)) == (None, None, ["no_zone"])


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e30, 0), (-1000, 1e7)])
@without_nmf_bands()
def test_scale_and_offset_change_no_score(scale, offset):
    machine = Machine(seconds=1)
    x = machine.healthy() + machine.fault("outer")
    score = diagnose(machine, x).verdict.score
    assert diagnose(machine, scale * x + offset).verdict.score == pytest.approx(score, abs=0.02)


def test_a_long_recording_is_diagnosed_where_the_machine_runs():
    machine = Machine(seconds=8, rate_hz=40_000, shaft_hz=147)
    running = machine.healthy() + machine.fault("outer")
    done = run(machine, np.concatenate([machine.noise(0.05), running]))
    assert (finding(done.outcome.result), codes(done)) == (("fault", "outer"), ["long_recording"])
    assert done.outcome.result.analysed_s[0] >= 8


def test_the_result_is_small_and_its_spec_and_arrays_are_whole():
    machine = Machine()
    done = run(machine, machine.healthy() + machine.fault("inner"))
    result, arrays = done.outcome.result, done.outcome.arrays
    text = result.model_dump_json()

    assert len(text) < 8000
    assert BearingResult.model_validate(json.loads(text)) == result
    assert BearingSpec.model_validate(done.spec.model_dump()) == done.spec
    assert arrays["W"].shape == (len(arrays["spectrogram_hz"]), len(result.bands))
    assert arrays["H"].shape == (len(result.bands), len(arrays["spectrogram_s"]))
    assert np.abs(arrays["waveform"]).max() == pytest.approx(result.levels.peak, rel=1e-3)
    assert arrays["spectrum"].max() == pytest.approx(1, abs=0.2)
    loudest = arrays["envelope_hz"][arrays["envelope"][0].argmax()]
    assert min(abs(loudest - line.hz) for line in result.evidence[0].lines) < 1
