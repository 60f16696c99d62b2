"""Inputs and specs of known length, for tests of the job mechanism."""

import numpy as np

from tests.support.live import npy

_rng = np.random.default_rng(0)
TINY_MATRIX = _rng.random((6, 2)) ** 3 @ _rng.random((2, 50)) ** 3
TINY = npy(TINY_MATRIX)
NOISE = npy(_rng.random((16, 2000)))

QUICK = {"analysis": "nmf", "rank": 2}
# With no tolerance a fit runs all of its iterations.
_TIRELESS = {"analysis": "nmf", "algorithm": "mult", "tol": 0, "starts": 1}
BRIEF = _TIRELESS | {"rank": 6, "max_iter": 20_000}  # about a second on NOISE
ENDLESS = _TIRELESS | {"min_rank": 2, "max_rank": 16, "max_iter": 100_000, "starts": 1000}
