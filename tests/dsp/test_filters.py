import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from sigfactor.dsp.bins import bins_of
from sigfactor.dsp.filters import butterworth, zero_phase
from sigfactor.dsp.peaks import peaks_of
from sigfactor.dsp.quantiles import quantiles
from sigfactor.dsp.spectra import liveliest_segments, periodograms
from sigfactor.runs import bridged, mask_of, runs_of, widened


@given(
    order=st.integers(1, 8),
    rate_hz=st.sampled_from([1000.0, 1259.259, 10_000.0]),
    edges=st.sampled_from([(20.0, 450.0), (None, 6.0), (2.0, None)]),
    reflect=st.sampled_from(["even", "odd"]),
    samples=st.integers(2, 3000),
    pad=st.integers(0, 600),
)
def test_zero_phase_filter_equals_scipys(order, rate_hz, edges, reflect, samples, pad):
    x = 5 + np.random.default_rng(samples).standard_normal(samples)
    sections = butterworth(order, rate_hz, above_hz=edges[0], below_hz=edges[1])
    kind = "bandpass" if all(edges) else "highpass" if edges[0] else "lowpass"
    theirs = signal.butter(
        order, edges if all(edges) else max(filter(None, edges)), kind, fs=rate_hz, output="sos"
    )
    expected = signal.sosfiltfilt(theirs, x, padtype=reflect, padlen=min(pad, samples - 1))

    np.testing.assert_allclose(
        zero_phase(sections, x, pad=pad, reflect=reflect), expected, atol=1e-7
    )


@given(st.lists(st.integers(0, 5), min_size=1, max_size=80), st.floats(1, 9), st.integers(0, 4))
def test_peaks_equal_scipys(values, apart, above):
    x = np.array(values, dtype=float)
    expected, _ = signal.find_peaks(x, height=above, distance=apart)

    assert peaks_of(x, apart=apart, above=above).tolist() == expected.tolist()


@given(step=st.floats(1, 12), count=st.integers(1, 30))
def test_bins_share_out_every_sample_and_are_nan_past_the_end(step, count):
    x = np.random.default_rng(count).random(int(np.ceil(count * step)))
    parts = np.split(x, (np.arange(1, count) * step + 0.5).astype(int))
    centres = np.interp((np.arange(count) + 0.5) * step - 0.5, range(len(x)), x)

    bins = np.array(bins_of(x, count + 2, step))

    expected = centres, [part.max() for part in parts], [part.mean() for part in parts]
    np.testing.assert_allclose(bins[:, :count], expected)
    assert np.isnan(bins[:, count:]).all()


@given(st.lists(st.booleans(), min_size=1, max_size=60), st.integers(0, 5))
def test_runs_describe_a_mask_and_widen_as_a_dilation_does(values, margin):
    mask = np.array(values)
    dilated = [mask[max(0, i - margin) : i + margin + 1].any() for i in range(len(mask))]

    assert mask_of(runs_of(mask), len(mask)).tolist() == values
    assert widened(mask, margin).tolist() == dilated


def test_a_bridge_is_straight_inside_and_level_at_the_ends():
    x = np.array([np.nan, 1, np.nan, np.nan, 4, np.nan])

    assert bridged(x, np.isnan(x)).tolist() == [1, 1, 2, 3, 4, 4]


def test_quantiles_equal_numpys_nearest():
    x = np.random.default_rng(0).random((3, 101))

    expected = np.quantile(x, [0.05, 0.5], axis=1, method="nearest")
    np.testing.assert_array_equal(quantiles(x, 0.05, 0.5), expected)


def test_spectra_find_a_brief_tone_in_a_long_quiet_signal():
    x = 0.01 * np.random.default_rng(0).standard_normal(200_000)
    x[90_000:93_000] += np.sin(2 * np.pi * 80 * np.arange(3000) / 1000)

    spectra = periodograms(liveliest_segments(x, 1000, most=4), 1000.0)

    assert spectra.band(78, 83).sum() == pytest.approx(spectra.power.sum(), rel=0.01)
