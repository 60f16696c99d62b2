"""Real recordings against the figures in their manifests."""

import numpy as np
import pytest
from c3d import Reader

from sigfactor.recording import Gap

KNOWN = {  # shape, rate, start, force-plate channels, events
    "emg/msr_walk_emg.csv": ((13, 7618), 1000, 0.014, 0, 0),
    "emg/msr_walk_cycles.csv": ((2, 6), None, 0, 0, 0),
    "emg/msr_walk_normalised_by_R.csv": ((13, 800), None, 0, 0, 0),
    "emg/moco_walk_emg.sto": ((10, 4780), 2000, 0, 0, 0),
    "emg/pyomeca_shoulder.c3d": ((38, 11600), 2000, 0, 0, 0),
    "emg/pyomeca_vicon_nexus.csv": ((38, 11600), 2000, 0, 0, 0),
    "emg/vicon_nexus_abridged.csv": ((26, 6), 300, 0, 18, 0),
    "emg/stanev_gait.c3d": ((38, 3640), 1000, 1.52, 12, 16),
    "emg/btk_pig_gait.c3d": ((34, 2930), 1000, 7.24, 18, 12),
    "emg/btk_400hz_gait.c3d": ((16, 1024), 400, 0, 8, 0),
    "ica/foetal_ecg.dat": ((8, 2500), 500, 0, 0, 0),
    "bearing/ims2_010.txt": ((4, 20480), None, 0, 0, 0),
}


@pytest.mark.parametrize("file", KNOWN)
def test_a_real_file_gives_its_known_answer(data, read, file):
    recording = read((data / file).read_bytes())

    stream = recording.stream()
    plates = sum(channel.kind == "force_plate" for channel in stream.channels)
    found = (stream.data.shape, stream.rate_hz, stream.start_s, plates, len(recording.events))
    assert found == KNOWN[file]
    assert len(set(stream.names)) == len(stream.names)
    assert not np.isnan(stream.data).any()
    assert recording.warnings == ()


def test_every_cohort_file_is_one_cycle_of_13_muscles(data, read):
    streams = [read(path).stream() for path in (data / "emg/cohort").glob("*.csv")]

    assert [(s.data.shape, s.rate_hz) for s in streams] == [((13, 200), None)] * 15


@pytest.mark.parametrize(
    ("file", "how"),
    [
        ("msr_walk_emg.csv", {"skiprows": 1, "delimiter": ","}),
        ("moco_walk_emg.sto", {"skiprows": 7}),
    ],
)
def test_numbers_equal_numpys_to_the_last_bit(data, read, file, how):
    path = data / "emg" / file

    np.testing.assert_array_equal(read(path).stream().data, np.loadtxt(path, **how).T[1:])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("file", [file for file in KNOWN if file.endswith(".c3d")])
def test_c3d_samples_equal_the_librarys(data, read, file):
    with (data / file).open("rb") as handle:
        expected = np.hstack([analog for _, _, analog in Reader(handle).read_frames()])

    np.testing.assert_array_equal(read(data / file).stream().data, expected)


def test_the_nexus_export_equals_its_c3d(data, read):
    inputs = (
        [f"EMG{n}" for n in range(1, 17)] + [f"IM EMG{n}" for n in range(1, 17)] + list("123456")
    )

    text = read(data / "emg/pyomeca_vicon_nexus.csv", channels=inputs).stream()
    c3d = read(data / "emg/pyomeca_shoulder.c3d", channels=inputs).stream()

    np.testing.assert_allclose(text.data, c3d.data, rtol=0, atol=5e-7)
    assert (~c3d.data.any(axis=1)).sum() == 19


def test_gait_events_come_sorted_with_their_sides(data, read):
    events = read(data / "emg/stanev_gait.c3d").events

    strikes = [(event.time_s, event.side) for event in events if event.label == "Foot Strike"]
    times = [1.63, 2.13, 2.61, 3.11, 3.59, 4.09, 4.59, 5.09]
    assert strikes == list(zip(times, ["left", "right"] * 4, strict=True))


def test_delsys_channels_keep_their_own_rate_and_length(data, read):
    path = data / "emg/delsys_trigno_truncated.csv"

    recording = read(path)

    emg, imu = recording.streams
    assert (emg.data.shape, imu.data.shape) == ((2, 2519), (12, 297))
    assert (emg.rate_hz, imu.rate_hz) == pytest.approx((1259.259, 148.148), abs=1e-3)
    assert not emg.data[:, :136].any()
    assert [channel.unit for channel in imu.channels[2:4]] == ["g", "°/s"]
    assert {notice.code for notice in recording.warnings} == {"short_file"}
    assert read(path, channels=["*EMG*"]).stream().names == emg.names


def test_a_gap_in_time_is_found_and_reported(data, read):
    recording = read(data / "formats/foetal_ecg_gap.dat")

    stream = recording.stream()
    assert (stream.data.shape, stream.rate_hz, stream.gaps) == ((8, 2497), 250, (Gap(168, 3),))
    assert "0.668 s" in recording.warnings[0].detail


def test_a_given_rate_wins_over_a_wrong_time_column(data, read):
    recording = read(data / "ica/foetal_ecg.dat", rate_hz=250)

    assert recording.stream().rate_hz == 250
    assert [notice.code for notice in recording.warnings] == ["rate_mismatch"]


@pytest.mark.parametrize("file", ["Sample_UFF58_ascii.uff", "test.edf", "raw1.tdms"])
def test_other_formats_are_not_taken_for_tables(data, refusal, file):
    assert refusal(data / "formats" / file).startswith("unsupported_format")
