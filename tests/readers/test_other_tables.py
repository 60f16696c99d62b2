"""Tables that are not text: xlsx, JSON and TDMS, and the sets of a Universal File."""

import io
import json
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sigfactor.recording import Gap
from tests.readers import writers
from tests.readers.writers import NAMES, SAMPLES, workbook

ROWS = [[i / 250, *row] for i, row in enumerate(SAMPLES.T.tolist())]
HEADER = ["time", *NAMES]
START = datetime(2024, 3, 5, 10)
SHEETS = {
    "titles, units and a footer": [["Walk 3"], [], HEADER, ["s", *["mV"] * 4], *ROWS, [], ["End"]],
    "away from the corner": [[], [], *([None, None, *row] for row in [HEADER, *ROWS])],
    "numbers as text": [HEADER, *([str(v).replace(".", ",") for v in row] for row in ROWS)],
    "dates": [HEADER, *([START + timedelta(seconds=t), *rest] for t, *rest in ROWS)],
    "channels in rows": [*zip(HEADER, *ROWS, strict=True)],
    "remarks": [[*HEADER, "Comment"], *ROWS[:9], [*ROWS[9], "stumbled"], *ROWS[10:]],
}


@pytest.mark.parametrize("form", SHEETS)
def test_a_sheet_as_people_lay_it_out_equals_the_clean_one(read, form):
    recording = read(workbook(Data=SHEETS[form]))

    stream = recording.stream()
    np.testing.assert_array_equal(stream.data, SAMPLES)
    assert (stream.names, stream.rate_hz, recording.warnings) == (NAMES, 250, ())


@pytest.mark.parametrize("cell", ["oops", "1_000"])
def test_text_in_a_sheet_names_its_row_and_channel(refusal, cell):
    rows = [HEADER, *ROWS[:99], [ROWS[99][0], 1, cell, 2, 3], *ROWS[100:]]

    assert refusal(workbook(Data=rows)).startswith("text_in_numbers: Line 101, channel SOL")


def test_several_sheets_of_numbers_are_listed(read, refusal):
    content = workbook(Walk=[HEADER, *ROWS], Run=[HEADER, *ROWS[:60]], Empty=[])

    assert "Walk (501 rows), Run (61 rows)" in refusal(content)
    assert read(content, variable="run").stream().samples == 60


def test_a_stray_cell_in_the_far_corner_is_refused_before_the_sheet_is_laid_out(refusal):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD100000"] = 1

    assert refusal(writers.file_of("x.xlsx", book.save)).startswith("too_large: The sheet spans")


def test_json_takes_nulls_a_unit_and_a_start(read):
    content = {"rate_hz": 10, "unit": "mV", "start_s": 2, "channels": {"TA": [0.5, None, -1]}}

    stream = read(json.dumps(content)).stream()

    np.testing.assert_array_equal(stream.data, [[0.5, np.nan, -1]])
    assert (stream.channels[0].unit, stream.start_s) == ("mV", 2)
    np.testing.assert_array_equal(read(json.dumps(SAMPLES.tolist())).stream().data, SAMPLES)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"channels": {"a": [1, 2], "b": [1]}}', "invalid_json"),
        ('{"channels": {"a": [1, "x"]}}', "text_in_numbers: Sample 1 of channel a"),
        ('{"channels": {"a": [1, {}]}}', "text_in_numbers"),
        ('{"channels": {"a": []}}', "invalid_json"),
        ('{"channels": [[1, 2], [3]]}', "invalid_json"),
        ('{"rate_hz": "fast", "channels": {"a": [1, 2]}}', "invalid_json"),
        ('{"channels": {"a": [1, 2', "damaged_file"),
        ("[" * 100_000, "too_deep"),
    ],
    ids=lambda value: value[:40],
)
def test_bad_json_names_its_fault(refusal, content, expected):
    assert refusal(content).startswith(expected)


def test_a_tdms_time_channel_is_the_clock_of_its_group(read):
    times = np.delete(np.arange(503), [100, 101, 102]) / 250
    content = writers.tdms(np.vstack([times, SAMPLES]), ["Time", *NAMES], wf_increment=1.0)

    stream = read(content).stream()

    assert (stream.names, stream.rate_hz, stream.gaps) == (NAMES, 250, (Gap(100, 3),))


def test_a_universal_file_of_spectra_says_what_it_holds(refusal):
    assert "only a frequency response (4)" in refusal(writers.uff(func_type=4))


def test_sets_with_one_title_are_named_by_place(read):
    assert read(writers.uff(names=["Time"] * 4)).stream().names[:2] == ["1:+Z", "1:+Z_2"]


def test_parquet_columns_of_one_name_keep_their_own_samples(read):
    values = np.random.default_rng(0).normal(size=(2, 50))
    pq.write_table(pa.table(list(values), names=["Fx", "Fx"]), file := io.BytesIO())

    np.testing.assert_array_equal(read(file.getvalue()).stream().data, values)
