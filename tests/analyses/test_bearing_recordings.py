"""Public recordings, as they are and spoilt as they would be in the field."""

from dataclasses import replace

import pytest
from scipy import signal

from benchmarks.bearing_data import recordings
from sigfactor.errors import InputError
from sigfactor.readers.options import ReadOptions
from sigfactor.runner import Input, analyze
from tests.support.bearing import finding, without_nmf_bands

FAULTY = (
    "cwru_105",
    "cwru_130",
    "mfpt_InnerRaceFault_vload_1",
    "mfpt_OuterRaceFault_vload_7",
    "hitsq_IR2_1200",
)


@pytest.fixture(scope="module")
def cases(data):
    return {case.name: case for case in recordings(data / "bearing")}


@pytest.fixture(params=FAULTY)
def faulty(request, cases):
    return cases[request.param].first(3)


@without_nmf_bands()
def test_forty_recordings_are_named_rightly_and_none_wrongly(cases):
    results = [(case.label, case.diagnose()) for case in cases.values()]
    alarms = [(label, e.type) for label, r in results for e in r.evidence if e.grade == "fault"]
    assert [alarm for alarm in alarms if alarm[0] != alarm[1]] == []
    assert len(alarms) >= 40
    assert [r.verdict for _, r in results if r.verdict.grade == "inconclusive"] == []


@pytest.mark.parametrize("factor", [0.9, 1.07])
def test_a_nameplate_speed_is_corrected(faulty, factor):
    result = faulty.misstated(factor).diagnose()
    assert finding(result) == ("fault", faulty.label)
    assert result.shaft_hz == pytest.approx(faulty.shaft_hz, rel=0.015)


@pytest.mark.parametrize("factor", [1.5, 1 / 1.5])
@without_nmf_bands()
def test_a_speed_half_wrong_gives_no_wrong_part_and_no_all_clear(faulty, factor):
    assert faulty.misstated(factor).diagnose().verdict.grade in ("inconclusive", "suspect")


@without_nmf_bands()
def test_a_drifting_speed_does_not_turn_a_race_into_the_cage(faulty):
    result = faulty.drifting(0.04).diagnose()
    assert (finding(result), result.speed.tracked) == (("fault", faulty.label), True)


@pytest.mark.parametrize("rate_hz", [3200, 1000])
def test_a_wireless_sensors_rate_gives_no_all_clear(faulty, rate_hz):
    x = signal.resample(faulty.x, round(len(faulty.x) * rate_hz / faulty.rate_hz))
    verdict = replace(faulty, x=x, rate_hz=rate_hz).diagnose().verdict
    assert verdict.grade != "none"
    assert verdict.type in (None, faulty.label)


def test_4096_samples_give_no_all_clear(faulty):
    found = finding(replace(faulty, x=faulty.x[:4096]).diagnose())
    assert found in [("fault", faulty.label), ("inconclusive", "too_few_revolutions")]


def test_one_second_of_a_race_fault_is_not_called_the_cage(cases):
    assert cases["cwru_234"].first(1).diagnose().verdict.type in ("outer", None)


@pytest.mark.parametrize("name", ["hitsq_Normal_600", "hitsq_Normal_900", "hitsq_Normal_1200"])
@pytest.mark.parametrize("bpfo", [4.02, 6.07])
@without_nmf_bands()
def test_a_healthy_rigs_drive_is_no_fault_of_a_bearing_with_its_order(cases, name, bpfo):
    assert cases[name].diagnose(orders={"bpfo": bpfo, "bpfi": bpfo + 2}).verdict.grade != "fault"


def test_rpm_given_as_hz_is_an_error(faulty):
    with pytest.raises(InputError, match="shaft_rpm"):
        faulty.misstated(60).diagnose()


def test_a_fault_line_at_120_hz_is_not_erased(cases):
    case, factor = cases["cwru_130"], 120 / 107.63
    moved = replace(case.misstated(factor), rate_hz=case.rate_hz * factor)
    assert finding(moved.diagnose()) == ("suspect", "fault_or_mains")


@without_nmf_bands()
def test_a_run_to_failure_is_flagged_from_its_onset_on(cases):
    earlier, directions = [], {}
    for name, case in sorted(cases.items()):
        if case.rig == "ims":
            spec = {"analysis": "bearing", "shaft_hz": case.shaft_hz, "orders": case.orders}
            done = analyze(spec, Input(case.x, ReadOptions(rate_hz=case.rate_hz)), *earlier)
            earlier.append(Input(done.as_input(), role="reference"))
            trend = done.outcome.result.trend
            directions[int(name[-3:])] = trend and trend.direction
    assert directions.pop(10) is None
    assert directions == {n: "rising" if n >= 535 else "steady" for n in directions}
    assert len(directions) == 10
    assert (trend.changes[0].indicator, trend.changes[0].direction) == ("rms", "rising")
