"""Simulated walks to alter, and short ways to analyse them."""

from dataclasses import replace

import numpy as np
import pytest

from sigfactor.errors import InputError
from sigfactor.recording import Channel, Recording
from sigfactor.runner import Input, analyze

QUICK = {"analysis": "synergies", "starts": 3, "max_rank": 5, "validate": False}


def synergies(*sources, **spec):
    return analyze(QUICK | spec, *sources)


def only_group(*sources, **spec):
    (group,) = synergies(*sources, **spec).outcome.result.groups
    return group


def as_reference(run):
    return Input(run.as_input(), role="reference")


def altered(recording, *, data=None, names=None, events=None, rows=None, unit="uV", **fields):
    stream = recording.stream()
    stream = replace(stream, data=stream.data if data is None else data, **fields)
    stream = replace(stream, channels=tuple(Channel(x, unit) for x in names or stream.names))
    stream = stream if rows is None else stream.take(list(rows))
    return Recording("test", (stream,), recording.events if events is None else tuple(events))


def codes(run):
    return {warning.code for warning in run.warnings}


def reasons(run):
    return {item.channel: item.reason for item in run.outcome.result.excluded}


def refusal(action, *sources, **spec):
    with pytest.raises(InputError) as caught:
        action(*sources, **spec)
    return caught.value


def lowest_cosine(weights, planted):
    return (np.transpose(weights) @ planted).max(axis=0).min()
