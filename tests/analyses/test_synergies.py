"""The chain, its parameters, the choice of channels and the known answers."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import signal

from sigfactor.analyses.synergies.labels import stated_other_use
from sigfactor.analyses.synergies.spec import SynergiesSpec
from sigfactor.errors import InputError
from sigfactor.readers.options import ReadOptions
from sigfactor.recording import Channel, Recording, Stream
from sigfactor.runner import Input, analyze
from sigfactor.simulate.emg import walking_emg
from tests.support.emg import codes, reasons

WALK = walking_emg(seconds=6).recording.stream()
TIMES = np.arange(WALK.samples) / 1000


def run(source, **spec):
    return analyze({"analysis": "synergies", "starts": 3, "validate": False, **spec}, source)


def recording(data, rate_hz=1000.0, names=None):
    channels = tuple(Channel(str(name)) for name in names or range(len(data)))
    return Recording("test", (Stream(np.array(data), channels, rate_hz),))


def refusal(source, **spec):
    with pytest.raises(InputError) as caught:
        run(source, **spec)
    return caught.value


def scipy_envelopes(raw, rate_hz=1000.0, band=(20, 450), band_order=4, lowpass=6, order=2):
    passed = signal.sosfiltfilt(
        signal.butter(band_order, band, "band", fs=rate_hz, output="sos"), raw
    )
    smooth = signal.butter(order, lowpass, fs=rate_hz, output="sos")
    pad = int(3 * rate_hz / lowpass)
    return signal.sosfiltfilt(smooth, np.abs(passed), padtype="even", padlen=pad).clip(0)


def first_vaf(V):
    squares = np.linalg.eigvalsh(V @ V.T)
    return squares[-1] / squares.sum()


def by_peak(V):
    return V / V.max(axis=1, keepdims=True)


@pytest.mark.parametrize(("seed", "rate_hz"), [(0, 1000.0), (1, 2000.0), (2, 1259.259)])
def test_defaults_recover_the_planted_synergies(seed, rate_hz):
    walk = walking_emg(seed=seed, rate_hz=rate_hz)

    done = analyze({"analysis": "synergies", "validate": seed == 0}, walk.recording)

    (group,) = done.outcome.result.groups
    arrays = done.outcome.arrays
    cosines = walk.weights.T @ np.array(group.weights)
    samples = np.round(arrays["all_times_s"] * rate_hz).astype(int)
    found = arrays["all_H"][cosines.argmax(axis=1)]
    assert (group.name, group.cycles, group.rank, group.n90) == ("all", 8, 4, 4)
    assert cosines.max(axis=1).min() > 0.98
    assert np.corrcoef(walk.activations[:, samples], found).diagonal(4).min() > 0.97
    assert not done.warnings


@pytest.mark.parametrize(
    ("spec", "chain"),
    [
        ({}, {}),
        ({"lowpass_hz": 20, "lowpass_order": 4}, {"lowpass": 20, "order": 4}),
        (
            {"band_low_hz": 40, "band_high_hz": 300, "band_order": 3, "lowpass_hz": 3},
            {"band": (40, 300), "band_order": 3, "lowpass": 3},
        ),
    ],
)
def test_the_chain_equals_scipys_at_the_full_rate(spec, chain):
    raw = walking_emg(seconds=20).recording.stream().data[::2]
    expected = by_peak(scipy_envelopes(raw, **chain))

    outcome = run(recording(raw), rank=1, **spec).outcome

    at_columns = [
        np.interp(outcome.arrays["all_times_s"] * 1000, range(20_000), e) for e in expected
    ]
    np.testing.assert_allclose(outcome.arrays["all_envelopes"], at_columns, atol=1e-6)
    assert outcome.result.groups[0].tvaf1 == pytest.approx(first_vaf(expected), abs=1e-4)
    assert spec.items() <= outcome.result.processing.model_dump().items()


@pytest.mark.parametrize("normalization", ["unit_variance", "none"])
def test_other_normalisations(normalization):
    V = scipy_envelopes(WALK.data)
    V /= V.std(axis=1, keepdims=True) if normalization == "unit_variance" else 1

    (group,) = run(recording(WALK.data), normalization=normalization, rank=1).outcome.result.groups

    assert group.tvaf1 == pytest.approx(first_vaf(V), abs=2e-4)


@pytest.mark.parametrize("kind", ["raw", "rectified", "envelope", "finished"])
def test_each_kind_of_input_is_detected_and_gives_the_same_answer(kind):
    envelopes = scipy_envelopes(WALK.data)
    source = {
        "raw": recording(WALK.data + 2048),
        "rectified": recording(np.abs(WALK.data)),
        "envelope": recording(envelopes[:, ::10], 100.0),
        "finished": recording(by_peak(envelopes), None),
    }[kind]

    result = run(source, rank=1).outcome.result

    assert (result.processing.input_kind, result.excluded) == (kind, [])
    assert (result.processing.band_low_hz is None) == (kind != "raw")
    assert (result.processing.lowpass_hz is None) == (kind in ("envelope", "finished"))
    assert result.groups[0].tvaf1 == pytest.approx(first_vaf(by_peak(envelopes)), abs=0.005)


@pytest.mark.parametrize("step", [1, 10])
def test_noisy_envelopes_are_still_envelopes(step):
    envelopes = by_peak(scipy_envelopes(WALK.data, lowpass=3))[:, ::step]
    noise = 0.06 * np.random.default_rng(0).standard_normal(envelopes.shape)

    result = run(recording((envelopes + noise).clip(0), 1000 / step), rank=1).outcome.result

    assert (result.processing.input_kind, result.excluded) == ("envelope", [])


@pytest.mark.parametrize("seed", range(3))
def test_one_strong_contraction_among_weak_ones_is_no_artefact(seed):
    rng = np.random.default_rng(seed)
    bursts = np.exp(-0.5 * ((TIMES - np.arange(0.5, 6)[:, None]) / 0.1) ** 2)
    levels = rng.uniform(0.1, 0.4, (6, 6)) + np.eye(6)
    raw = (levels @ bursts + 0.01) * rng.standard_normal((6, len(TIMES)))

    assert run(recording(raw), rank=1).outcome.result.processing.artefact_s == 0


def test_the_caller_overrides_the_kind():
    done = run(recording(scipy_envelopes(WALK.data, lowpass=20)), input_kind="rectified", rank=1)

    assert done.outcome.result.processing.lowpass_hz == 6
    assert "input_kind_differs" in codes(done)


@pytest.mark.parametrize("spec", [{"rank": 6}, {"rank": 2}, {"min_rank": 5}, {"max_rank": 2}])
def test_tvaf1_and_n90_do_not_depend_on_the_ranks_asked_for(spec):
    (group,) = run(recording(WALK.data), **spec).outcome.result.groups

    assert group.n90 == 4
    assert group.tvaf1 == pytest.approx(first_vaf(by_peak(scipy_envelopes(WALK.data))), abs=1e-4)


def test_result_arrays_and_tables_agree():
    outcome = run(Recording("test", (WALK,))).outcome

    (group,) = outcome.result.groups
    V, W, H = (outcome.arrays[f"all_{name}"] for name in ("envelopes", "W", "H"))
    errors = ((V - W @ H) ** 2).sum(axis=1)
    assert outcome.arrays["all_muscles"].tolist() == group.muscles == WALK.names
    assert group.vaf == pytest.approx(1 - errors.sum() / (V**2).sum(), abs=1e-5)
    assert group.muscle_vaf == pytest.approx(1 - errors / (V**2).sum(axis=1), abs=1e-4)
    assert np.shape(group.activations) == (4, 200)
    assert np.mean(group.activations, axis=1) == pytest.approx(H.mean(axis=1), rel=1e-3)
    assert {name: len(table.rows) for name, table in outcome.tables.items()} == {
        "all_weights": 12,
        "all_activations": H.shape[1],
        "all_curve": len(group.curve),
    }
    rows = outcome.tables["all_activations"].rows
    assert np.transpose(list(rows))[1:] == pytest.approx(H, abs=1e-5)
    assert [rows[1]] == rows[1:2] == list(rows)[1:2]


FEW = WALK.data[::3, :3000]
FEW_TVAF1 = first_vaf(by_peak(scipy_envelopes(FEW)))


@given(exponent=st.integers(-30, 30), seed=st.integers(0, 1000))
def test_units_polarity_and_channel_order_change_nothing(exponent, seed):
    rng = np.random.default_rng(seed)
    gains = rng.uniform(0.1, 10, (4, 1)) * rng.choice([-1, 1], (4, 1)) * 10.0**exponent

    (group,) = run(recording(rng.permutation(FEW * gains)), rank=1).outcome.result.groups

    assert group.tvaf1 == pytest.approx(FEW_TVAF1, abs=1e-4)


def test_other_signals_are_excluded_by_their_look_and_odd_names_are_kept():
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((5, len(TIMES)))
    step = np.sin(2 * np.pi * TIMES / 1.1).clip(0)
    spare = {
        "A": (step + 0.002 * noise[0], "slow_signal"),
        "B": (np.sin(2 * np.pi * 3 * TIMES) + 0.05 * noise[1], "slow_signal"),
        "C": (5.0 * (TIMES % 1 < 0.005), "trigger"),
        "D": (5.0 * (TIMES % 1 < 0.4) + 0.01 * noise[2], "trigger"),
        "E": (noise[3], "noise_only"),
        "F": (
            np.sin(2 * np.pi * 60 * TIMES) * (2 + np.sin(7 * TIMES)) + 0.01 * noise[4],
            "hum_only",
        ),
        "G": (np.full(len(TIMES), 2.5), "dead"),
        "H": (np.full(len(TIMES), np.nan), "dead"),
        "I": (np.where(TIMES < 2, WALK.data[0], 0), "mostly_missing"),
    }
    names = ["胫骨前肌", "Pin 1", "7", "Add mag", "Voltage.3", "Ext dig", *"uvwxyz"]
    data = [*WALK.data, *(x for x, _ in spare.values())]

    done = run(recording(data, names=[*names, *spare]), rank=1)

    assert done.outcome.result.groups[0].muscles == names
    assert reasons(done) == {name: reason for name, (_, reason) in spare.items()}
    assert "channels_excluded" in codes(done)


def test_envelopes_are_picked_out_from_idle_inputs_and_signed_signals():
    idle = np.random.default_rng(0).standard_normal((2, len(TIMES)))
    data = [*scipy_envelopes(WALK.data), *idle, np.sin(5 * TIMES)]

    done = run(recording(data), rank=1)

    assert done.outcome.result.processing.input_kind == "envelope"
    assert set(reasons(done)) == {"12", "13", "14"}


def test_an_envelope_of_noise_is_told_from_a_tonic_muscle_by_its_level():
    noise = np.random.default_rng(0).standard_normal((2, len(TIMES)))
    envelopes = scipy_envelopes([*WALK.data, 6 * noise[0], 60 * noise[1]])[:, ::10]

    done = run(recording(envelopes, 100.0), rank=1)

    assert reasons(done) == {"12": "noise_only"}
    assert "flat_channels" in codes(done)


def test_a_flat_envelope_that_follows_overlapping_synergies_is_a_muscle():
    turns = np.arange(1000) / 110 + np.arange(3)[:, None] / 3
    H = np.sin(2 * np.pi * turns).clip(0) ** 2
    W = np.vstack([np.eye(3) + 0.15, [0.1, 0.15, 0.2]])

    done = run(recording(W @ H, 100.0), rank=3, input_kind="envelope")

    assert reasons(done) == {}


@pytest.mark.parametrize(
    ("channel", "is_other"),
    [
        (Channel("Sensor 1: ACC.X 1"), True),
        (Channel("EMG unit 2 - GyroZ"), True),
        (Channel("Fz2"), True),
        (Channel("左膝角度"), True),
        (Channel("ch4", "N.mm"), True),
        (Channel("ch4", "m/s²"), True),
        (Channel("ch4", "V", "force_plate"), True),
        (Channel("Trigno IMU EMG 2.0 - Sensor 12: IM EMG12", "V"), False),
        (Channel("L_Add_Mag", "µV"), False),
        (Channel("Accessory soleus", "%MVC"), False),
        (Channel("Triceps", "ADC"), False),
        (Channel("Temporalis", "mV"), False),
    ],
)
def test_only_clear_words_and_units_rule_a_channel_out(channel, is_other):
    assert (stated_other_use(channel) is not None) == is_other


def test_names_are_not_judged_when_the_caller_chose_the_channels():
    source = recording(WALK.data[::3], names=["Fx", "force", "TA", "SOL"])

    done = run(Input(source, ReadOptions(channels=["*"])), rank=1)

    assert len(done.outcome.result.groups[0].muscles) == 4
    assert refusal(source).code == "too_few_muscles"


def test_muscles_at_two_rates_are_joined_and_a_slow_sensor_is_not():
    fast = signal.resample_poly(WALK.data[6:], 2, 1, axis=1)
    shaking = np.random.default_rng(0).standard_normal((1, 888)) * (
        1.1 + np.sin(np.arange(888) / 9)
    )
    streams = (
        Stream(WALK.data[:6], WALK.channels[:6], 1000.0),
        Stream(shaking, (Channel("x"),), 148.0),
        Stream(fast, WALK.channels[6:], 2000.0),
    )

    done = run(Recording("test", streams), rank=1)

    (group,) = done.outcome.result.groups
    assert (group.muscles, reasons(done)) == (WALK.names, {"x": "slow_signal"})
    assert group.tvaf1 == pytest.approx(first_vaf(by_peak(scipy_envelopes(WALK.data))), abs=0.002)


def test_a_tonic_muscle_stays():
    band = signal.butter(2, (30, 180), "band", fs=1000, output="sos")
    tonic = signal.sosfilt(band, np.random.default_rng(0).standard_normal(len(TIMES)))

    done = run(recording([*WALK.data, tonic]), rank=1)

    assert not reasons(done)
    assert "flat_channels" in codes(done)


@pytest.mark.parametrize("rate_hz", [250.0, 1000.0, 2000.0])
@pytest.mark.parametrize("top", [None, 0.1])
def test_noise_alone_is_refused(rate_hz, top):
    noise = np.random.default_rng(0).standard_normal((8, int(5 * rate_hz)))
    if top:
        noise = signal.sosfilt(
            signal.butter(2, max(100, top * rate_hz), fs=rate_hz, output="sos"), noise
        )

    assert "noise" in refusal(recording(noise, rate_hz)).detail


def test_a_low_rate_clamps_the_band():
    done = run(walking_emg(rate_hz=500.0).recording)

    assert done.outcome.result.processing.band_high_hz == 225
    assert done.outcome.result.groups[0].n90 == 4
    assert codes(done) == {"band_clamped"}


@pytest.mark.parametrize(
    ("source", "spec", "code"),
    [
        (recording(WALK.data, None), {}, "rate_required"),
        (recording(WALK.data + 2048, None), {}, "rate_required"),
        (recording(WALK.data[:, ::12], 1000 / 12), {}, "rate_too_low"),
        (recording(WALK.data[:, ::4], 250.0), {"lowpass_hz": 150}, "rate_too_low"),
        (recording(WALK.data), {"band_low_hz": 460, "band_high_hz": 900}, "rate_too_low"),
        (recording(WALK.data[:2]), {}, "too_few_muscles"),
        (recording(WALK.data * 0), {}, "too_few_muscles"),
        (recording(WALK.data), {"input_kind": "envelope"}, "too_few_muscles"),
        (recording(WALK.data[:, :6]), {}, "too_short"),
        (recording(np.ones((1025, 20))), {}, "too_many_channels"),
        (recording(WALK.data), {"rank": 13}, "rank_too_high"),
    ],
)
def test_unusable_input_is_refused(source, spec, code):
    assert refusal(source, **spec).code == code


@pytest.mark.parametrize("spec", [{"band_low_hz": 500}, {"mains_hz": 5}, {"lowpass_hz": 0}])
def test_a_senseless_spec_names_its_field(spec):
    with pytest.raises(ValidationError, match=next(iter(spec))):
        SynergiesSpec(**spec)


def check_any_input_gives_a_result_or_a_refusal(seed):
    rng = np.random.default_rng(seed)
    x = WALK.data[: rng.integers(3, 7), : rng.choice([10, 13, 40, 300, 900, 3000])].copy()
    x = [x, np.abs(x), np.abs(x).cumsum(axis=1), np.round(x / 50), x + 1e6][rng.integers(5)]
    for _ in range(rng.integers(4)):
        start, row = rng.integers(x.shape[1]), rng.choice([slice(None), 0, 1])
        fault = rng.choice([0, np.nan, np.inf, 1e9, -1])
        x[row, start : start + rng.choice([1, 30, 3000]) : rng.choice([1, 1, 2])] = fault
    rate_hz = rng.choice([None, 0.5, 10.0, 100.0, 180.0, 1000.0, 1000.0, 20_000.0])
    kind = rng.choice(["auto", "auto", "auto", "raw", "rectified", "envelope", "finished"])
    spec = {"input_kind": str(kind), "min_duration_s": 0.05, "exclude_noise": bool(rng.integers(2))}
    checks = {"validate": True, "permutations": 19, "bootstraps": 20}
    try:
        result = run(
            recording(x, rate_hz), max_rank=2, max_iter=20, **spec, **checks
        ).outcome.result
    except InputError:
        return
    assert 0 < result.groups[0].tvaf1 <= 1 + 1e-6
    json.dumps(result.model_dump(), allow_nan=False)


@pytest.mark.filterwarnings("error")
def test_any_input_gives_a_finite_result_or_a_refusal():
    for seed in range(1200, 1400):
        check_any_input_gives_a_result_or_a_refusal(seed)


def test_a_matrix_with_one_huge_muscle_is_normalised():
    V = by_peak(scipy_envelopes(WALK.data))

    done = run(recording([100 * V[0], *V[1:]], None))

    assert done.outcome.result.groups[0].tvaf1 == pytest.approx(first_vaf(V), abs=1e-4)
    assert codes(done) == {"uneven_scales"}


@pytest.mark.parametrize("rate_hz", [None, 1000.0])
@pytest.mark.parametrize("offset", [3, 1000])
def test_envelopes_on_an_offset_are_not_taken_for_one_synergy(offset, rate_hz):
    error = refusal(recording(by_peak(scipy_envelopes(WALK.data)) + offset, rate_hz))

    assert (error.code, "offset" in error.detail) == ("no_activity", True)


def test_the_real_walk(data):
    done = analyze({"analysis": "synergies"}, data / "emg/msr_walk_emg.csv")

    (group,) = done.outcome.result.groups
    assert (round(group.tvaf1, 3), group.n90, len(group.muscles)) == (0.553, 3, 13)
    assert not done.warnings


def test_the_r_packages_matrix_gives_its_rank(data):
    result = run(data / "emg/msr_walk_normalised_by_R.csv", rank_rule="linear_fit").outcome.result

    (group,) = result.groups
    assert (result.processing.input_kind, group.rank) == ("finished", 4)
    assert (round(group.r2, 3), round(group.tvaf1, 4), group.n90) == (0.832, 0.4728, 5)


@pytest.mark.parametrize(
    ("name", "kind", "muscles"),
    [
        ("stanev_gait.c3d", "raw", 10),
        ("pyomeca_shoulder.c3d", "raw", 13),
        ("pyomeca_vicon_nexus.csv", "raw", 13),
        ("btk_400hz_gait.c3d", "rectified", 8),
        ("moco_walk_emg.sto", "envelope", 10),
    ],
)
def test_real_files_give_their_muscles_whole_with_no_options(data, name, kind, muscles):
    result = run(data / "emg" / name, rank=1).outcome.result

    done = result.processing
    names = [name for group in result.groups for name in group.muscles]
    assert (done.input_kind, len(names)) == (kind, muscles)
    assert not any("Pin" in name or "Voltage" in name for name in names)
    assert (done.artefact_s, done.rest_s, done.heartbeat_removed) == (0, 0, [])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("btk_pig_gait.c3d", "only noise (EMG1,"),
        ("delsys_trigno_truncated.csv", "2 usable"),
        ("vicon_nexus_abridged.csv", "only 6 samples"),
    ],
)
def test_real_files_without_enough_emg_are_refused_with_the_cause(data, name, cause):
    assert cause in refusal(data / "emg" / name).detail


def test_a_faint_muscle_on_a_swaying_lead_is_kept():
    noise = np.random.default_rng(0).standard_normal(len(TIMES))
    x, sway = WALK.data.copy(), signal.sosfilt(signal.butter(8, 25, fs=1000, output="sos"), noise)
    x[0] += x[0].std() * (20 * np.sin(2 * np.pi * 0.7 * TIMES) + 2 * sway / sway.std())

    assert not reasons(run(recording(x), rank=1))
