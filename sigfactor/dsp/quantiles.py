"""Order statistics of short arrays."""

import numpy as np


def quantiles(x: np.ndarray, *shares: float) -> np.ndarray:
    """The sample nearest to each quantile, along the last axis, with the quantiles first.

    NumPy's vectorised sort is several times faster than `np.quantile`, at any length.
    """
    places = [round(share * (x.shape[-1] - 1)) for share in shares]
    return np.sort(x)[..., places].T
