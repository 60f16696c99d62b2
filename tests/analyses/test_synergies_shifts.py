"""The shifted models, through `synergies`."""

from dataclasses import replace

import numpy as np
import pytest

from sigfactor.simulate.emg import walking_emg
from tests.support.emg import altered, as_reference, codes, only_group, refusal, synergies

WALK = walking_emg(seconds=9, seed=3)
RAW = WALK.recording.stream().data


@pytest.mark.parametrize("cycles", ["join", "average", "none"])
def test_each_muscles_delay_comes_back(cycles):
    delays_ms = np.tile([-35, 0, 35], 4)
    x = np.array(list(map(np.roll, RAW, delays_ms)))
    shift = {"model": "channel", "permutations": 19, "max_shift_ms": 80}

    group = only_group(altered(WALK.recording, data=x), rank=4, cycles=cycles, shift=shift)

    own = np.argmax(group.weights, axis=1)
    found = np.array(group.shift.shifts_ms, float)[np.arange(12), own].reshape(4, 3)
    assert group.shift.vaf > group.shift.plain_vaf + 0.02
    assert np.argmax(group.shift.weights, axis=1).tolist() == own.tolist()
    assert np.diff(found) == pytest.approx(np.full((4, 2), 35), abs=12)
    assert group.shift.shifts_needed or cycles == "average"


def test_a_late_strike_shows_as_an_early_cycle():
    strikes, errors_s = WALK.foot_strikes_s, np.resize([0.04, -0.04, 0.0], len(WALK.foot_strikes_s))
    events = [
        replace(WALK.recording.events[0], label="go", time_s=start + error, duration_s=length)
        for start, error, length in zip(strikes - 0.02, errors_s, np.diff(strikes), strict=False)
    ]
    source, shift = altered(WALK.recording, events=events), {"model": "trial", "permutations": 0}

    group = only_group(source, rank=4, segments={"start": "go"}, shift=shift)

    found = np.mean(np.array(group.shift.shifts_ms, float), axis=1)
    expected = -1000 * errors_s[: group.cycles]
    assert found == pytest.approx(expected - expected.mean(), abs=6)
    assert np.shape(group.shift.gains) == (group.cycles, 4)


def test_a_walk_with_no_delays_needs_no_shifts_and_keeps_its_plain_figures():
    done = synergies(WALK.recording, shift={"permutations": 19})

    (group,) = done.outcome.result.groups
    assert (group.shift.shifts_needed, "shifts_not_needed" in codes(done)) == (False, True)
    assert group.tvaf1 == pytest.approx(only_group(WALK.recording).tvaf1, abs=1e-3)


@pytest.mark.parametrize(
    ("spec", "code"),
    [
        ({"shift": {"max_shift_ms": 400}}, "shift_window_too_long"),
        ({"shift": "trial", "cycles": "none"}, "cycles_required"),
    ],
)
def test_a_shift_that_the_data_cannot_carry_is_refused(spec, code):
    assert refusal(synergies, WALK.recording, **spec).code == code


def test_fixed_weights_cannot_be_shifted():
    reference = as_reference(synergies(WALK.recording))

    assert refusal(synergies, WALK.recording, reference, shift="channel").code == "invalid_inputs"
