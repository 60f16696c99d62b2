"""A small run of every analysis, on generated recordings whose names try to be markup."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import pytest

from sigfactor.recording import Channel, Event, Recording, Stream
from sigfactor.runner import Input, analyze
from sigfactor.simulate.emg import both_legs, walking_emg
from sigfactor.simulate.fmri import task_scan
from sigfactor.simulate.impulses import RATE_HZ, impulse_train
from sigfactor.simulate.mixtures import blinking_eeg
from sigfactor.simulate.shifts import delayed_muscles
from sigfactor.simulate.vibration import ORDERS_6205, Machine
from tests.support.emg import as_reference, synergies
from tests.support.reports import AWKWARD, recording_of


def _renamed(recording):
    stream = recording.stream()
    names = [*AWKWARD, *stream.names[len(AWKWARD) :]]
    channels = tuple(Channel(name, "uV") for name in names)
    return replace(recording, streams=(replace(stream, channels=channels),))


@cache
def _walker(person):
    return synergies(_renamed(walking_emg(seconds=7, person=person, seed=person).recording))


def _inspect():
    data = np.random.default_rng(0).normal(size=(8, 3000))
    return analyze({"analysis": "inspect"}, recording_of(data, events=(Event(1, AWKWARD[0]),)))


def _synergies():
    legs = both_legs(walking_emg(side="left"), walking_emg(side="right", merged=(0, 1), seed=1))
    shift = {"model": "trial", "permutations": 0}
    return synergies(legs, validate=True, permutations=19, bootstraps=20, shift=shift)


def _bearing():
    bearings = [{"name": AWKWARD[0] + AWKWARD[3], "orders": ORDERS_6205}]
    spec = {"analysis": "bearing", "shaft_hz": 24.6, "bearings": bearings}
    earlier = []
    for day, size in enumerate((0, 0, 2)):
        machine = Machine(seed=day)
        x = machine.healthy() + machine.fault("inner", size)
        stream = Stream(x[None], (Channel(AWKWARD[1], "g"),), machine.rate_hz)
        when = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(days=day)
        run = analyze(spec, Recording("test", (stream,)), *earlier, measured_at=when)
        earlier.append(as_reference(run))
    return run


def _ica():
    spec = {"analysis": "ica", "remove": [0], "correlate_with": [0]}
    return analyze(spec, _renamed(blinking_eeg(8, 30)[0]))


def _fmri():
    scan = task_scan((16, 18, 10), 100)
    names = dict(zip(scan.maps, (AWKWARD[0] + AWKWARD[3], AWKWARD[1]), strict=True))
    events = tuple(replace(event, label=names[event.label]) for event in scan.events)
    return analyze({"analysis": "fmri", "components": 8}, replace(scan.recording(), events=events))


def _envelopes():
    return recording_of(delayed_muscles(muscles=8, samples=1500).trials[0])


_RUNS = {
    "inspect": _inspect,
    "nmf": lambda: analyze({"analysis": "nmf", "starts": 2}, _envelopes()),
    "shift_nmf": lambda: analyze(
        {"analysis": "shift_nmf", "rank": 3, "starts": 2, "permutations": 0}, _envelopes()
    ),
    "robust_nmf": lambda: analyze(
        {"analysis": "robust_nmf"}, recording_of(np.atleast_2d(impulse_train()), RATE_HZ)
    ),
    "ica": _ica,
    "synergies": _synergies,
    "cohort": lambda: analyze({"analysis": "cohort"}, *(_walker(n).as_input() for n in range(3))),
    "compare": lambda: analyze(
        {"analysis": "compare"},
        _walker(3).as_input(),
        Input(_run("cohort").as_input(), role="reference"),
    ),
    "bearing": _bearing,
    "fmri": _fmri,
}


@cache
def _run(analysis):
    return _RUNS[analysis]()


@pytest.fixture(scope="session")
def run_of():
    """Gives the run of an analysis, by name."""
    return _run
