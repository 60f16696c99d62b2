import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, signal

from sigfactor.dsp.standardise import standardise
from sigfactor.dsp.vibration.envelopes import Carrier, demodulate, grid
from sigfactor.dsp.vibration.levels import band_rms
from sigfactor.dsp.vibration.lines import line_spectra, noise_floor, waves
from sigfactor.dsp.vibration.pickers import autogram_gain, kurtogram_band
from sigfactor.dsp.vibration.shaft import Survey
from sigfactor.dsp.vibration.tachometer import read_pulses
from sigfactor.simulate.vibration import Machine


def survey(machine, x):
    return Survey.of([Carrier.of(standardise(x).x, machine.rate_hz)], 32 * machine.shaft_hz, [])


def test_an_uncompressed_envelope_is_that_of_the_hilbert_transform():
    machine = Machine(seconds=1)
    x = standardise(machine.noise() + machine.fault("outer")).x
    expected = fft.rfft(np.abs(signal.hilbert(x)) ** 2)[1:500]

    ours = demodulate(fft.rfft(x)[None], 500, compress=False)[0, 1:]

    scale = np.abs(expected).max() / np.abs(ours).max()
    np.testing.assert_allclose(ours * scale, expected, atol=2e-3 * np.abs(expected).max())


def test_noise_of_any_colour_has_a_line_spectrum_of_mean_one():
    white = np.random.default_rng(0).normal(size=(2, 40_000))
    coloured = signal.lfilter([1], [1, -0.95], white).astype(np.float32)
    z = line_spectra(coloured, 10, 1900, 30).values
    assert z.mean() == pytest.approx(1, abs=0.05)
    assert z[:, :5000].mean() == pytest.approx(1, abs=0.1)


@given(st.integers(300, 10**6), st.floats(1, 10**6))
def test_each_level_of_the_grid_covers_the_spectrum_with_equal_bands(bins, narrowest):
    for level in grid(bins, narrowest):
        assert len({band.stop - band.start for band in level}) == 1
        assert level[0].start == 0
        assert bins - 16 <= level[-1].stop <= bins


def test_a_long_signals_floor_has_no_seams():
    carrier = Carrier.of(standardise(Machine(seconds=12).noise()).x, 25_600)
    expected = noise_floor(np.abs(carrier.plain) ** 2, 20 * 12)
    np.testing.assert_allclose(carrier.floor, expected, rtol=1e-5)


def test_a_signal_that_speeds_up_is_one_tone_once_steadied():
    clock = np.arange(20_001) / 20_000
    angle = 0.95 * clock + 0.05 * clock**2
    x = standardise(np.sin(2 * np.pi * 7000 * angle[:-1])).x
    amplitude = np.abs(Carrier.of(x, 20_000).steadied(angle).plain) / 10_000
    assert amplitude[7000] == pytest.approx(2**0.5, rel=0.02)


def test_a_wave_that_speeds_up_is_steady_against_its_angle():
    clock = np.linspace(0, 1, 4001)
    angle = 0.9 * clock + 0.1 * clock**2
    coefficients = fft.rfft(np.sin(2 * np.pi * 100 * angle[:-1]), norm="forward")[None, :200]
    amplitude = 2 * np.abs(fft.rfft(waves(coefficients, angle)[0], norm="forward"))
    assert amplitude[100] == pytest.approx(1, abs=0.03)


@given(st.floats(20, 900), st.sampled_from([1e-9, 1.0, 1e9]))
def test_the_integral_of_a_sine_has_its_rms_over_its_angular_frequency(hz, scale):
    scaled = standardise(scale * (5 + np.sin(2 * np.pi * hz * np.arange(10_000) / 5000)))
    velocity = band_rms(scaled.x, 5000, 10, 1000, integrate=True) * scaled.rms
    assert velocity == pytest.approx(scale * 0.5**0.5 / (2 * np.pi * hz), rel=0.005)


@pytest.mark.parametrize("ring_hz", [5500, 10_500])
def test_both_pickers_find_the_band_that_rings(ring_hz):
    machine = Machine(seconds=1)
    x = standardise(machine.noise() + machine.fault("outer", 0.7, ring_hz)).x
    share = ring_hz / (machine.rate_hz / 2)

    low, high = kurtogram_band(x, 3)
    gain = autogram_gain(fft.rfft(x), 3)

    assert low < share < high <= low + 0.5
    assert gain[int(share * len(gain))] > 0.7
    assert np.mean(gain > 0.7) <= 0.51


def test_a_comb_alone_supports_no_speed_of_which_it_is_every_fourth_harmonic():
    machine = Machine(shaft_hz=23.3)
    x = machine.noise() + machine.knocks(4)
    evidence = survey(machine, x).evidence(23.3, None)
    assert evidence.support(np.array([23.3]))[0] < 1
    assert evidence.support(np.array([4 * 23.3]))[0] > 6


@pytest.mark.parametrize(
    "profile",
    [lambda u: 0.98 + 0.04 * u, lambda u: 1.1 - 0.2 * u, lambda u: 1 + 0.01 * np.sin(9 * u)],
    ids=["drift", "run-down", "wander"],
)
def test_tracking_follows_the_true_speed(profile):
    machine = Machine(seconds=4, profile=profile)
    angle = survey(machine, machine.healthy() + machine.knocks(1)).track(machine.shaft_hz)
    truth = profile((np.arange(len(angle) - 1) + 0.5) / (len(angle) - 1))
    error = np.diff(angle) * (len(angle) - 1) - truth / truth.mean()
    assert np.sqrt(np.mean(error**2)) < 0.002


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_tracked_in_noise_or_at_a_steady_speed(seed):
    machine = Machine(seconds=3, seed=seed)
    assert survey(machine, machine.noise()).track(machine.shaft_hz) is None
    assert survey(machine, machine.healthy() + machine.knocks(1)).track(machine.shaft_hz) is None


@pytest.mark.parametrize("pulses", [1, 12])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_tachometer_counts_turns_through_a_missed_and_a_stray_pulse(pulses, sign):
    machine = Machine(profile=lambda u: 0.9 + 0.2 * u)
    x = machine.tachometer(pulses)
    x[np.abs(machine.turns * pulses - 20.05) < 0.2] = 0
    x[np.abs(machine.turns * pulses - 30.5) < 0.02] = 5

    turning = read_pulses(sign * x, machine.rate_hz, pulses)

    assert np.ptp(turning.at(machine.times_s) - machine.turns) < 0.02


def test_noise_and_silence_are_no_tachometer():
    assert read_pulses(Machine().noise(), 25_600, 1) is None
    assert read_pulses(np.zeros(1000), 25_600, 1) is None
