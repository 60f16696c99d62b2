"""Diagnoses a simulated machine."""

from unittest import mock

import numpy as np

from sigfactor.analyses.bearing.views import Scope
from sigfactor.readers.options import ReadOptions
from sigfactor.recording import Channel, Recording, Stream
from sigfactor.runner import Input, analyze


def run(machine, x, *references, unit=None, measured_at=None, **spec):
    """`x` is one signal, or signals by name. A spec field given as None is left out."""
    spec = {"shaft_hz": machine.shaft_hz, "orders": dict(machine.orders), **spec}
    if isinstance(x, dict):
        stream = Stream(np.array(list(x.values())), tuple(map(Channel, x)), machine.rate_hz)
        x = Recording("array", (stream,))
    return analyze(
        {
            "analysis": "bearing",
            **{name: value for name, value in spec.items() if value is not None},
        },
        Input(x, ReadOptions(rate_hz=machine.rate_hz, unit=unit)),
        *(Input(earlier.as_input(), role="reference") for earlier in references),
        measured_at=measured_at,
    )


def diagnose(machine, x, *references, **spec):
    return run(machine, x, *references, **spec).outcome.result


def _no_factors(scope, x):
    return None


def without_nmf_bands():
    """A context that spares the third of a job that only the figures need."""
    return mock.patch.object(Scope, "factorise", _no_factors)


def finding(result):
    """The grade, with the part or else the reason."""
    return result.verdict.grade, result.verdict.type or result.verdict.reason


def codes(done):
    return [notice.code for notice in done.warnings]
