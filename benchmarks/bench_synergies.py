"""The default `synergies` analysis, beside the same procedure in SciPy and scikit-learn."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import signal
from sklearn.decomposition import non_negative_factorization
from sklearn.exceptions import ConvergenceWarning

from benchmarks.harness import DATA, Row, best_of, skipped, speedup
from benchmarks.roofline import of_sgemm
from sigfactor.analyses.synergies.findings import Group
from sigfactor.analyses.synergies.pieces import Pieces
from sigfactor.analyses.synergies.refits import NEAR_STARTS
from sigfactor.analyses.synergies.spec import SynergiesResult, SynergiesSpec
from sigfactor.dsp.filters import butterworth, zero_phase
from sigfactor.readers.companions import read_events
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.read import read_recording
from sigfactor.recording import Recording
from sigfactor.runner import Run, analyze
from sigfactor.simulate.emg import walking_emg

SPEC = SynergiesSpec()
SWEEP_ONLY = SynergiesSpec(validate=False)
PEER_STARTS = 2  # timed at each rank, and scaled to the spec's starts
PEER_DRAWS = 12  # timed of each kind of refit, and scaled to their number
REFIT_HZ = 8 * SPEC.lowpass_hz  # the peer's refits get as few columns as ours


@dataclass(frozen=True, slots=True)
class Peer:
    """The seconds of each part, for one group."""

    sweep_s: float
    permutations_s: float
    others_s: float  # the bootstrap, split-half and leave-one-out
    others_shortened_s: float  # with no resample fitted twice
    permutations_shortened_s: float  # with no refit where the SVD settles it
    vaf_lead: float  # our VAF less the peer's, at the worst rank


def rows() -> Iterator[Row]:
    yield from _filter_rows()
    yield from _whole_rows("12 muscles x 10 s, simulated", walking_emg().recording)
    for name, events in (("msr_walk_emg.csv", "msr_walk_cycles.csv"), ("stanev_gait.c3d", None)):
        if not (path := DATA / "emg" / name).exists():
            yield skipped(f"`{name}`")
            continue
        recording = read_recording(path, ReadOptions())
        if events:
            marks, _ = read_events(path.with_name(events), ReadOptions())
            recording = replace(recording, events=marks)
        yield from _whole_rows(f"`{name}`", recording)


def _whole_rows(what: str, recording: Recording) -> Iterator[Row]:
    """The peer is told which channels are muscles, is handed our cycles, and screens nothing."""
    run, ours_s = best_of(5, lambda: analyze(SPEC, recording))
    _, sweep_s = best_of(5, lambda: analyze(SWEEP_ONLY, recording))
    assert isinstance(run.outcome.result, SynergiesResult)
    groups, stream = run.outcome.result.groups, recording.stream()
    raw = stream.data[[stream.names.index(name) for group in groups for name in group.muscles]]
    _, chain_s = best_of(3, lambda: _scipy_envelopes(raw, stream.require_rate()))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        peers = [
            min((_peer(run, group, x) for x in (np.float32, np.float64)), key=_validated_s)
            for group in groups
        ]

    base_s = chain_s + sum(peer.sweep_s for peer in peers)
    shortened_s = sum(peer.permutations_shortened_s + peer.others_shortened_s for peer in peers)
    note = f"our VAF less the peer's, at worst: {min(peer.vaf_lead for peer in peers):+.0e}"
    yield speedup(f"{what}: envelopes and sweep", sweep_s, base_s, 2, note)
    peer_s = chain_s + sum(map(_validated_s, peers))
    yield speedup(f"{what}: with validation", ours_s, peer_s, 30)
    yield speedup(
        f"{what}: the peer skips the refits that we skip", ours_s, base_s + shortened_s, 2
    )


def _validated_s(peer: Peer) -> float:
    return peer.sweep_s + peer.permutations_s + peer.others_s


def _scipy_envelopes(raw: np.ndarray, rate_hz: float) -> np.ndarray:
    edges = SPEC.band_low_hz, SPEC.band_high_hz
    band = signal.butter(SPEC.band_order, edges, "bandpass", fs=rate_hz, output="sos")
    smooth = signal.butter(SPEC.lowpass_order, SPEC.lowpass_hz, fs=rate_hz, output="sos")
    rectified, pad = np.abs(signal.sosfiltfilt(band, raw)), int(3 * rate_hz / SPEC.lowpass_hz)
    envelopes = signal.sosfiltfilt(smooth, rectified, padtype="even", padlen=pad).clip(0)
    return envelopes / envelopes.max(axis=1, keepdims=True)


def _peer(run: Run, group: Group, dtype: type[np.floating]) -> Peer:
    assert group.timing
    assert group.validation
    checks, rng = group.validation, np.random.default_rng(0)
    whole = Pieces.stored(run.outcome.arrays, group.name, averaged=False)
    pieces = whole.thinned(int(200 / group.timing.cycle_s / REFIT_HZ), len(whole.piece))
    V, W = pieces.matrix(), np.array(group.weights)

    def fit(V: np.ndarray, rank: int, start: np.ndarray | None = None) -> tuple[float, float]:
        X = np.ascontiguousarray(V.T, dtype)
        given = {"init": "random", "random_state": int(rng.integers(2**31))}
        if start is not None:
            H = np.maximum(X @ np.linalg.pinv(start).T, 0)
            given = {"init": "custom", "W": H.astype(dtype), "H": start.T.astype(dtype, "C")}
        (H, Wt, _), seconds = best_of(
            1,
            lambda: non_negative_factorization(
                X, n_components=rank, max_iter=SPEC.max_iter, **given
            ),
        )
        return 1 - np.square(X - H @ Wt).sum() / np.square(X).sum(), seconds

    def mean_s(matrices: list[np.ndarray], start: np.ndarray | None = None) -> float:
        return float(np.mean([fit(matrix, group.rank, start)[1] for matrix in matrices]))

    sweep = np.array([[fit(whole.joined, p.rank) for _ in range(PEER_STARTS)] for p in group.curve])
    starts = np.where([point.rank > 1 for point in group.curve], SPEC.starts, 1)

    draws, order = range(PEER_DRAWS), np.arange(pieces.count)
    rolled = [np.array([np.roll(row, rng.integers(len(row))) for row in V]) for _ in draws]
    roll_s = SPEC.starts * mean_s(rolled)
    refitted = (run.outcome.arrays[f"{group.name}_null_vaf"] >= checks.permutation.vaf).sum()

    counts = pieces.draw(SPEC.bootstraps, rng)
    resampled = [pieces.matrix(each) for each in counts[:PEER_DRAWS]]
    resample_s = mean_s(resampled, W) + (NEAR_STARTS - 1) * mean_s(resampled)
    half_s = mean_s([pieces.matrix((rng.permutation(order) + i) % 2) for i in draws])
    rest_s = mean_s([pieces.matrix((order != i % pieces.count).astype(int)) for i in draws])
    fits_s = 2 * checks.split_half.splits * half_s + len(checks.leave_one_out.drops) * rest_s
    return Peer(
        sweep_s=float(sweep[:, :, 1].mean(axis=1) @ starts),
        permutations_s=SPEC.permutations * roll_s,
        others_s=SPEC.bootstraps * resample_s + SPEC.starts * fits_s,
        others_shortened_s=len(np.unique(counts, axis=0)) * resample_s + SPEC.starts * fits_s,
        permutations_shortened_s=(1 + refitted) * roll_s,
        vaf_lead=float(([point.vaf for point in group.curve] - sweep[:, :, 0].max(axis=1)).min()),
    )


def _filter_rows() -> Iterator[Row]:
    x = np.random.default_rng(0).standard_normal(1_000_000)
    band = butterworth(4, 2000.0, above_hz=20, below_hz=450)
    _, ours_s = best_of(7, lambda: zero_phase(band, x, pad=27, reflect="odd"))
    _, peer_s = best_of(7, lambda: signal.sosfiltfilt(band, x))
    yield speedup("Zero-phase band-pass of 1,000,000 samples", ours_s, peer_s, None)
    what = "Its pass, a float64 recursion in which each sample waits for the last"
    yield of_sgemm(what, 2 * 9 * len(band) * len(x), "18 x sections x samples", ours_s)
