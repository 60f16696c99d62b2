from typing import get_args
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigfactor.analyses.bearing import wording as bearing
from sigfactor.analyses.bearing.kinematics import FaultType
from sigfactor.analyses.bearing.report import Grade, SpeedSource
from sigfactor.analyses.bearing.spec import Method
from sigfactor.analyses.fmri import wording as fmri
from sigfactor.analyses.fmri.spec import Finding
from sigfactor.recording import Channel, Gap, Stream
from sigfactor.reports.clock import clock_of, times_of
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


def test_a_kept_clock_gives_the_time_of_every_sample():
    gaps = Gap(3, 10), Gap(4, 0), Gap(7, 2)
    stream = Stream(np.zeros((1, 9)), (Channel("x"),), 50.0, 1.5, gaps)

    np.testing.assert_allclose(times_of(np.arange(9), clock_of(stream)), stream.times_s())


def test_every_code_that_a_report_spells_out_has_its_words():
    for words, codes in (
        (fmri.FINDINGS, Finding),
        (bearing._GRADES, Grade),
        (bearing._PARTS, FaultType),
        (bearing._SEARCHES, Method),
        (bearing._SPEED_SOURCES, SpeedSource),
    ):
        assert set(words) == set(get_args(codes))
