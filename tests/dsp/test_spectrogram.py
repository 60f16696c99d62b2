import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from sigfactor.dsp.long_fft import long_rfft
from sigfactor.dsp.spectrogram import Bands, spectrogram

RATE = 8000
T = np.arange(2 * RATE) / RATE
UPPER = (np.arange(65) > 32).astype(float)


@pytest.mark.parametrize(("window", "hop"), [(128, 32), (75, 75)])
def test_the_spectrogram_matches_scipy(window, hop):
    x = np.random.default_rng(0).normal(5, 1, 140_000)
    options = {"nperseg": window, "noverlap": window - hop, "boundary": None, "padded": False}
    expected = 2 * np.abs(signal.stft(x - x.mean(), **options)[2])
    np.testing.assert_allclose(spectrogram(x, window, hop), expected, atol=1e-5)


@pytest.mark.parametrize("size", [2**19, 2**4 * 3**8 * 5, 2 * 3 * 5**8, 3**12, 2 * 7**7])
def test_a_long_fft_is_numpys(size):
    x = np.random.default_rng(0).standard_normal(size, np.float32)
    assert np.abs(long_rfft(x) - np.fft.rfft(x)).max() < 1e-5 * size**0.5


def test_only_the_frames_that_hold_a_missing_sample_are_missing():
    x = np.sin(np.arange(1000.0))
    x[500] = np.nan
    missing = np.isnan(spectrogram(x, 128, 32))
    assert np.flatnonzero(missing.any(axis=0)).tolist() == [12, 13, 14, 15]
    assert missing[:, 12:16].all()


@given(st.integers(130, 3000), st.sampled_from([16, 75, 128]), st.integers(-200, 200))
def test_the_bands_add_up_to_the_signal_in_any_unit(samples, window, exponent):
    rng = np.random.default_rng(samples)
    x, unit = rng.normal(3, 1, samples), 10.0**exponent
    masks = np.eye(3)[rng.integers(3, size=window // 2 + 1)].T
    total = Bands(x * unit, window, masks).waveforms.sum(axis=0)
    np.testing.assert_allclose(total / unit, x - x.mean(), atol=1e-5)


def test_a_band_cut_in_blocks_is_that_of_one_long_fft():
    x, size = np.random.default_rng(0).normal(size=100_003), 2**18
    gains = np.interp(np.arange(size // 2 + 1) * 128 / size, np.arange(65), UPPER)
    expected = np.fft.irfft(np.fft.rfft(x - x.mean(), size) * gains)[: len(x)]
    np.testing.assert_allclose(Bands(x, 128, UPPER[None]).waveforms[0], expected, atol=2e-3)


def test_one_huge_sample_costs_the_rest_no_precision():
    x = np.random.default_rng(0).normal(size=200_000)
    x[:2] = 3e8, -1e8
    x[2:4] = -1e8
    np.testing.assert_allclose(
        spectrogram(x, 128, 32)[2:, 4:], spectrogram(x[128:], 128, 32)[2:], atol=1e-5
    )


def test_the_envelope_spectrum_gives_the_rate_and_depth_of_a_modulation():
    swelling = np.sqrt(1 + 0.4 * np.cos(2 * np.pi * 37 * T)) * np.sin(2 * np.pi * 3000 * T)
    bands = Bands(swelling + 30 * np.sin(2 * np.pi * 400 * T), 128, UPPER[None])

    spectrum = bands.envelope_spectrum(0, RATE)

    assert spectrum.depth.argmax() * spectrum.step_hz == pytest.approx(37, abs=0.3)
    assert spectrum.depth.max() == pytest.approx(0.4, rel=0.16)  # the most that Hann scallops
    np.testing.assert_allclose(bands.waveforms[0, 500:-500], swelling[500:-500], atol=0.02)


def test_regular_dropouts_leave_no_line():
    x = np.random.default_rng(0).normal(size=len(T)) + 100 * np.sin(2 * np.pi * 403 * T)
    x[np.arange(len(x)) % 800 < 10] = np.nan
    assert Bands(x, 128, UPPER[None]).envelope_spectrum(0, RATE).depth.max() < 0.15
