"""Which muscle is on which side, and whose events cut it."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigfactor.analyses.synergies.sides import key_of, read_sides
from sigfactor.simulate.emg import both_legs, walking_emg
from tests.support.emg import altered, codes, only_group, reasons, refusal, synergies

LEFT, RIGHT = (walking_emg(seconds=6, seed=i, side=x) for i, x in enumerate(["left", "right"]))
BOTH = both_legs(LEFT, RIGHT)
NUMBERED = altered(BOTH, names=[f"EMG{i:02}" for i in range(24)])
UNSIDED = [replace(event, side=None) for event in BOTH.events]
MUSCLES = ["TA", "RF", "LG", "VL", "Gastroc_L", "Sol"]
FORMS = [
    ("L_{}", "R_{}"),
    ("{}_l", "{}_r"),
    ("L.{}", "R.{}"),
    ("Left {}", "Right {}"),
    ("Left{}", "Right{}"),
    ("{} (left)", "{} (right)"),
    ("{} (L)", "{} (R)"),
    ("LT{}", "RT{}"),
    ("{} LT", "{} RT"),
    ("L{}", "R{}"),
    ("Voltage.L{}", "Voltage.R{}"),
    ("L {}: EMG 1", "R {}: EMG 9"),
    ("{} links", "{} rechts"),
    ("左{}", "右{}"),
]


@pytest.mark.parametrize("forms", FORMS, ids=lambda forms: forms[0])
@given(order=st.permutations(range(12)), dead=st.integers(0, 1))
def test_the_usual_forms_give_the_side_and_the_bare_name(forms, order, dead):
    truth = [(side, name) for side in ("left", "right") for name in MUSCLES]
    truth = [truth[index] for index in order[dead:]]

    labels = read_sides([forms[side == "right"].format(name) for side, name in truth])

    assert [(x.side, key_of(x.bare)) for x in labels] == [(s, key_of(n)) for s, n in truth]


@pytest.mark.parametrize(
    "names",
    [
        ["RF", "LG", "MG", "TA", "LH", "RA"],
        ["RF", "RA", "RHO"],
        ["Gastroc_L", "Gastroc_M", "Ham_L", "Ham_M", "Vastus_L", "TA"],
        ["ES_L1", "ES_L3", "ES_L5"],
        ["Lat", "Rect fem", "Long head", "Rhomboid", "Levator"],
        ["VL", "GL", "PL", "FL", "SOL"],
        ["ECR", "FCR", "FPL", "APL", "BR", "EPL"],
    ],
)
def test_a_letter_that_only_looks_like_a_side_is_none(names):
    assert {label.side for label in read_sides(names)} == {None}


def test_a_glued_letter_counts_in_pairs_or_on_every_name():
    def sides(names, lost=()):
        return "".join((label.side or "-")[0] for label in read_sides(names.split(), lost))

    assert sides("LTA LSOL LGM") == "lll"
    assert sides("LTA RTA LSOL RSOL LGM RGM RA Rectus") == "lrlrlr--"
    assert sides("lta rta lsol rsol lgm", lost=["rgm"]) == "lrlrl"


def test_each_side_is_cut_at_its_own_strikes():
    result = synergies(BOTH).outcome.result

    left, right = result.groups
    assert (left.name, left.muscles) == ("left", LEFT.recording.stream().names)
    assert (right.name, right.cycles) == ("right", len(RIGHT.foot_strikes_s) - 1)
    for group in (left, right):
        assert group.timing.centre_percent == pytest.approx([10, 42, 66, 89], abs=1)
    assert result.symmetry.similarity > 0.99
    assert min(match.activation_r for match in result.symmetry.matches) > 0.98


def test_an_affected_side_shows_in_the_symmetry_on_the_shared_muscles():
    affected = walking_emg(seconds=6, side="right", merged=(0, 1))

    result = synergies(altered(both_legs(LEFT, affected), rows=range(1, 24))).outcome.result

    assert [group.rank for group in result.groups] == [4, 3]
    assert (result.symmetry.refitted, len(result.symmetry.muscles)) == (True, 11)
    assert result.symmetry.tvaf1_difference < -0.15


def test_numbered_muscles_are_not_given_a_side_until_the_caller_does():
    unknown = synergies(NUMBERED)
    given = synergies(NUMBERED, sides={"left": ["emg0*", "EMG10"], "right": ["EMG1[2-9]", "EMG2*"]})

    (group,) = unknown.outcome.result.groups
    assert (group.name, group.cycles) == ("all", 0)
    assert "sides_unclear" in codes(unknown)
    assert [(g.name, len(g.muscles)) for g in given.outcome.result.groups] == [
        ("left", 11),
        ("right", 12),
    ]
    assert reasons(given) == {"EMG11": "no_side"}


def test_both_sides_can_be_fitted_together():
    group = only_group(BOTH, sides="none", cycle_side="right")

    assert (len(group.muscles), group.cycles) == (24, len(RIGHT.foot_strikes_s) - 1)


def test_a_muscle_with_no_side_and_a_lone_one_are_left_out():
    names = [*BOTH.stream().names[:-1], "rectus_abdominis"]

    assert reasons(synergies(altered(BOTH, names=names))) == {"rectus_abdominis": "no_side"}
    assert reasons(synergies(altered(BOTH, rows=range(13)))) == {"R_gluteus_medius": "no_side"}


@pytest.mark.parametrize(
    ("sides", "code"),
    [
        ({"left": ["nothing"]}, "invalid_sides"),
        ({"left": ["*"], "right": ["EMG00"]}, "invalid_sides"),
        ({"left": ["EMG00"], "right": ["EMG01"]}, "too_few_muscles"),
    ],
)
def test_a_senseless_assignment_is_refused(sides, code):
    assert refusal(synergies, NUMBERED, sides=sides).code == code


def test_two_sides_need_to_know_whose_the_strikes_are():
    source = altered(BOTH, events=[replace(event, side=None) for event in LEFT.recording.events])

    done = synergies(source, cycle_side="left")

    assert refusal(synergies, source).code == "events_without_side"
    assert [g.cycles for g in done.outcome.result.groups] == [len(LEFT.foot_strikes_s) - 1, 0]
    assert "whole_record_used" in codes(done)


def test_the_strikes_of_both_feet_in_one_list_are_not_taken_for_strides():
    error = refusal(synergies, altered(LEFT.recording, events=UNSIDED))

    assert (error.code, "both feet" in error.detail) == ("events_without_side", True)


def test_general_events_are_ignored_beside_those_with_a_side():
    general = [replace(event, time_s=event.time_s + 0.3) for event in UNSIDED]

    result = synergies(altered(BOTH, events=[*BOTH.events, *general])).outcome.result

    assert result == synergies(BOTH).outcome.result
