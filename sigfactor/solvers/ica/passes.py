"""The one pass over white data that every algorithm is built on, on the CPU or a GPU."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from sigfactor.devices import Array, Device, gpu_for
from sigfactor.solvers.ica.fused import Contrast, fused_sums
from sigfactor.solvers.ica.tiles import Tiles

_DEVICE_COPIES = 6  # of the data: itself, its transpose, y, g(y), g'(y), and the tiles' products


class Moments(NamedTuple):
    """Means over the samples, for y = W z and the contrast's derivative g."""

    G: np.ndarray  # E[g(y) y^T]; not to be read if only its diagonal was asked for
    beta: np.ndarray  # E[g(y) y]
    gamma: np.ndarray  # E[g'(y)]


@dataclass(frozen=True, slots=True)
class Plain:
    """The pass as array operations, in the precision of Z. W goes in, and its sums come back."""

    device: Device
    Z: Array  # (blocks, components, samples of a block), with zeros past the last sample
    samples: int

    def moments(self, W: np.ndarray, contrast: Contrast) -> Moments:
        xp, Z = self.device.xp, self.Z
        g, slope = _derivatives(self.device, contrast)(xp.asarray(W, Z.dtype) @ Z)
        # Summed over the blocks in double precision, or the gradient would stall above `tol`.
        parts = (g @ Z.swapaxes(1, 2), slope.sum(axis=2, keepdims=True))
        sums = xp.concatenate([part.sum(axis=0, dtype=np.float64) for part in parts], axis=1)
        means = self.device.host(sums) / self.samples
        padding = Z.shape[0] * Z.shape[2] / self.samples - 1
        G = means[:, :-1] @ W.T
        return Moments(G, G.diagonal().copy(), means[:, -1] - padding * _slope_at_zero(contrast))


@dataclass(frozen=True, slots=True)
class White:
    """Samples with zero mean and unit covariance."""

    Z: Tiles
    on_gpu: Plain | None

    @classmethod
    def of(cls, Z: Tiles) -> Self:
        gpu = gpu_for(4 * Z.rows**2 * Z.samples, _DEVICE_COPIES * 4 * Z.rows * Z.samples)
        if not gpu:
            return cls(Z, None)
        return cls(Z, Plain(gpu, gpu.xp.asarray(Z.tiles[:, : Z.rows]), Z.samples))

    def moments(self, W: np.ndarray, contrast: Contrast, cross: bool = True) -> Moments:
        if self.on_gpu:
            return self.on_gpu.moments(W, contrast)
        means = fused_sums(self.Z, W, contrast, cross) / self.Z.samples
        return Moments(means[:-2] @ W.T, means[-2], _slope_at_zero(contrast) + means[-1])


def _slope_at_zero(contrast: Contrast) -> int:
    return 0 if contrast == "cube" else 1


@cache
def _derivatives(device: Device, contrast: Contrast) -> Callable[[Array], tuple[Array, Array]]:
    """Takes y to g(y) and g'(y)."""
    xp = device.xp

    def tanh(y: Array) -> tuple[Array, Array]:
        g = xp.tanh(y)
        return g, 1 - g * g

    def cube(y: Array) -> tuple[Array, Array]:
        return y * y * y, 3 * y * y

    def gauss(y: Array) -> tuple[Array, Array]:
        bell = xp.exp(-y * y / 2)
        return y * bell, (1 - y * y) * bell

    return device.fused({"tanh": tanh, "cube": cube, "gauss": gauss}[contrast])
