"""The one pass over white data that every algorithm is built on, fused and in plain arrays."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, Self, get_args

import numpy as np
from numba import float32

from sigfactor.jit import kernel
from sigfactor.solvers.lanes import load, routine, store, total, zeros
from sigfactor.solvers.strips import aligned_zeros
from sigfactor.threads import parallel_map, thread_count

Contrast = Literal["tanh", "cube", "gauss"]

TILE = 272  # samples: an odd number of cache lines, so the rows of a tile do not share cache sets
_ROWS = 4  # with the widths below, eight sums in registers: enough to hide a multiply-add's delay
_WIDE, _NARROW = 16, 8
_WORTH_A_THREAD = 10_000_000  # components^2 x samples

_CONTRASTS = get_args(Contrast)
_TANH, _CUBE = _CONTRASTS.index("tanh"), _CONTRASTS.index("cube")


class Moments(NamedTuple):
    """Means over the samples, for y = W z and the contrast's derivative g."""

    G: np.ndarray  # E[g(y) y^T]; zero if only the diagonal was asked for
    beta: np.ndarray  # E[g(y) y]
    gamma: np.ndarray  # E[g'(y)]


class White(Protocol):
    """Samples with zero mean and unit covariance."""

    @property
    def components(self) -> int: ...

    def moments(self, W: np.ndarray, contrast: Contrast, cross: bool = True) -> Moments: ...


@dataclass(frozen=True, slots=True)
class Plain:
    """The pass as array operations, in the precision of Z."""

    Z: np.ndarray  # (components, samples)

    @property
    def components(self) -> int:
        return len(self.Z)

    def moments(self, W: np.ndarray, contrast: Contrast, cross: bool = True) -> Moments:
        Y = W @ self.Z
        if contrast == "tanh":
            g = np.tanh(Y)
            slope = 1 - g * g
        elif contrast == "cube":
            g, slope = Y * Y * Y, 3 * Y * Y
        else:
            bell = np.exp(-Y * Y / 2)
            g, slope = Y * bell, (1 - Y * Y) * bell
        G = g @ Y.T / Y.shape[1] if cross else np.zeros_like(W)
        return Moments(G, (g * Y).mean(axis=1), slope.mean(axis=1))


@dataclass(frozen=True, slots=True)
class Tiles:
    """The fused pass, over float32 tiles. Their padding is zero, which adds to no sum."""

    tiles: np.ndarray  # (tiles, components rounded up to _ROWS, TILE)
    components: int
    samples: int

    @classmethod
    def empty(cls, components: int, samples: int) -> Self:
        shape = (-(-samples // TILE), -(-components // _ROWS) * _ROWS, TILE)
        return cls(aligned_zeros(shape, np.float32), components, samples)

    @classmethod
    def of(cls, Z: np.ndarray) -> Self:
        packed = cls.empty(*Z.shape)
        packed.put(0, Z)
        return packed

    def put(self, start: int, Z: np.ndarray) -> None:
        """Store samples from `start` on, which is a multiple of TILE."""
        whole, rest = divmod(Z.shape[1], TILE)
        tiles = self.tiles[start // TILE :, : self.components]
        tiles[:whole] = Z[:, : whole * TILE].reshape(len(Z), whole, TILE).swapaxes(0, 1)
        if rest:
            tiles[whole, :, :rest] = Z[:, -rest:]

    def times(self, W: np.ndarray) -> np.ndarray:
        """W Z, in float32."""
        Y = np.empty((len(W), len(self.tiles), TILE), np.float32)
        np.matmul(W.astype(np.float32), self.tiles[:, : self.components], out=Y.swapaxes(0, 1))
        return Y.reshape(len(W), -1)[:, : self.samples]

    def moments(self, W: np.ndarray, contrast: Contrast, cross: bool = True) -> Moments:
        k, code = self.components, _CONTRASTS.index(contrast)

        def add_up(tiles: np.ndarray) -> np.ndarray:
            sums = np.zeros((tiles.shape[1] + 2, tiles.shape[1]))
            _add_sums(tiles, W, code, cross, 1 / self.samples, sums)
            return sums

        shares = k * k * self.samples // _WORTH_A_THREAD
        if shares > 1:
            parts = np.array_split(self.tiles, min(shares, thread_count()))
            sums = np.sum(parallel_map(add_up, parts), axis=0)
        else:
            sums = add_up(self.tiles)
        gamma = sums[-1, :k] if code == _CUBE else 1 - sums[-1, :k]
        return Moments(sums[:k, :k] @ W.T, sums[-2, :k], gamma)


@routine
def _tanh(x: Any) -> Any:
    """A rational fit, within 3e-7. One float64 constant would halve the vector width."""
    x = min(max(x, float32(-8.5)), float32(8.5))
    u = x * x
    p = (float32(1.425026215e-8) * u + float32(2.123695784e-5)) * u + float32(3.533154056e-3)
    q = (float32(8.137244507e-7) * u + float32(3.347448769e-4)) * u + float32(2.601941703e-2)
    p = (p * u + float32(0.1341250833)) * u + float32(1)
    q = (q * u + float32(0.4674583208)) * u + float32(1)
    return x * p / q


@routine
def _apply_contrast(y: np.ndarray, contrast: int) -> tuple[Any, Any]:
    """Turn y into g(y). Returns the sums of g y and of |g'(y) - g'(0)|."""
    product = bend = float32(0)
    if contrast == _TANH:
        for t in range(len(y)):
            g = _tanh(y[t])
            product += g * y[t]
            bend += g * g
            y[t] = g
    elif contrast == _CUBE:
        for t in range(len(y)):
            u = y[t] * y[t]
            product += u * u
            bend += float32(3) * u
            y[t] *= u
    else:
        for t in range(len(y)):
            x = min(max(y[t], float32(-7)), float32(7))
            u = x * x
            h = _tanh(u * float32(0.125))
            root = (float32(1) - h) / (float32(1) + h)  # exp(-u / 4)
            bell = root * root
            product += u * bell
            bend += float32(1) - (float32(1) - u) * bell
            y[t] = x * bell
    return product, bend


@routine
def _unmix_rows(Wt: np.ndarray, i: int, Z: np.ndarray, Y: np.ndarray) -> None:
    """Y = W[i : i + 4] Z."""
    for t in range(0, TILE, _WIDE):
        a = b = c = d = zeros(Y, _WIDE)
        for j in range(len(Z)):
            z = load(Z, (j, t), _WIDE)
            a += z * Wt[j, i]
            b += z * Wt[j, i + 1]
            c += z * Wt[j, i + 2]
            d += z * Wt[j, i + 3]
        store(Y, (0, t), a)
        store(Y, (1, t), b)
        store(Y, (2, t), c)
        store(Y, (3, t), d)


@routine
def _add_cross(Y: np.ndarray, Z: np.ndarray, i: int, sums: np.ndarray) -> None:
    """sums[i : i + 4] += Y Z^T."""
    for j in range(0, len(Z), 2):
        a0 = b0 = c0 = d0 = a1 = b1 = c1 = d1 = zeros(Y, _NARROW)
        for t in range(0, TILE, _NARROW):
            z0, z1 = load(Z, (j, t), _NARROW), load(Z, (j + 1, t), _NARROW)
            a, b = load(Y, (0, t), _NARROW), load(Y, (1, t), _NARROW)
            c, d = load(Y, (2, t), _NARROW), load(Y, (3, t), _NARROW)
            a0, b0, c0, d0 = a0 + a * z0, b0 + b * z0, c0 + c * z0, d0 + d * z0
            a1, b1, c1, d1 = a1 + a * z1, b1 + b * z1, c1 + c * z1, d1 + d * z1
        for row, (first, second) in enumerate(((a0, a1), (b0, b1), (c0, c1), (d0, d1))):
            sums[i + row, j] += total(first)
            sums[i + row, j + 1] += total(second)


@kernel("void(float32[:, :, ::1], float64[:, :], int64, boolean, float64, float64[:, ::1])")
def _add_sums(
    tiles: np.ndarray, W: np.ndarray, contrast: int, cross: bool, scale: float, sums: np.ndarray
) -> None:
    """Fill `sums` with g z^T and, in its last two rows, the sums of `_apply_contrast`."""
    rows = tiles.shape[1]
    Wt, Y = np.zeros((rows, rows), np.float32), np.empty((_ROWS, TILE), np.float32)
    for i in range(len(W)):
        for j in range(len(W)):
            Wt[j, i] = W[i, j]
    for tile in range(len(tiles)):
        Z = tiles[tile]
        for i in range(0, rows, _ROWS):
            _unmix_rows(Wt, i, Z, Y)
            for row in range(_ROWS):
                product, bend = _apply_contrast(Y[row], contrast)
                sums[rows, i + row] += product
                sums[rows + 1, i + row] += bend
            if cross:
                _add_cross(Y, Z, i, sums)
    for i in range(rows + 2):
        for j in range(rows):
            sums[i, j] *= scale
