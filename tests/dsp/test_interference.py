import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigfactor.dsp.dropouts import with_dropouts
from sigfactor.dsp.filters import butterworth, zero_phase
from sigfactor.dsp.heartbeat import find_again, find_heartbeats, subtract_beats
from sigfactor.dsp.hum import find_hum
from sigfactor.simulate.emg import walking_emg


def muscles(seed, rate_hz=1000.0, seconds=8.0):
    return walking_emg(seconds=seconds, rate_hz=rate_hz, seed=seed).recording.stream().data


def hum_in(x, rate_hz):
    valid = np.ones(len(x), dtype=bool)
    return find_hum(x, rate_hz, nominal_hz=(50, 60), top_hz=min(450, 0.45 * rate_hz), valid=valid)


def band_passed(x):
    return zero_phase(butterworth(4, 1000.0, above_hz=20, below_hz=450), x, pad=27, reflect="odd")


@given(
    seed=st.integers(0, 100),
    rate_hz=st.sampled_from([500.0, 1000.0, 1925.926]),
    nominal_hz=st.sampled_from([50, 60]),
    offset_hz=st.floats(-0.8, 0.8),
    size=st.floats(0.2, 10),
)
def test_hum_and_its_harmonics_are_found_and_subtracted(seed, rate_hz, nominal_hz, offset_hz, size):
    x = muscles(seed, rate_hz, seconds=5)[seed % 12]
    phase = 2 * np.pi * (nominal_hz + offset_hz) * np.arange(len(x)) / rate_hz
    planted = size * x.std() * (np.sin(phase + seed) + 0.4 * np.sin(3 * phase))

    hum = hum_in(x + planted + 1000, rate_hz)

    assert hum.mains_hz == pytest.approx(nominal_hz + offset_hz, abs=0.1)
    assert (hum.wave(len(x)) - planted).std() < 0.06 * x.std()


def test_hum_that_wanders_over_minutes_is_followed():
    x = muscles(0, seconds=120)[0]
    t = np.arange(len(x)) / 1000
    planted = x.std() * (1 + 0.5 * np.sin(t / 9)) * np.sin(2 * np.pi * 50 * t + 6 * np.sin(t / 15))

    assert (hum_in(x + planted, 1000.0).wave(len(x)) - planted).std() < 0.05 * x.std()


@pytest.mark.parametrize("seed", range(5))
def test_clean_muscles_show_neither_hum_nor_heartbeat(seed):
    for x in muscles(seed):
        assert hum_in(x, 1000.0) is None
        assert find_heartbeats(band_passed(x), 1000.0) is None
        assert find_again(band_passed(x), np.arange(400, 3500, 800), 1000.0) is None


@pytest.mark.parametrize("beats_per_minute", [50, 75, 140])
def test_an_uneven_two_sided_heartbeat_is_subtracted(beats_per_minute):
    x, rng = band_passed(muscles(1, seconds=12)[2]), np.random.default_rng(0)
    t = np.arange(len(x)) / 1000
    beats_s = np.cumsum(60 / beats_per_minute * rng.uniform(0.95, 1.05, 40))
    u = (t - beats_s[:, None]) / 0.009
    heart = band_passed(np.abs(x).max() * rng.uniform(0.85, 1.15, 40) @ (u * np.exp(-u * u / 2)))

    cleaned = subtract_beats(x + heart, find_heartbeats(x + heart, 1000.0), 1000.0)

    assert (cleaned - x).std() < 0.45 * heart.std()


def dropouts(x):
    return np.flatnonzero(with_dropouts(np.isnan(x), x, 1000.0)).tolist()


def test_zeros_and_held_values_are_dropouts():
    x = muscles(0)[0].copy()
    x[:136], x[3000:3040] = 0, x[3000]

    assert dropouts(x) == [*range(136), *range(3000, 3040)]


def test_a_single_zero_is_a_dropout_only_on_an_offset():
    x = muscles(0)[0]
    lost = np.arange(len(x)) == 700

    assert dropouts(np.where(lost, 0, x + 4096)) == [700]
    assert dropouts(np.where(lost, 0, x)) == []


def test_the_rest_of_a_coarse_or_gated_signal_is_no_dropout():
    x = muscles(0)[0]
    gated = np.random.default_rng(0).standard_normal(8000) * np.sin(np.arange(8000) / 160).clip(0)

    assert dropouts(np.round(x / x.std() * 4)) == []
    assert dropouts(gated) == []
