"""A recording that is written out reads back as it was."""

import io
from dataclasses import replace

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigfactor.recording import Channel, Event, Gap, Recording, Stream
from sigfactor.reports.signal_files import recording_file
from tests.readers.writers import NAMES, SAMPLES, written

CHANNELS = tuple(Channel(name, "uV") for name in NAMES)


class Unseekable(io.RawIOBase):
    def __init__(self):
        self.content = bytearray()

    def writable(self):
        return True

    def write(self, part):
        self.content += part
        return len(part)


def saved(recording):
    extension, file = recording_file(recording)
    with io.BufferedWriter(sink := Unseekable()) as stream:
        file.write(stream)
    return extension, bytes(sink.content)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("edf", "edf"), ("bdf", "bdf"), ("brainvision", "bdf"), ("eeglab", "bdf"), ("fif", "bdf"),
        ("wav", "wav"), ("csv", "csv"), ("xlsx", "csv"), ("tdms", "csv"), ("npz", "npy"),
    ],
)  # fmt: skip
def test_each_input_comes_back_in_a_format_of_its_kind(read, form, expected):
    recording = read(written(form))

    extension, content = saved(recording)

    back = read(content)
    assert (extension, back.events, back.warnings) == (expected, recording.events, ())
    np.testing.assert_allclose(back.stream().data, SAMPLES, rtol=0, atol=4e-5)
    if extension != "npy":
        names = [name.partition(" [")[0] for name in back.stream().names]
        assert (names, back.stream().rate_hz) == (recording.stream().names, 250)


def test_a_table_states_each_unit_once(read):
    channels = (Channel("TA", "uV"), Channel("Fz (N)", "N"), Channel("V", "V"), Channel("x"))

    back = read(saved(Recording("c3d", (Stream(SAMPLES, channels, 250),)))[1]).stream()

    assert back.names == ["TA [uV]", "Fz (N)", "V [V]", "x"]
    assert [channel.unit for channel in back.channels] == ["uV", "N", "V", None]


@given(
    rate_hz=st.sampled_from([0.5, 100, 256, 1000, 1259.259, 600.614990234375, 2048, 44_100]),
    samples=st.integers(1, 5000),
    size=st.sampled_from([1e-13, 1e-5, 1, 1e3, 1e9]),
)
def test_any_rate_length_and_size_fits_a_bdf(read, rate_hz, samples, size):
    data = np.random.default_rng(samples).normal(size=(1, samples)) * size
    recording = Recording("fif", (Stream(data, (Channel("a", "V"),), rate_hz),))

    back = read(saved(recording)[1])

    stream = back.stream()
    unit = stream.channels[0].unit[:-1]
    factor = {"": 1, "u": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}.get(unit) or float(unit)
    np.testing.assert_allclose(stream.data[:, :samples] * factor, data, rtol=0, atol=size * 1e-5)
    assert stream.rate_hz == pytest.approx(rate_hz, rel=1e-7)
    assert [event.label for event in back.events] == ["BAD_ACQ_SKIP"] * (stream.samples > samples)
    assert stream.gaps == ()


def test_mne_finds_the_triggers_annotations_and_gaps(tmp_path):
    status = np.zeros((1, 500))
    status[0, 40:50] = 7
    channels = (*CHANNELS, Channel("Status", None, "trigger"))
    stream = Stream(np.vstack([SAMPLES, status]), channels, 250, 10, (Gap(250, 500),))
    events = (Event(10.5, "before"), Event(13.5, "after", None, 0.2))
    (path := tmp_path / "x.bdf").write_bytes(saved(Recording("bdf", (stream,), events))[1])

    raw = mne.io.read_raw_bdf(path, verbose="error")

    np.testing.assert_allclose(raw.get_data(NAMES) * 1e6, SAMPLES, atol=1e-6)
    assert mne.find_events(raw, verbose="error").tolist() == [[40, 0, 7]]
    found = [(note["onset"], note["description"]) for note in raw.annotations]
    assert found == [(0.5, "before"), (1, "BAD boundary"), (1.5, "after")]


@pytest.mark.parametrize("form", ["edf", "text"])
def test_streams_of_different_rates_are_all_kept(read, form):
    fast = Stream(SAMPLES, CHANNELS, 250)
    slow = Stream(SAMPLES[:1, :20], (Channel("Température", "°C"),), 10)

    back = read(saved(Recording(form, (fast, slow)))[1])

    assert [(stream.rate_hz, stream.samples) for stream in back.streams] == [(250, 500), (10, 20)]


def test_a_table_keeps_its_gaps_and_missing_samples_and_no_formula(read):
    data = SAMPLES.copy()
    data[1, 7] = np.nan
    stream = Stream(data, (Channel("=SUM(A1)"), *CHANNELS[1:]), 250, 3, (Gap(100, 5),))

    back = read(saved(Recording("text", (stream,)))[1]).stream()

    np.testing.assert_allclose(back.data, data, rtol=1e-8)
    assert (back.start_s, back.gaps, back.names[0]) == (3, stream.gaps, "'=SUM(A1)")
    assert saved(Recording("text", (replace(stream, rate_hz=None),)))[1].count(b"time") == 0
