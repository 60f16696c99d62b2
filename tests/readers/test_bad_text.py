import contextlib
import gzip
import io
import random
import re
import zipfile

import numpy as np
import pytest

from sigfactor.errors import InputError
from sigfactor.readers import limits

VALUES = np.random.default_rng(0).normal(size=(100, 2))
LINES = ["time,TA,SOL", *(f"{i / 100:.2f},{a:.4e},{b:.4e}" for i, (a, b) in enumerate(VALUES))]
CLEAN = "\n".join(LINES) + "\n"


def with_line(number, text):
    return "\n".join([*LINES[: number - 1], text, *LINES[number:]]) + "\n"


def zipped():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("walk.csv", CLEAN)
    return file.getvalue()


WRONG = {
    "nothing": (b"", "empty_file"),
    "blank lines": (" \r\n\r\n", "empty_file"),
    "an empty gzip": (gzip.compress(b""), "empty_file"),
    "a header alone": ("time,TA,SOL\n", "not_a_table"),
    "prose": ("We recorded 13 muscles,\nin 2024, of 15 people.\n\n7\nThanks\nBye\n", "not_a_table"),
    "a log": ("".join(f"step {i} took long today\n" for i in range(99)), "not_a_table"),
    "time alone": ("time\n0.1\n0.2\n0.3\n", "no_channels"),
    "pdf": (b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n", "unsupported_format.*pdf"),
    "png": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "unsupported_format.*png"),
    "a zip cut off": (zipped()[:-30], "damaged_file.*zip"),
    "random bytes": (random.Random(0).randbytes(5000), "unsupported_format"),
    "zeros": (bytes(5000), "unsupported_format"),
    "json": ('{"TA": [\n1.5,\n2.5,\n3.5,\n4.5\n]}', "invalid_json.*no channels"),
    "a damaged gzip": (gzip.compress(CLEAN.encode())[:-8] + bytes(8), "damaged_file"),
    "a square table": ("1.5,0.2,3\n0.4,5,0.1\n7,0.8,2\n", "ambiguous_layout"),
    "an extra cell": (with_line(70, "0.68,1,2,3"), "ragged_table: Line 70"),
    "an extra stamp": (with_line(2, "0,1,2,10:00:01"), "ragged_table: Line 2"),
    "an absent cell": (with_line(70, "0.68,1").replace(",", " "), "ragged_table: Line 70"),
    "commas for both jobs": ("a,b\n" + "1,5,2,25\n" * 9, "ragged_table"),
    "the same with no names": ("0,004,-1,025\n0,008,2,500\n" * 9, "ambiguous_decimal"),
    "a second header": (with_line(4, LINES[0]), "text_in_numbers: Line 4"),
    "units in cells": ("a,b\n" + "1.5,2.5 mV\n" * 9, "text_in_numbers: Line 2, channel b"),
    "brackets for minus": ("a,b\n" + "1.5,(2.5)\n" * 9, "text_in_numbers: Line 2, channel b"),
    "a bad start": ("a,b\n" + "1.5,OVER\n" * 60 + "1.5,2.5\n" * 99, "text_in_numbers: Line 2"),
    "a bad end": (CLEAN + "####,1.5,2.5\n" * 50, "text_in_numbers: Line 102"),
    "two marks": ("a;b\n" + "0,5;1,5\n" * 60 + "0.5;1,5\n" * 60, "text_in_numbers.*decimal"),
    "infinity": (with_line(9, "0.07,1,-Inf"), "infinite_value: Channel SOL"),
}


@pytest.mark.parametrize("case", WRONG)
def test_a_wrong_file_is_refused_with_its_cause(refusal, case):
    content, expected = WRONG[case]

    assert re.match(expected, refusal(content))


def test_a_missing_file_is_refused(refusal, tmp_path):
    assert refusal(tmp_path / "absent").startswith("file_not_found")


@pytest.mark.parametrize("line", [2, 3, 30, 90, 101])
@pytest.mark.parametrize("column", [1, 2])
def test_text_in_the_numbers_is_refused_with_its_line_and_channel(refusal, line, column):
    cells = LINES[line - 1].split(",")
    cells[column] = "1.5x"

    message = refusal(with_line(line, ",".join(cells)))

    assert message.startswith(f"text_in_numbers: Line {line}, channel {('TA', 'SOL')[column - 1]}")


def test_a_typo_in_the_first_row_of_two_columns_is_no_header(refusal):
    assert "Line 2, channel a" in refusal("a,b\n#DIV/0!,0.5\n" + "1.5,2.5\n" * 9)


@pytest.mark.parametrize(
    ("text", "as_comma", "as_point"),
    [
        ("1,5\n7,25\n3,5\n2,1\n", [1.5], [1, 5]),
        ("a\tb\n1,234\t7,500\n9,100\t2,000\n3,100\t1,000\n", [1.234, 7.5], [1234, 7500]),
        ("a;b\n1,234;7,500\n" + "-377;2,000\n" * 9, [1.234, 7.5], [1234, 7500]),
        ("a;b\n1.234;7.500\n" + "-377;2.000\n" * 9, [1234, 7500], [1.234, 7.5]),
    ],
    ids=["one column or two", "decimals or thousands", "commas in thousands", "points in them"],
)
def test_a_comma_with_two_readings_needs_the_option(read, refusal, text, as_comma, as_point):
    assert refusal(text).startswith("ambiguous_decimal")
    assert read(text, decimal=",").stream().data[:, 0].tolist() == as_comma
    assert read(text, decimal=".").stream().data[:, 0].tolist() == as_point


@pytest.mark.parametrize("lost", range(2, len(LINES[-1])))
def test_a_line_cut_anywhere_is_dropped_with_a_warning(read, lost):
    recording = read(CLEAN[:-lost])

    np.testing.assert_array_equal(recording.stream().data, read(CLEAN).stream().data[:, :-1])
    assert [notice.code for notice in recording.warnings] == ["short_file"]


def test_a_cut_gzip_gives_the_rows_that_it_holds(read):
    recording = read(gzip.compress(CLEAN.encode())[:-300])

    stream = recording.stream()
    assert 30 < stream.samples < 100
    np.testing.assert_array_equal(stream.data, read(CLEAN).stream().data[:, : stream.samples])
    assert [notice.code for notice in recording.warnings] == ["short_file"]


def test_short_rows_and_text_columns_are_reported(read):
    recording = read("a,who,b\n" + "1.5,me,2.5\n" * 9 + "1.5,me\n0.5,me,2.5\n")

    assert recording.stream().names == ["a", "b"]
    assert [notice.code for notice in recording.warnings] == ["short_rows", "text_column"]


def test_a_gzip_built_to_expand_is_refused(refusal):
    megabyte = gzip.compress((b"0.000000000000000000," * 48 + b"0\n") * 1000)

    assert refusal(megabyte * 5000).startswith("too_large")


@pytest.mark.parametrize(
    ("limit", "code"),
    [
        ("MAX_DECODED_BYTES", "too_large"),
        ("MAX_LINE_BYTES", "line_too_long"),
        ("MAX_CHANNELS", "too_many_channels"),
    ],
)
def test_a_limit_is_named(refusal, monkeypatch, limit, code):
    monkeypatch.setattr(limits, limit, 1)

    assert refusal("a,b,c\n" + "1.5,2.5,3.5\n" * 30_000).startswith(code)


SEEDS = [
    CLEAN[:400],
    "sep=;\nTitle\n\nZeit;a;b\ns;mV;mV\n" + "".join(f"0,{i}1;1,5;-2,25\n" for i in range(9)),
    "Devices\n100\n,,P - Force,\nFrame,Sub Frame,Fx,Fx\n,,N,N\n1,0,1,2\n1,1,3,4\n2,0,5,6\nEnd\n",
    "X[s],a,X[s],b\n0,1,0,2\n0.1,3,0.2,4\n0.2,5,,\n0.3,6,,\n",
    "Fs=100\na 1.5 2.5 3.5 4.5\nb 0.5 0.1 0.2 0.7\n",
    ",0,1\n" + "".join(f"2024-03-05 10:00:0{i},1.5,{i}\n" for i in range(6)),
]
PIECES = [
    *'\n\n\n,,,;;\t |""..-+e#0019:\r\0²٣é',
    *("nan", "inf", "1e999", "1e308", "1e-320", "time", "9" * 30, "99:99", "\n\n", "Frame"),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", SEEDS, ids=range(len(SEEDS)))
def test_mangled_tables_give_a_sound_recording_or_our_own_error(read, seed):
    rng = random.Random(0)
    for _ in range(300):
        text = seed
        for _ in range(rng.randint(1, 6)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice([*PIECES, ""]) + text[at + rng.choice([0, 1, 4, 30]) :]
        options = rng.choice([{}, {}, {"decimal": ","}, {"layout": "channels_first"}])
        with contextlib.suppress(InputError):
            for stream in read(text, **options).streams:
                assert stream.data.size, text
                assert len(stream.data) == len(set(stream.names)), text
                assert stream.rate_hz is None or np.isfinite(stream.times_s()).all(), text
