"""The pass on a CPU: two matrix products with the contrast between them, a tile at a time."""

from functools import reduce
from typing import Any, Literal, get_args

import numpy as np
from numba import float32

from sigfactor.jit import kernel
from sigfactor.solvers.ica.tiles import ROWS, TILE, Tiles
from sigfactor.solvers.lanes import load, routine, store, total, zeros
from sigfactor.threads import parallel_map, thread_count

Contrast = Literal["tanh", "cube", "gauss"]

_LANES = 8
_WORTH_A_THREAD = 5_000_000  # components^2 x samples
_SHARES = 4  # for each thread, so that none waits long for a slower one
_SUMMED_TILES = 12  # in single precision, before the sums are carried over into double

_CONTRASTS = get_args(Contrast)
_TANH, _CUBE = _CONTRASTS.index("tanh"), _CONTRASTS.index("cube")


def fused_sums(Z: Tiles, W: np.ndarray, contrast: Contrast, cross: bool) -> np.ndarray:
    """For y = W z: the sums of g(y) z^T if `cross`, then rows of g(y) y and of g'(y) - g'(0)."""
    k, code = Z.rows, _CONTRASTS.index(contrast)

    def add_up(tiles: np.ndarray) -> np.ndarray:
        sums = np.zeros((k + 2, k))
        _add_sums(tiles, W, code, cross, sums)
        return sums

    shares = min(k * k * Z.samples // _WORTH_A_THREAD, _SHARES * thread_count())
    if shares < 2 or thread_count() == 1:
        return add_up(Z.tiles)
    # Cut where the sums are carried over anyway, so that the threads do not change the rounding.
    size = _SUMMED_TILES * -(-len(Z.tiles) // (shares * _SUMMED_TILES))
    parts = [Z.tiles[first : first + size] for first in range(0, len(Z.tiles), size)]
    return reduce(np.add, parallel_map(add_up, parts))


@routine
def tanh(x: Any) -> Any:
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
    """Turn y into g(y). Returns the sums of g y and of g'(y) - g'(0)."""
    product = bend = float32(0)
    if contrast == _TANH:
        for t in range(len(y)):
            g = tanh(y[t])
            product += g * y[t]
            bend -= g * g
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
            h = tanh(u * float32(0.125))
            root = (float32(1) - h) / (float32(1) + h)  # exp(-u / 4)
            bell = root * root
            product += u * bell
            bend += (float32(1) - u) * bell - float32(1)
            y[t] = x * bell
    return product, bend


@routine
def _unmix_rows(Wt: np.ndarray, i: int, Z: np.ndarray, Y: np.ndarray) -> None:
    """Y = W[i : i + 4] Z, with twelve sums in registers."""
    for t in range(0, TILE, 3 * _LANES):
        u, v = t + _LANES, t + 2 * _LANES
        a0 = a1 = a2 = b0 = b1 = b2 = c0 = c1 = c2 = d0 = d1 = d2 = zeros(Y, _LANES)
        for j in range(len(Wt)):
            z0, z1, z2 = load(Z, (j, t), _LANES), load(Z, (j, u), _LANES), load(Z, (j, v), _LANES)
            a, b, c, d = Wt[j, i], Wt[j, i + 1], Wt[j, i + 2], Wt[j, i + 3]
            a0, a1, a2 = a0 + z0 * a, a1 + z1 * a, a2 + z2 * a
            b0, b1, b2 = b0 + z0 * b, b1 + z1 * b, b2 + z2 * b
            c0, c1, c2 = c0 + z0 * c, c1 + z1 * c, c2 + z2 * c
            d0, d1, d2 = d0 + z0 * d, d1 + z1 * d, d2 + z2 * d
        for at, y in enumerate((a0, a1, a2, b0, b1, b2, c0, c1, c2, d0, d1, d2)):
            store(Y, (at // 3, t + at % 3 * _LANES), y)


@routine
def _add_cross(Y: np.ndarray, Z: np.ndarray, i: int, partial: np.ndarray) -> None:
    """partial[i : i + 4] += Y Z^T, with the lanes of each sum still apart."""
    for j in range(0, len(partial), 2):
        a0 = b0 = c0 = d0 = a1 = b1 = c1 = d1 = zeros(Y, _LANES)
        for t in range(0, TILE, _LANES):
            z0, z1 = load(Z, (j, t), _LANES), load(Z, (j + 1, t), _LANES)
            a, b = load(Y, (0, t), _LANES), load(Y, (1, t), _LANES)
            c, d = load(Y, (2, t), _LANES), load(Y, (3, t), _LANES)
            a0, b0, c0, d0 = a0 + a * z0, b0 + b * z0, c0 + c * z0, d0 + d * z0
            a1, b1, c1, d1 = a1 + a * z1, b1 + b * z1, c1 + c * z1, d1 + d * z1
        for at, part in enumerate((a0, b0, c0, d0, a1, b1, c1, d1)):
            place = (i + at % ROWS, (j + at // ROWS) * _LANES)
            store(partial, place, load(partial, place, _LANES) + part)


@kernel("void(float32[:, :, ::1], float64[:, :], int64, boolean, float64[:, ::1])")
def _add_sums(
    tiles: np.ndarray, W: np.ndarray, contrast: int, cross: bool, sums: np.ndarray
) -> None:
    k = len(W)
    rows = -(-k // ROWS) * ROWS
    Wt, Y = np.zeros((rows, rows), np.float32), np.zeros((ROWS, TILE), np.float32)
    partial = np.zeros((rows, rows * _LANES), np.float32)
    for i in range(k):
        for j in range(k):
            Wt[j, i] = W[i, j]
    for tile in range(len(tiles)):
        Z = tiles[tile]
        for i in range(0, rows, ROWS):
            _unmix_rows(Wt, i, Z, Y)
            for row in range(min(ROWS, k - i)):
                product, bend = _apply_contrast(Y[row], contrast)
                sums[k, i + row] += product
                sums[k + 1, i + row] += bend
            if cross:
                _add_cross(Y, Z, i, partial)
        if (tile + 1) % _SUMMED_TILES == 0 or tile + 1 == len(tiles):
            for i in range(k):
                for j in range(k):
                    sums[i, j] += total(load(partial, (i, j * _LANES), _LANES))
                    store(partial, (i, j * _LANES), zeros(Y, _LANES))
