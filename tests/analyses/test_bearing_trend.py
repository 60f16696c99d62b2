from datetime import UTC, datetime, timedelta

import pytest
from scipy import signal

from sigfactor.simulate.vibration import Machine
from tests.support.bearing import codes, diagnose, run, without_nmf_bands


def day(number):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(days=number)


@without_nmf_bands()
def snapshot(number, *references, fault=0.0, gain=1.0, shaft_hz=24.6, rate_hz=25_600, **options):
    machine = Machine(1.5, rate_hz, shaft_hz, seed=number)
    x = gain * (machine.healthy() + machine.fault("outer", fault))
    return run(machine, x, *references, measured_at=day(number), **options)


@pytest.fixture(scope="module")
def baseline():
    return [snapshot(number) for number in range(3)]


def changes(done):
    return {change.indicator: change for change in done.outcome.result.trend.changes}


def test_a_healthy_machine_is_steady_and_has_no_trend_at_first(baseline):
    trend = snapshot(5, *reversed(baseline)).outcome.result.trend
    assert (trend.direction, trend.baseline_jobs) == ("steady", 3)
    assert [point.measured_at for point in trend.history] == [day(0), day(1), day(2), day(5)]
    assert baseline[0].outcome.result.trend is None


def test_a_fault_rises_before_the_level_does(baseline):
    done = snapshot(5, *baseline, fault=0.6)
    assert done.outcome.result.trend.direction == "rising"
    assert (changes(done)["score"].direction, changes(done)["score"].type) == ("rising", "outer")
    assert changes(done)["rms"].direction == "steady"


@pytest.mark.parametrize(
    ("gain", "direction", "db"), [(2, "rising", 6.02), (0.5, "falling", -6.02)]
)
def test_a_level_changes_from_the_baseline(baseline, gain, direction, db):
    done = snapshot(5, *baseline, gain=gain)
    assert done.outcome.result.trend.direction == direction
    assert changes(done)["rms"].change_db == pytest.approx(db, abs=0.1)


def test_only_like_measurements_are_compared(baseline):
    machine = Machine(seconds=1)
    unlike = [
        run(machine, machine.noise(0.01), measured_at=day(1)),
        snapshot(1, gain=0.1, shaft_hz=18),
        snapshot(1, gain=0.1, rate_hz=20_000),
        snapshot(1, gain=0.1, unit="g"),
        snapshot(9, gain=0.1),
    ]
    causes = ["stopped", "other_speed", "other_rate", "other_sensor", "measured_later"]

    trend = snapshot(5, *unlike, baseline[0]).outcome.result.trend
    alone = snapshot(5, *unlike)

    assert (trend.direction, trend.left_out) == ("steady", dict.fromkeys(causes, 1))
    assert (alone.outcome.result.trend.direction, codes(alone)) == (None, ["no_baseline"])


@pytest.mark.parametrize(("unit", "size"), [("m/s^2", 9.80665), ("mg", 1000), ("G", 1)])
def test_a_baseline_in_another_unit_is_converted(unit, size):
    done = snapshot(5, snapshot(0, gain=size, unit=unit), gain=2, unit="g")
    assert changes(done)["rms"].change_db == pytest.approx(6.02, abs=0.1)
    assert changes(done)["velocity_rms_mm_s"].change_db == pytest.approx(6.02, abs=0.2)


@pytest.mark.parametrize(
    ("seconds", "rate_hz", "spec"),
    [(1, 25_600, {"orders": None}), (0.16, 25_600, {}), (2, 3200, {})],
)
@without_nmf_bands()
def test_a_standstill_is_no_baseline_even_without_the_verdict_stopped(seconds, rate_hz, spec):
    machine = Machine(seconds, rate_hz)
    standstill = run(machine, machine.noise(0.01), **spec)
    trend = diagnose(machine, machine.healthy(), standstill, **spec).trend
    assert (trend.direction, trend.left_out) == (None, {"stopped": 1})


def test_a_short_snapshot_of_broad_noise_may_be_of_a_running_machine():
    machine = Machine(seconds=0.16)
    x = signal.lfilter([1], [1, 0, 0.6], machine.noise())
    assert diagnose(machine, 2 * x, run(machine, x)).trend.direction == "rising"


def test_a_sensor_that_was_off_spoils_neither_its_own_baseline_nor_the_others():
    machine = Machine(seconds=1)
    before = run(machine, {"a": machine.healthy(), "b": machine.noise(0.01)})
    trend = diagnose(machine, {"a": machine.healthy(), "b": machine.healthy()}, before).trend
    assert (trend.direction, {change.channel for change in trend.changes}) == ("steady", {"a"})


def test_a_fault_never_becomes_the_baseline(baseline):
    damaged = [snapshot(number, fault=1) for number in (3, 4)]
    trend = snapshot(5, baseline[0], *damaged, fault=1).outcome.result.trend
    assert (trend.direction, trend.baseline_jobs) == ("rising", 1)
    assert [point.use for point in trend.history] == ["baseline", "later", "later", "now"]
    assert snapshot(5, *damaged, fault=1).outcome.result.trend.direction == "steady"


def test_a_machine_that_has_stopped_has_no_trend(baseline):
    machine = Machine(seconds=1)
    assert diagnose(machine, machine.noise(), *baseline).trend.direction is None
