"""The pass in array form, for a GPU: all the starts of all the matrices in each call."""

from collections.abc import Sequence

import numpy as np

from sigfactor.devices import Array, Device, gpu_for
from sigfactor.solvers.nmf.cores import by_course
from sigfactor.solvers.nmf.iteration import FINE, RIDGE, WORKING
from sigfactor.solvers.nmf.layout import ALS, HALS, MULT, TINY
from sigfactor.solvers.nmf.loop import alternate, empty_products
from sigfactor.solvers.nmf.matrix import Strips
from sigfactor.solvers.nmf.passes import FIRST_SWEEPS, MULT_FLOOR
from sigfactor.solvers.strips import STRIP

_SLAB_STRIPS = 8  # side by side; a float32 sum that ran longer would blur the loss
_COPIES_OF_V = 3  # that are alive at one time
_COPIES_OF_H = 10


def gpu_for_starts(courses: Sequence[Strips], count: int, rank: int) -> Device | None:
    """Holes, and channels so quiet that the loss needs the residual, are left to the cores."""
    longest = max(courses, key=lambda course: course.columns)
    if any(course.quietest < FINE or course.holes.any() for course in courses):
        return None
    sums = count * rank * (longest.rows + rank) / (_SLAB_STRIPS * STRIP)
    floats = _COPIES_OF_V * len(courses) * longest.rows + _COPIES_OF_H * count * rank + 3 * sums
    return gpu_for(2 * count * longest.pass_work(rank), 4 * floats * longest.columns)


class ArrayPasses:
    """Holds V and every start's H on the device, in slabs: (count, slabs, rows, samples)."""

    def __init__(self, device: Device, courses: Sequence[Strips], count: int, rank: int) -> None:
        self._device, xp = device, device.xp
        strips = max(len(course.V) for course in courses)
        slabs = -(-strips // _SLAB_STRIPS)
        shape = len(courses), slabs, -(-strips // slabs), courses[0].rows, STRIP
        V = xp.zeros(shape, np.float32)
        for index, course in enumerate(courses):
            V[index].reshape(-1, *shape[3:])[: len(course.V)] = course.on(device)
        self._V = V.swapaxes(2, 3).reshape(*shape[:2], shape[3], -1)
        self._H, self._pushed = xp.zeros((2, count, slabs, rank, self._V.shape[3]), np.float32)

    def activations(self, start: int) -> np.ndarray:
        slabs, rank, _ = self._H[start].shape
        strips = self._H[start].reshape(slabs, rank, -1, STRIP).swapaxes(1, 2)
        return self._device.host(strips).reshape(-1, rank, STRIP)

    def advance(self, weights: np.ndarray, states: np.ndarray, chosen: np.ndarray) -> None:
        alternate(lambda some: self.do_pass(weights, states, some), weights, states, chosen)

    def do_pass(self, weights: np.ndarray, states: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """What `passes.update_activations` does. The starts are all at iteration 0, or none is."""
        device, xp = self._device, self._device.xp
        # A row of starts for each matrix. One with fewer repeats its own, to the same effect.
        groups = by_course(states, chosen)
        counts = np.array([len(own) for own in groups])
        table = np.array([np.resize(own, counts.max()) for own in groups])
        courses, slots = states["course"][table[:, 0]], xp.asarray(table)
        V = (self._V if len(courses) == len(self._V) else self._V[xp.asarray(courses)])[:, None]
        plan = np.array([states["rewind"][table], states["push"][table]], np.float32)
        rewind, push = xp.asarray(plan[..., None, None, None])
        Wt = weights[table, WORKING, None, :, : V.shape[3]]

        before, pushed = self._H[slots], self._pushed[slots]
        H = _solve(device, V, Wt, before - pushed * rewind, states[chosen[0]])
        ahead = device.fused(_extrapolated)(H, before, pushed, push)
        self._H[slots], self._pushed[slots] = ahead, ahead - H

        Ht = xp.ascontiguousarray(ahead.swapaxes(3, 4))
        both = xp.concatenate([(X @ Ht).sum(axis=2, dtype=np.float64) for X in (V, ahead)], axis=2)
        summed = device.host(both)[np.arange(counts.max()) < counts[:, None]].swapaxes(1, 2)
        products, (rank, rows) = empty_products(weights, len(chosen)), Wt.shape[3:]
        products[..., :rows], products[..., -rank - 1 : -1] = np.split(summed, [rows], axis=2)
        return products


def _solve(device: Device, V: Array, Wt: np.ndarray, H: Array, state: np.void) -> Array:
    """Improve H, which is (matrices, starts, slabs, rank, samples). `Wt` is still on the host."""
    xp, algorithm, fresh = device.xp, state["algorithm"], state["iteration"] == 0
    gram = Wt @ Wt.swapaxes(3, 4)
    diagonal = gram.diagonal(axis1=3, axis2=4)[..., None]
    steps = (diagonal > TINY) / np.maximum(diagonal, TINY)  # an empty column of W keeps its H
    P = xp.asarray(Wt.astype(np.float32)) @ V
    G, steps = (xp.asarray(small.astype(np.float32)) for small in (gram, steps))
    if fresh or algorithm == ALS:
        ridge = np.where(diagonal > TINY, RIDGE * diagonal, 1 / TINY) * np.eye(gram.shape[3])
        inverse = xp.asarray(np.linalg.inv(gram + ridge).astype(np.float32))
        H = xp.maximum(inverse @ P, P * (MULT_FLOOR if algorithm == MULT else 0))
    if algorithm == HALS:
        for _ in range(state["sweeps"] + FIRST_SWEEPS * fresh):
            for k in range(H.shape[3]):
                row = np.s_[..., k : k + 1, :]
                H[row] = device.fused(_stepped)(H[row], P[row], G[row] @ H, steps[row])
    elif algorithm == MULT:
        H = xp.maximum(P / (G @ H + TINY) * H, TINY)
    return H


def _stepped(h: Array, target: Array, fitted: Array, step: Array) -> Array:
    moved = h + (target - fitted) * step
    return moved * (moved > 0)


def _extrapolated(H: Array, before: Array, pushed: Array, push: Array) -> Array:
    ahead = H + (H - (before - pushed)) * push
    return ahead * (ahead > 0)
