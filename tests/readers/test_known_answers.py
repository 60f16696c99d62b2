"""Real recordings against the figures in their manifests."""

import edfio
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
    "bearing/cwru_108.wav": ((1, 122_917), 12_000, 0, 0, 0),
    "bearing/cwru_3005.mat": ((1, 120_801), None, 0, 0, 0),
    "bearing/mfpt_InnerRaceFault_vload_1.mat": ((1, 146_484), 48_828, 0, 0, 0),
    "formats/Sample_UFF58_ascii.uff": ((1, 79_292), 65_535.953, 0, 0, 0),
    "formats/Sample_UFF58b_bin.uff": ((1, 79_292), 65_535.953, 0, 0, 0),
    "formats/time-history-not-all-columns-filled.uff": ((1, 13), 20_000, 0, 0, 0),
    "formats/raw1.tdms": ((7, 2000), 50_000, 0, 0, 0),
    "formats/big_endian.tdms": ((2, 3500), 1000, 0, 0, 0),
    "formats/test.edf": ((16, 15_360), 256, 0, 0, 0),
    "formats/test.bdf": ((17, 15_360), 256, 0, 0, 0),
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


@pytest.mark.parametrize(
    ("file", "first", "unit"),
    [("time-history-not-all-columns-filled.uff", -3.81956, "m/s²"), ("raw1.tdms", -0.184027, "V")],
)
def test_first_values_and_units_are_the_known_ones(data, read, file, first, unit):
    stream = read(data / "formats" / file).stream()

    assert (stream.data[0, 0], stream.channels[0].unit) == (pytest.approx(first, abs=1e-6), unit)


def test_the_binary_universal_file_equals_the_text_one(data, read):
    text, binary = (read(path).stream() for path in sorted(data.glob("formats/Sample_UFF58*")))

    np.testing.assert_allclose(text.data, binary.data, rtol=0, atol=5e-7)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["edf", "bdf"])
def test_edf_and_bdf_samples_equal_the_librarys(data, read, kind):
    path = data / f"formats/test.{kind}"
    expected = [signal.data for signal in getattr(edfio, f"read_{kind}")(path).signals[:16]]

    stream = read(path).stream()

    np.testing.assert_allclose(stream.data[:16], expected, rtol=0, atol=1e-9)
    assert [c.kind for c in stream.channels[16:]] == ["trigger"] * (kind == "bdf")


def test_a_mat_of_three_signals_lists_them(data, read, refusal):
    path = data / "bearing/cwru_105.mat"

    assert "X105_DE_time (121265,), X105_FE_time" in refusal(path)
    assert read(path, variable="X105_FE_time").stream().names == ["X105_FE_time"]
    assert read(path, variable="*_time").stream().data.shape == (3, 121_265)
