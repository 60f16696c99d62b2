import io

import edfio
import mne
import numpy as np
import pytest
from scipy.io import loadmat

from sigfactor.recording import Channel, Event, Gap
from tests.readers import writers
from tests.readers.writers import NAMES, RATE_HZ, SAMPLES, zipped


def codes(recording):
    return [notice.code for notice in recording.warnings]


@pytest.mark.parametrize("bdf", [False, True])
def test_annotations_become_events(read, bdf):
    content = writers.edf(bdf=bdf, annotations=[(1.5, 0.25, "闭眼"), (0.5, None, "Left Foot Off")])

    assert read(content).events == (
        Event(0.5, "Left Foot Off", "left"),
        Event(1.5, "闭眼", None, 0.25),
    )


def test_an_edfs_mixed_rates_are_kept_apart(read, refusal):
    content = writers.edf(more=[edfio.EdfSignal(np.arange(2.0), 1, label="SpO2")])

    assert [(s.rate_hz, s.samples) for s in read(content).streams] == [(RATE_HZ, 500), (1, 2)]
    assert refusal(content, rate_hz=100).startswith("mixed_rates")
    assert read(content, channels=NAMES).stream().rate_hz == RATE_HZ


def test_a_discontinuous_edf_has_a_gap(read):
    content = writers.edf(annotations=[(0.5, None, "go")]).replace(b"+1\x14\x14", b"+4\x14\x14")

    recording = read(content.replace(b"EDF+C", b"EDF+D"))

    assert (recording.stream().gaps, codes(recording)) == ((Gap(250, 750),), ["time_gap"])


def test_a_bdfs_status_keeps_its_codes_whatever_its_range(read):
    status = np.arange(500, dtype=np.int32) - 250
    signal = edfio.BdfSignal.from_digital(status, RATE_HZ, label="Status", physical_range=(-9, 9))

    stream = read(writers.edf(bdf=True, more=[signal])).stream()

    assert stream.channels[-1] == Channel("Status", None, "trigger")
    np.testing.assert_array_equal(stream.data[-1], status)


def test_brainvision_markers_are_events_and_a_new_segment_is_a_gap(read):
    files = writers.brainvision(events=np.array([[125, 3]]))
    files["run.vmrk"] += b"Mk9=New Segment,,301,1,0\n"

    recording = read(zipped({f"day 1/{name}": content for name, content in files.items()}))

    assert (recording.events[0].time_s, recording.events[0].label) == (0.5, "Stimulus/S  3")
    assert (recording.stream().gaps, codes(recording)) == ((Gap(300, 0),), ["time_gap"])
    assert recording.stream().channels[0] == Channel("TA", "uV")


def test_renamed_brainvision_files_still_belong_together(read):
    files = {name.replace("run", "p17"): content for name, content in writers.brainvision().items()}

    assert read(zipped(files)).stream().names == NAMES


def test_a_brainvision_header_opens_nothing_outside_its_zip(refusal, tmp_path):
    files = writers.brainvision()
    (tmp_path / "other.eeg").write_bytes(files["run.eeg"])
    header = files["run.vhdr"].replace(b"=run.eeg", f"={tmp_path}/other.eeg".encode())

    assert refusal(header).startswith("missing_part")
    assert refusal(zipped({"run.vhdr": header})).startswith("missing_part")


def test_an_eeglab_dataset_reads_as_mne_reads_it(read, tmp_path):
    notes = [np.array(["go", "stop"]), np.array([0.5, 1.2]), np.array([0.0, 0.2])]
    (path := tmp_path / "x.set").write_bytes(writers.eeglab(annotations=notes))
    raw = mne.io.read_raw_eeglab(path, verbose="error")

    recording = read(path)

    np.testing.assert_allclose(recording.stream().data, raw.get_data() * 1e6, rtol=1e-6)
    found = [(e.time_s, e.duration_s, e.label) for e in recording.events]
    assert found == [(a["onset"], a["duration"], a["description"]) for a in raw.annotations]


def two_file_dataset(named, version="5"):
    fields = loadmat(io.BytesIO(writers.eeglab()), simplify_cells=True)
    fields = {key: fields[key] for key in ("srate", "nbchan", "pnts")}
    chanlocs = np.array([(name,) for name in NAMES], [("labels", object)])
    event = np.array(
        [("boundary", 100.5, 50.0), ("go", 201.0, 0.0)],
        [("type", object), ("latency", object), ("duration", object)],
    )
    return writers.mat(
        {"EEG": fields | {"data": named, "chanlocs": chanlocs, "event": event}}, version
    )


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_an_eeglab_boundary_is_a_gap_that_later_events_allow_for(read, version):
    files = {
        "a.set": two_file_dataset("b.fdt", version),
        "b.fdt": SAMPLES.T.astype("<f4").tobytes(),
    }

    recording = read(zipped(files), channels=["GM"])

    stream = recording.stream()
    np.testing.assert_array_equal(stream.data, SAMPLES[[2]])
    assert stream.gaps == (Gap(100, 50),)
    assert recording.events[1].time_s == pytest.approx(stream.times_s()[200])


def test_an_eeglab_dataset_opens_nothing_outside_its_zip(refusal, tmp_path):
    SAMPLES.T.astype("<f4").tofile(tmp_path / "other.fdt")
    dataset = two_file_dataset(str(tmp_path / "other.fdt"))

    assert refusal(dataset).startswith("missing_part")
    assert refusal(zipped({"a.set": dataset})).startswith("missing_part")


def test_a_fif_keeps_its_units_triggers_and_annotations(read):
    raw = writers.mne_raw(kinds=["eeg", "mag", "grad", "stim"])
    raw.set_annotations(mne.Annotations([0.5], [0.1], ["blink"]))

    recording = read(writers.file_of("x_raw.fif", lambda path: raw.save(path, verbose="error")))

    described = [(channel.unit, channel.kind) for channel in recording.stream().channels]
    assert described == [("V", None), ("T", None), ("T/m", None), (None, "trigger")]
    (event,) = recording.events
    assert (event.time_s, event.duration_s) == pytest.approx((0.5, 0.1), abs=1e-6)


def test_a_split_fif_is_joined_from_its_zip_and_from_nowhere_else(read, tmp_path):
    samples = np.tile(SAMPLES, 200)
    raw = writers.mne_raw(samples)
    raw.save(tmp_path / "x_raw.fif", split_size="2MB", verbose="error")
    parts = {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    alone = read(tmp_path / "x_raw.fif")

    np.testing.assert_array_equal(read(zipped(parts)).stream().data, samples)
    assert codes(alone) == ["short_file"]
    assert alone.stream().samples < samples.shape[1]


def test_an_edf_header_may_have_decimal_commas_and_zeros_for_padding(read):
    content = writers.edf()
    ranges = content[256:1280].replace(b".", b",").replace(b"  ", b"\0\0")

    stream = read(content[:256] + ranges + content[1280:]).stream()

    np.testing.assert_array_equal(stream.data, read(content).stream().data)
