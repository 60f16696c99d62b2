"""Successive halving of starts: after each round the better half goes on, for twice as long."""

from collections.abc import Sequence

import numpy as np

from sigfactor.runs import slices
from sigfactor.solvers.nmf.field import Field
from sigfactor.solvers.nmf.layout import ALS, HALS, MULT, NOISE, TINY
from sigfactor.solvers.nmf.matrix import Strips

_FIRST_ROUND = {HALS: 10, MULT: 30, ALS: 10}  # iterations; `mult` is slow to show its promise
_HEAT_BYTES = 2**25  # of H, for the starts that race at one time on a course
_CLOSE = 1.05  # times the leader's loss
_SAME_COSINE = 0.95

Rules = tuple[int, int, float]  # the algorithm, `max_iter` and `tol`


def race(
    courses: Sequence[Strips], starts: Sequence[np.ndarray], rules: Rules, places: int
) -> tuple[Field, list[np.ndarray]]:
    """On each course, the starts that take the first `places`, best first.

    A lone winner has run to its end.
    """
    algorithm, max_iter, tol = rules
    qualified = [_qualify(course, own, rules) for course, own in zip(courses, starts, strict=True)]
    field = Field(courses, qualified, algorithm, tol)
    alive, losses = list(field.entrants), field.states["best_loss"]
    racing = [index for index, own in enumerate(alive) if len(own) > 1]
    until = length = _FIRST_ROUND[algorithm]
    while racing:
        field.run(np.concatenate([alive[index] for index in racing]), min(until, max_iter))
        undecided = []
        for index in racing:
            own = alive[index][losses[alive[index]].argsort()]
            alive[index] = own if len(own) <= places else own[: len(own) // 2]
            if len(own) > places and len(alive[index]) > 1:
                undecided.append(index)
        racing, length = undecided, 2 * length
        until += length
    field.run(np.array([own[0] for own in alive if len(own) == 1], np.int64), max_iter)
    field.keep_best(np.concatenate(alive))
    return field, alive


def contenders(field: Field, best: np.ndarray) -> np.ndarray:
    """The distinct W^T among `best` that might yet win: a sample can misjudge a close race."""
    losses = field.states["best_loss"][best]
    Wt = field.Wt[best[losses <= _CLOSE * abs(losses[0]) + NOISE]]
    if len(Wt) < 2:
        return np.asarray(Wt)
    count, rank, rows = Wt.shape
    units = (Wt / np.maximum(np.linalg.norm(Wt, axis=2, keepdims=True), TINY)).reshape(-1, rows)
    likeness = (units @ units.T).reshape(count, rank, count, rank).max(axis=3).min(axis=1)
    return np.asarray(Wt[~np.tril(likeness > _SAME_COSINE, -1).any(axis=1)])


def _qualify(course: Strips, starts: np.ndarray, rules: Rules) -> np.ndarray:
    """Starts too many to hold at one time run in heats, whose winners stand for them."""
    at_once = max(_HEAT_BYTES // (course.columns * starts.shape[1] * 4), 2)
    while len(starts) > at_once:
        heats = [starts[heat] for heat in slices(len(starts), at_once)]
        starts = np.concatenate([_winner(course, heat, rules) for heat in heats])
    return starts


def _winner(course: Strips, starts: np.ndarray, rules: Rules) -> np.ndarray:
    field, (best,) = race([course], [starts], rules, 1)
    return np.asarray(field.Wt[best])
