"""Block descent on V[i, j, t] = sum_k A[k, i] B[k, j] H[k, t - tau[k, i]].

Each row i has its own shifts. In the `channel` model the rows are channels, A is W^T and B is 1.
In the `trial` model the rows are trials, A holds the gains and B is W^T. The rows of A and B have
unit length. Everything is float64, so that rounding cannot pass for a rise in the objective.
"""

import numpy as np
from numba import boolean, float64, int64, types

from sigfactor.jit import kernel
from sigfactor.solvers.lanes import routine
from sigfactor.solvers.vectors import add_scaled, dot

# What a descent may change: H alone; A and B too; the shifts too. LOOSE also frees shifts that
# are stuck, and is the one kind that can raise the objective.
TEMPLATES, WEIGHTS, SHIFTS, LOOSE = range(4)

_SCANS = 2  # the first sweeps search the whole window; later ones, near the present shifts
_EDGE_PULL = 0.02  # the share of a synergy's weight below which its edge holds its level
_LEAST_OTHERS = 0.1  # of a synergy's weight, that a row must have beside it to be realigned
_TINY = 1e-200


@routine
def _fill(x: np.ndarray, value: float) -> None:
    for t in range(len(x)):
        x[t] = value


@routine
def _cross(y: np.ndarray, h: np.ndarray, lag: int, windows: np.ndarray) -> float:
    total = 0.0
    for w in range(len(windows)):
        start, stop = windows[w, 0], windows[w, 1]
        total += dot(y[start:stop], h[start - lag : stop - lag])
    return total


@routine
def _add_part(
    R: np.ndarray,
    windows: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    h: np.ndarray,
    tau: np.ndarray,
    sign: float,
) -> None:
    for i in range(len(a)):
        for j in range(len(b)):
            factor = sign * a[i] * b[j]
            if factor:
                for w in range(len(windows)):
                    start, stop = windows[w, 0], windows[w, 1]
                    add_scaled(R[i, j, start:stop], factor, h[start - tau[i] : stop - tau[i]])


@routine
def _lag_energies(h: np.ndarray, windows: np.ndarray, bound: int, energies: np.ndarray) -> None:
    """`energies[lag + bound]`: the sum of squares of what that lag brings into the windows."""
    _fill(energies, 0.0)
    for w in range(len(windows)):
        start, stop = windows[w, 0] + bound, windows[w, 1] + bound
        energy = dot(h[start:stop], h[start:stop])
        floor = 1e-9 * energy + _TINY  # keeps cancellation from passing for a perfect match
        energies[0] += energy + _TINY
        for step in range(1, len(energies)):
            energy += h[start - step] ** 2 - h[stop - step] ** 2
            floor = max(floor, 1e-9 * energy)
            energies[step] += max(energy, floor)


@routine
def _gain(
    y: np.ndarray,
    h: np.ndarray,
    windows: np.ndarray,
    energies: np.ndarray,
    lag: int,
    penalty: float,
) -> tuple[float, float]:
    """By how much h at this lag lowers the objective, and with what weight."""
    cross, energy = max(_cross(y, h, lag, windows), 0.0), energies[lag + len(energies) // 2]
    return cross * cross / energy - penalty * lag * lag, cross / energy


@routine
def _fit_row(
    y: np.ndarray,
    h: np.ndarray,
    windows: np.ndarray,
    energies: np.ndarray,
    lag: int,
    step: int,
    stride: int,
    reach: int,
    penalty: float,
) -> tuple[float, int]:
    """The weight and shift that suit y best: the present `lag`, or one that beats it.

    Tries every `stride`-th lag, then climbs by `step` until none within `reach` is better. A zero
    `stride` or `reach` leaves that search out.
    """
    bound = len(energies) // 2
    best, weight = _gain(y, h, windows, energies, lag, penalty)
    if stride:
        for trial in range(-(bound // stride) * stride, bound + 1, stride):
            gain, its_weight = _gain(y, h, windows, energies, trial, penalty)
            if gain > best:
                best, weight, lag = gain, its_weight, trial
    first = lag
    for move in (step, -step):
        trial = first + move
        while abs(trial) <= bound and abs(trial - lag) <= reach:
            gain, its_weight = _gain(y, h, windows, energies, trial, penalty)
            if gain > best:
                best, weight, lag = gain, its_weight, trial
            trial += move
    return weight, lag if weight else 0


@routine
def _blend(
    h: np.ndarray, y: np.ndarray, lag: int, windows: np.ndarray, keep: float, add: float
) -> None:
    for w in range(len(windows)):
        start, stop = windows[w, 0], windows[w, 1]
        part, seen = h[start - lag : stop - lag], y[start:stop]
        for t in range(len(part)):
            part[t] = keep * part[t] + add * seen[t]


@routine
def _realign(
    Y: np.ndarray,
    windows: np.ndarray,
    a: np.ndarray,
    h: np.ndarray,
    tau: np.ndarray,
    energies: np.ndarray,
    step: int,
    reach: int,
    penalty: float,
) -> None:
    """Shift each row to suit the others alone. Its own noise is part of h, and pins it in place."""
    no_scan = np.int64(0).item()  # a literal 0 would compile `_fit_row` a second time
    for i in range(len(a)):
        others = 1 - a[i] ** 2
        if a[i] and others > _LEAST_OTHERS:
            _blend(h, Y[i], tau[i], windows, 1 / others, -a[i] / others)
            _lag_energies(h, windows, len(energies) // 2, energies)
            _, tau[i] = _fit_row(
                Y[i], h, windows, energies, tau[i], step, no_scan, reach, penalty / others
            )
            _blend(h, Y[i], tau[i], windows, others, a[i])


@routine
def _centre(a: np.ndarray, tau: np.ndarray, bound: int, step: int) -> int:
    """Move the shifts together to their least penalty, and return by how much."""
    count, total, low, high = 0, 0, bound, -bound
    for i in range(len(a)):
        if a[i]:
            count, total = count + 1, total + tau[i]
            low, high = min(low, tau[i]), max(high, tau[i])
    reach = bound // step * step
    offset = min(max(round(total / (count * step)) * step, high - reach), low + reach)
    for i in range(len(a)):
        if a[i]:
            tau[i] -= offset
    return int(offset)


@routine
def _fit_template(
    Y: np.ndarray,
    windows: np.ndarray,
    a: np.ndarray,
    tau: np.ndarray,
    bound: int,
    old: np.ndarray,
    offset: int,
    old_scale: float,
    h: np.ndarray,
) -> None:
    """The best h for unit-length `a`. It replaces `old_scale * old[s - offset]`."""
    _fill(h, 0.0)
    for w in range(len(windows)):
        start, stop = windows[w, 0], windows[w, 1]
        for i in range(len(a)):
            if a[i]:
                add_scaled(h[start - tau[i] : stop - tau[i]], a[i], Y[i, start:stop])
        inner = h[start + bound : stop - bound]
        for s in range(len(inner)):
            inner[s] = max(inner[s], 0.0)
        # Near an end only some rows see h. Fitted to a faint one alone it would explode, and bar
        # the others from shifting there. So it leans to its last sure level, if that does no harm.
        for s, outwards in ((start + bound - 1, -1), (stop - bound, 1)):
            level = h[s - outwards] if len(inner) else 0.0
            for _ in range(2 * bound):
                cover = 0.0
                for i in range(len(a)):
                    cover += a[i] ** 2 * (start <= s + tau[i] < stop)
                pull = _EDGE_PULL * max(1 - cover, 0.0)
                value = max(h[s] + pull * level, 0.0) / (cover + pull)
                # `_realign` may have left the old template below zero.
                before = max(old_scale * old[min(max(s - offset, 0), len(h) - 1)], 0.0)
                worse = (value - before) * (cover * (value + before) - 2 * h[s]) > 0
                h[s] = before if worse else value
                level = h[s] if cover > 0.5 else level
                s += outwards


@routine
def _normalise(x: np.ndarray) -> float:
    length = np.sqrt(dot(x, x))
    for i in range(len(x)):
        x[i] = x[i] / length if length > 1e-100 else 0.0
    return float(length) if length > 1e-100 else 0.0


@routine
def _fit_mix(
    R: np.ndarray,
    windows: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    h: np.ndarray,
    tau: np.ndarray,
    energies: np.ndarray,
) -> None:
    """The best b, with its length moved into h."""
    bound = len(energies) // 2
    _lag_energies(h, windows, bound, energies)
    energy = _TINY
    for i in range(len(a)):
        energy += a[i] ** 2 * energies[tau[i] + bound]
    for j in range(len(b)):
        cross = 0.0
        for i in range(len(a)):
            cross += a[i] * _cross(R[i, j], h, tau[i], windows)
        b[j] = max(cross, 0.0) / energy
    length = _normalise(b)
    for s in range(len(h)):
        h[s] *= length


@routine
def _project(R: np.ndarray, b: np.ndarray, Y: np.ndarray) -> None:
    for i in range(len(Y)):
        _fill(Y[i], 0.0)
        for j in range(len(b)):
            if b[j]:
                add_scaled(Y[i], b[j], R[i, j])


@routine
def _clear(flat: np.ndarray, holes: np.ndarray) -> None:
    """A missing entry takes the fit's present value, and so pulls on nothing."""
    for hole in holes:
        flat[hole] = 0


@kernel(
    types.Tuple((int64, boolean, float64))(
        float64[:, :, ::1],
        int64[::1],
        int64[:, ::1],
        float64[:, ::1],
        float64[:, ::1],
        float64[:, ::1],
        int64[:, ::1],
        int64,
        int64,
        int64,
        int64,
        float64,
        float64,
        float64[::1],
    )
)
def descend(
    R: np.ndarray,
    holes: np.ndarray,
    windows: np.ndarray,
    A: np.ndarray,
    B: np.ndarray,
    H: np.ndarray,
    tau: np.ndarray,
    freedom: int,
    bound: int,
    step: int,
    stride: int,
    penalty: float,
    tol: float,
    history: np.ndarray,
) -> tuple[int, bool, float]:
    """Sweep until one lowers the objective by `tol` or less, or `history` is full.

    R comes in as the data, zero outside the windows, and leaves as the residual. `history` gets the
    objective before the first sweep and after each. Returns the sweeps, whether they converged,
    and the squared error.
    """
    rows, mixed, samples = R.shape
    flat = R.reshape(R.size)
    Y = np.empty((rows, samples)) if mixed > 1 else flat.reshape(rows, samples)
    old, energies = np.empty(samples), np.empty(2 * bound + 1)
    reach = step if freedom >= SHIFTS else 0
    for k in range(len(H)):
        _add_part(R, windows, A[k], B[k], H[k], tau[k], -1.0)
    _clear(flat, holes)

    sweep, scanned = 0, False
    while True:
        error, squares = dot(flat, flat), 0
        for lag in tau.flat:
            squares += lag * lag
        history[sweep] = error + penalty * squares
        settled = sweep > 0 and history[sweep - 1] - history[sweep] <= tol
        converged = settled and (scanned or freedom != SHIFTS)
        if converged or sweep == len(history) - 1:
            return sweep, converged, error
        scanned = freedom == SHIFTS and (settled or sweep < _SCANS)
        sweep += 1

        for k in range(len(H)):
            a, b, h, lags = A[k], B[k], H[k], tau[k]
            _add_part(R, windows, a, b, h, lags, 1.0)
            if mixed > 1:
                _project(R, b, Y)
            if freedom == LOOSE:
                _realign(
                    Y, windows, a, h, lags, energies, step, step if sweep > 1 else stride, penalty
                )
            if freedom != TEMPLATES:
                _lag_energies(h, windows, bound, energies)
                for i in range(rows):
                    a[i], lags[i] = _fit_row(
                        Y[i], h, windows, energies, lags[i], step, stride * scanned, reach, penalty
                    )
            length = _normalise(a)
            if length:
                offset = _centre(a, lags, bound, step) if reach else 0
                _fill(old, 0.0)
                add_scaled(old, 1.0, h)
                _fit_template(Y, windows, a, lags, bound, old, offset, length, h)
                if mixed > 1 and freedom != TEMPLATES:
                    _fit_mix(R, windows, a, b, h, lags, energies)
                _add_part(R, windows, a, b, h, lags, -1.0)
            _clear(flat, holes)
