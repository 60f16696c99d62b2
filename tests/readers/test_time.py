"""Time and counters never become channels, and channels are never dropped as time."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigfactor.readers.table.clock import fit_ticks
from sigfactor.recording import Gap

N = 400
NOISE = np.random.default_rng(0).normal(size=N).round(4)
TICKS = np.arange(N)


def table(name, first, header=True):
    frame = pd.DataFrame({name: first, "TA": NOISE[: len(first)]})
    return frame.to_csv(index=False, header=header)


def codes(recording):
    return [notice.code for notice in recording.warnings]


@pytest.mark.parametrize(
    ("name", "values", "rate_hz"),
    [
        ("Time (s)", TICKS / 250, 250),
        ("TIME_MS", TICKS * 4, 250),
        ("Zeit", TICKS / 250, 250),
        ("时间", TICKS / 250, 250),
        ("t", TICKS / 250, 250),
        ("Laufzeit [µs]", TICKS * 4000, 250),
        ("timestamp", 1.7e9 + TICKS / 250, 250),
        ("when", pd.date_range("2024-03-05 23:59:59", periods=N, freq="4ms"), 250),
        ("when", pd.date_range("2024-03-05", periods=N, freq="4ms", tz="UTC"), 250),
        ("when", pd.to_timedelta(TICKS * 4, "ms"), 250),
        ("clock", pd.date_range("23:59:59", periods=N, freq="4ms").strftime("%H:%M:%S.%f"), 250),
        ("", TICKS / 250, 250),
        ("TimeMs", TICKS * 4, 250),
        ("timeInMilliSeconds", TICKS * 4, 250),
        ("Time (millisecs)", TICKS / 2, 2000),
        ("Time [ms] - Plot 0", TICKS, 1000),
        ("时间（ms）", TICKS * 4, 250),
        ("Messzeit", TICKS / 250, 250),
        ("Var1", TICKS / 250, 250),
        ("Time", [f"{tick / 250} sec" for tick in TICKS], 250),
        ("timestamp", 1_700_000_000_000 + TICKS * 4, 250),
        ("timestamp", 1.7e12 + TICKS / 2, 2000),
        ("time", 1_700_000_000_000_000_000 + TICKS * 4_000_000, 250),
        ("time", 1_200_000_000_000 + TICKS * 4_000_000, None),
        ("time", 739_312.4 + TICKS / 7 / 86_400, None),
        ("time", TICKS / 250 / 86_400, None),
        ("time", 45_352.1 + TICKS / 24, None),
        ("Time (%)", TICKS / 4, None),
        ("Time", pd.date_range("23:00", periods=N, freq="min").strftime("%H:%M"), None),
        ("time", TICKS + 1, None),
        ("time", TICKS * 4, None),
        ("time", TICKS % 100 + 1, None),
        ("timestamp", 45_356.4 + TICKS / 86_400, None),
        ("Sample #", TICKS * 10, None),
        ("% gait cycle", TICKS % 200 / 2, None),
        ("Nummer", TICKS, None),
        ("subject", TICKS * 0 + 17, None),
        ("Participant ID", np.random.default_rng(0).integers(100, 999, N), None),
        ("trial", TICKS // 20 % 3 + 1, None),
        ("session_no", 9 - TICKS // 50, None),
        ("Unnamed: 0", np.random.default_rng(0).permutation(N), None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_time_counters_and_identifiers_are_not_channels(read, name, values, rate_hz):
    recording = read(table(name, values))

    assert recording.stream().names == ["TA"]
    assert recording.stream().rate_hz == rate_hz
    assert codes(recording) == []


@pytest.mark.parametrize(
    ("name", "values", "header"),
    [
        ("Force", np.linspace(0, 50, N), True),
        ("T", 20 + np.sqrt(TICKS), True),
        ("index", NOISE[::-1], True),
        ("N", NOISE[::-1], True),
        ("reaction time", NOISE[::-1], True),
        ("", np.cumsum(np.abs(NOISE)), False),
        ("", (TICKS > 100) * 5.0, False),
        ("", (TICKS / 70) % 1, False),
    ],
    ids=["ramp", "warming", "finger", "newtons", "compound", "unnamed", "step", "sawtooth"],
)
def test_a_channel_that_resembles_time_is_kept(read, name, values, header):
    stream = read(table(name, values, header)).stream()

    np.testing.assert_array_equal(stream.data, [values, NOISE])
    assert stream.rate_hz is None


@pytest.mark.parametrize(
    ("form", "step"),
    [
        ("%Y-%m-%d %H:%M", "1min"),
        ("%m/%d/%Y %I:%M %p", "10min"),
        ("%d.%m.%Y %H:%M", "13h"),
        ("%m/%d/%y %H:%M:%S", "30h"),
        ("%d-%b-%Y %H:%M:%S", "13h"),
        ("%b %d, %Y %H:%M:%S.%f", "4ms"),
        ("%Y%m%d_%H:%M:%S.%f", "4ms"),
        ("%Y-%m-%dT%H:%M:%S.%f+01", "4ms"),
        ("[%H:%M:%S:%f]", "4ms"),
        ("%M:%S.%f", "4ms"),
    ],
)
def test_stamps_give_the_rate_across_midnight_and_the_end_of_a_year(read, form, step):
    stamps = pd.date_range("2023-12-31 23:59:59", periods=N, freq=step)

    recording = read(table("when", stamps.strftime(form)))

    assert recording.stream().rate_hz == pytest.approx(1 / pd.Timedelta(step).total_seconds())
    assert (recording.stream().names, codes(recording)) == (["TA"], [])


@pytest.mark.parametrize("start", ["2024-03-01 00:00", "2024-03-01 23:00"])
def test_a_sheets_midnight_is_a_time(read, start):
    frame = pd.DataFrame({"TA": NOISE}, pd.date_range(start, periods=N, freq="min"))
    frame.to_excel(file := io.BytesIO())

    stream = read(file.getvalue()).stream()

    assert (stream.names, stream.samples) == (["TA"], N)
    assert stream.rate_hz == pytest.approx(1 / 60)


def test_a_lost_day_is_a_gap_whatever_the_order_of_day_and_month(read):
    stamps = pd.Timestamp("2024-03-01") + pd.to_timedelta(TICKS + 86_400 * (TICKS >= 100), "s")

    for form in ("%d/%m/%Y %H:%M:%S", "%m/%d/%Y %H:%M:%S"):
        assert read(table("when", stamps.strftime(form))).stream().gaps == (Gap(100, 86_400),)


@given(st.integers(0, 99))
def test_stamps_in_whole_seconds_give_the_rate_wherever_they_begin(read, offset):
    stamps = pd.date_range("10:00", periods=N + offset, freq="10ms")[offset : offset + 330]

    assert read(table("when", stamps.strftime("%H:%M:%S"))).stream().rate_hz == 100


def test_of_several_clocks_the_finest_with_a_unit_is_used_and_none_is_a_channel(read):
    frame = pd.DataFrame(
        {
            "Time": pd.date_range("10:00", periods=N, freq="4ms").strftime("%H:%M:%S"),
            "Millisecond": TICKS * 4 % 1000,
            "seconds_elapsed": TICKS / 250,
            "TA": NOISE,
            "lsl_timestamp": 5000 + TICKS / 250,
        }
    )

    stream = read(frame.to_csv(index=False)).stream()

    assert (stream.names, stream.rate_hz, stream.start_s) == (["TA"], 250, 0)


def test_a_clock_after_the_chosen_channels_is_found(read):
    frame = pd.DataFrame(dict.fromkeys("ABCD", NOISE) | {"host clock": TICKS / 250})

    assert read(frame.to_csv(index=False), channels=["C"]).stream().rate_hz == 250


def test_times_that_cannot_be_read_are_reported(read):
    assert codes(read(table("time", [f"T+{tick}" for tick in TICKS]))) == ["text_column"]


def test_keeping_a_first_column_that_only_rises_is_said(read):
    assert codes(read(table("Force", np.linspace(0, 50, N)))) == ["rising_channel"]


@given(st.floats(50, 5000), st.integers(3, 7), st.booleans())
def test_rounded_times_give_the_rate_and_no_gaps(read, rate_hz, decimals, header):
    times = np.round(np.arange(4000) / rate_hz, decimals)
    text = pd.DataFrame({"time": times, "TA": np.resize(NOISE, 4000)})

    recording = read(text.to_csv(index=False, header=header))

    assert recording.stream().rate_hz == pytest.approx(rate_hz, rel=2e-3)
    assert codes(recording) == []


def test_jitter_is_no_gap(read):
    times = (TICKS + np.random.default_rng(0).uniform(0, 0.7, N)) / 100

    recording = read(table("time", times))

    assert recording.stream().rate_hz == pytest.approx(100, rel=2e-3)
    assert codes(recording) == []


@given(st.sets(st.integers(1, N - 2), min_size=1, max_size=12), st.sampled_from(["time", ""]))
def test_lost_rows_become_gaps_that_restore_the_clock(read, lost, name):
    times = 1.5 + np.delete(TICKS, list(lost)) / 200

    recording = read(table(name, times, header=bool(name)))

    np.testing.assert_allclose(recording.stream().times_s(), times, rtol=1e-9)
    assert codes(recording) == ["time_gap"]


def test_a_counter_that_skips_shows_a_gap(read):
    assert read(table("frame", np.delete(TICKS, [50, 51]))).stream().gaps == (Gap(50, 2),)


def test_a_rate_that_changes_is_reported(read):
    times = np.cumsum(np.where(TICKS < 200, 0.010, 0.013))

    assert codes(read(table("time", times))) == ["uneven_time"]


def test_time_that_runs_backwards_is_refused_with_its_line(refusal):
    message = refusal(table("time", TICKS % 300 / 1000))

    assert message.startswith("time_backwards: At line 302,")


def test_a_row_without_its_time_is_refused_with_its_line(refusal):
    message = refusal(table("time", np.where(TICKS == 9, np.nan, TICKS / 1000)))

    assert message.startswith("missing_time: At line 11,")


def test_a_row_with_only_its_label_is_reported_as_empty(read):
    rows = "walk,1.5,2.5\nwalk,0.5,1.5\n" * 9

    assert "empty_rows" in codes(read(f"task,a,b\n{rows}walk,,\n{rows}"))


def test_empty_rows_are_reported_where_no_clock_can_tell_what_they_mean(read):
    assert codes(read("a,b\n1.5,2.5\n,\n0.5,1.5\n3.5,0.5\n")) == ["empty_rows"]


@pytest.mark.parametrize("decimals", [3, 4])
def test_no_rate_finds_a_gap_in_its_own_rounding(decimals):
    # In whole ms, 991 to 999 Hz write the same times as 1000 Hz with a lost sample now and then.
    for rate_hz in np.setdiff1d(np.arange(54, 5000, 7.0), np.arange(991, 1000)):
        ticks = fit_ticks(np.round(np.arange(4000) / rate_hz, decimals))
        assert (ticks.gaps, ticks.rate(1)) == ((), pytest.approx(rate_hz, rel=2e-3)), rate_hz


@pytest.mark.parametrize(("name", "values"), [("trial", np.rint(100 * NOISE)), ("Subject", NOISE)])
def test_a_signal_named_like_an_identifier_is_kept(read, name, values):
    assert read(table(name, values)).stream().names == [name, "TA"]
