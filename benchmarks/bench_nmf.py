"""NMF beside scikit-learn's coordinate descent, in its faster precision and orientation."""

import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from scipy import signal
from sklearn.decomposition import non_negative_factorization
from sklearn.exceptions import ConvergenceWarning

from benchmarks.harness import DATA, Row, best_of, duration, skipped, speedup
from benchmarks.roofline import of_sgemm
from sigfactor.analyses.nmf.spec import NmfSpec
from sigfactor.analyses.nmf.sweep import sweep_ranks
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.read import read_recording
from sigfactor.simulate.matrices import dense_product, sparse_product
from sigfactor.solvers.nmf.field import Field
from sigfactor.solvers.nmf.layout import HALS
from sigfactor.solvers.nmf.loop import PASS_ONLY, empty_products, iterate
from sigfactor.solvers.nmf.matrix import pack, survey
from sigfactor.solvers.strips import STRIP, aligned_zeros, from_strips

RANKS = range(1, 9)
STARTS = 20
MAX_ITER = 1000
VAF_SLACK = 1e-4
LOSS_SLACK = 1e-5
ALONE = np.array([0])


@dataclass(frozen=True, slots=True)
class Peer:
    """One way to hand scikit-learn a matrix."""

    dtype: type
    transposed: bool

    def __str__(self) -> str:
        return f"{np.dtype(self.dtype)}, {'samples' if self.transposed else 'channels'} as rows"

    def fit(self, V, rank, *, start=None, seed=0, tol=1e-4, max_iter=MAX_ITER):
        """W, H, the iterations and the seconds. Converting the inputs is not timed."""
        X = np.ascontiguousarray(V.T if self.transposed else V, self.dtype)
        given = (None, None)
        if start is not None:
            pair = (start[1].T, start[0].T) if self.transposed else start
            given = [np.array(factor, self.dtype, order="C") for factor in pair]
        options = {"init": "custom" if start else "random", "tol": tol, "max_iter": max_iter}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            started = time.perf_counter()
            A, B, iterations = non_negative_factorization(
                X, *given, rank, solver="cd", random_state=seed, **options
            )
            seconds = time.perf_counter() - started
        return *((B.T, A.T) if self.transposed else (A, B)), iterations, seconds


PEERS = [Peer(*way) for way in product((np.float32, np.float64), (True, False))]


@dataclass(frozen=True, slots=True)
class PeerSweep:
    seconds: float  # for all the starts
    vaf: list[float]  # the best of the timed starts, at each rank
    how: str


def peer_sweep(
    V: np.ndarray, ranks: Sequence[int] = RANKS, starts: int = STARTS, timed: int = STARTS
) -> PeerSweep:
    """Random starts at each rank of V (channels, samples). `timed` of them are run, and scaled."""

    def fit(peer: Peer, uniform: bool, rank: int, seed: int):
        rng = np.random.default_rng([rank, seed])
        start = rng.random((len(V), rank)), rng.random((rank, V.shape[1]))
        return peer.fit(V, rank, start=start if uniform else None, seed=seed)

    def sweep(way: tuple[Peer, bool], seeds: range) -> tuple[float, np.ndarray]:
        fits = ((fit(*way, rank, seed) for seed in seeds) for rank in ranks)
        table = np.array([[(s, 1 - _loss(V, W, H)) for W, H, _, s in row] for row in fits])
        return table[..., 0].sum(), table[..., 1].max(axis=1)

    # Its stopping rule is relative to the start, so from a cruder one it often stops sooner.
    ways = product(PEERS, (True, False))
    trials = {way: sweep(way, range(max(timed // 5, 1))) for way in ways}
    peer, uniform = way = min(trials, key=lambda way: trials[way][0])
    seconds, vaf = sweep(way, range(timed)) if timed > 1 else trials[way]
    how = f"{peer}, {'uniform' if uniform else 'its own random'} starts"
    scaled = f", {timed} of {starts} timed" if timed < starts else ""
    return PeerSweep(seconds * starts / timed, vaf.tolist(), how + scaled)


def rows() -> Iterator[Row]:
    cases = [("simulation", dense_product(8, 2000, 3, noise=0.05).V, 150, 5)]
    if DATA.is_dir():
        walk = _read("msr_walk_normalised_by_R.csv").data
        cases += [
            ("walk", np.ascontiguousarray(walk[-13:]), 30, STARTS),
            ("walk envelopes", _envelopes("msr_walk_emg.csv"), 150, 5),
            ("shoulder envelopes", _envelopes("pyomeca_shoulder.c3d", ["*EMG*"]), 150, 3),
        ]
    else:
        yield skipped("NMF of the real recordings")
    for name, V, target, timed in cases:
        yield _sweep_row(name, V, RANKS, target, timed)
    for name, V, _, timed in cases:
        yield _duel_row(name, V, RANKS, 5, starts=3 if timed == STARTS else 1)

    dense_array = sparse_product(256, 10_000, 12, noise=0.1).V
    square = sparse_product(1000, 1000, 50, noise=0.1).V
    yield _sweep_row("simulation", dense_array, [12], 2, 2)
    yield _sweep_row("simulation", square, [50], 2, 1)
    yield _duel_row("simulation", dense_array, [12], 2, starts=1)
    yield _duel_row("simulation", square, [50], 2, starts=1)
    yield from _variant_rows()
    for shape in (13, 10_000, 5), (32, 500_000, 12), (256, 60_000, 12), (1000, 1000, 50):
        yield _pass_row(*shape)
    yield _pass_row(13, 10_000, 5, masked=True)


def _sweep_row(name: str, V: np.ndarray, ranks: Sequence[int], target: float, timed: int) -> Row:
    spec = NmfSpec(min_rank=ranks[0], max_rank=ranks[-1], starts=STARTS)
    peer = peer_sweep(V, ranks, timed=timed)
    ours, seconds = best_of(5 if V.size < 10**6 else 2, partial(sweep_ranks, V, spec))
    behind = max(vaf - point.vaf for vaf, point in zip(peer.vaf, ours.curve, strict=True))
    what = f"{_title(name, V, ranks)}, {STARTS} starts (peer: {peer.how})"
    row = speedup(what, seconds, peer.seconds, target, f"VAF at most {max(behind, 0):.0e} lower")
    return replace(row, met=row.met and behind <= VAF_SLACK)


def _duel_row(name: str, V: np.ndarray, ranks: Sequence[int], target: float, starts: int) -> Row:
    """Both begin at one point, and are timed to just above the loss at which the peer stops."""
    totals = {peer: np.zeros(3) for peer in PEERS}
    for rank, seed in product(ranks, range(starts)):
        W = np.random.default_rng([rank, seed]).random((len(V), rank))
        # The point is where our first iteration leaves W and H. Only our time includes it.
        start = _our_fit(V, W, 1)[:2]
        goals = {}
        for peer in totals:
            *factors, iterations, _ = peer.fit(V, rank, start=start)
            goal = _loss(V, *factors) + LOSS_SLACK
            needed = _peer_iterations(peer, V, start, goal, iterations)
            seconds = min(peer.fit(V, rank, start=start, tol=0, max_iter=needed)[3] for _ in "12")
            goals[peer] = goal, seconds
        for peer, (goal, seconds) in goals.items():
            needed, reached = _our_iterations(V, W, goal)
            totals[peer] += best_of(3, partial(_our_fit, V, W, needed))[1], seconds, reached
    peer = min(totals, key=lambda peer: totals[peer][1])
    ours_s, peer_s, reached = totals[peer]
    what = f"{_title(name, V, ranks)}, same start, same loss (peer: {peer})"
    return speedup(what, ours_s, peer_s, target, f"{reached:.0f} of {len(ranks) * starts} reach it")


def _our_fit(V: np.ndarray, W: np.ndarray, iterations: int) -> tuple[np.ndarray, np.ndarray]:
    matrix = pack(V, survey(V))
    field = Field([matrix.strips], [W.T[None]], HALS, 0.0)
    field.run(ALONE, iterations)
    return field.Wt[0].T, from_strips(field.activations(0), V.shape[1]) * matrix.scale


def _our_iterations(V: np.ndarray, W: np.ndarray, goal: float) -> tuple[int, bool]:
    """How many reach the goal. A start that settles elsewhere is charged until it converges."""
    field = Field([pack(V, survey(V)).strips], [W.T[None]], HALS, 1e-7)
    for iterations in range(1, MAX_ITER + 1):
        field.run(ALONE, iterations)
        if (reached := field.states["loss"][0] <= goal) or field.states["converged"][0]:
            break
    return iterations, reached


def _peer_iterations(peer: Peer, V: np.ndarray, start, goal: float, most: int) -> int:
    """How many reach the goal, rounded down by at most a tenth."""
    done = 0
    while done < most:
        step = 1 + done // 10
        start = peer.fit(V, len(start[1]), start=start, tol=0, max_iter=step)[:2]
        if _loss(V, *start) <= goal:
            break
        done += step
    return min(done + 1, most)


def _variant_rows() -> Iterator[Row]:
    def seconds(V: np.ndarray, algorithm: str = "hals") -> float:
        spec = NmfSpec(max_rank=RANKS[-1], algorithm=algorithm)
        return best_of(3, partial(sweep_ranks, V, spec))[1]

    short = sparse_product(13, 5000, 4, noise=0.1).V
    long = sparse_product(32, 100_000, 8, noise=0.1).V
    for V, note, variant in [
        (short, "mult", partial(seconds, short, "mult")),
        (short, "als", partial(seconds, short, "als")),
        (short, "a fifth missing", partial(seconds, _holed(short))),
        (long, "a fifth missing", partial(seconds, _holed(long))),
    ]:
        ours, usual = variant(), seconds(V)
        what = f"{_title('simulation', V, RANKS)}, {note} (peer: our hals on complete data)"
        yield Row(what, duration(ours), duration(usual), f"{ours / usual:.2g} times as long")


def _pass_row(m: int, n: int, r: int, *, masked: bool = False) -> Row:
    V = sparse_product(m, n, r, noise=0.1).V
    V = _holed(V) if masked else V
    data = pack(V, survey(V)).strips
    field = Field([data], [np.random.default_rng(0).random((1, r, m))], HALS, 0.0)
    field.run(ALONE, 3)
    field.states["stopped"] = False
    H = field.activations(0)[None]
    pushes = aligned_zeros((*H.shape[:3], STRIP // 2), np.uint32)
    arrays = data.V, data.holes, data.means, H, pushes, field.weights, field.states, ALONE
    seconds = best_of(20, partial(iterate, *arrays, empty_products(field.weights, 1), PASS_ONLY))[1]
    products, squares = 6 if masked else 4, 2 * int(field.states["sweeps"][0]) + 1
    return of_sgemm(
        f"The {'masked' if masked else 'HALS'} pass, m x n = {m} x {n:,}, rank r = {r}",
        n * r * (products * m + squares * r),
        f"{products} m n r + {squares} n r^2",
        seconds,
    )


def _holed(V: np.ndarray) -> np.ndarray:
    return np.where(np.random.default_rng(0).random(V.shape) < 0.2, np.nan, V)


def _title(name: str, V: np.ndarray, ranks: Sequence[int]) -> str:
    span = f"ranks {ranks[0]}-{ranks[-1]}" if len(ranks) > 1 else f"rank {ranks[0]}"
    return f"NMF, {name}, {len(V)} x {V.shape[1]:,}, {span}"


def _loss(V: np.ndarray, W: np.ndarray, H: np.ndarray) -> float:
    residual = V - W.astype(np.float64) @ H
    return float(np.vdot(residual, residual) / np.vdot(V, V))


def _read(name: str, channels: list[str] | None = None):
    return read_recording(DATA / "emg" / name, ReadOptions(channels=channels)).stream()


def _envelopes(name: str, channels: list[str] | None = None) -> np.ndarray:
    stream = _read(name, channels)
    return envelopes(stream.data[stream.data.any(axis=1)].astype(np.float64), stream.require_rate())


def envelopes(raw: np.ndarray, rate: float) -> np.ndarray:
    """The usual chain, fixed here so that the input does not move with the product's."""
    band = signal.butter(4, [20, min(450, 0.45 * rate)], "bandpass", fs=rate, output="sos")
    smooth = signal.butter(2, 6, fs=rate, output="sos")
    rectified = np.abs(signal.sosfiltfilt(band, raw))
    smoothed = signal.sosfiltfilt(smooth, rectified, padtype="even", padlen=int(rate / 2)).clip(0)
    return np.ascontiguousarray(smoothed / smoothed.max(axis=1, keepdims=True))
