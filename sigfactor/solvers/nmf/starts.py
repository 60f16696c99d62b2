"""Where fits begin. A start is a W^T alone, (rank, rows)."""

import numpy as np

_EXACT_ROWS = 300  # above this, the singular vectors come from a random subspace
_SPARE_VECTORS = 10


def nndsvd(V: np.ndarray, rank: int, rng: np.random.Generator) -> np.ndarray:
    """Of each left singular vector, the sign that carries more of its singular pair.

    After Boutsidis and Gallopoulos (2008).
    """
    if len(V) <= _EXACT_ROWS:
        U = np.linalg.eigh(V @ V.T)[1]
    else:
        basis = rng.standard_normal((len(V), rank + _SPARE_VECTORS))
        for _ in range(3):
            basis = np.linalg.qr(V @ (V.T @ basis))[0]
        reduced = basis.T @ V
        U = basis @ np.linalg.eigh(reduced @ reduced.T)[1]
    left = U.T[::-1][:rank]
    right = left @ V
    positive, negative = (
        np.linalg.norm(np.maximum(sign * left, 0), axis=1)
        * np.linalg.norm(np.maximum(sign * right, 0), axis=1)
        for sign in (1, -1)
    )
    return np.asarray(np.maximum(np.where((positive >= negative)[:, None], left, -left), 0))


def one_more(V: np.ndarray, Wt: np.ndarray, H: np.ndarray) -> np.ndarray:
    """A fit of the rank below, plus the leading direction of what it falls short of."""
    lack = np.maximum(V - Wt.T @ H, 0)
    direction = np.square(lack).sum(axis=1)
    for _ in range(3):
        direction = lack @ ((direction / (direction.max() or 1)) @ lack)
    return np.vstack([Wt, direction / (direction.max() or 1)])


def scattered(count: int, rank: int, rows: int, rng: np.random.Generator) -> np.ndarray:
    """Random starts. Squaring spreads their directions."""
    return rng.random((count, rank, rows)) ** 2
