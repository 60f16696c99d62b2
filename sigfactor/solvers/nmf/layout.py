"""The memory that the kernels share.

V and H are float32 strips, (strips, rows, STRIP), padded with zero columns, which change nothing.
W is float64 and transposed, (rank, channels), padded with zero channels to a multiple of GROUP.
"""

import numba
import numpy as np

GROUP = 16
TINY = 1e-15  # less than this counts as zero, and the product of two is still a normal float32
NOISE = 1e-7  # of the loss, from float32
WINDOW = 10  # the iterations over which convergence is judged
HISTORY = 1000  # the first iterations, whose losses are kept

HALS, MULT, ALS = range(3)

# Where one start stands.
STATE = np.dtype(
    [
        ("algorithm", np.int64),
        ("tol", np.float64),
        ("course", np.int64),  # which of the field's matrices it is fitted to
        ("energy", np.float64),  # that matrix's sum of squares
        ("sweeps", np.int64),  # of `hals` over H in one pass; W gets one more
        ("quietest", np.float64),  # the weakest channel's energy, over that of the mean one
        ("by_residual", np.bool_),  # the pass sums the squared error itself
        ("iteration", np.int64),
        ("until", np.int64),  # the iteration at which it pauses
        ("converged", np.bool_),
        ("stopped", np.bool_),  # by either of those two
        ("rewind", np.bool_),  # the next pass first takes back the last extrapolation of H
        ("push", np.float64),  # and then repeats this share of its own step
        ("beta", np.float64),
        ("ceiling", np.float64),  # of beta
        ("loss", np.float64),  # 1 - VAF
        ("best_loss", np.float64),
        ("best_iteration", np.int64),  # counted from 1
        ("recent", np.float64, (WINDOW + 1,)),  # losses, in a ring
        ("history", np.float32, (HISTORY,)),
    ],
    align=True,
)
State = numba.from_dtype(STATE)
