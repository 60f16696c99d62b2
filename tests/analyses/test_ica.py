import io
import json
import tracemalloc
from dataclasses import replace

import edfio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import signal

from sigfactor import threads
from sigfactor.errors import InputError
from sigfactor.readers.options import ReadOptions
from sigfactor.recording import Channel, Event, Recording, Stream
from sigfactor.runner import Input, analyze
from sigfactor.simulate.fmri import task_scan
from sigfactor.simulate.mixtures import blinking_eeg, ideal_mixture
from sigfactor.solvers.ica.quality import amari_distance

ALGORITHMS = ["lbfgs", "newton3", "fastica", "infomax"]
MIXTURE = ideal_mixture(6, 6000)
LONG = ideal_mixture(10, 33_000).X  # enough to start on a sample
EEG, EEG_TRUTH = blinking_eeg(8, 60, 125)


def ica(*inputs, **spec):
    return analyze({"analysis": "ica", **spec}, *inputs)


def codes(run):
    return [notice.code for notice in run.warnings]


def refusal(*inputs, **spec):
    with pytest.raises(InputError) as caught:
        ica(*inputs, **spec)
    return caught.value


def earlier(run):
    return Input(run.as_input(), role="reference")


def with_data(recording, data):
    return replace(recording, streams=(replace(recording.stream(), data=data),))


def rebuilt(run):
    arrays = run.outcome.arrays
    return arrays["mean"][:, None] + arrays["mixing"] @ arrays["sources"]


def distance(run, mixing):
    return amari_distance(run.outcome.arrays["unmixing"][:, : len(mixing)], mixing)


def highpassed(X, rate_hz):
    return signal.sosfiltfilt(signal.butter(4, 1, "high", fs=rate_hz, output="sos"), X)


def spikiest(run):
    return max(run.outcome.result.sources, key=lambda source: source.kurtosis)


def written(file):
    content = io.BytesIO()
    file.write(content)
    return content.getvalue()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_factors_rebuild_the_input_in_a_fixed_order_and_sign(algorithm):
    run = ica(MIXTURE.X + 7, algorithm=algorithm)

    result, arrays = run.outcome.result, run.outcome.arrays
    assert (result.components, result.converged, run.warnings) == (6, True, [])
    assert result.gradient_norm < 1e-6
    assert distance(run, MIXTURE.mixing) < 0.02
    np.testing.assert_allclose(rebuilt(run), MIXTURE.X + 7, atol=1e-10)
    np.testing.assert_allclose(arrays["sources"].std(axis=1), 1, atol=1e-5)
    assert ((arrays["sources"] ** 3).mean(axis=1) > 0).all()
    shares = (arrays["mixing"] ** 2).sum(axis=0) / MIXTURE.X.var(axis=1).sum()
    assert (np.diff(shares) < 0).all()
    np.testing.assert_allclose([s.variance for s in result.sources], shares, atol=1e-5)
    assert sorted(round(s.kurtosis) > 0 for s in result.sources) == [False] * 3 + [True] * 3


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_one_seed_gives_the_same_bits_twice(algorithm):
    """https://github.com/mne-tools/mne-python/issues/2084"""
    first, second = (ica(EEG, algorithm=algorithm, seed=3).outcome for _ in range(2))
    assert first.result == second.result
    np.testing.assert_array_equal(first.arrays["sources"], second.arrays["sources"])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_gpu_reaches_the_objective_that_the_cpu_does(algorithm, on_gpu):
    X = LONG[:4] if algorithm == "lbfgs" else MIXTURE.X
    runs = ica(X, algorithm=algorithm, restarts=1), on_gpu(ica, X, algorithm=algorithm, restarts=1)

    cpu, gpu = (np.log(np.cosh(run.outcome.arrays["sources"])).mean(axis=1) for run in runs)

    assert [run.outcome.result.device for run in runs] == ["cpu", "Mock GPU"]
    assert runs[1].outcome.result.converged
    np.testing.assert_allclose(gpu, cpu, rtol=1e-5)


def test_neither_threads_nor_interleaved_channels_change_the_sources(monkeypatch):
    alone = ica(LONG, remove=[0]).outcome.arrays
    monkeypatch.setattr(threads, "_limit", 3)
    shared = ica(np.asfortranarray(LONG), remove=[0]).outcome.arrays
    for name in ("sources", "cleaned", "before_trace"):
        np.testing.assert_allclose(shared[name], alone[name], atol=1e-3)


def test_memory_beside_the_recording_is_little_more_than_the_sources():
    X = np.random.default_rng(0).laplace(size=(32, 40_000)).astype(np.float32)
    ica(MIXTURE.X)  # so that no import is counted
    tracemalloc.start()
    ica(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.6 * X.nbytes


@pytest.mark.parametrize(("offset", "unit"), [(30_000, 1), (0, 1e-35), (0, 1e35)])
def test_single_precision_sources_suffer_from_no_offset_or_unit(offset, unit):
    X = (MIXTURE.X * unit + offset).astype(np.float32)
    arrays = ica(X).outcome.arrays
    expected = arrays["unmixing"] @ (X - arrays["mean"][:, None])
    np.testing.assert_allclose(arrays["sources"], expected, atol=1e-4)


@pytest.fixture(scope="module")
def skewed():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4, 4)) @ rng.exponential(size=(4, 3000))
    return X, ica(X).outcome.arrays["sources"]


@given(seed=st.integers(0, 10_000))
def test_order_and_sign_change_nothing_and_do_not_depend_on_the_start(skewed, seed):
    """https://github.com/ME-ICA/tedana/issues/1233"""
    X, sources = skewed
    run = ica(X, seed=seed)
    np.testing.assert_allclose(rebuilt(run), X, atol=1e-10)
    np.testing.assert_allclose(run.outcome.arrays["sources"], sources, atol=1e-3)


@given(exponents=st.lists(st.integers(-30, 30), min_size=6, max_size=6))
def test_the_unit_of_a_channel_does_not_change_the_sources(exponents):
    scales = 10.0 ** np.array(exponents)[:, None]
    assert distance(ica(MIXTURE.X * scales), MIXTURE.mixing * scales) < 0.02


def test_an_average_reference_loses_a_component_and_removing_none_returns_the_input():
    """https://github.com/mne-tools/mne-python/issues/8325"""
    X = ideal_mixture(10, 5000).X
    X -= X.mean(axis=0)

    run = ica(X, components=10, remove=[])

    assert (run.outcome.result.components, codes(run)) == (9, ["components_cut"])
    np.testing.assert_array_equal(run.outcome.arrays["cleaned"], X)
    np.testing.assert_allclose(rebuilt(run), X, atol=1e-5)


@pytest.mark.parametrize(
    "saved",
    [
        np.round,
        lambda X: np.round(X * 10) / 10,
        lambda X: np.round(X / 0.488) * 0.488 + 3.3,
        lambda X: (np.round(X / 0.1) * 0.1).astype(np.float32),
        lambda X: (X + 30_000).astype(np.float32),
        np.vectorize(lambda x: float(f"{x:.4g}")),
        np.vectorize(lambda x: float(f"{x:.3g}")),
    ],
    ids=["integers", "tenths", "converter", "float32", "offset", "4 digits", "3 digits"],
)
def test_rounding_makes_no_ghost_component(saved):
    X = EEG_TRUTH.X.astype(float)
    assert ica(saved(X - X.mean(axis=0))).outcome.result.components == 7
    assert ica(saved(X)).outcome.result.components == 8


@pytest.mark.parametrize("count", [2, 3, 5, 8])
@pytest.mark.parametrize("mixed", [False, True])
def test_on_off_signals_are_not_taken_for_rounding(count, mixed):
    rng = np.random.default_rng(count)
    mixing = rng.normal(size=(count, count)) if mixed else np.eye(count)
    run = ica(mixing @ rng.integers(0, 2, (count, 4000)))
    assert run.outcome.result.components == count
    assert distance(run, mixing) < 0.03


@pytest.mark.parametrize("channels", [4, 16, 48])
@pytest.mark.parametrize("band", [None, (1, 40)])
def test_gaussian_noise_is_flagged_however_it_is_filtered(band, channels):
    X = np.random.default_rng(1).normal(size=(channels, 16_000))
    if band:
        X = signal.sosfiltfilt(signal.butter(4, band, "band", fs=1000, output="sos"), X)

    run = ica(X[:, 2000:-2000], tol=1e-4)  # the filter's end effects are not Gaussian

    assert np.mean([source.near_gaussian for source in run.outcome.result.sources]) >= 0.9
    assert "near_gaussian" in codes(run)


def test_one_gaussian_source_is_flagged_and_harmless():
    sources = MIXTURE.sources.copy()
    sources[0] = np.random.default_rng(5).normal(size=6000)

    run = ica(MIXTURE.mixing @ sources, restarts=3)

    assert sum(source.near_gaussian for source in run.outcome.result.sources) == 1
    assert min(source.stability for source in run.outcome.result.sources) > 0.95
    assert run.warnings == []


def test_a_fit_that_stops_early_says_so():
    run = ica(MIXTURE.X, max_iter=1)
    assert (run.outcome.result.converged, codes(run)) == (False, ["not_converged"])
    assert run.outcome.result.gradient_norm > 1e-6


def test_blinks_leave_the_unfiltered_recording_and_its_drift_stays():
    found = ica(EEG, correlate_with=["e1"])
    blink = spikiest(found)

    run = ica(EEG, earlier(found), remove=[blink.component])

    assert (found.outcome.result.highpass_hz, blink.peak_channel) == (1, "E1")
    assert blink.r[0] > 0.8
    left = run.outcome.arrays["cleaned"] - (EEG.stream().data - EEG_TRUTH.X)
    assert abs(np.corrcoef(highpassed(left[0], 125), EEG_TRUTH.sources[0])[0, 1]) < 0.1
    lost = EEG.stream().data - run.outcome.arrays["cleaned"]
    assert np.linalg.matrix_rank(lost, tol=0.1) == 1
    np.testing.assert_allclose(lost.mean(axis=1), 0, atol=1e-2)


@pytest.mark.parametrize("how", ["skip", "annotation", "max_amplitude"])
def test_an_artefact_left_out_of_the_fit_stays_in_the_recording(how):
    data = EEG.stream().data.copy()
    data[:, 2500:2750] += np.random.default_rng(0).normal(0, 3000, (8, 250))
    spoiled = with_data(EEG, data)
    if how == "annotation":
        spoiled = replace(spoiled, events=(Event(20, "BAD_cable", duration_s=2),))
    spec = {"skip": {"skip": [[20, 22]]}, "max_amplitude": {"max_amplitude": 600}}.get(how, {})

    run = ica(spoiled, remove=[], **spec)

    assert distance(ica(with_data(EEG, data)), EEG_TRUTH.mixing) > 0.1
    assert distance(run, EEG_TRUTH.mixing) < 0.05
    assert 7000 < run.outcome.result.samples_used <= 7250
    np.testing.assert_array_equal(run.outcome.arrays["cleaned"], data)


def test_an_earlier_fit_is_applied_by_channel_name_and_never_refitted():
    found = ica(EEG)
    other = np.random.default_rng(0).normal(500, 10, (8, 1000))
    backwards = Recording("array", (Stream(other[::-1], EEG.stream().channels[::-1], 125),))

    run = ica(backwards, earlier(found), remove=[0, 3], seed=9, components=2)

    mixing, unmixing = (found.outcome.arrays[name] for name in ("mixing", "unmixing"))
    centred = other - other.mean(axis=1, keepdims=True)
    expected = other - mixing[:, [0, 3]] @ unmixing[[0, 3]] @ centred
    assert (run.outcome.result.applied, run.outcome.result.components) == (True, 8)
    np.testing.assert_array_equal(run.outcome.arrays["unmixing"], unmixing)
    np.testing.assert_allclose(run.outcome.arrays["cleaned"][::-1], expected)


def test_an_earlier_fit_is_refused_where_its_channels_are_not_the_same():
    found, stream = earlier(ica(EEG)), EEG.stream()
    dead = with_data(EEG, stream.data * (np.arange(8) != 2)[:, None])
    rescaled = replace(stream, channels=(Channel("E1", "mV"), *stream.channels[1:]))
    for source, cause in [
        (Input(EEG, ReadOptions(channels=["E[1-7]"])), "E8"),
        (dead, "E3"),
        (replace(EEG, streams=(rescaled,)), "uV to mV"),
    ]:
        error = refusal(source, found)
        assert (error.code, cause in error.detail) == ("channels_differ", True)


def test_a_cleaned_edf_keeps_every_channel_trigger_and_annotation(tmp_path):
    status, breath = np.arange(7500) // 500 % 4.0, np.sin(np.arange(600) / 7)
    signals = [
        edfio.EdfSignal(row.astype(float), 125, label=f"E{i + 1}", physical_dimension="uV")
        for i, row in enumerate(EEG.stream().data)
    ]
    full = (-32768, 32767)
    signals.append(edfio.EdfSignal(status, 125, label="Status", physical_range=full))
    signals.append(edfio.EdfSignal(breath, 10, label="Resp"))
    notes = [edfio.EdfAnnotation(3.5, None, "eyes closed")]
    edfio.Edf(signals, annotations=notes).write(path := tmp_path / "eeg.edf")
    found = ica(path)

    run = ica(path, earlier(found), remove=[spikiest(found).component])

    assert (codes(found), "Resp" in found.warnings[0].detail) == (["other_rates"], True)
    cleaned = edfio.read_edf(written(run.outcome.files["cleaned.edf"]))
    assert run.outcome.result.components == 8
    assert set(cleaned.labels) == {s.label for s in signals}
    assert [(note.onset, note.text) for note in cleaned.annotations] == [(3.5, "eyes closed")]
    np.testing.assert_array_equal(cleaned.get_signal("Status").data, status)
    np.testing.assert_allclose(cleaned.get_signal("Resp").data, breath, atol=1e-4)
    np.testing.assert_allclose(
        cleaned.get_signal("E1").data, run.outcome.arrays["cleaned"][0], atol=0.05
    )


def test_mixed_rates_are_left_to_the_user_where_no_rate_leads():
    slow = Stream(MIXTURE.X[:4, :60], tuple(Channel(f"Resp{i}") for i in range(4)), 1)
    sleep = replace(EEG, streams=(EEG.stream().take([0, 1, 2]), slow))
    assert refusal(sleep).code == "mixed_rates"
    assert ica(sleep, exclude=["resp*"]).outcome.result.components == 3


def test_an_unmarked_trigger_keeps_its_codes_and_stays_out_of_the_sources():
    t = np.arange(6000)
    trigger = np.where(t % 200 < 5, t // 200 % 5 + 1, 0)

    run = ica(np.vstack((MIXTURE.X, trigger)), remove=[0, 1])

    assert (run.outcome.result.components, codes(run)) == (6, ["constant_channels"])
    assert not run.outcome.arrays["unmixing"][:, 6].any()
    np.testing.assert_array_equal(run.outcome.arrays["cleaned"][6], trigger)


@pytest.mark.parametrize(
    ("name", "unit", "form"), [("E1", "V", "text"), ("Fp1", None, "text"), ("E1", None, "fif")]
)
def test_eeg_is_high_passed_for_the_fit_whatever_shows_it_to_be_eeg(name, unit, form):
    channels = (Channel(name, unit), *(Channel(f"E{i}", unit) for i in range(2, 9)))
    run = ica(Recording(form, (replace(EEG.stream(), channels=channels),)))
    assert run.outcome.result.highpass_hz == 1
    assert distance(run, EEG_TRUTH.mixing) < 0.05


def test_drift_that_is_fitted_unasked_is_reported():
    walk = np.random.default_rng(0).normal(0, 1, MIXTURE.X.shape).cumsum(axis=1)
    steady, drifting = (Input(X, ReadOptions(rate_hz=100)) for X in (MIXTURE.X, MIXTURE.X + walk))
    assert "slow_drift" in codes(ica(drifting))
    assert "slow_drift" not in codes(ica(drifting, highpass_hz=0)) + codes(ica(steady))


def test_the_spelling_of_micro_is_no_change_of_unit():
    stream = EEG.stream()
    respelt = replace(stream, channels=(Channel("E1", "\N{MICRO SIGN}V"), *stream.channels[1:]))
    assert ica(replace(EEG, streams=(respelt,)), earlier(ica(EEG))).warnings == []


@pytest.mark.parametrize("outside", [0, 2], ids=["all averaged", "two channels outside"])
def test_filtering_a_rounded_average_reference_makes_no_ghost(outside):
    X = 20 * ideal_mixture(12, 6000).X.astype(float)
    assert ica(highpassed(np.round(X), 100), tol=0.1).outcome.result.components == 12
    X[outside:] -= X[outside:].mean(axis=0)
    assert ica(highpassed(np.round(X), 100), tol=0.1).outcome.result.components == 11


@pytest.mark.parametrize("spec", [{}, {"skip": [[7, 9]]}], ids=["found", "skipped"])
@pytest.mark.parametrize("value", [-32768, 1e30])
def test_cleaning_copies_a_glitch_into_no_other_channel_or_sample(value, spec):
    found, data = earlier(ica(EEG)), EEG.stream().data.copy()
    data[2, 1000:1003] = value
    expected = ica(EEG, found, remove=[0]).outcome.arrays["cleaned"]
    expected[:, 1000:1003] = data[:, 1000:1003]
    cleaned = ica(with_data(EEG, data), found, remove=[0], **spec).outcome.arrays["cleaned"]
    np.testing.assert_allclose(cleaned, expected, atol=0.2)


def test_constant_and_empty_channels_are_named_and_pass_through():
    X = np.vstack((MIXTURE.X, np.full(6000, 0.1), np.full(6000, np.nan)))

    run = ica(X, remove=[0])

    assert (run.outcome.result.components, codes(run)) == (6, ["constant_channels"])
    assert "ch6, ch7" in run.warnings[0].detail
    assert distance(run, MIXTURE.mixing) < 0.02
    np.testing.assert_array_equal(run.outcome.arrays["cleaned"][6:], X[6:])
    np.testing.assert_allclose(rebuilt(run)[:7], X[:7], atol=1e-10)


def test_missing_samples_are_left_out_and_spread_to_no_other_channel():
    data = EEG.stream().data.copy()
    data[2, 1000:1100] = data[5, :3] = np.nan

    run = ica(with_data(EEG, data), remove=[0])

    assert (run.outcome.result.samples_used, codes(run)) == (7397, ["missing_values"])
    assert distance(run, EEG_TRUTH.mixing) < 0.05
    np.testing.assert_array_equal(np.isnan(run.outcome.arrays["cleaned"]), np.isnan(data))
    assert (np.isnan(run.outcome.arrays["sources"]) == np.isnan(data).any(axis=0)).all()


@pytest.mark.parametrize("channels", [slice(None), 2], ids=["all channels", "one"])
@pytest.mark.parametrize("value", [-32768, 1e30])
def test_a_glitch_neither_hides_the_rank_nor_bends_the_fit(channels, value):
    X = MIXTURE.X.copy()
    X[channels, 100:103] = value
    run = ica(X)
    assert (run.outcome.result.components, codes(run)) == (6, ["wild_samples"])
    assert distance(run, MIXTURE.mixing) < 0.02


@pytest.mark.parametrize("span", [slice(3000, 3400), slice(-100, None)], ids=["dropout", "padding"])
@pytest.mark.parametrize("value", [0, 32767])
def test_a_stuck_stretch_is_no_source_and_stays_as_it_is(value, span):
    data = EEG.stream().data + np.random.default_rng(0).uniform(3000, 9000, (8, 1))
    data[:, span] = value

    run = ica(with_data(EEG, data), remove=[0])

    assert codes(run) == ["wild_samples"]
    assert distance(run, EEG_TRUTH.mixing) < 0.05
    np.testing.assert_array_equal(run.outcome.arrays["cleaned"][:, span], value)


def test_a_few_cycles_of_simple_waves_are_separated_without_a_warning():
    t, mixing = np.linspace(0, 8, 2000), np.array([[1, 1, 1], [0.5, 2, 1], [1.5, 1, 2]])
    run = ica(mixing @ [np.sin(2 * t), np.sign(np.sin(3 * t)), signal.sawtooth(2 * np.pi * t)])
    assert (distance(run, mixing) < 0.05, run.warnings) == (True, [])


def test_the_spectrum_of_a_source_peaks_at_its_frequency():
    hum = np.sin(2 * np.pi * 50 * np.arange(6000) / 256)
    run = ica(Input(np.vstack((9 * hum, MIXTURE.X[0] + hum)), ReadOptions(rate_hz=256)))
    arrays = run.outcome.arrays
    assert arrays["spectrum_frequency"][arrays["source_spectrum"][0].argmax()] == 50


def test_components_are_cut_to_what_the_samples_carry():
    run = ica(ideal_mixture(40, 900).X, tol=1e-3)
    assert (run.outcome.result.components, codes(run)[0]) == (30, "components_cut")


@pytest.mark.parametrize(
    ("source", "spec", "code"),
    [
        (task_scan((8, 8, 4), 20).recording(), {}, "not_a_signal"),
        (MIXTURE.X[0], {}, "channel_count"),
        (MIXTURE.X, {"exclude": ["*"]}, "channel_count"),
        (MIXTURE.X, {"correlate_with": ["EOG"]}, "channel_not_found"),
        (np.ones((4, 500)), {}, "nothing_to_fit"),
        (np.full((4, 500), np.nan), {}, "nothing_to_fit"),
        (ideal_mixture(32, 128).X, {}, "too_few_samples"),
        (MIXTURE.X[:2, :5], {}, "too_few_samples"),
        (MIXTURE.X, {"max_amplitude": 1e-4}, "too_few_samples"),
        (EEG, {"skip": [[0, 60]]}, "too_few_samples"),
        (EEG, {"skip": [[2500, 2750]]}, "skip_outside"),
        (MIXTURE.X, {"highpass_hz": 1}, "rate_required"),
        (MIXTURE.X, {"skip": [[1, 2]]}, "rate_required"),
        (EEG, {"highpass_hz": 70}, "invalid_highpass"),
        (EEG, {"remove": [8]}, "component_not_found"),
        (MIXTURE.X * 1e200, {}, "extreme_values"),
    ],
)
def test_bad_input_is_refused_with_its_cause(source, spec, code):
    assert refusal(source, **spec).code == code


@pytest.mark.parametrize("spec", [{"algorithm": "infomax", "contrast": "cube"}, {"skip": [[2, 1]]}])
def test_a_spec_that_contradicts_itself_is_refused(spec):
    with pytest.raises(ValidationError):
        ica(MIXTURE.X, **spec)


@given(
    channels=st.integers(2, 6),
    samples=st.integers(7, 400),
    levels=st.sampled_from([1, 3, 1000]),
    holes=st.sampled_from([0, 0.05, 0.6]),
    algorithm=st.sampled_from(ALGORITHMS),
    components=st.sampled_from([None, 1, 50]),
)
def test_any_small_matrix_gives_finite_json_or_a_refusal(channels, samples, levels, holes, **spec):
    rng = np.random.default_rng(samples)
    X = np.round(rng.laplace(size=(channels, samples)) * levels / 3)
    X[rng.random(X.shape) < holes] = np.nan
    try:
        run = ica(X, remove=[0], restarts=1, max_iter=50, **spec)
    except InputError:
        return
    json.dumps(run.outcome.result.model_dump(), allow_nan=False)
    assert type(run.spec).model_validate_json(run.spec.model_dump_json()) == run.spec
    assert all(map(written, run.outcome.artifacts().values()))


@pytest.fixture(scope="module")
def eeglab(data):
    signals = edfio.read_edf(data / "ica/eeglab_32ch.edf").signals
    return highpassed(np.array([s.data for s in signals]), 128)


def test_the_blink_of_a_real_eeg_is_found_and_removed(data, eeglab):
    path = data / "ica/eeglab_32ch.edf"
    found = ica(path, correlate_with=["FPz"])
    blink = spikiest(found)

    cleaned = ica(path, earlier(found), remove=[blink.component]).outcome.arrays["cleaned"]

    assert (found.outcome.result.components, blink.peak_channel) == (32, "FPz")
    assert blink.kurtosis > 100
    assert blink.r[0] == pytest.approx(0.78, abs=0.02)
    assert abs(eeglab[0]).max() > 400
    assert abs(highpassed(cleaned[0], 128)).max() < 100


@pytest.mark.parametrize("step", [None, 0.1, 0.5, 1])
def test_a_real_eeg_has_31_components_after_an_average_reference(eeglab, step):
    X = eeglab - eeglab.mean(axis=0)
    run = ica(np.round(X / step) * step if step else X, tol=0.1)
    assert (run.outcome.result.components, codes(run)[0]) == (31, "low_rank")


@pytest.mark.parametrize("fault", ["10 mV", "100 mV", "trigger"])
def test_one_loud_channel_does_not_hide_a_real_eeg(eeglab, fault):
    noise = np.random.default_rng(0).normal(size=eeglab.shape[1])
    if fault == "trigger":
        X = np.vstack((eeglab * 1e-6, 255.0 * (noise > 2)))
    else:
        X = np.vstack((eeglab[:-1], noise * int(fault.split()[0]) * 1000))

    run = ica(X, correlate_with=[0], tol=1e-4)

    assert run.outcome.result.components == 32
    assert spikiest(run).r[0] > 0.75


def test_a_second_of_real_eeg_is_refused(eeglab):
    assert refusal(eeglab[:, :128]).code == "too_few_samples"


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_foetal_heartbeat_is_found_beside_the_mothers(data, algorithm):
    source = Input(data / "ica/foetal_ecg.dat", ReadOptions(rate_hz=250))
    beats = set()
    for y in abs(ica(source, algorithm=algorithm).outcome.arrays["sources"]):
        gaps = np.diff(signal.find_peaks(y, height=y.max() / 2, distance=60)[0])
        if len(gaps) > 5 and gaps.std() < 0.1 * gaps.mean():
            beats.add((len(gaps) + 1, round(60 * 250 / gaps.mean())))
    assert (22, 134) in beats
    assert beats & {(14, 81), (14, 82)}
