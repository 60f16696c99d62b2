from xml.etree import ElementTree
from xml.sax.saxutils import escape

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigfactor.reports.peaks import extremes, highest, thin
from sigfactor.reports.words import number, printable, series, short, text_width

ANY_TEXT = st.text(st.characters(), max_size=60)


@given(st.integers(1, 5000), st.integers(1, 300), st.integers(0, 99))
def test_thinning_keeps_both_extremes_where_they_were(length, bins, seed):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=length)
    y[1:][rng.random(length - 1) < 0.3] = np.nan

    x, kept = thin(np.arange(length), y, bins)
    low, high = extremes(y, bins)

    assert len(x) <= 2 * bins + 2
    assert {np.nanargmin(y), np.nanargmax(y)} <= set(x)
    np.testing.assert_array_equal(kept, y[x])
    assert (np.nanmin(low), np.nanmax(high)) == (np.nanmin(y), np.nanmax(y))
    assert np.nanmax(highest(np.tile(y, (7, 1)), 3, bins)) == np.nanmax(y)


def test_thinning_keeps_a_hole_open():
    y = np.r_[np.ones(400), np.full(200, np.nan), np.ones(400)]

    assert np.isnan(thin(np.arange(1000), y, 20)[1]).any()


@given(ANY_TEXT)
def test_printable_text_survives_xml_and_utf8(text):
    shown = printable(text)

    assert (ElementTree.fromstring(f"<a>{escape(shown)}</a>".encode()).text or "") == shown


@given(ANY_TEXT)
def test_a_shortened_name_fits(text):
    assert text_width(short(text, 20)) <= 20


def test_shortened_names_keep_the_ends_that_tell_them_apart():
    assert len({short(f"{a}_{'x' * 50}_{b}") for a in "LR" for b in "12"}) == 4


@pytest.mark.parametrize(
    ("value", "text"),
    [(12345.6, "12346"), (0.012345, "0.0123"), (-2.5, "−2.5"), (-0.0, "0"), (float("nan"), "–")],
)
def test_numbers_are_written_for_people(value, text):
    assert number(value) == text


def test_a_series_reads_as_a_sentence():
    assert [series("abcde"[:n], 4) for n in (0, 1, 3, 5)] == [
        "",
        "a",
        "a, b and c",
        "a, b, c and 2 more",
    ]
