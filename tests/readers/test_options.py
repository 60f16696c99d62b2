import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigfactor.readers.names import unique_names
from sigfactor.recording import Channel, Event, Gap, Recording, Stream

NAMES = ["Delt_ant.EMG1", "Pec.IM EMG1", "Sensor 2: EMG 2", "TA [uV]", "G*", "GM", "R.RF", "L.RF"]
DATA = np.random.default_rng(0).normal(size=(8, 100))
STREAM = Stream(DATA, tuple(Channel(name, "V") for name in NAMES), 100.0, 2.0, (Gap(40, 10),))
RECORDING = Recording("made", (STREAM,), (Event(2.1, "a"), Event(2.6, "b"), Event(3.0, "c")))
MIXED = Recording("made", (STREAM, Stream(DATA[:1, :10], (Channel("ACC"),), 10.0, 2.0)))


@pytest.mark.parametrize(
    ("wanted", "rows"),
    [
        (["gm", "DELT_ANT.emg1"], [5, 0]),
        (["emg1"], [0]),
        (["pec", "EMG 2"], [1, 2]),
        (["ta [uv]"], [3]),
        (["TA"], [3]),
        (["G*"], [4]),
        (["g?"], [4, 5]),
        (["R*"], [6]),
        (["RF"], [6, 7]),
        (["IM*"], [1]),
        ([7, 0, "L.RF"], [7, 0]),
    ],
    ids=str,
)
def test_channels_are_found_and_keep_the_callers_order(read, wanted, rows):
    stream = read(RECORDING, channels=wanted).stream()

    assert stream.names == [NAMES[row] for row in rows]
    np.testing.assert_array_equal(stream.data, DATA[rows])


@pytest.mark.parametrize("wanted", ["SOL", 8, "[", "z*"])
def test_a_channel_that_matches_nothing_is_refused_with_the_names(refusal, wanted):
    message = refusal(RECORDING, channels=["GM", wanted])

    assert message.startswith("channel_not_found")
    assert ", ".join(NAMES) in message


def test_rename_comes_before_channels_and_may_swap(read):
    rename = {"emg1": "L_TA", "R.RF": "L.RF", "L.RF": "R.RF"}

    stream = read(RECORDING, rename=rename, channels=["l_*", "L.RF"]).stream()

    np.testing.assert_array_equal(stream.data, DATA[[0, 6]])


@pytest.mark.parametrize("rename", [{"RF": "x"}, {"TA": "GM"}])
def test_a_rename_must_leave_every_channel_its_own_name(refusal, rename):
    assert refusal(RECORDING, rename=rename).startswith("invalid_rename")


@given(st.lists(st.sampled_from(["", "a", "a_2", "a_3", "ch1", "b"])))
def test_names_come_out_unique_and_lone_ones_unchanged(names):
    unique = unique_names(names)

    assert len(set(unique)) == len(names)
    assert all(unique[names.index(name)] == name for name in names if name.startswith("a"))


@given(st.integers(0, 39), st.integers(1, 100))
def test_a_window_keeps_each_samples_time(read, first, length):
    start_s, end_s = 2 + first / 100, 2 + (first + length) / 100
    times = STREAM.times_s()
    inside = (times > start_s - 1e-9) & (times < end_s - 1e-9)

    recording = read(RECORDING, start_s=start_s, end_s=end_s)

    np.testing.assert_array_equal(recording.stream().data, DATA[:, inside])
    np.testing.assert_allclose(recording.stream().times_s(), times[inside])
    assert bool(recording.warnings) == bool(recording.stream().gaps)


def test_a_window_drops_the_events_outside_it(read):
    assert read(RECORDING, start_s=2.45).events == RECORDING.events[1:]
    assert read(RECORDING, start_s=2.45).stream().start_s == 2.5


def test_a_window_needs_samples_and_a_rate(refusal):
    assert "from 2 s to 3.09 s" in refusal(RECORDING, end_s=1)
    assert refusal(DATA, start_s=1).startswith("rate_required")


def test_a_delay_moves_the_samples_but_not_the_events(read):
    recording = read(RECORDING, delay_ms=50, start_s=2.0)

    np.testing.assert_array_equal(recording.stream().data, DATA[:, 5:])
    assert recording.events == RECORDING.events


def test_scale_and_unit_leave_the_source_alone(read):
    source = DATA.astype(np.float32)

    stream = read(source, scale=1000, unit="mV").stream()

    assert (stream.data.dtype, stream.channels[0].unit) == (np.float32, "mV")
    np.testing.assert_array_equal(stream.data, source * 1000)
    assert read(RECORDING, scale=1000).stream().channels[0].unit is None


def test_options_serve_each_stream_on_its_own_clock(read, refusal):
    assert [stream.samples for stream in read(MIXED, end_s=2.3).streams] == [30, 3]
    assert read(MIXED, channels=[8], rate_hz=10).stream().names == ["ACC"]
    assert refusal(MIXED, rate_hz=100).startswith("mixed_rates")
