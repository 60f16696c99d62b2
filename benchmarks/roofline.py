"""A hot pass as a share of what one core can do."""

from functools import cache

import numpy as np

from benchmarks.harness import Row, best_of, duration


def of_sgemm(what: str, operations: float, formula: str, seconds: float) -> Row:
    rate, peak = operations / seconds / 1e9, _sgemm_rate() / 1e9
    figure = f"{rate:.0f} GFLOP/s, {rate / peak:.0%} of sgemm's {peak:.0f}"
    return Row(f"{what}; {formula} operations", duration(seconds), figure=figure)


def of_bandwidth(what: str, moved_bytes: float, formula: str, seconds: float) -> Row:
    rate, peak = moved_bytes / seconds / 1e9, _bandwidth() / 1e9
    figure = f"{rate:.1f} GB/s, {rate / peak:.0%} of a copy's {peak:.0f}"
    return Row(f"{what}; {formula} bytes", duration(seconds), figure=figure)


@cache
def _sgemm_rate(n: int = 2000) -> float:
    A, B, product = np.random.default_rng(0).random((3, n, n), np.float32)
    return 2 * n**3 / best_of(5, lambda: np.matmul(A, B, out=product))[1]


@cache
def _bandwidth() -> float:
    """Bytes read and written in a second, by a copy that no cache can hold."""
    source, target = np.ones((2, 2**26), np.float32)
    return 2 * source.nbytes / best_of(5, lambda: np.copyto(target, source))[1]
