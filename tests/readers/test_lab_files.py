"""What lab software and scripts put around their samples."""

import io

import numpy as np
import pandas as pd
import pytest

from sigfactor.readers.companions import read_events
from sigfactor.readers.options import ReadOptions
from tests.readers.writers import mat, workbook

VALUES = np.random.default_rng(0).normal(size=(200, 3)).round(4)
TIMES = np.arange(200) / 500


def rows(*first):
    return pd.DataFrame(np.column_stack([*first, VALUES])).to_csv(
        sep="\t", index=False, header=False
    )


HEADERS = {
    "labchart": (
        "Interval=\t0.002 s\nChannelTitle=\tA\tB\tC\nRange=\t10.0 V\t10.0 V\t10.0 V\n"
        "UnitName=\tmV\tmV\tmV\nTopValue=\t*\t*\t*\n" + rows(TIMES),
        ["A", "B", "C"],
    ),
    "biopac": (
        "run.acq\n2 msec/sample\nmin\tA\tB\tC\n\t200\t200\t200\n" + rows(TIMES / 60),
        ["A", "B", "C"],
    ),
    "a rate in a comment": ("%Sample Rate = 500 Hz\nA\tB\tC\n" + rows(), ["A", "B", "C"]),
    "wavelengths": ("time\t760.5\t850.5\t900.1\n" + rows(TIMES), ["760.5", "850.5", "900.1"]),
    "sensor numbers": ("fs=500\n101\t102\t105\n" + rows(), ["101", "102", "105"]),
    "a signal named like remarks": (
        "time\tA\tActivity\tC\n" + rows(TIMES),
        ["A", "Activity", "C"],
    ),
}


@pytest.mark.parametrize("case", HEADERS)
def test_a_header_is_no_sample_and_loses_no_channel(read, case):
    content, names = HEADERS[case]

    recording = read(content)

    np.testing.assert_array_equal(recording.stream().data, VALUES.T)
    assert (recording.stream().names, recording.stream().rate_hz) == (names, 500)
    assert recording.warnings == ()


def test_a_sheets_empty_margin_is_no_channel(read):
    pd.DataFrame(VALUES).to_excel(file := io.BytesIO(), index=False, header=False, startcol=3)

    np.testing.assert_array_equal(read(file.getvalue()).stream().data, VALUES.T)


def test_notes_beside_a_table_are_no_channels(read):
    body = VALUES.tolist()
    body[2] += [None, "mean", 1.5]

    recording = read(workbook(EMG=[["A", "B", "C", None, "Subject", 17], *body]))

    assert recording.stream().names == ["A", "B", "C"]
    assert "notes beside the table, from column 5 on" in recording.skipped


@pytest.mark.parametrize("beside", [{"fs": 100, "fs_emg": 500}, {"SampFreq": 500}, {"tout": TIMES}])
def test_an_array_takes_its_own_rate(read, beside):
    assert read(mat({"emg": VALUES} | beside)).stream().rate_hz == 500


@pytest.mark.parametrize(
    "content",
    [
        "OnsetMs,DurationMs,Condition\n1500,500,a\n4000,1000,b\n",
        "time (msecs),duration,label\n1500,500,a\n4000,1000,b\n",
        "StartTime,EndTime,Label\n1.5,2,a\n4,5,b\n",
        "Begin Time - ss.msec\tEnd Time - ss.msec\tlabel\n1.5\t2\ta\n4\t5\tb\n",
        "1.500000\t2.000000\ta\n4.000000\t5.000000\tb\n",
        "1.5\t0.5\ta\n4\t1\tb\n",
    ],
    ids=["camel case", "msecs", "start and end", "elan", "audacity", "durations"],
)
def test_events_keep_their_times_and_durations(tmp_path, content):
    (path := tmp_path / "blob").write_text(content)

    events, warnings = read_events(path, ReadOptions())

    assert [(e.time_s, e.duration_s, e.label) for e in events] == [(1.5, 0.5, "a"), (4, 1, "b")]
    assert warnings == ()
