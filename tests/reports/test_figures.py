"""No result breaks a figure, or pushes its text off the edge."""

from dataclasses import replace

import numpy as np
import pytest

from sigfactor.catalog import ANALYSES
from sigfactor.readers.options import ReadOptions
from sigfactor.recording import Gap
from sigfactor.runner import Input, analyze
from sigfactor.simulate.emg import both_legs, walking_emg
from sigfactor.simulate.fmri import task_scan
from sigfactor.simulate.mixtures import ideal_mixture
from sigfactor.simulate.vibration import ORDERS_6205, Machine
from tests.support.emg import altered, as_reference, synergies
from tests.support.reports import cut_off, drawn, outline, recording_of

pytestmark = pytest.mark.filterwarnings("error")


def matrix(channels, samples):
    return np.random.default_rng(0).random((channels, samples))


def with_holes(data):
    data = data.copy()
    data[:, 50:70], data[1, ::3], data[2], data[3] = np.nan, np.nan, 0, np.nan
    return data


def walk(**changes):
    return walking_emg(seconds=7, **changes).recording


def spoilt_walk():
    data = walk().stream().data.copy()
    data[0], data[5, 3000:3400] = 0, np.nan
    data[1] = np.random.default_rng(0).normal(0, 5, data.shape[1])
    return synergies(altered(walk(), data=data))


def lopsided():
    legs = both_legs(walking_emg(seconds=6, side="left"), walking_emg(seconds=6, side="right"))
    return synergies(altered(legs, rows=range(20), events=()), rank=3)


def bearing(signal, machine=None, **spec):
    machine = machine or Machine(seconds=1.5)
    given = Input(signal(machine), ReadOptions(rate_hz=machine.rate_hz))
    return analyze({"analysis": "bearing", **spec}, given)


def nmf(data, **spec):
    return analyze({"analysis": "nmf", "starts": 1, "max_iter": 20, **spec}, data)


def gapped():
    recording = recording_of(with_holes(matrix(40, 500)))
    stream = replace(recording.stream(), gaps=(Gap(200, 300),))
    return analyze({"analysis": "inspect"}, replace(recording, streams=(stream,)))


CASES = {
    "inspect with holes and a gap": gapped,
    "inspect of one sample": lambda: analyze({"analysis": "inspect"}, np.ones(1)),
    "inspect of an image": lambda: analyze(
        {"analysis": "inspect"}, task_scan((8, 8, 4)).recording()
    ),
    "nmf of many channels at a high rank": lambda: nmf(recording_of(matrix(500, 60)), rank=40),
    "nmf with holes": lambda: nmf(recording_of(with_holes(matrix(8, 200)) * 1e-30), rank=2),
    "nmf under a reference": lambda: analyze(
        {"analysis": "nmf"}, matrix(5, 90), as_reference(nmf(matrix(5, 80), rank=2))
    ),
    "nmf of one channel": lambda: nmf(matrix(1, 3)),
    "robust_nmf of a matrix": lambda: analyze(
        {"analysis": "robust_nmf", "iterations": 1}, recording_of(with_holes(matrix(12, 200)))
    ),
    "robust_nmf of noise with no rate": lambda: analyze(
        {"analysis": "robust_nmf", "rank": 1}, matrix(1, 4000)[0]
    ),
    "synergies with a dead muscle and a dropout": spoilt_walk,
    "synergies of sides that differ, with no events": lopsided,
    "synergies of two trials, averaged": lambda: synergies(walk(), walk(seed=1), cycles="average"),
    "synergies of a finished matrix": lambda: synergies(
        walking_emg().weights @ walking_emg().activations[:, ::20], rank=1, validate=True
    ),
    "compare with a visit": lambda: analyze(
        {"analysis": "compare", "min_change": 0.04},
        synergies(walk(merged=(0, 1, 2))).as_input(),
        as_reference(synergies(walk(seed=1))),
    ),
    "bearing with no orders": lambda: bearing(Machine.noise, method="raw"),
    "bearing that has stopped": lambda: bearing(Machine.noise, shaft_hz=0, orders=ORDERS_6205),
    "bearing that speeds up": lambda: bearing(
        lambda machine: machine.healthy() + machine.fault("ball"),
        Machine(profile=lambda share: 0.95 + 0.1 * share),
        shaft_hz=24.6,
        orders=ORDERS_6205,
        method="kurtogram",
    ),
    "ica of one component with no rate": lambda: analyze(
        {"analysis": "ica", "components": 1, "remove": []}, ideal_mixture(3, 500).X
    ),
    "fmri of a flat slab with no task": lambda: analyze(
        {"analysis": "fmri", "components": 7},
        replace(task_scan((40, 14, 3), 60).recording(), events=()),
    ),
}


@pytest.mark.parametrize("analysis", ANALYSES)
def test_awkward_names_stay_inside_every_figure(run_of, analysis):
    assert cut_off(run_of(analysis)) == []


@pytest.mark.parametrize("case", CASES)
def test_an_unusual_result_is_drawn_whole(case):
    run = CASES[case]()

    assert cut_off(run) == []
    assert "None" not in outline(run)["finding"] + outline(run)["methods"]


def test_signals_name_what_was_left_out():
    run = spoilt_walk()
    svg = drawn(run, "figure-signals_0.svg").decode()

    assert "not shown: gluteus_medius." in outline(run)["figures"][-1]["caption"]
    for text in ("out: noise only", "Cycle analysed", "Cycle left out", "Time (s)"):
        assert f"<!-- {text} -->" in svg


def test_an_envelope_spectrum_names_the_fault_lines_and_sidebands(run_of):
    svg = drawn(run_of("bearing"), "figure-envelope.svg").decode()

    for text in (" BPFI", " 2×BPFI", "Sideband, 24.6 Hz apart", f"{24.6 * 5.4152:.1f} Hz"):
        assert f"<!-- {text} -->" in svg
