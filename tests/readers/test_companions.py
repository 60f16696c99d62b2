import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigfactor.errors import InputError
from sigfactor.inputs import Input, gather
from sigfactor.readers.options import ReadOptions
from sigfactor.recording import Event
from tests.readers.writers import workbook

GAIT = (
    Event(1.414, "Foot Strike", "left"),
    Event(2.074, "Foot Off", "left"),
    Event(2.448, "Foot Strike", "right"),
)
CYCLES = tuple(
    Event(time_s, label)
    for time_s, label in zip(
        (1.414, 2.074, 2.448, 3.115, 3.5, 4.2), ("Foot Strike", "Foot Off") * 3, strict=True
    )
)
TASK = (
    Event(0, "visual", None, 30),
    Event(45, "auditory", None, 7.5),
    Event(60, "visual", None, 30),
)
ROWS = [["time_s", "label", "side"], *([str(e.time_s), e.label, e.side] for e in GAIT)]


@pytest.fixture(scope="module")
def beside(tmp_path_factory):
    """Gathers a recording and one companion."""
    path = tmp_path_factory.mktemp("companions") / "blob"

    def gather_with(role, content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        data = Input(np.zeros((2, 9)), ReadOptions(rate_hz=1))
        return gather([data, Input(path, ReadOptions(**options), role)])

    return gather_with


@given(
    separator=st.sampled_from([",", ";", "\t", "|", ", ", "   "]),
    comma=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252", "gbk"]),
    end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    title=st.sampled_from(["", "Gait events\n", "Subject 17\nTrial 2, left first\n\n"]),
    footer=st.sampled_from(["", "End of report\n", "3 events in all\n"]),
    trailing=st.booleans(),
    case=st.sampled_from([str.upper, str.title, str.lower]),
)
def test_an_events_table_reads_the_same_in_any_spelling(
    beside, separator, comma, encoding, end, title, footer, trailing, case
):
    rows = [[case(name) for name in ROWS[0]], *reversed(ROWS[1:])]
    body = "".join(separator.join(row) + separator * trailing + "\n" for row in rows)
    body = body.replace(".", ",") if comma and "," not in separator else body
    text = (title + body + footer).replace("\n", end)

    assert beside("events", text.encode(encoding)).recordings[0].events == GAIT


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1.414,Foot Strike,left\n2.074,Foot Off,L\n2.448,Foot Strike,R", GAIT),
        ("side;event;time\n;;[ms]\nl;Foot Strike;1414\nl;Foot Off;2074\nr;Foot Strike;2448", GAIT),
        (
            "Events\n100\nSubject,Context,Name,Time (s),Description\nP1,Left,Foot Strike,1.414,x\n"
            "P1,Left,Foot Off,2.074,x\nP1,Right,Foot Strike,2.448,x\n",
            GAIT,
        ),
        ("cycle,side,Foot Strike,Foot Off\n1,left,1.414,2.074\n2,right,2.448,\n", GAIT),
        ("time,1.414,2.074,2.448\nlabel,Foot Strike,Foot Off,Foot Strike\nside,l,l,r\n", GAIT),
        (workbook(Events=[ROWS[0], *([e.time_s, e.label, e.side] for e in GAIT)]), GAIT),
        (gzip.compress("\n".join(map(",".join, ROWS)).encode()), GAIT),
        ('"V1","V2"\n1.414,2.074\n2.448,3.115\n3.5,4.2\n', CYCLES),
        ('"V1" "V2"\n"1" 1.414 2.074\n"2" 2.448 3.115\n"3" 3.5 4.2\n', CYCLES),
        (",0,1\n0,1.414,2.074\n1,2.448,3.115\n2,3.5,4.2\n", CYCLES),
        ("1,414;2,074\n2,448;3,115\n3,5;4,2\n", CYCLES),
        ("Trial 4\n1.414 2.074\n2.448 3.115\n3.5 4.2\n", CYCLES),
        ("Foot Strike (ms),Foot Off (ms)\n1414,2074\n2448,3115\n3500,4200\nMean,3129\n", CYCLES),
        ("Foot Strike,1.414,2.448,3.5\nFoot Off,2.074,3.115,4.2\n", CYCLES),
        ("LHS,RHS\n1,1.5\n", (Event(1, "LHS", "left"), Event(1.5, "RHS", "right"))),
        (
            "onset\tduration\ttrial_type\tresponse_time\n0\t30\tvisual\tn/a\n"
            "45\t7.5\tauditory\t0.4\n60\t30\tvisual\t0.5\n",
            TASK,
        ),
        ("onset_ms,duration,condition\n0,3e4,visual\n45e3,7500,auditory\n6e4,3e4,visual\n", TASK),
        ("start,end,condition\n0,30,visual\n45,52.5,auditory\n60,90,visual\n", TASK),
        ("V2,V1\n2.074,１.414\n3.115,2.448\n4.2,3.5\n", CYCLES),
        ("Foot Strike,comment\n1.414,good\n", CYCLES[:1]),
        ("0 30 visual\n45 7.5 auditory\n60 30 visual\n", TASK),
        ("0 30 1\n60 30 1\n", (Event(0, "event", None, 30), Event(60, "event", None, 30))),
        ("onset\tduration\ttrial_type\n2\tn/a\t1\n", (Event(2, "1"),)),
        ("time,label\n01:02.5,go\n", (Event(62.5, "go"),)),
    ],
    # A gzip holds the time, and every test process must arrive at the same ids.
    ids=lambda value: "bytes" if isinstance(value, bytes) else repr(value)[:30],
)
def test_each_shape_of_events_table_gives_its_events(beside, content, expected):
    gathered = beside("events", content)

    assert gathered.recordings[0].events == expected
    assert not gathered.warnings


def test_an_event_with_no_time_is_reported(beside):
    gathered = beside("events", "time_s,label\nn/a,a\n2.0,b\n")

    assert gathered.recordings[0].events == (Event(2, "b"),)
    assert [notice.code for notice in gathered.warnings] == ["timeless_events"]


def test_columns_of_unknown_phases_are_strike_and_off_with_a_warning(beside):
    gathered = beside("events", "a,b\n1.414,2.074\n2.448,3.115\n3.5,4.2\n")

    assert gathered.recordings[0].events == CYCLES
    assert [notice.code for notice in gathered.warnings] == ["events_assumed"]


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ("time_s,label\n1.0,a\n2.O,b\n3.0,c\n", "text_in_numbers", "Line 3"),
        ("time_s,label\n1.0,a\n2.0,b\n3.O,c\n", "text_in_numbers", "Line 4"),
        ("time_s,label\nabout 1,a\n2.0,b\n3.0,c\n", "text_in_numbers", "Line 2"),
        ("V1,V2\n#VALUE!,2.1\n2.5,3.1\n3.5,4.2\n", "text_in_numbers", "Line 2"),
        ("V1,V2\n1.5,2.1\n2.5,3.1\nca. 3.5,4.2\n", "text_in_numbers", "Line 4"),
        ("time_s,label\n1,5,a\n3,5,b\n", "ragged_table", "Line 2"),
        ("frame,label\n100,a\n200,b\n", "invalid_events", "no column holds times"),
        ("strike (frame),off (frame)\n100,160\n", "invalid_events", "frames"),
        ("time_s,label\n", "invalid_events", "no row"),
        ("onset,duration\n1,-2\n", "invalid_events", "negative"),
    ],
)
def test_a_bad_events_table_names_its_fault(beside, content, code, words):
    with pytest.raises(InputError, match=words) as caught:
        beside("events", content)

    assert caught.value.code == code


@given(st.text("0123456789.,;\t \n-:timelabsd_", max_size=60))
def test_no_events_table_raises_anything_but_our_own_error(beside, text):
    try:
        events = beside("events", text).recordings[0].events
    except InputError:
        return
    assert sorted(events, key=lambda event: event.time_s) == list(events)


def test_confounds_have_a_channel_for_each_column_whatever_the_shape(beside):
    text = "time\ttrans_x\tfd\tspike\n0\t0.1\tn/a\t0\n1\t0.2\t0.5\t0\n2\t0.3\t0.25\t1\n"

    stream = beside("confounds", text).companions[0].confounds.stream()

    assert stream.names == ["time", "trans_x", "fd", "spike"]
    np.testing.assert_array_equal(stream.data[2], [np.nan, 0.5, 0.25])


@pytest.mark.parametrize("volumes", [4, 6, 40])
def test_a_motion_file_with_no_header_keeps_its_drifting_first_column(beside, volumes):
    motion = np.random.default_rng(0).normal(size=(volumes, 6))
    motion[:, 0] = np.arange(volumes) / 100
    text = "".join("  ".join(map(repr, row)) + "  \n" for row in motion.tolist())

    stream = beside("confounds", text).companions[0].confounds.stream()

    np.testing.assert_array_equal(stream.data, motion.T)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_sidecar_is_a_json_object(beside, encoding):
    content = '{\n "RepetitionTime": 2.5\n}'.encode(encoding)

    assert beside("sidecar", content).companions[0].sidecar == {"RepetitionTime": 2.5}


@pytest.mark.parametrize("content", ["[1, 2]", "TR=2", '{"a": ', "[" * 300])
def test_anything_else_is_no_sidecar(beside, content):
    with pytest.raises(InputError, match=r"JSON|nests"):
        beside("sidecar", content)


def events_of(source, data_options=None, **options):
    """Beside a minute at 250 Hz."""
    data = Input(np.zeros((2, 15_000)), ReadOptions(rate_hz=250, **data_options or {}))
    return gather([data, Input(source, ReadOptions(**options), "events")]).recordings[0].events


@pytest.mark.parametrize(
    "text",
    [
        "  500   0   1\n 4200   0   2\n 9000   0   1\n",
        "500 2.000 0 1\n4200 16.800 0 2\n9000 36.000 0 1\n",
        "latency,type\n500,go\n4200,stop\n9000,go\n",
    ],
    ids=["MNE", "older MNE", "EEGLAB"],
)
@pytest.mark.parametrize("data_options", [{}, {"end_s": 3}], ids=["whole", "cropped"])
def test_events_that_count_samples_are_not_taken_for_seconds(tmp_path, text, data_options):
    (path := tmp_path / "blob").write_text(text)

    with pytest.raises(InputError, match="count samples, as in an events file of MNE"):
        events_of(path, data_options)


def test_an_array_of_mne_events_is_not_taken_for_seconds():
    with pytest.raises(InputError, match="count samples"):
        events_of(np.array([[500, 0, 1], [4200, 0, 2]]))


def test_whole_numbers_are_times_if_they_fit_the_recording_or_have_a_unit():
    impulses = np.array([[1, 0, 1], [30, 0, 1], [55, 0, 1]])

    assert [event.time_s for event in events_of(impulses)] == [1, 30, 55]
    assert [event.time_s for event in events_of(impulses, {"end_s": 2})] == [1]
    assert [event.time_s for event in events_of(impulses * 1000, unit="ms")] == [1, 30, 55]
