"""Faults that users have reported in other EMG tools, each from the file to the synergies."""

import numpy as np
import pytest

from sigfactor.simulate.emg import both_legs, walking_emg
from tests.readers.test_c3d import c3d_file
from tests.support.emg import altered, lowest_cosine, only_group, synergies

WALK = walking_emg(seconds=6, seed=2)
RAW = WALK.recording.stream().data
BOTH = both_legs(*(walking_emg(seconds=6, side=side) for side in ("left", "right")))
NAMES = BOTH.stream().names
CENTRES = [10, 42, 66, 89]


@pytest.fixture
def groups_of(tmp_path):
    """Saves BOTH as a C3D, and analyses it."""

    def analyse(first_frame=1, names=NAMES, contexts=True):
        times = [divmod(event.time_s + (first_frame - 1) / 100, 60) for event in BOTH.events]
        sides = [event.side.title() for event in BOTH.events]
        labels = [event.label for event in BOTH.events]
        events = {"EVENT_LABELS": labels, "EVENT_CONTEXTS": sides}
        if not contexts:
            events = {
                "EVENT_LABELS": [
                    s[0] + ("TO" if "Off" in x else "HS")
                    for s, x in zip(sides, labels, strict=True)
                ]
            }
        path = tmp_path / "walk.c3d"
        parameters = {
            "ANALOG_LABELS": names,
            "EVENT_USED": len(times),
            "EVENT_TIMES": times,
            **events,
        }
        path.write_bytes(
            c3d_file(BOTH.stream().data, per_frame=10, first=first_frame, **parameters)
        )
        groups = synergies(path).outcome.result.groups
        assert [(group.name, group.left_out) for group in groups] == [("left", []), ("right", [])]
        for group in groups:
            assert group.cycles >= 4
            assert group.timing.centre_percent == pytest.approx(CENTRES, abs=1)
        return groups

    return analyse


def test_a_trial_at_half_the_effort_has_half_the_activations():
    """rcnl-org/nmsm-core 240."""
    H = synergies(WALK.recording, altered(WALK.recording, data=RAW / 2)).outcome.arrays["all_H"]

    full, half = np.split(H, 2, axis=1)

    np.testing.assert_allclose(half, full / 2, atol=0.005)


def test_an_envelope_keeps_no_offset_and_its_ends_are_level():
    """rcnl-org/nmsm-core 241."""
    x = RAW + 5000
    x[:, 0] += 0.3 * RAW.std(axis=1)

    V = synergies(altered(WALK.recording, data=x), cycles="none").outcome.arrays["all_envelopes"]

    quiet_ends = V[:, [0, -1]][(WALK.weights @ WALK.activations)[:, [0, -1]] < 0.005]
    assert np.quantile(V, 0.1, axis=1).max() < 0.04
    assert quiet_ends.max() < 0.08


def test_events_after_the_first_minute_are_not_a_minute_early(groups_of):
    """pyomeca/ezc3d 295."""
    assert [g.cycles for g in groups_of(first_frame=5701)] == [g.cycles for g in groups_of()]


def test_events_stay_in_step_when_the_first_frame_is_not_1(groups_of):
    """pyomeca/ezc3d 224."""
    assert groups_of(first_frame=38)[0].tvaf1 == pytest.approx(groups_of()[0].tvaf1, abs=1e-4)


def test_labels_with_colons_and_dots_stay_whole(groups_of):
    """pyomeca/pyomeca 131."""
    names = [f"{name}: EMG.A {index}" for index, name in enumerate(NAMES)]

    left, right = groups_of(names=names)

    assert left.muscles + right.muscles == names
    assert left.bare_muscles == right.bare_muscles


def test_events_with_no_context_take_their_side_from_the_label(groups_of):
    """u0078867/ulema-ul-analyzer 18."""
    assert groups_of(contexts=False) == groups_of()


@pytest.mark.parametrize("cycles", ["join", "none"])
@pytest.mark.parametrize("samples", [10, 200])
def test_a_dropout_neither_fails_the_job_nor_counts_as_rest(samples, cycles):
    """scikit-learn/scikit-learn 8447."""
    x, peak = RAW.copy(), int(np.argmax(WALK.activations[1, :3000]))
    x[3, peak - samples // 2 : peak + samples // 2] = np.nan

    group = only_group(altered(WALK.recording, data=x), cycles=cycles, validate=True, bootstraps=20)

    assert lowest_cosine(group.weights, WALK.weights) > 0.98
    assert group.muscle_vaf[3] > 0.97
    assert group.validation.passed
