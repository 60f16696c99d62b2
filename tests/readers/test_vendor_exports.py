import numpy as np
import pytest

from sigfactor.errors import InputError
from sigfactor.recording import Channel, Event

VALUES = np.random.default_rng(0).normal(size=(2, 60)).round(4)


def rows(template):
    return "".join(
        template.format(i=i, t=i / 1000, a=a, b=b, frame=i // 10 + 101, sub=i % 10) + "\n"
        for i, (a, b) in enumerate(VALUES.T)
    )


LABVIEW = (
    "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nDate\t2024/03/05\n"
    "Time\t10:15:30.25\n***End_of_Header***\t\n\t\nChannels\t2\t\t\nSamples\t60\t60\t\n"
    "Y_Unit_Label\tmV\tmV\t\nX0\t0.0E+0\t0.0E+0\t\nDelta_X\t0.001000\t0.001000\t\n"
    "***End_of_Header***\t\t\t\nX_Value\tTA\tSOL\tComment\n"
)
EXPORTS = {
    "LabVIEW": LABVIEW + rows("{t:.6f}\t{a}\t{b}"),
    "LabVIEW without X": LABVIEW + rows("\t{a}\t{b}"),
    "LabVIEW in German": (LABVIEW + rows("{t:.6f}\t{a}\t{b}")).replace(".", ","),
    "Noraxon": "Name\twalk\nFrequency\t1000\nDate\t05.03.2024 10:15\n\nTA,mV\tSOL,mV\n"
    + rows("{a}\t{b}"),
    "Noraxon MR3": '"type";"begin_time";"frequency";"count"\n"record";0;1000;60\n\n'
    '"time";"Activity";"Marker";"TA (mV)";"SOL (mV)"\n' + rows('{t};"walk";;{a};{b}'),
    "OpenSim": "walk\nnRows=60\nnColumns=3\nendheader\ntime\tTA [mV]\tSOL [mV]\n"
    + rows("   {t:.8f}\t   {a:.8f}\t   {b:.8f}"),
    "a stated rate": "# Sampling rate: 1 kHz\nTA,SOL\n(mV),(mV)\n" + rows("{a},{b}"),
    "time in no unit": "Fs=1000\ntime,TA,SOL\n,mV,mV\n" + rows("{i},{a},{b}"),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_a_header_gives_rate_names_and_units(read, export):
    recording = read(EXPORTS[export], channels=["ta", "sol"])

    stream = recording.stream()
    np.testing.assert_array_equal(stream.data, VALUES)
    assert stream.rate_hz == 1000
    assert [channel.unit for channel in stream.channels] == ["mV", "mV"]
    assert len(read(EXPORTS[export]).stream().channels) == 2
    assert recording.warnings == ()


def test_a_filters_frequency_is_not_the_rate(read):
    assert read("Low-pass frequency,450\nTA,SOL\n" + rows("{a},{b}")).stream().rate_hz is None


def test_a_header_that_disagrees_with_the_times_is_reported(read):
    recording = read("Sample rate,2000\ntime,TA,SOL\n" + rows("{t},{a},{b}"))

    assert recording.stream().rate_hz == 1000
    assert [notice.code for notice in recording.warnings] == ["rate_mismatch"]


def test_fewer_rows_than_declared_are_reported(read):
    recording = read(EXPORTS["OpenSim"].replace("nRows=60", "nRows=600"))

    assert [notice.code for notice in recording.warnings] == ["short_file"]


NEXUS = (
    "Events\n100\nSubject,Context,Name,Time (s),Description\nP,Right,Foot Off,1.04,\n"
    "P,Left,Foot Strike,1.01,\n\nDevices\n1000\n"
    ",,Force Plate 1 - Force,Force Plate 2 - Force,Trigno - Soleus,Analog - Voltage\n"
    "Frame,Sub Frame,Fz,Fz,EMG1,7\n,,N,N,V,V\n" + rows("{frame},{sub},{a},{b},{a},{b}") + "\n"
    "Trajectories\n100\n,,P:HEEL,,\nFrame,Sub Frame,X,Y,Z\n,,mm,mm,mm\n101,0,1.5,2.5,3.5\n"
)


def test_a_nexus_export_gives_devices_events_and_the_clock_of_capture(read):
    recording = read(NEXUS)

    stream = recording.stream()
    assert stream.channels == (
        Channel("Force Plate 1 - Force.Fz", "N", "force_plate"),
        Channel("Force Plate 2 - Force.Fz", "N", "force_plate"),
        Channel("Soleus.EMG1", "V"),
        Channel("Analog - Voltage.7", "V"),
    )
    np.testing.assert_array_equal(stream.data[2:], VALUES)
    assert (stream.rate_hz, stream.start_s) == (1000, 1.0)
    assert recording.events == (
        Event(1.01, "Foot Strike", "left"),
        Event(1.04, "Foot Off", "right"),
    )


def test_text_inside_a_nexus_section_does_not_end_it_quietly(refusal):
    assert refusal(NEXUS.replace("103,0,", "oops\n103,0,")).startswith("text_in_numbers: Line 32")


@pytest.mark.parametrize("own_times", [True, False], ids=["time columns", "a row of rates"])
def test_channels_of_two_rates_stay_apart(read, own_times):
    header = "X[s],EMG,X[s],ACC\n" if own_times else "EMG (mV),ACC (g)\n1000 Hz,100 Hz\n"
    fast, slow = ("{t},{a},", "{u},{b}") if own_times else ("{a},", "{b}")
    lines = (
        (fast + (slow if i < 6 else "," * own_times)).format(t=i / 1000, u=i / 100, a=a, b=b)
        for i, (a, b) in enumerate(VALUES.T)
    )

    recording = read(header + "\n".join(lines) + "\n")

    assert [(s.rate_hz, s.samples) for s in recording.streams] == [(1000, 60), (100, 6)]
    with pytest.raises(InputError, match=r"1000 Hz.*100 Hz"):
        recording.stream()


@pytest.mark.parametrize("seed", range(8))
def test_a_nexus_export_with_its_columns_moved_gives_the_same_channels(read, seed):
    text = (
        "Devices,,,,,,\n1000,,,,,,\n,,Force Plate 1 - Force,,,Trigno - Voltage,\n"
        "Frame,Sub Frame,Fx,Fy,Fz,VL,RF\n,,N,N,N,V,V\n"
    ) + rows("{frame},{sub},{a},{b},{a}1,{b}2,{a}3")
    order = np.random.default_rng(seed).permutation(7)
    if seed % 2:
        order = [0, 1, *(at for at in order if at > 1)]
    moved = "".join(
        ",".join(line.split(",")[at] for at in order) + "\n" for line in text.splitlines()
    )
    expected = read(text).stream()

    recording = read(moved, channels=expected.names)

    stream = recording.stream()
    assert (stream.channels, stream.rate_hz, stream.start_s) == (expected.channels, 1000, 1)
    np.testing.assert_array_equal(stream.data, expected.data)
    assert (len(read(moved).stream().channels), recording.warnings) == (5, ())
