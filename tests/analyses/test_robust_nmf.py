import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.io import wavfile

from sigfactor.analyses.robust_nmf.spec import RobustNmfSpec
from sigfactor.analyses.robust_nmf.variants import VARIANTS
from sigfactor.dsp.spectrogram import spectrogram
from sigfactor.errors import InputError
from sigfactor.readers.options import ReadOptions
from sigfactor.recording import Channel, Gap, Recording, Stream
from sigfactor.runner import Input, analyze
from sigfactor.simulate.impulses import FAULT_HZ, RATE_HZ, impulse_train

pytestmark = pytest.mark.filterwarnings("error")

X = impulse_train()


def split(source, rate_hz=RATE_HZ, **spec):
    layout = "channels_first" if np.ndim(source) == 2 else None
    given = Input(source, ReadOptions(rate_hz=rate_hz, layout=layout))
    return analyze({"analysis": "robust_nmf", **spec}, given).outcome


def band_at(outcome, hertz):
    return outcome.result.bands[outcome.arrays["masks"][round(hertz / RATE_HZ * 128)].argmax()]


def codes(outcome):
    return [notice.code for notice in outcome.warnings]


def planted(rows, rank, columns=400, seed=0):
    """A matrix whose rows each follow one source, in no order, and the source of each."""
    rng = np.random.default_rng(seed)
    owners = rng.permutation(np.arange(rows) % rank)
    clean = rng.uniform(0.3, 1, (rows, 1)) * rng.gamma(0.7, 1, (rank, columns))[owners]
    return clean * rng.gamma(20, 0.05, clean.shape), owners


def same_groups(outcome, owners):
    found = outcome.arrays["masks"].argmax(axis=1)
    return np.array_equal(found[:, None] == found, owners[:, None] == owners)


@pytest.mark.parametrize("seed", range(5))
def test_the_papers_simulation_gives_its_50_hz_line_from_bands_that_do_not_overlap(seed):
    outcome = split(impulse_train(seed), rank=10)

    assert outcome.result.overlap < 0.01
    for resonance in (3000, 7000):
        assert band_at(outcome, resonance).lines[0].hz == pytest.approx(FAULT_HZ, abs=0.1)
    assert band_at(outcome, 2500) != band_at(outcome, 3000)
    assert FAULT_HZ not in [round(line.hz) for line in band_at(outcome, 2500).lines]
    assert codes(outcome) == []


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_has_the_constraints_of_its_name(variant):
    outcome = split(X, variant=variant)

    result = outcome.result
    assert result.overlap > 0.3 if variant == "nmf" else result.overlap < 0.01
    assert sum(result.weights) == pytest.approx(1)
    assert (min(result.weights) > 0) == variant.startswith("sm")
    assert (result.penalties.sparse_h > 0) == variant.endswith("lq")
    assert band_at(outcome, 3000).lines[0].hz == pytest.approx(FAULT_HZ, abs=0.1)


def test_the_figures_are_those_of_the_factors():
    outcome = split(X)

    V, (W, H) = spectrogram(X, 128, 32).astype(float), (outcome.arrays[name] for name in "WH")
    v, y = np.maximum(V / V.mean(), 1e-4), W @ H / V.mean()
    terms = v / y - np.log(v / y) - 1, v * np.log(v / y) - v + y, (v - y) ** 2 / 2
    assert outcome.result.divergences == pytest.approx([term.mean() for term in terms], rel=1e-4)
    assert outcome.result.vaf == pytest.approx(1 - ((v - y) ** 2).sum() / (v**2).sum(), abs=1e-5)
    np.testing.assert_allclose(W.T @ W, np.eye(10), atol=1e-6)
    np.testing.assert_allclose(outcome.arrays["waveforms"].sum(axis=0), X - X.mean(), atol=1e-3)
    assert sum(band.rows for band in outcome.result.bands) == 65
    spectrum = outcome.arrays["envelope_spectra"][outcome.arrays["masks"][19].argmax()]
    assert outcome.arrays["envelope_hz"][spectrum.argmax()] == pytest.approx(FAULT_HZ, abs=0.5)


@pytest.mark.parametrize(
    "source",
    [X[:8000], impulse_train(duration_s=2), planted(24, 6)[0]],
    ids=["short", "long", "matrix"],
)
def test_a_gpu_gives_the_fit_of_the_cores(source, on_gpu):
    fused, plain = (
        split(source, rank=6, iterations=30),
        on_gpu(split, source, rank=6, iterations=30),
    )

    assert plain.result.device == "Mock GPU" != fused.result.device
    assert plain.result.divergences == pytest.approx(fused.result.divergences, rel=1e-5)
    np.testing.assert_allclose(fused.arrays["W"], plain.arrays["W"], atol=1e-5)
    np.testing.assert_allclose(fused.arrays["H"], plain.arrays["H"], rtol=1e-3)


def test_the_preview_keeps_the_peak_of_every_block():
    V = planted(515, 2, columns=1027)[0]
    V[:, 3:5] = np.nan
    expected = np.fmax.reduceat(np.fmax.reduceat(V, range(0, 515, 2)), range(0, 1027, 3), axis=1)
    np.testing.assert_array_equal(split(V, rank=2, iterations=2).arrays["preview"], expected)


def roughness(rows):
    return (np.diff(rows) ** 2).sum() / (rows**2).sum()


@pytest.mark.parametrize(
    ("weight", "lowers"),
    [
        ("smooth_w", lambda arrays: roughness(arrays["W"].T)),
        ("smooth_h", lambda arrays: roughness(arrays["H"])),
        ("sparse_h", lambda arrays: np.sqrt(arrays["H"] / arrays["H"].mean(1)[:, None]).mean()),
    ],
)
def test_each_weight_does_what_it_says(weight, lowers):
    without, with_it = (split(X, variant="nmf", **{weight: value}) for value in (0, 0.5))
    assert lowers(with_it.arrays) < 0.95 * lowers(without.arrays)
    assert getattr(with_it.result.penalties, weight) == 0.5


@pytest.mark.parametrize("source", [X + 1000, planted(12, 3)[0]], ids=["signal", "matrix"])
def test_the_unit_changes_only_the_scale_of_h(source):
    usual = split(source)
    for unit in (1e-250, 1e-6, 9.81, 1e250):
        scaled = split(source * unit)
        np.testing.assert_allclose(scaled.arrays["W"], usual.arrays["W"], atol=1e-4)
        np.testing.assert_allclose(scaled.arrays["H"] / unit, usual.arrays["H"], 1e-2, atol=1e-4)
        assert scaled.result.divergences == pytest.approx(usual.result.divergences, rel=1e-4)


@pytest.mark.parametrize("variant", ["oednmf", "smodrnmflq"])
@pytest.mark.parametrize("shape", [(24, 4, 400), (200, 8, 3000), (900, 4, 40)], ids=str)
def test_rows_in_any_order_are_grouped_by_their_source(shape, variant):
    V, owners = planted(*shape)
    outcome = split(V, rank=shape[1], variant=variant)
    assert same_groups(outcome, owners)
    assert outcome.result.vaf > 0.9
    assert len(outcome.result.model_dump_json()) < 16_000


def test_missing_entries_of_a_matrix_are_left_out():
    whole, owners = planted(24, 3)
    V = np.where(np.random.default_rng(1).random(whole.shape) < 0.2, np.nan, whole)
    V[:, 7] = np.nan

    outcome = split(np.vstack([V, np.full(400, np.nan)]), rank=3, variant="oednmf")

    W, H = outcome.arrays["W"], outcome.arrays["H"]
    assert len(set(zip(W[:-1].argmax(axis=1), owners, strict=True))) == 3
    assert not W[-1].any()
    assert np.flatnonzero(np.isnan(H).any(axis=0)).tolist() == [7]
    hidden = np.isnan(V) & ~np.isnan(H[0])
    assert (W[:-1] @ H)[hidden].mean() == pytest.approx(whole[hidden].mean(), rel=0.03)
    assert codes(outcome) == ["missing_values"]


def test_penalties_stay_in_proportion_when_most_entries_are_missing():
    V = planted(200, 2)[0]
    V[np.random.default_rng(1).random(V.shape) < 0.9] = np.nan
    assert split(V, rank=2).result.vaf > 0.9


@pytest.mark.parametrize("seed", range(10))
def test_a_few_huge_entries_do_not_throw_the_fit(seed):
    V = np.abs(np.random.default_rng(seed).standard_cauchy((130, 2))) ** 3
    best = np.linalg.norm(V, 2) ** 2 / (V**2).sum()
    assert split(V, rank=1).result.vaf > 0.5 * best


def test_a_gap_in_the_clock_counts_as_missing_samples():
    holed = X.copy()
    holed[9000:9130] = np.nan
    gaps = (Gap(before_sample=9000, lost_samples=130),)
    stream = Stream(np.delete(X, np.s_[9000:9130])[None], (Channel("x"),), RATE_HZ, 0, gaps)

    by_nan = split(holed)
    by_gap = analyze({"analysis": "robust_nmf"}, Recording("array", (stream,))).outcome

    assert by_gap.result == by_nan.result
    assert band_at(by_gap, 3000).lines[0].hz == pytest.approx(FAULT_HZ, abs=0.1)
    assert np.isnan(by_nan.arrays["waveforms"]).sum() == 10 * 130
    assert by_gap.arrays["waveforms"].shape == (10, len(X) - 130)


def test_digital_silence_leaves_the_line_and_a_warning():
    outcome = split(np.concatenate([np.zeros(4000), X - X.mean(), np.zeros(4000)]))
    assert band_at(outcome, 3000).lines[0].hz == pytest.approx(FAULT_HZ, abs=0.1)
    assert codes(outcome) == ["values_floored"]


@pytest.mark.parametrize("tone", [0, 20])
def test_noise_and_a_steady_tone_have_no_lines(tone):
    x = np.random.default_rng(0).normal(size=100_000) + tone * np.sin(np.arange(100_000))
    assert [band.lines for band in split(x).result.bands] == [[]] * 10


def test_without_a_rate_frequencies_are_per_sample():
    outcome = split(X, rate_hz=None)
    assert band_at(outcome, 3000).lines[0].hz == pytest.approx(FAULT_HZ / RATE_HZ, rel=0.002)
    assert codes(outcome) == ["rate_unknown"]


def test_too_few_iterations_to_separate_the_bands_are_reported():
    assert codes(split(X, iterations=1)) == ["bands_overlap"]


@pytest.mark.parametrize(
    ("source", "spec", "code"),
    [
        (np.full(5000, 3.0), {}, "constant_signal"),
        (X[:400], {}, "too_short"),
        (X, {"rank": 66}, "rank_too_high"),
        (X * 1e295, {}, "values_out_of_range"),
        (np.where(np.arange(len(X)) % 50, X, np.nan), {}, "too_many_gaps"),
        (np.tile(X, 2), {"window": 16_384, "hop": 1}, "too_large"),
        (X.reshape(4, -1), {}, "negative_values"),
        (np.zeros((4, 100)), {}, "nothing_to_fit"),
        (np.ones((4, 100)), {"rank": 5}, "rank_too_high"),
    ],
)
def test_unusable_input_is_refused_with_its_cause(source, spec, code):
    with pytest.raises(InputError) as refusal:
        split(source, **spec)
    assert refusal.value.code == code


def test_frames_must_touch():
    with pytest.raises(ValidationError, match="hop must not be above window"):
        RobustNmfSpec(hop=129)


@given(
    rows=st.integers(2, 30),
    columns=st.integers(2, 150),
    decades=st.sampled_from([0, 2, 60]),
    zeros=st.sampled_from([0, 0.95]),
    variant=st.sampled_from(list(VARIANTS)),
    full_rank=st.booleans(),
)
def test_any_matrix_gives_finite_factors(rows, columns, decades, zeros, variant, full_rank):
    rng = np.random.default_rng(0)
    V = 10 ** rng.uniform(-decades, 0, (rows, columns)) * (rng.random((rows, columns)) >= zeros)
    V[0, 0] = 1

    outcome = split(V, variant=variant, rank=min(rows, columns) if full_rank else None)

    for name in ("W", "H", "masks"):
        assert (outcome.arrays[name] >= 0).all()
        assert np.isfinite(outcome.arrays[name]).all()
    np.testing.assert_allclose(outcome.arrays["masks"].sum(axis=1), 1)
    assert outcome.result.vaf > 0


def test_a_real_inner_race_fault_shows_in_a_band(data):
    rate_hz, x = wavfile.read(data / "bearing" / "cwru_209.wav")
    lines = [line.hz for band in split(x / 1.0, rate_hz).result.bands for line in band.lines]
    assert min(abs(hz / (5.4152 * 1797 / 60) - 1) for hz in lines) < 0.01
