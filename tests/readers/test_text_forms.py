"""One table, saved in every way that people save tables."""

import gzip
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sigfactor.errors import InputError
from sigfactor.readers.text import decode

NAMES = ["TA", "SOL", "GM"]
VALUES = np.random.default_rng(0).normal(0, 3, (3, 80)).round(4)
TIMES = 0.014 + np.arange(80) / 1000
HEADER = "time,TA,SOL,GM\n"
ROWS = [f"{t:.3f},{a:.4f},{b:.4f},{c:.4f}\n" for t, (a, b, c) in zip(TIMES, VALUES.T, strict=True)]
BODY = "".join(ROWS)
CLEAN = HEADER + BODY


def european(text, separator):
    return text.replace(",", separator).replace(".", ",")


def each_cell(text, change, separator=","):
    return "".join(separator.join(map(change, line.split(","))) + "\n" for line in text.split())


def with_times(name, spell):
    rests = (row.partition(",")[2] for row in ROWS)
    return f"{name},TA,SOL,GM\n" + "".join(map("{},{}".format, map(spell, TIMES), rests))


FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": each_cell(CLEAN, lambda cell: cell.rjust(11), ""),
    "padded commas": CLEAN.replace(",", " , "),
    "commas padded with tabs": CLEAN.replace(",", ",\t").replace("\n", "\t\n"),
    "decimal commas": european(CLEAN, ";"),
    "decimal commas, tabs": european(CLEAN, "\t"),
    "decimal commas, spaces": european(CLEAN, "  "),
    "decimal commas, quoted": each_cell(CLEAN, lambda cell: f'"{cell.replace(".", ",")}"'),
    "all quoted": each_cell(CLEAN, '"{}"'.format),
    "exponents": HEADER + each_cell(BODY, lambda cell: f"{float(cell):+.6E}"),
    "unicode minus": CLEAN.replace("-", "\u2212"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "ctrl-z": CLEAN + "\x1a",
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no bom": CLEAN.encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "gzips joined": gzip.compress(HEADER.encode()) + gzip.compress(BODY.encode()) + bytes(9),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "Walk 3, left leg\nSubject,17\n\nDate,2024-03-05,,\n" + CLEAN,
    "many titles": "Gain,1000\n" * 300 + CLEAN,
    "wordy title": "Subject 17 walking trial\n" + CLEAN.replace(",", " "),
    "comments": "# made by hand\n# " + HEADER + BODY + "# the end\n",
    "units row": HEADER + "s,mV,mV,mV\n" + BODY,
    "units unknown": HEADER + "-,-,-,-\n" + BODY,
    "empty rows": HEADER + "\n" + "\n,,,\n".join(ROWS) + "  \n\n",
    "footer": CLEAN + "\nMean,1.5,2.5,3.5\nExported by the lab",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the body": HEADER + BODY.replace("\n", ",\n"),
    "spaces in names": " Time , TA,SOL ,GM\n" + BODY,
    "time in ms": with_times("Time [ms]", lambda t: f"{t * 1000:.0f}"),
    "time in ms by suffix": with_times("t_ms", lambda t: f"{t * 1000:.1f}"),
    "clock times": with_times("clock", lambda t: f"00:00:{t:06.3f}"),
    "saved index": "," + HEADER + "".join(f"{i},{row}" for i, row in enumerate(ROWS)),
    "R row names": HEADER + "".join(f'"{i + 1}",{row}' for i, row in enumerate(ROWS)),
    "frame counter": "Frame," + HEADER + "".join(f"{i + 7},{row}" for i, row in enumerate(ROWS)),
    "late remarks": "time,TA,SOL,GM,Marker\n" + BODY.replace("\n", ",\n")[:-1] + "stop\n",
    "channels in rows": "".join(
        ",".join(row) + "\n" for row in zip(*(r.split(",") for r in CLEAN.split()), strict=True)
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    recording = read(FORMS[form])

    stream = recording.stream()
    np.testing.assert_array_equal(stream.data, VALUES)
    assert (stream.names, stream.rate_hz, stream.start_s) == (NAMES, 1000, 0.014)
    assert recording.warnings == ()


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gbk", ["胫骨前肌", "比目鱼肌", "腓肠肌"]),
        ("cp1252", ["Soléaire (µV)", "Jumeau médial", "Große Wade"]),
        ("utf-8", ["胫骨前肌", "Soléaire", "=SUM(A1)"]),
    ],
)
def test_names_survive_their_encoding(read, encoding, names):
    assert read(f"time,{','.join(names)}\n{BODY}".encode(encoding)).stream().names == names


@pytest.mark.parametrize("header", ["time,1,2,3", "time,7,3,12", "100,101,102,103"])
def test_names_may_be_numbers(read, header):
    data = read(f"{header}\n{BODY}").stream().data

    np.testing.assert_array_equal(data[-3:], VALUES)


def test_aligned_names_may_hold_spaces(read):
    header = "   Time (s)    Tib Ant   SOL (mV)         GM\n"

    stream = read(header + each_cell(BODY, lambda cell: cell.rjust(11), "")).stream()

    assert stream.names == ["Tib Ant", "SOL (mV)", "GM"]
    assert [channel.unit for channel in stream.channels] == [None, "mV", None]


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("wide", [True, False], ids=["channels in rows", "channels in columns"])
def test_what_pandas_writes_around_a_bare_matrix_is_not_data(read, index, wide):
    text = pd.DataFrame(VALUES if wide else VALUES.T).to_csv(index=index)

    np.testing.assert_array_equal(read(text).stream().data, VALUES)


def test_rows_named_by_pandas_are_channels(read):
    stream = read(pd.DataFrame(VALUES, index=NAMES).to_csv()).stream()

    assert stream.names == NAMES
    np.testing.assert_array_equal(stream.data, VALUES)


@pytest.mark.parametrize("row", ["{:.2f} walk {:.2f}", "left {:.2f} {:.2f}"])
def test_decimal_commas_between_spaces_and_words_part_nothing(read, row):
    text = "".join(row.format(*pair) + "\n" for pair in VALUES[:2].T).replace(".", ",")

    np.testing.assert_allclose(read(text).stream().data, VALUES[:2], atol=0.0051)


def test_the_names_show_whether_a_number_belongs_to_the_label_before_it(read):
    rows = "".join(f"walk {i % 7 + 1},{i % 5 + 1}5\n" for i in range(30))

    assert read("who TA\n" + rows).stream().data[0, :2].tolist() == [1.15, 2.25]
    assert read("who,TA\n" + rows).stream().data[0, :2].tolist() == [15, 25]


@pytest.mark.parametrize("row", ["walk {:.2f}\n", "{:.2f} walk\n"])
def test_without_names_a_comma_beside_a_label_is_for_the_caller_to_settle(read, row):
    text = "".join(map(row.format, VALUES[0])).replace(".", ",")

    with pytest.raises(InputError, match="decimal comma"):
        read(text)
    np.testing.assert_allclose(read(text, decimal=",").stream().data, VALUES[:1], atol=0.0051)


def test_missing_samples_do_not_split_a_lone_column_at_its_decimal_commas(read):
    values = np.where(np.arange(80) % 3 == 2, np.nan, VALUES[:1])
    text = "TA\n" + "".join(f"{value:.4f}\n" for value in values[0]).replace(".", ",")

    np.testing.assert_array_equal(read(text).stream().data, values)


def test_numbers_within_a_label_do_not_make_spaces_the_separator(read):
    text = "who,TA,SOL\n" + "".join(f"cond 1 2,{a},{b}\n" for a, b in VALUES[:2].T)

    np.testing.assert_array_equal(read(text).stream().data, VALUES[:2])


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_pieces_may_end_anywhere(read, refusal, monkeypatch, newline, encoding):
    monkeypatch.setattr(decode, "_PIECE_BYTES", 31)
    text = FORMS["unicode minus"].replace("\n", newline)

    np.testing.assert_array_equal(read(text.encode(encoding)).stream().data, VALUES)
    assert "Line 82," in refusal(f"{text}0.094,1,x,2{newline}".encode(encoding))


def test_a_table_that_holds_more_rows_than_its_opening_suggests_is_read_whole(read):
    stream = read("a,b\n" + f"{0.5:.60f},1.5\n" * 5000 + "2,3\n" * 100_000).stream()

    assert stream.data.tolist() == [[0.5] * 5000 + [2] * 100_000, [1.5] * 5000 + [3] * 100_000]


def test_numbers_of_every_length_are_read_as_python_reads_them(read):
    rng = random.Random(0)

    def digits(most):
        return "".join(rng.choices(rng.choice(["0", "09", "0123456789"]), k=rng.randint(1, most)))

    cells = [
        rng.choice(["", "-", "+"])
        + rng.choice([digits(11), f"{digits(11)}.", f".{digits(9)}", f"{digits(3)}.{digits(34)}"])
        + rng.choice(["", "", f"e-{digits(2)}", f"E+{digits(2)}", f"e{digits(2)}", "e-300"])
        for _ in range(10_000)
    ]

    assert read("\n".join(["a", *cells, ""])).stream().data[0].tolist() == [*map(float, cells)]


def test_empty_cells_are_missing_and_never_zero(read):
    stream = read("a,b,c\n,1.5,NaN\n2.5,,3.5\nNA,n/a,nan\n4.5,5.5,\n6.5,7.5,8.5\n").stream()

    nan = np.nan
    expected = [[nan, 2.5, nan, 4.5, 6.5], [1.5, nan, nan, 5.5, 7.5], [nan, 3.5, nan, nan, 8.5]]
    np.testing.assert_array_equal(stream.data, expected)


def test_a_decimal_comma_first_seen_deep_in_the_file_is_one(read):
    stream = read("a\tb\n" + "0\t0\n" * 200_000 + "1,25\t-2,5\n").stream()

    assert stream.data[:, -1].tolist() == [1.25, -2.5]


def test_whole_numbers_beside_quoted_decimal_commas_stay_apart(read):
    assert read("a,b,c\n" + '"1,5",2,3\n' * 4).stream().data[:, 0].tolist() == [1.5, 2, 3]


@pytest.mark.parametrize("rows", ["1.234,5;2,5\n", '"1,234.5";2.5\n', "1 234,5;2,5\n"])
def test_grouped_thousands_are_read(read, rows):
    assert read("a;b\n" + rows * 3).stream().data[:, 0].tolist() == [1234.5, 2.5]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=40))
@settings(max_examples=100)
def test_every_double_comes_back_exactly(read, values):
    text = "a,b,c\n" + "".join(f"{v!r},{v:.18e},{v % 1e9:.6f}\n" for v in values)

    stream = read(text, channels=["a", "b"]).stream()

    assert stream.data.tolist() == [values, values]


def test_long_numbers_are_rounded_as_python_rounds_them(read):
    rng = np.random.default_rng(1)
    digits, powers = rng.integers(1, 2**63, 20_000), rng.integers(-300, 280, 20_000)
    cells = [f"{d}e{p}" for d, p in zip(digits, powers, strict=True)]

    assert read("\n".join(["a", *cells, ""])).stream().data[0].tolist() == [*map(float, cells)]


@given(
    seed=st.integers(0, 2**32),
    channels=st.integers(1, 40),
    separator=st.sampled_from([",", ";", "\t", "|", " ", "   ", ", ", "; "]),
    comma=st.booleans(),
    spelling=st.sampled_from(["{:.2f}", "{:.6g}", "{:.4e}", "{!r}"]),
    timed=st.booleans(),
    named=st.booleans(),
    title=st.sampled_from(["", "Trial\n", "Walk 3; 2024-03-05\n\n"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
@settings(max_examples=300)
def test_any_mix_of_habits_gives_the_same_samples(
    read, seed, channels, separator, comma, spelling, timed, named, title, newline, encoding
):
    values = np.random.default_rng(seed).normal(0, 20, (60, channels)).tolist()
    cells = [[spelling.format(value) for value in row] for row in values]
    names = [f"M{i}x" for i in range(channels)]
    rows = [[f"{i / 500:.3f}"] * timed + row for i, row in enumerate(cells)]
    comma = comma and "," not in separator and (named or timed or channels > 1)
    lines = [separator.join(row) for row in [["time"] * timed + names] * named + rows]
    text = title * named + "\n".join(lines).replace(".", "," if comma else ".") + "\n"

    stream = read(text.replace("\n", newline).encode(encoding)).stream()

    np.testing.assert_array_equal(stream.data, np.array(cells, float).T)
    assert stream.names == (names if named else [f"ch{i}" for i in range(channels)])
    assert stream.rate_hz == (500 if timed else None)
