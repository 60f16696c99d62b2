"""Spreads the compiled iteration over the cores: by starts, or by runs of the strips."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from sigfactor.runs import slices
from sigfactor.solvers.nmf.loop import PASS_ONLY, TO_THE_END, alternate, empty_products, iterate
from sigfactor.solvers.nmf.matrix import Strips
from sigfactor.solvers.strips import STRIP, aligned_zeros
from sigfactor.threads import parallel_map, thread_count

# The multiply-adds that repay handing work to a thread which has just had some, or an idle one.
_RUN_WORK = 4_000_000
_LOT_WORK = 16_000_000
_RUNS_EACH = 8
_LONG_RUN = 64  # strips, beside whose pass the update of W on one thread counts for little


class CorePasses:
    """Holds every start's H in memory."""

    def __init__(self, courses: Sequence[Strips], count: int, rank: int) -> None:
        self._courses = courses
        strips = max(len(course.V) for course in courses)
        self._H = aligned_zeros((count, strips, rank, STRIP), np.float32)
        self._pushes = aligned_zeros((count, strips, rank, STRIP // 2), np.uint32)
        self._work = max(course.pass_work(rank) for course in courses)

    def activations(self, start: int) -> np.ndarray:
        """A view would keep every other start's H alive."""
        return np.array(self._H[start], copy=len(self._H) > 1)

    def advance(self, weights: np.ndarray, states: np.ndarray, chosen: np.ndarray) -> None:
        threads = thread_count()
        runs = min(threads, self._work // _RUN_WORK)
        long_runs_each = self._H.shape[1] // (_LONG_RUN * max(runs, 1))
        if runs > 1 and (len(chosen) == 1 or long_runs_each):
            # With several runs each, a thread that falls behind leaves more to the others.
            runs *= max(min(long_runs_each, self._work // (_LOT_WORK * runs), _RUNS_EACH), 1)
            for start in chosen:
                own = weights[start, None], states[start, None]
                shared = partial(self._shared_pass, start, *own, runs)
                alternate(shared, *own, np.zeros(1, np.int64))
            return

        def run(some: np.ndarray) -> None:
            data = self._courses[states["course"][some[0]]]
            arrays = data.V, data.holes, data.means, self._H, self._pushes
            iterate(*arrays, weights, states, some, empty_products(weights, len(some)), TO_THE_END)

        # Starts stop at different times, so they are handed out in the smallest lots that repay it.
        iterations = int(states["until"][chosen[0]] - states["iteration"][chosen[0]])
        lot = 1 + _LOT_WORK // (self._work * iterations) if threads > 1 else len(chosen)
        lots = [own[some] for own in by_course(states, chosen) for some in slices(len(own), lot)]
        parallel_map(run, lots)

    def _shared_pass(
        self, start: int, weights: np.ndarray, states: np.ndarray, runs: int, alone: np.ndarray
    ) -> np.ndarray:
        data = self._courses[states["course"][0]]
        step = -(-len(data.V) // runs)

        def over_run(own: slice) -> np.ndarray:
            products = empty_products(weights, 1)
            H, pushes = self._H[None, start, own], self._pushes[None, start, own]
            arrays = data.V[own], data.holes[own], data.means, H, pushes
            iterate(*arrays, weights, states, alone, products, PASS_ONLY)
            return products

        return np.asarray(sum(parallel_map(over_run, slices(len(data.V), step))))


def by_course(states: np.ndarray, chosen: np.ndarray) -> list[np.ndarray]:
    """Cut `chosen` wherever the next start is fitted to another matrix."""
    courses = states["course"][chosen]
    if courses[0] == courses[-1]:
        return [chosen]
    return np.split(chosen, np.flatnonzero(np.diff(courses)) + 1)
