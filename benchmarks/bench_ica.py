"""The ICA solver against scikit-learn and Picard, from the same white data and starts to the same
gradient, and the whole analysis on a long recording."""

import tracemalloc
import warnings

import numpy as np
from picard import picard
from scipy import signal
from sklearn.decomposition import FastICA

from benchmarks.harness import DATA, Row, best_of, duration, skipped, speedup
from sigfactor.dsp.imaging.response import drift_terms, residual
from sigfactor.dsp.imaging.volumes import brain_mask, voxel_statistics
from sigfactor.readers.read import read_recording
from sigfactor.runner import analyze
from sigfactor.simulate.mixtures import blinking_eeg, ideal_mixture
from sigfactor.solvers.ica.fit import Method, fit_once, random_start
from sigfactor.solvers.ica.objectives import orthogonal
from sigfactor.solvers.ica.passes import Plain, Tiles
from sigfactor.solvers.ica.quality import amari_distance
from sigfactor.solvers.ica.whitening import covariance, principal_axes
from sigfactor.threads import core_count, limit_threads

TOL = 1e-6
SEEDS = range(3)
MOST_STEPS = 1000


def white(X, components=None):
    X = X - X.mean(axis=1, keepdims=True, dtype=np.float64)
    whitener = principal_axes(covariance(X, np.float64), 1e-10).first(components).whitener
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
    return orthogonal(W, Plain(Z).moments(W, "tanh")).norm


def ours(Z, seed, algorithm="lbfgs"):
    return fit_once(Tiles.of(Z), Method(algorithm, "tanh", TOL, 2000), seed).W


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


def long_recording():
    recording, truth = blinking_eeg(128, 600, 250)
    limit_threads(core_count())
    tracemalloc.start()
    run = analyze({"analysis": "ica", "remove": [0]}, recording)
    peak = tracemalloc.get_traced_memory()[1] / recording.stream().data.nbytes
    tracemalloc.stop()
    limit_threads(1)
    distance = amari_distance(run.outcome.arrays["unmixing"], truth.mixing)
    return Row(
        "Whole analysis of simulated EEG, 128 channels, 10 minutes at 250 Hz, all cores",
        ours=duration(run.compute_s),
        figure=f"{run.outcome.result.iterations} iterations; Amari distance {distance:.2g}; "
        f"memory {peak:.1f}x the input, beside it",
    )


def rows():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # scikit-learn's, when its given steps run out
        if DATA.is_dir():
            for name, Z, target in real_recordings():
                yield against_peers(name, Z, target)
                yield algorithms(name, Z)
        else:
            yield skipped("EEG, FEEDS and foetal ECG")
        for channels, samples, target in (20, 50_000, 2), (4, 2000, None), (64, 50_000, None):
            mixture = ideal_mixture(channels, samples)
            Z, whitener = white(mixture.X)
            mixing = whitener @ mixture.mixing
            yield against_peers(
                "Ideal sources", Z, target, lambda W, A=mixing: amari_distance(W, A)
            )
    yield long_recording()
