"""The whole default `synergies` analysis, beside the same chain in SciPy and scikit-learn."""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy import signal
from sklearn.decomposition import non_negative_factorization
from sklearn.exceptions import ConvergenceWarning

from benchmarks.harness import DATA, Row, best_of, duration, skipped, speedup
from sigfactor.analyses.synergies.spec import Group, SynergiesResult, SynergiesSpec
from sigfactor.dsp.filters import butterworth, zero_phase
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.read import read_recording
from sigfactor.recording import Channel, Recording, Stream
from sigfactor.runner import analyze
from sigfactor.simulate.emg import walking_emg

SPEC = SynergiesSpec()
PEER_STARTS = 2  # timed, and scaled to the spec's starts


def rows() -> Iterator[Row]:
    yield _filter_row()
    yield from _whole_rows("12 muscles x 5 s, simulated", walking_emg(seconds=5).recording)
    for name in ("msr_walk_emg.csv", "pyomeca_shoulder.c3d"):
        if (path := DATA / "emg" / name).exists():
            yield from _whole_rows(f"`{name}`", read_recording(path, ReadOptions()))
        else:
            yield skipped(f"`{name}`")
    for channels, seconds in ((32, 180), (32, 1800), (256, 60)):
        yield _scale_row(channels, seconds)


def _ours(recording: Recording) -> Group:
    result = analyze(SPEC, recording).outcome.result
    assert isinstance(result, SynergiesResult)
    return result.groups[0]


def _whole_rows(what: str, recording: Recording) -> Iterator[Row]:
    """The peer is told which channels are muscles, and screens nothing."""
    group, ours_s = best_of(5, lambda: _ours(recording))
    stream = recording.stream()
    raw = stream.data[[stream.names.index(name) for name in group.muscles]]
    V, chain_s = best_of(3, lambda: _scipy_envelopes(raw, stream.require_rate()))
    ours = np.array([point.vaf for point in group.curve])
    thinned = V[:, :: round(stream.require_rate() / 100)]
    for label, matrix in (("at the full rate", V), ("thinned to 100 Hz", thinned)):
        vafs, sweep_s = _fastest_peer_sweep(matrix, len(ours))
        peer_s = chain_s + sweep_s * SPEC.starts / PEER_STARTS
        note = f"our VAF less the peer's, at worst: {(ours - vafs).min():+.0e}"
        yield speedup(f"Whole analysis of {what}; peer {label}", ours_s, peer_s, 2, note)


def _scipy_envelopes(raw: np.ndarray, rate_hz: float) -> np.ndarray:
    edges = SPEC.band_low_hz, SPEC.band_high_hz
    band = signal.butter(SPEC.band_order, edges, "bandpass", fs=rate_hz, output="sos")
    smooth = signal.butter(SPEC.lowpass_order, SPEC.lowpass_hz, fs=rate_hz, output="sos")
    rectified, pad = np.abs(signal.sosfiltfilt(band, raw)), int(3 * rate_hz / SPEC.lowpass_hz)
    envelopes = signal.sosfiltfilt(smooth, rectified, padtype="even", padlen=pad).clip(0)
    return envelopes / envelopes.max(axis=1, keepdims=True)


def _fastest_peer_sweep(V: np.ndarray, ranks: int) -> tuple[np.ndarray, float]:
    def sweep(X: np.ndarray) -> np.ndarray:
        vafs = np.zeros((ranks, PEER_STARTS))
        for rank, seed in np.ndindex(vafs.shape):
            H, W, _ = non_negative_factorization(
                X, n_components=rank + 1, init="random", max_iter=SPEC.max_iter, random_state=seed
            )
            vafs[rank, seed] = 1 - np.square(X - H @ W).sum() / np.square(X).sum()
        return vafs.max(axis=1)

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        precisions = [np.ascontiguousarray(V.T, dtype) for dtype in (np.float32, np.float64)]
        return min((best_of(1, lambda X=X: sweep(X)) for X in precisions), key=lambda run: run[1])


def _filter_row() -> Row:
    x = np.random.default_rng(0).standard_normal(1_000_000)
    band = butterworth(4, 2000.0, above_hz=20, below_hz=450)
    _, ours_s = best_of(7, lambda: zero_phase(band, x, pad=27, reflect="odd"))
    _, peer_s = best_of(7, lambda: signal.sosfiltfilt(band, x))
    return speedup("Zero-phase band-pass of 1,000,000 samples", ours_s, peer_s, None)


def _scale_row(channels: int, seconds: int) -> Row:
    walks = (walking_emg(seconds=60, seed=seed) for seed in range(-(-channels // 12)))
    minute = np.vstack([walk.recording.stream().data for walk in walks], dtype=np.float32)
    data = np.tile(minute[:channels], seconds // 60)
    stream = Stream(data, tuple(Channel(f"m{row}") for row in range(channels)), 1000.0)
    _, ours_s = best_of(1, lambda: _ours(Recording("simulated", (stream,))))
    figure = f"{ours_s / data.size * 1e9:.0f} ns a sample"
    return Row(f"Whole analysis of {channels} x {seconds} s at 1 kHz", duration(ours_s), "", figure)
