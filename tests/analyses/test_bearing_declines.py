"""Inputs that invite a false alarm, a false all-clear or a crash."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import signal

from sigfactor.analyses.bearing.spec import BearingSpec
from sigfactor.errors import InputError
from sigfactor.recording import Channel, Gap, Recording, Stream
from sigfactor.simulate.vibration import ORDERS_6205, Machine
from tests.support.bearing import codes, diagnose, finding, run, without_nmf_bands

ORDERS_6203 = {"bpfo": 3.053, "bpfi": 4.947, "bsf": 1.994, "ftf": 0.382}


@pytest.mark.parametrize("order", [3.5848, 5.4152, 4.7134])
@pytest.mark.parametrize("parts", [2, 3, 4])
@without_nmf_bands()
def test_knocks_at_a_part_of_a_fault_rate_are_unexplained(order, parts):
    machine = Machine(seed=1)
    result = diagnose(machine, machine.healthy() + machine.knocks(order / parts))
    assert finding(result) == ("suspect", "unexplained_repetition")
    assert result.repetitions[0].hz == pytest.approx(24.6 * order / parts, rel=0.005)


@pytest.mark.parametrize("teeth", [16, 143])
@pytest.mark.parametrize("drift", [0, 0.03])
@without_nmf_bands()
def test_a_gear_mesh_with_sidebands_from_another_shaft_is_no_fault(teeth, drift):
    machine = Machine(profile=lambda u: 1 + drift * (u - 0.5))
    sidebands = sum(machine.tone(k * 57 / teeth, 0.5 / k) for k in range(1, 6))
    x = machine.healthy() + 3 * machine.tone(57) * (1 + sidebands)
    assert finding(diagnose(machine, x)) == ("none", None)


def test_a_drives_switching_is_no_fault():
    machine = Machine()
    switching = sum(
        np.sin(2 * np.pi * (4000 + 88.3 * k) * machine.times_s + k * k) / (1 + abs(k))
        for k in range(-4, 5)
    )
    assert finding(diagnose(machine, machine.healthy() + switching)) == ("none", None)


@pytest.mark.parametrize("hz", [100, 120])
@without_nmf_bands()
def test_a_fault_on_twice_the_mains_is_suspect_unless_there_is_no_mains(hz):
    machine = Machine(shaft_hz=hz / 3.5848)
    x = machine.healthy() + machine.knocks(3.5848)
    assert finding(diagnose(machine, x)) == ("suspect", "fault_or_mains")
    assert finding(diagnose(machine, x, mains_hz=[])) == ("fault", "outer")


@without_nmf_bands()
def test_a_harmonic_of_the_motors_supply_is_not_called_a_fault():
    machine = Machine(4, shaft_hz=21, orders={"bpfo": 6.1, "bpfi": 7.9, "bsf": 3.8, "ftf": 0.436})
    field = sum(machine.tone(2.03 * k, 0.3) for k in range(1, 6))
    x = machine.healthy() + machine.knocks(6.09)
    assert finding(diagnose(machine, x + field)) == ("suspect", "fault_or_drive")
    assert finding(diagnose(machine, x)) == ("fault", "outer")


@pytest.mark.parametrize("seconds", [1, 4])
@without_nmf_bands()
def test_a_wandering_shaft_that_knocks_is_no_fault_of_a_near_whole_order(seconds):
    machine = Machine(
        seconds, 25_600, 29, ORDERS_6203, lambda u: 1 + 0.006 * np.sin(2 * seconds * u)
    )
    x = machine.healthy() + machine.knocks(1)
    done = run(machine, x)
    assert (finding(done.outcome.result), codes(done)) == (("none", None), ["order_near_whole"])
    assert finding(diagnose(machine, x + machine.fault("inner"))) == ("fault", "inner")


def test_a_fault_exactly_on_a_shaft_harmonic_is_suspect():
    machine = Machine(orders={"bpfo": 4.0, "bpfi": 6.0, "bsf": 2.4, "ftf": 0.4})
    assert finding(diagnose(machine, machine.healthy() + machine.knocks(4))) == (
        "suspect",
        "fault_or_shaft",
    )


@pytest.mark.parametrize("factor", [1.5, 1 / 1.5])
@pytest.mark.parametrize("part", ["outer", "inner"])
@without_nmf_bands()
def test_a_speed_that_would_swap_the_races_is_contradicted(factor, part):
    machine = Machine()
    result = diagnose(machine, machine.healthy() + machine.fault(part), shaft_hz=24.6 * factor)
    assert finding(result) == ("inconclusive", "speed_contradicted")


@without_nmf_bands()
def test_a_comb_near_a_fault_rate_never_sets_the_speed():
    machine = Machine()
    result = diagnose(machine, machine.noise() + machine.fault("outer"), shaft_hz=24.6 * 1.07)
    assert finding(result) == ("inconclusive", "speed_contradicted")
    assert result.speed.source == "stated"
    wide = {"shaft_hz": None, "shaft_hz_min": 10, "shaft_hz_max": 150}
    result = diagnose(machine, machine.noise() + machine.fault("outer"), **wide)
    assert finding(result) == ("inconclusive", "speed_not_found")


@pytest.mark.parametrize("speed", [{}, {"shaft_hz_min": 10, "shaft_hz_max": 50, "shaft_hz": None}])
@pytest.mark.parametrize("kind", ["white", "drifting", "hum"])
def test_a_stopped_machine_is_inconclusive(kind, speed):
    machine = Machine(shaft_hz=25)
    x = machine.noise()
    if kind == "drifting":
        x += 0.1 * np.cumsum(machine.noise())
    if kind == "hum":
        x += 20 * machine.tone(2.0004) + 5 * machine.tone(6.0012)
    result = diagnose(machine, x, **speed)
    assert finding(result) == ("inconclusive", "stopped")
    assert result.levels.rms == pytest.approx(x.std(), rel=1e-4)


def test_a_stated_speed_of_zero_or_a_silent_tachometer_is_inconclusive():
    machine = Machine(seconds=1)
    signals = {"a": machine.healthy(), "t": np.zeros(25_600)}
    assert finding(diagnose(machine, signals["a"], shaft_hz=0)) == ("inconclusive", "stopped")
    silent = diagnose(machine, signals, tachometer={"channel": "t"})
    assert finding(silent) == ("inconclusive", "speed_not_found")


@pytest.mark.parametrize("samples", [16, 600, 4096, 16_384])
def test_a_short_snapshot_gives_its_levels_and_no_all_clear(samples):
    machine = Machine()
    x = machine.healthy()[:samples]
    result = diagnose(machine, x)
    assert finding(result) == ("inconclusive", "too_few_revolutions")
    assert result.levels.rms == pytest.approx(x.std(), rel=1e-4)


def test_a_clear_fault_stands_in_a_short_snapshot():
    machine = Machine(seconds=0.6)
    assert finding(diagnose(machine, machine.healthy() + machine.fault("outer"))) == (
        "fault",
        "outer",
    )


@pytest.mark.parametrize("down", [8, 25, 256])
def test_a_rate_below_the_ringing_gives_no_all_clear(down):
    machine = Machine()
    x = signal.resample_poly(machine.healthy() + machine.fault("outer"), 1, down)
    assert finding(diagnose(Machine(rate_hz=25_600 / down), x)) == ("inconclusive", "rate_too_low")


@pytest.mark.parametrize("cutoff_hz", [300, 1000])
@pytest.mark.parametrize("hiss", [0, 0.002])
def test_a_low_passed_signal_at_a_high_rate_gives_no_all_clear(cutoff_hz, hiss):
    machine = Machine()
    lowpass = signal.butter(8, cutoff_hz, fs=machine.rate_hz, output="sos")
    x = signal.sosfilt(lowpass, machine.healthy()) + machine.noise(hiss)
    assert finding(diagnose(machine, x)) == ("inconclusive", "rate_too_low")


def test_a_fast_bearing_needs_more_bandwidth_for_an_all_clear():
    slow, fast = Machine(0.5, 12_800, 166), Machine(0.5, 25_600, 166)
    assert finding(diagnose(slow, slow.healthy())) == ("inconclusive", "rate_too_low")
    assert finding(diagnose(fast, fast.healthy())) == ("none", None)


def test_heavy_clipping_gives_no_all_clear():
    machine = Machine()
    assert finding(diagnose(machine, machine.healthy().clip(-0.8, 0.8))) == (
        "inconclusive",
        "overloaded",
    )


@pytest.mark.parametrize("mode", ["constant", "edge"])
@pytest.mark.parametrize(("seconds", "grade"), [(0.2, "inconclusive"), (1, "none")])
def test_padding_counts_neither_as_revolutions_nor_in_the_levels(mode, seconds, grade):
    machine = Machine(seconds)
    x = machine.healthy()
    done = run(machine, np.pad(x, (12_800, 40_000), mode))
    result = done.outcome.result
    assert (result.verdict.grade, codes(done)) == (grade, ["longest_stretch_used"])
    assert result.levels.rms == pytest.approx(x.std(), rel=0.01)
    assert result.analysed_s[0] == pytest.approx(0.5, abs=1e-3)


def test_a_sensor_that_moves_only_outside_the_analysed_stretch_is_inconclusive():
    machine = Machine(seconds=1.0001)
    late = np.zeros_like(machine.times_s)
    late[-1] = 1
    result = diagnose(machine, {"on": machine.healthy(), "late": late})
    assert [channel.verdict.grade for channel in result.channels] == ["none", "inconclusive"]


def test_a_sensor_that_has_come_off_gets_no_all_clear_from_its_neighbour():
    machine = Machine()
    result = diagnose(machine, {"on": machine.healthy(), "off": machine.noise()})
    assert [channel.verdict.grade for channel in result.channels] == ["none", "inconclusive"]


@pytest.mark.parametrize("order", [3.5848, 0.3983])
@without_nmf_bands()
def test_knocks_at_twice_a_fault_rate_are_unexplained(order):
    machine = Machine(seed=1)
    result = diagnose(machine, machine.healthy() + machine.knocks(2 * order, size=10))
    assert finding(result) == ("suspect", "unexplained_repetition")


@pytest.mark.parametrize("hum", [0, 3])
@pytest.mark.parametrize(("shaft_hz", "mains_hz"), [(49.4, 50), (59.3, 60)])
@without_nmf_bands()
def test_a_two_pole_motor_is_not_taken_for_the_mains(shaft_hz, mains_hz, hum):
    machine = Machine(shaft_hz=shaft_hz)
    x = machine.noise() + sum(machine.tone(k, 0.5 / k) for k in (1, 2, 3, 4))
    x += sum(machine.tone(k * mains_hz / shaft_hz, hum / k) for k in (1, 2, 3))
    result = diagnose(machine, x, shaft_hz=1.005 * shaft_hz)
    assert finding(result) == ("none", None)
    assert hum or result.shaft_hz == pytest.approx(shaft_hz, rel=0.001)


def test_a_third_harmonic_does_not_contradict_a_shaft_that_hum_hides():
    machine = Machine(shaft_hz=49.4)
    x = machine.noise() + machine.tone(50 / 49.4, 5) + machine.tone(3) + machine.tone(6, 0.3)
    result = diagnose(machine, x + machine.fault("outer"), shaft_hz=49)
    assert finding(result) == ("fault", "outer")
    assert result.shaft_hz == pytest.approx(49.4, rel=0.002)


@pytest.mark.parametrize(("rpm", "unbalance"), [(90, 1), (300, 0)])
def test_rpm_is_caught_on_a_very_slow_shaft_or_by_its_bearing_alone(rpm, unbalance):
    machine = Machine(seconds=10, shaft_hz=rpm / 60)
    x = machine.noise() + unbalance * machine.healthy() + machine.fault("outer", 6)
    with pytest.raises(InputError, match=f"{rpm} rpm"):
        diagnose(machine, x, shaft_hz=rpm)


@pytest.mark.parametrize(
    ("spoil", "spec", "code"),
    [
        (np.ones_like, {}, "constant_signal"),
        (lambda x: np.where(np.arange(len(x)) == 70, np.nan, x), {}, "missing_samples"),
        (lambda x: x[:5], {}, "too_few_samples"),
        (lambda x: x[:3300].reshape(33, -1), {}, "too_many_channels"),
        (lambda x: x, {"shaft_hz": 1476}, "speed_looks_like_rpm"),
        (
            lambda x: x,
            {"shaft_hz": None, "shaft_hz_min": 1200, "shaft_hz_max": 1800},
            "speed_looks_like_rpm",
        ),
        (lambda x: x, {"tachometer": {"channel": "t"}}, "tachometer_not_found"),
        (lambda x: x, {"tachometer": {"channel": "ch0"}}, "no_vibration_channel"),
    ],
)
def test_bad_input_is_an_error_that_names_the_cause(spoil, spec, code):
    machine = Machine(seconds=1)
    with pytest.raises(InputError) as raised:
        diagnose(machine, spoil(machine.healthy()), **spec)
    assert raised.value.code == code


def test_a_slow_speed_in_rpm_is_caught_and_a_fast_spindle_is_not():
    slow = Machine(seconds=4, rate_hz=51_200, shaft_hz=5.2)
    with pytest.raises(InputError, match="312 rpm"):
        diagnose(slow, slow.healthy(), shaft_hz=312)
    fast = Machine(seconds=0.5, rate_hz=51_200, shaft_hz=312)
    x = fast.healthy() + fast.fault("outer", ring_hz=15_000)
    assert finding(diagnose(fast, x)) == ("fault", "outer")


def test_a_gap_or_an_overload_is_named():
    machine = Machine()
    x = np.clip(machine.healthy() + machine.fault("outer"), -1.8, 1.8)
    stream = Stream(x[None], (Channel("a"),), machine.rate_hz, gaps=(Gap(5120, 2560),))
    done = run(machine, Recording("array", (stream,)))
    assert codes(done) == ["time_gap", "longest_stretch_used", "sensor_overloaded"]
    assert finding(done.outcome.result) == ("fault", "outer")
    assert done.outcome.result.analysed_s[0] == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"orders": ORDERS_6205}, "need a speed"),
        ({"shaft_hz": 30, "shaft_rpm": 1800}, "speed once"),
        ({"shaft_hz_min": 30}, "give both"),
        ({"shaft_hz_min": 30, "shaft_hz_max": 20}, "1 to 20 times"),
        ({"shaft_hz": 30, "orders": {}}, "at least one"),
        ({"shaft_hz": 30, "orders": {"bpfo": 5.4, "bpfi": 3.6}}, "swapped"),
        ({"shaft_hz": 30, "orders": {"bpfo": 107.3, "bpfi": 162.1}}, "not Hz"),
        ({"shaft_hz": 30, "bearings": [{"name": "a"}]}, "either orders or geometry"),
    ],
)
def test_a_spec_that_cannot_be_right_is_refused(fields, message):
    with pytest.raises(ValidationError, match=message):
        BearingSpec(**fields)


@settings(max_examples=60)
@given(
    samples=st.integers(16, 9000),
    rate_hz=st.floats(-1, 6).map(lambda power: 10**power),
    turns=st.none() | st.floats(-1, 4).map(lambda power: 10**power),
    kind=st.sampled_from(["noise", "sine", "spike", "steps", "ramp"]),
    method=st.sampled_from(["default", "nmf", "raw", "kurtogram", "autogram"]),
    orders=st.sampled_from([ORDERS_6205, {"ftf": 0.4}, {"bsf": 0.5}, {"bpfi": 100}]),
)
def test_any_signal_gives_a_result_or_an_input_error(samples, rate_hz, turns, kind, method, orders):
    n = np.arange(samples)
    x = {
        "noise": np.random.default_rng(samples).normal(size=samples),
        "sine": np.sin(0.7 * n),
        "spike": 1.0 * (n == 5),
        "steps": 1.0 * (n % 14 < 7),
        "ramp": 1.0 * n,
    }[kind]
    hz = turns and min(turns * rate_hz / samples, 1e5)
    spec = {"shaft_hz": hz, "orders": hz and orders, "method": method, "ignore_hz": [0.01, 77]}
    try:
        result = diagnose(Machine(rate_hz=rate_hz), x, unit="g", **spec)
    except InputError as error:
        assert error.code == "speed_looks_like_rpm"  # noqa: PT017
    else:
        assert result.levels.rms == pytest.approx(x.std(), rel=1e-3)
        assert kind != "noise" or not result.verdict or result.verdict.grade == "inconclusive"
