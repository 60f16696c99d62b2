"""The KL and IS losses beside scikit-learn's, their pass, and `robust_nmf`."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import fft, signal
from scipy.io import wavfile
from sklearn.decomposition import non_negative_factorization
from sklearn.exceptions import ConvergenceWarning

from benchmarks.harness import DATA, Row, best_of, skipped, speedup
from benchmarks.roofline import of_sgemm
from sigfactor.analyses.robust_nmf.spec import RobustNmfSpec
from sigfactor.dsp.spectrogram import spectrogram
from sigfactor.readers.options import ReadOptions
from sigfactor.runner import Input, analyze
from sigfactor.simulate.impulses import FAULT_HZ, RATE_HZ, impulse_train
from sigfactor.solvers.beta.cells import lay_out
from sigfactor.solvers.beta.descent import Descent
from sigfactor.solvers.beta.engine import FIRST, Step
from sigfactor.solvers.beta.fused import FusedEngine

LOSSES = {"KL": (1, 4), "IS": (0, 8)}  # beta, and the target
PEER_ITERATIONS = 200
STARTS = 20
LONG_SAMPLES = 512_000  # 10 s at 51.2 kHz


def rows() -> Iterator[Row]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    yield _simulation()
    if (recording := DATA / "bearing" / "hitsq_OR8_900.wav").exists():
        x = np.resize(wavfile.read(recording)[1] / 1.0, LONG_SAMPLES)
        yield from _same_start("Vibration spectrogram", spectrogram(x, 128, 32), 20)
    else:
        yield skipped("KL and IS on a vibration spectrogram")
    rng = np.random.default_rng(7)
    yield from _same_start(
        "Power spectrogram", spectrogram(impulse_train(duration_s=6), 512, 128) ** 2, 10
    )
    counts = rng.poisson(rng.gamma(0.5, 1, (400, 16)) @ rng.gamma(0.5, 1, (16, 1500)))
    yield from _same_start("Counts plus a half", counts + 0.5, 16)
    small = rng.gamma(0.5, 1, (16, 5)) @ rng.gamma(0.5, 1, (5, 1000))
    yield from _same_start("Gamma noise", small * rng.gamma(10, 0.1, small.shape), 5)
    yield from _raced(rng)
    yield from _passes(rng)
    yield _from_a_file(LONG_SAMPLES, "its defaults")
    for samples in (LONG_SAMPLES, 5_119_997):  # the second is a prime
        yield _from_a_file(samples, "our 60 iterations", max_iter=60, tol=0)


def _simulation() -> Row:
    found, overlaps = 0, []
    for seed in range(20):
        given = Input(impulse_train(seed), ReadOptions(rate_hz=RATE_HZ))
        result = analyze(RobustNmfSpec(), given).outcome.result
        band = min(result.bands, key=lambda band: abs(band.peak_hz - 3000))
        found += bool(band.lines) and abs(band.lines[0].hz - FAULT_HZ) < 0.5
        overlaps.append(result.overlap)
    return Row(
        "The paper's simulation, 20 seeds",
        figure=f"50 Hz leads the 3 kHz band in {found}; overlap at most {max(overlaps):.0e}",
        target="20; under 0.01",
        met=found == 20 and max(overlaps) < 0.01,
    )


def _peer(V, W, H, beta, transposed):
    """W, H and the seconds of scikit-learn in float32. Converting the inputs is not timed."""
    given = (V.T, H.T, W.T) if transposed else (V, W, H)
    X, left, right = (np.array(array, np.float32, order="C") for array in given)
    options = {"solver": "mu", "beta_loss": beta, "max_iter": PEER_ITERATIONS, "tol": 0}
    (left, right, _), seconds = best_of(
        1 if V.size > 100_000 else 5,
        lambda: non_negative_factorization(X, left.copy(), right.copy(), init="custom", **options),
    )
    return (right.T, left.T, seconds) if transposed else (left, right, seconds)


def _divergence(V, W, H, beta) -> float:
    return FusedEngine(lay_out(V), H[None]).divergences(FIRST, W.T[None])[0, beta]


def _same_start(name, V, rank) -> Iterator[Row]:
    """The time to reach the loss that the peer, in its faster orientation, has at its end."""
    V = np.maximum(V / V.mean(), 1e-6).astype(np.float32)
    rng = np.random.default_rng(0)
    W, H = rng.uniform(0.1, 1, (len(V), rank)), rng.uniform(0.1, 1, (rank, V.shape[1]))
    W /= (W @ H).mean()

    def descend(beta, goal):
        descent = Descent(FusedEngine(lay_out(V), H[None]), W.T[None], beta, extrapolate=True)
        while descent.loss[0] > goal and descent.iterations[0] < 10 * PEER_ITERATIONS:
            descent.run(descent.iterations + 10)
        return descent

    for loss, (beta, target) in LOSSES.items():
        peers = [_peer(V, W, H, beta, transposed) for transposed in (False, True)]
        peer_W, peer_H, peer_s = min(peers, key=lambda peer: peer[2])
        goal = _divergence(V, peer_W, peer_H, beta)
        descent, ours_s = best_of(3, partial(descend, beta, goal))
        what = f"{loss}, same start and loss: {name}, {V.shape[0]} x {V.shape[1]:,}, rank {rank}"
        if descent.loss[0] > goal:
            yield Row(what, figure="the peer's loss was not reached", met=False)
        else:
            note = f"{descent.iterations[0]} iterations against {PEER_ITERATIONS}"
            yield speedup(what, ours_s, peer_s, target, note)


def _raced(rng) -> Iterator[Row]:
    """As a user runs both: many starts, each with its own rule for stopping."""
    V = rng.gamma(0.5, 1, (24, 6)) @ rng.gamma(0.5, 1, (6, 2000)) * rng.gamma(5, 0.2, (24, 2000))
    V = (V / V.mean()).astype(np.float32)

    def peer(beta):
        options = {"init": "random", "solver": "mu", "beta_loss": beta, "max_iter": 1000}
        return [
            non_negative_factorization(V, n_components=6, random_state=seed, **options)
            for seed in range(STARTS)
        ]

    for loss, (beta, _) in LOSSES.items():
        spec = {"analysis": "nmf", "rank": 6, "loss": loss.lower(), "starts": STARTS}
        run, ours_s = best_of(3, partial(analyze, spec, V))
        fits, peer_s = best_of(1, partial(peer, beta))
        theirs = min(_divergence(V, W, H, beta) for W, H, _ in fits)
        note = f"divergence {run.outcome.result.divergence:.5f} against {theirs:.5f}"
        yield speedup(f"{loss}, {STARTS} starts, 24 x 2,000, rank 6", ours_s, peer_s, 2, note)


def _scripted(path: Path, rank=10, **stop) -> list[np.ndarray]:
    """The same job in float32, but on KL alone and with no constraint."""
    x = wavfile.read(path)[1]
    V = signal.spectrogram(x, 1, "hann", 128, 96, detrend=False, mode="magnitude")[2]
    options = {"solver": "mu", "beta_loss": 1, "random_state": 0, **stop}
    H, Wt, _ = non_negative_factorization(V.T, n_components=rank, init="random", **options)
    shares = Wt * H.mean(axis=0)[:, None]
    size = fft.next_fast_len(len(x), real=True)
    spectrum, envelopes = fft.rfft(x, size), []
    for mask in shares / shares.sum(axis=0):
        gains = np.interp(np.arange(len(spectrum)) * (128 / size), np.arange(65), mask)
        analytic = fft.ifft(spectrum * gains.astype(np.float32), size)  # its real part is the band
        envelopes.append(np.abs(fft.rfft(np.abs(analytic) ** 2)))
    return envelopes


def _from_a_file(samples: int, stopping: str, **stop) -> Row:
    with TemporaryDirectory() as folder:
        path = Path(folder, "impulses.wav")
        x = impulse_train(duration_s=samples / RATE_HZ)
        wavfile.write(path, int(RATE_HZ), x.astype(np.float32))
        repeats = 3 if samples <= LONG_SAMPLES else 1
        _, ours_s = best_of(repeats, partial(analyze, RobustNmfSpec(), path))
        _, peer_s = best_of(repeats, partial(_scripted, path, **stop))
    what = f"`robust_nmf` of a WAV, {samples:,} samples, against SciPy and KL with {stopping}"
    return speedup(what, ours_s, peer_s, 2)


def _passes(rng, rank=20) -> Iterator[Row]:
    """Each product of the factors with a matrix of V's size counts 2 m n r, and nothing else."""
    kinds = {"Mixed beta": ((0.2, 0.3, 0.5), 12), "KL": ((0, 1, 0), 8), "IS": ((1, 0, 0), 12)}
    for m, n in ((65, 16_000), (513, 4_000)):
        cells, Wt = lay_out(rng.gamma(2, 0.5, (m, n))), rng.uniform(0.1, 1, (1, rank, m))
        for name, (mix, count) in kinds.items():
            mixed = min(mix) > 0  # then with penalties, as in `robust_nmf`, and else pushed
            parts = [mix], [(0.0, 0.0) if mixed else (0.8, 0.3)], np.full((1, 2, rank), 0.1 * mixed)
            step = Step(*(np.array(part, np.float32) for part in parts))
            engine = FusedEngine(cells, rng.uniform(0.1, 1, (1, rank, n)))
            engine.update(FIRST, Wt, step._replace(push=0 * step.push))
            _, seconds = best_of(20, partial(engine.update, FIRST, Wt, step))
            what = f"{name} pass, {m} x {n:,}, rank {rank}"
            yield of_sgemm(what, count * m * n * rank, f"{count} m n r", seconds)
