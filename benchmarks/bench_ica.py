"""The ICA solver against scikit-learn and Picard, from the same white data and starts to the same
gradient, its pass, and the whole analysis of mixtures that are easy for FastICA."""

import warnings

import numpy as np
from picard import picard
from scipy import signal
from sklearn.decomposition import FastICA

from benchmarks.harness import DATA, Row, best_of, duration, skipped, speedup
from benchmarks.roofline import of_sgemm
from sigfactor.dsp.imaging.response import drift_terms, residual
from sigfactor.dsp.imaging.volumes import brain_mask, voxel_statistics
from sigfactor.readers.read import read_recording
from sigfactor.runner import analyze
from sigfactor.simulate.mixtures import ideal_mixture
from sigfactor.solvers.ica.fit import Method, fit_once, random_start
from sigfactor.solvers.ica.objectives import orthogonal
from sigfactor.solvers.ica.passes import Moments, White
from sigfactor.solvers.ica.products import covariance
from sigfactor.solvers.ica.quality import amari_distance
from sigfactor.solvers.ica.tiles import Tiles
from sigfactor.solvers.ica.whitening import principal_axes

TOL = 1e-6
SEEDS = range(3)
MOST_STEPS = 1000


def white(X, components=None):
    X = X - X.mean(axis=1, keepdims=True, dtype=np.float64)
    whitener = principal_axes(covariance(X), 1e-10).first(components).whitener
    return whitener @ X, whitener


def real_recordings():
    eeg = read_recording(DATA / "ica/eeglab_32ch.edf").stream().data
    highpass = signal.butter(4, 1, "high", fs=128, output="sos")
    yield "EEG", white(signal.sosfiltfilt(highpass, eeg))[0], 10
    bold = read_recording(DATA / "ica/feeds_bold.nii.gz").stream().data
    brain = bold[brain_mask(voxel_statistics(bold.T))]
    yield "FEEDS", white(residual(brain, drift_terms(64, 4)).T, 20)[0], 10
    yield "Foetal ECG", white(read_recording(DATA / "ica/foetal_ecg.dat").stream().data)[0], 5


def gradient(W, Z):
    """Every solver is judged in double precision."""
    W = W.astype(np.float64)
    Y = W @ Z
    g = np.tanh(Y)
    G = g @ Y.T / Y.shape[1]
    return orthogonal(W, Moments(G, G.diagonal().copy(), 1 - (g * g).mean(axis=1))).norm


def ours(Z, seed, algorithm="lbfgs"):
    return fit_once(White.of(Tiles.of(Z)), Method(algorithm, "tanh", TOL, 2000), seed).W


def scikit_learn(Z, W, steps):
    model = FastICA(whiten=False, w_init=W.astype(Z.dtype), max_iter=steps, tol=0)
    return model.fit(Z.T).components_


def steps_needed(Z, single, W):
    """scikit-learn has no rule on the gradient, so it is told beforehand when to stop."""
    steps = 0
    while steps < MOST_STEPS and gradient(W, Z) >= TOL:
        stride = 1 + steps // 20
        W, steps = scikit_learn(single, W, stride), steps + stride
    return steps


def race(Z, seed):
    """The unmixing and the time of ours, scikit-learn and Picard, which works in float64 only."""
    single, W = Z.astype(np.float32), random_start(len(Z), seed)
    steps, repeats = steps_needed(Z, single, W), 5 if Z.size < 10**5 else 1
    options = {"whiten": False, "centering": False, "tol": TOL, "max_iter": MOST_STEPS}
    return (
        best_of(3 * repeats, lambda: ours(single, seed)),
        best_of(repeats + (steps < 50), lambda: scikit_learn(single, W, steps)),
        best_of(repeats, lambda: picard(Z, w_init=W, **options)[1]),
    )


def against_peers(name, Z, target, score=None):
    races = [race(Z, seed) for seed in SEEDS]
    own_s, *peers_s = np.median([[seconds for _, seconds in one] for one in races], axis=0)
    faster = int(np.argmin(peers_s))
    score, what = (score, "Amari distance") if score else (lambda W: gradient(W, Z), "gradient")
    own, peer = (max(score(one[at][0]) for one in races) for at in (0, 1 + faster))
    names = ["scikit-learn", "Picard"]
    note = (
        f"{what} {own:.2g} against {peer:.2g}; {names[1 - faster]} {duration(peers_s[1 - faster])}"
    )
    what = f"{name}, {len(Z)} x {Z.shape[1]:,}, against {names[faster]}"
    return speedup(what, own_s, peers_s[faster], target, note)


def algorithms(name, Z):
    def median_s(algorithm):
        return np.median([best_of(1, lambda s=s: ours(Z, s, algorithm))[1] for s in SEEDS])

    times = (f"{a} {duration(median_s(a))}" for a in ("infomax", "fastica", "newton3"))
    return Row(f"{name}, the other algorithms", figure=", ".join(times))


def hot_pass(components, samples=150_000):
    rng = np.random.default_rng(0)
    data = White.of(Tiles.of(rng.standard_normal((components, samples), np.float32)))
    W = random_start(components, 0)
    _, seconds = best_of(5, lambda: data.moments(W, "tanh"))
    what = f"The ICA pass with tanh, {components} x {samples:,}"
    return of_sgemm(what, 4 * components**2 * samples, "4 k^2 n", seconds)


def whole_job(channels, samples, highpass_hz):
    """From an array at 250 Hz to its sources. The peer keeps its looser stopping rule."""
    mixture = ideal_mixture(channels, samples)
    X, spec = mixture.X.astype(np.float32), {"analysis": "ica", "highpass_hz": highpass_hz}

    def peer():
        model = FastICA(whiten_solver="eigh", random_state=0)
        if not highpass_hz:
            return model, model.fit_transform(X.T)
        sections = signal.butter(4, highpass_hz, "high", fs=250, output="sos").astype(np.float32)
        return model, model.fit(signal.sosfiltfilt(sections, X).T).transform(X.T)

    run, own_s = best_of(3, lambda: analyze(spec, X, rate_hz=250))
    (model, _), peer_s = best_of(3, peer)
    unmixings = run.outcome.arrays["unmixing"], model.components_
    distances = " against ".join(f"{amari_distance(W, mixture.mixing):.2g}" for W in unmixings)
    what = (
        f"The whole analysis of ideal sources, {channels} x {samples:,}, "
        f"{'high-passed' if highpass_hz else 'unfiltered'}, against scikit-learn"
    )
    return speedup(what, own_s, peer_s, 2, f"Amari distance {distances}")


def rows():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # scikit-learn's, when its given steps run out
        if DATA.is_dir():
            for name, Z, target in real_recordings():
                yield against_peers(name, Z, target)
                yield algorithms(name, Z)
        else:
            yield skipped("EEG, FEEDS and foetal ECG")
        for channels, samples, target in (20, 50_000, 2), (4, 2000, None), (64, 50_000, 2):
            mixture = ideal_mixture(channels, samples)
            Z, whitener = white(mixture.X)
            mixing = whitener @ mixture.mixing
            yield against_peers(
                "Ideal sources", Z, target, lambda W, A=mixing: amari_distance(W, A)
            )
    for shape in (32, 75_000), (64, 150_000):
        yield from (whole_job(*shape, highpass_hz) for highpass_hz in (1, 0))
    yield from map(hot_pass, (20, 64, 128))
