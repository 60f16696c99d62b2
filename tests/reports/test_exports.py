"""Users' text stays text, and numbers stay numbers, in every export."""

import csv
import io
import math

import numpy as np
import openpyxl
from hypothesis import example, given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook
from scipy.io import loadmat

from sigfactor.reports.exports import Table, read_csv, write_csv, write_mat, write_npz, write_xlsx

AWKWARD = [
    "=SUM(A1)", "+1", "-x", "@a", " =1", "\t=1", "'=1", "{=1}", "007", "1e5", "nan", "#N/A", 'a,"b',
    "a\r\nb", "a\0b\x1b", "_x0041_", "http://a.example", "<r><t>x</t></r>", "<r>&</r>", "胫骨 😀",
]  # fmt: skip
NAMES = st.lists(st.sampled_from(AWKWARD) | st.text(min_size=1), min_size=1, max_size=6)
NUMBERS = [np.float32(0.5), np.float64(-1.25), np.int64(-3), 7, np.float32("nan"), math.nan, None]


def written(write, content):
    write(content, file := io.BytesIO())
    return file.getvalue()


def sheet_of(content):
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


@given(NAMES)
@example(AWKWARD)
def test_a_csv_holds_no_formula_and_reads_back_as_written(names):
    content = written(write_csv, Table(names, [names]))

    rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert not [cell for row in rows for cell in row if cell.lstrip(" ")[:1] in [*"=+-@\t\r\n"]]
    assert read_csv(content) == Table(names, [names])


@given(NAMES)
@example(AWKWARD)
def test_a_workbook_holds_names_as_text(names):
    content = written(write_xlsx, {"t": Table(names, [names])})

    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
    assert {cell.data_type for row in sheet.rows for cell in row} == {"s"}
    assert sheet_of(content) == [names, names]


@given(NAMES)
@example(AWKWARD)
def test_arrays_keep_their_channel_names(names):
    # NumPy's text ends before any trailing zeros, and SciPy reads the others back as spaces.
    channels = np.array([f"{name}.".replace("\0", "") for name in names])
    arrays = {"channels": channels, "W": np.full((len(names), 2), np.nan, np.float32)}

    mat = loadmat(io.BytesIO(written(write_mat, arrays)))
    npz = np.load(io.BytesIO(written(write_npz, arrays)))

    assert [cell.item() for cell in mat["channels"].flat] == npz["channels"].tolist()
    assert npz["channels"].tolist() == channels.tolist()
    np.testing.assert_array_equal(mat["W"], arrays["W"], strict=True)


def test_numpys_numbers_are_numbers_and_nan_is_an_empty_cell():
    table = Table([*"abcdefg"], [NUMBERS])

    assert read_csv(written(write_csv, table)).rows == [[0.5, -1.25, -3, 7, None, None, None]]
    assert sheet_of(written(write_xlsx, {"t": table}))[1] == [0.5, -1.25, -3, 7, "", "", ""]


def test_a_name_that_is_not_unicode_fails_no_export():
    table = Table(["a\udc80"], [[1]])

    assert read_csv(written(write_csv, table)).header == ["a?"]
    assert sheet_of(written(write_xlsx, {"t": table}))[0] == ["a?"]
