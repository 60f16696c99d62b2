"""Everyday faults must not make a healthy walker look impaired.

Each is put into the real walk and into simulated ones. Right means tVAF1 within 0.025 of the
clean recording's, and the same N90.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest

from sigfactor.errors import InputError
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.read import read_recording
from sigfactor.recording import Channel, Gap, Recording, Stream
from sigfactor.simulate.emg import walking_emg
from tests.support.emg import codes, synergies

TIBIALIS = 8


def run(x, gaps=(), **spec):
    channels = tuple(Channel(str(row)) for row in range(len(x)))
    source = Recording("test", (Stream(x, channels, 1000.0, gaps=gaps),))
    return synergies(source, **{"starts": 2, "max_rank": 4} | spec)


@dataclass
class Walk:
    raw: np.ndarray
    seed: int

    def __post_init__(self):
        self.t = np.arange(self.raw.shape[1]) / 1000
        self.sd = self.raw.std(axis=1, keepdims=True)
        self.peak = np.abs(self.raw).max(axis=1, keepdims=True)
        self.clean = run(self.raw).outcome.result.groups[0]
        self.clean_start = cache(lambda seconds: run(self.raw[:, self.t < seconds]))

    def sine(self, hertz):
        return np.sin(2 * np.pi * hertz * self.t)

    def noise(self, *shape):
        return np.random.default_rng(self.seed).standard_normal(shape)

    def check(self, x, gaps=(), muscles=None, within=0.025):
        done = run(x, gaps)
        (group,) = done.outcome.result.groups
        assert group.tvaf1 == pytest.approx(self.clean.tvaf1, abs=within)
        assert (group.n90, len(group.muscles)) == (self.clean.n90, muscles or len(self.raw))
        return done


@pytest.fixture(scope="module", params=["real", 1, 2])
def walk(request):
    if request.param == "real":
        path = request.getfixturevalue("data") / "emg/msr_walk_emg.csv"
        return Walk(np.loadtxt(path, delimiter=",", skiprows=1).T[1:], 0)
    return Walk(walking_emg(seconds=8, seed=request.param).recording.stream().data, request.param)


def test_offset_drift_and_wander(walk):
    walk.check(walk.raw + 2048 + 30 * walk.t, within=0.001)
    walk.check(walk.raw + 0.5 * walk.sd * walk.sine(0.3), within=0.001)
    walk.check(walk.raw + 3 * walk.sd * walk.sine(4), within=0.001)


@pytest.mark.parametrize(("size", "hertz"), [(0.25, 50), (0.5, 50), (1, 50), (1, 59.6), (8, 50.3)])
def test_mains_hum(walk, size, hertz):
    hum = size * walk.sd * (walk.sine(hertz) + 0.3 * walk.sine(3 * hertz))

    done = walk.check(walk.raw + hum, within=0.005)

    assert done.outcome.result.processing.mains_hz == pytest.approx(hertz, abs=0.11)
    assert "hum_removed" in codes(done)


def test_hum_that_swells_with_each_stride(walk):
    walk.check(walk.raw + walk.sd * walk.sine(60) * (1 + 0.5 * walk.sine(1)), within=0.01)


def test_hum_stays_when_the_caller_says_so(walk):
    result = run(walk.raw + walk.sd * walk.sine(50), mains_hz=0).outcome.result

    assert result.groups[0].tvaf1 > walk.clean.tvaf1 + 0.2


@pytest.mark.parametrize("noise", [2, 0])
def test_a_loose_electrode(walk, noise):
    x = walk.raw.copy()
    hum = 200 * walk.sine(50) + 30 * walk.sine(100) + 60 * walk.sine(150)
    x[TIBIALIS] = hum + noise * walk.noise(len(walk.t))

    (excluded,) = walk.check(x, muscles=len(x) - 1).outcome.result.excluded

    assert (excluded.channel, excluded.reason) == (str(TIBIALIS), "hum_only")


@pytest.mark.parametrize("size", [3, 10])
@pytest.mark.parametrize("rows", [slice(None), TIBIALIS], ids=["all", "one"])
def test_an_artefact_burst(walk, size, rows):
    x = walk.raw.copy()
    x[rows, 4000:4020] += size * walk.peak[rows] * walk.sine(50)[:20]

    done = walk.check(x)

    cosines = np.transpose(walk.clean.weights) @ done.outcome.arrays["all_W"]
    assert cosines.max(axis=1).min() > 0.98
    assert "artefacts_left_out" in codes(done)


def test_a_long_artefact_and_repeated_knocks(walk):
    x = walk.raw.copy()
    x[3, 4000:4300] += 3 * walk.peak[3] * walk.noise(300)
    for start in (1500, 6200):
        x[0, start : start + 10] += 8 * walk.peak[0] * walk.sine(100)[:10]

    walk.check(x)


def test_a_smooth_surge_on_most_muscles(walk):
    surge = np.exp(-0.5 * ((walk.t - 4) / 0.1) ** 2) * walk.sine(32)

    assert "artefacts_left_out" in codes(walk.check(walk.raw + 2 * walk.peak * surge))


@pytest.mark.parametrize("seconds", [4, 7.6])
@pytest.mark.parametrize("muscles", [1, 3, 12])
@pytest.mark.parametrize(("size", "length_s"), [(1.5, 0.4), (3, 0.15)])
def test_a_jolt_of_the_cables_among_few_strides(walk, seconds, muscles, size, length_s):
    swing = (1 - ((walk.t - 2.2) / length_s * 2) ** 2).clip(0) * walk.sine(35)
    x, kept = walk.raw.copy(), walk.t < seconds
    x[:muscles] += size * walk.peak[:muscles] * swing
    clean, done = walk.clean_start(seconds), run(x[:, kept])

    cosines = clean.outcome.arrays["all_W"].T @ done.outcome.arrays["all_W"]
    assert cosines.max(axis=1).min() > 0.95
    assert "artefacts_left_out" in codes(done) - codes(clean)


@pytest.mark.parametrize("end", [slice(3), slice(-3, None)], ids=["first", "last"])
def test_a_glitch_at_an_end_of_a_short_trial(walk, end):
    x = walk.raw[:, :3500].copy()
    (clean,) = walk.clean_start(3.5).outcome.result.groups
    x[:, end] = 20 * walk.peak

    assert run(x).outcome.result.groups[0].tvaf1 == pytest.approx(clean.tvaf1, abs=0.025)


def test_a_clipped_muscle_is_excluded_unless_it_only_touches_the_limit(walk):
    def excluded(share):
        x, limit = walk.raw[TIBIALIS::-2].copy(), share * walk.peak[TIBIALIS]
        x[0] = x[0].clip(-limit, limit)
        return [item.reason for item in run(x).outcome.result.excluded]

    assert (excluded(0.6), excluded(0.15)) == ([], ["clipped"])


def test_a_long_rest(walk):
    rest = 8 * walk.noise(len(walk.raw), 100_000)

    done = walk.check(np.hstack([walk.raw, rest]), within=0.005)

    assert done.outcome.result.processing.rest_s == pytest.approx(100, abs=2)


def test_a_change_of_effort_is_neither_artefact_nor_rest(walk):
    done = run(np.hstack([walk.raw, 5 * walk.raw, walk.raw])).outcome.result.processing

    assert (done.artefact_s, done.rest_s) == (0, 0)


@pytest.mark.parametrize("width_s", [0.012, 0.007])
def test_a_heartbeat(walk, width_s):
    u = ((walk.t + 0.1 * walk.seed) % 0.8 - 0.4) / width_s
    x, rows = walk.raw.copy(), [0, 1, TIBIALIS]
    x[rows] += walk.peak[rows] * (1 - u**2) * np.exp(-(u**2) / 2)

    done = walk.check(x, within=0.01)

    assert done.outcome.result.processing.heartbeat_removed == [str(row) for row in rows]


def test_a_heartbeat_in_a_short_trial_is_removed_where_bursts_hide_it(data):
    stream = read_recording(data / "emg/stanev_gait.c3d", ReadOptions(channels=["L_*"])).stream()
    x, u = stream.data.astype(float), (np.arange(stream.samples) / 1000 % 0.8 - 0.4) / 0.012
    (clean,) = run(x).outcome.result.groups
    x[:3] += np.abs(x[:3]).max(axis=1, keepdims=True) * (1 - u**2) * np.exp(-(u**2) / 2)

    result = run(x).outcome.result

    assert result.processing.heartbeat_removed == ["0", "1", "2"]
    assert result.groups[0].n90 == clean.n90
    assert result.groups[0].tvaf1 == pytest.approx(clean.tvaf1, abs=0.01)


@pytest.mark.parametrize("samples", [300, 500])
def test_less_than_a_stride_is_refused(walk, samples):
    with pytest.raises(InputError) as caught:
        run(walk.raw[:, 2000 : 2000 + samples])

    assert caught.value.code == "too_short"


def test_three_or_four_muscles_are_fitted_up_to_their_count(walk):
    (three,) = run(walk.raw[[1, 7, 11]], max_rank=None).outcome.result.groups
    (four,) = run(walk.raw[[1, 4, 7, 11]], max_rank=None).outcome.result.groups

    assert (len(three.curve), len(four.curve)) == (3, 4)
    assert (three.picks.elbow, three.picks.linear_fit) == (None, None)
    assert three.rank == three.n90 > 1


@pytest.mark.parametrize("lost", [np.nan, 0.0])
def test_lost_samples_are_not_taken_for_rest(walk, lost):
    x = walk.raw + 2048
    x[:, :136], x[TIBIALIS, 3000:4000] = lost, lost

    done = walk.check(x, within=0.01)

    times, V = done.outcome.arrays["all_times_s"], done.outcome.arrays["all_envelopes"]
    assert times[0] > 0.12
    assert np.isnan(V[TIBIALIS, (times > 3.01) & (times < 3.99)]).all()
    assert "dropouts_left_out" in codes(done)


def test_scattered_missing_samples(walk):
    walk.check(np.where(walk.noise(*walk.raw.shape) > 2, np.nan, walk.raw), within=0.005)


def test_no_filter_crosses_a_gap_in_time(walk):
    x = np.hstack([walk.raw[:, :3000], walk.raw[:, 3000:] + 100 * walk.peak])

    done = walk.check(x, gaps=(Gap(3000, 3_600_000),), within=0.005)

    times = done.outcome.arrays["all_times_s"]
    assert times[-1] == pytest.approx(3600 + walk.t[-1], abs=0.01)
    assert not ((times > 3.01) & (times < 3602.99)).any()
