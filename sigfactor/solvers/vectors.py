"""Small loops that kernels share. NumPy's own forms would allocate, and compile slowly."""

import numpy as np

from sigfactor.solvers.lanes import routine


@routine
def dot(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@routine
def add_scaled(x: np.ndarray, factor: float, y: np.ndarray) -> None:
    for i in range(len(x)):
        x[i] += factor * y[i]
