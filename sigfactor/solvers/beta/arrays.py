"""The `Engine` in array code, for a GPU. The formulas are those of `compiled.passes`."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from sigfactor.devices import Array, Device, gpu_for
from sigfactor.solvers.beta.cells import Cells
from sigfactor.solvers.beta.compiled.passes import FLOOR, LEAST_FIT, LEAST_GRADIENT, carried_on
from sigfactor.solvers.beta.engine import EngineMaker, Step
from sigfactor.solvers.beta.fused import FusedEngine
from sigfactor.solvers.strips import from_strips

_TINY = float(np.finfo(np.float32).tiny)


def engine_for(cells: Cells, rank: int, starts: int = 1) -> EngineMaker:
    """The GPU's engine where there is one that gains, else the cores'."""
    # V twice as it is laid out; for each start Y and three terms of it, and H with its updates.
    values = 2 * cells.V.size + starts * (4 * cells.V.size + 8 * rank * cells.columns)
    gpu = gpu_for(12 * cells.V.size * rank * starts, 4 * values)
    return partial(ArrayEngine, gpu) if gpu else FusedEngine


class ArrayEngine:
    def __init__(self, device: Device, cells: Cells, H: np.ndarray) -> None:
        xp = device.xp
        self.cells, self.device = cells, device
        self._V = xp.ascontiguousarray(from_strips(xp.asarray(cells.V), cells.columns))
        self._H = xp.asarray(np.ascontiguousarray(H, np.float32))
        self._before = self._H.copy()
        self._ahead, self._split, self._stepped, self._terms = _elementwise(device)

    def H(self, start: int) -> Array:
        return self._H[start]

    def update(self, which: np.ndarray, Wt: np.ndarray, step: Step) -> np.ndarray:
        xp = self.device.xp
        starts, Wt = xp.asarray(which), xp.asarray(Wt.astype(np.float32))
        mix, push = (xp.asarray(part.T[:, :, None, None]) for part in (step.mix, step.push))
        smooth, sparse = xp.asarray(step.penalties.transpose(1, 0, 2)[..., None])
        W, old = Wt.transpose(0, 2, 1), self._H[starts]

        H = self._ahead(old, self._before[starts], push[0])
        up, down = (Wt @ half for half in self._split(self._V, W @ H, *mix))
        padded = xp.concatenate((old[..., :1], old, old[..., -1:]), axis=2)
        H = self._stepped(H, up, down, padded[..., :-2], padded[..., 2:], smooth, sparse, push[1])
        self._before[starts], self._H[starts] = old, H
        halves = [H @ half.transpose(0, 2, 1) for half in self._split(self._V, W @ H, *mix)]
        return self.device.host(xp.stack(halves)).astype(np.float64, "C")

    def divergences(self, which: np.ndarray, Wt: np.ndarray) -> np.ndarray:
        xp = self.device.xp
        Y = xp.asarray(Wt.astype(np.float32)).transpose(0, 2, 1) @ self._H[xp.asarray(which)]
        sums = [term.sum(axis=(1, 2), dtype=np.float64) for term in self._terms(self._V, Y)]
        return np.asarray(np.maximum(self.device.host(xp.stack(sums)).T, 0) / self.cells.observed)


@cache
def _elementwise(device: Device) -> tuple[Callable[..., Any], ...]:
    """Each is one kernel, which the device compiles once."""
    xp = device.xp

    def split(V: Array, Y: Array, c0: Array, c1: Array, c2: Array) -> tuple[Array, Array]:
        y = Y + LEAST_FIT
        positive = (c0 / y + c1 + c2 * y) * (V >= 0)
        return positive * (V / y), positive

    def stepped(
        H: Array,
        up: Array,
        down: Array,
        left: Array,
        right: Array,
        smooth: Array,
        sparse: Array,
        further: Array,
    ) -> Array:
        penalty = 2 * smooth * H + sparse / (2 * xp.sqrt(H))
        new = (up + smooth * (left + right)) / (down + penalty + LEAST_GRADIENT) * H
        return xp.maximum(carried_on(new, H, further), FLOOR)

    def terms(V: Array, Y: Array) -> tuple[Array, Array, Array]:
        y = Y + LEAST_FIT
        v = xp.where(V < 0, y, V)
        ratio = v / y
        log = xp.log(xp.maximum(ratio, _TINY))
        return ratio - 1 - log, (ratio * log - (ratio - 1)) * y, (v - y) * (v - y) / 2

    return device.fused(carried_on), device.fused(split), device.fused(stepped), device.fused(terms)
