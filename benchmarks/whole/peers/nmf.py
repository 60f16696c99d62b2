"""One NNDSVD start at each rank, in float32, with scikit-learn's own stopping rule."""

import numpy as np
from sklearn.decomposition import non_negative_factorization


def fit(V, rank, loss="frobenius", start=None):
    """W and H. Samples as rows is its faster orientation."""
    options = {"init": "nndsvda"} if start is None else {"init": "custom", **start}
    if loss != "frobenius":
        options |= {"solver": "mu", "beta_loss": {"is": 0, "kl": 1}[loss]}
    X = np.ascontiguousarray(V.T, np.float32)
    H, W, _ = non_negative_factorization(X, n_components=rank, max_iter=1000, **options)
    return W.T, H.T


def vaf(V, W, H):
    return 1 - np.square(V - W @ H).sum() / np.square(V).sum()


def sweep(V, max_rank, channel_floor=0):
    fits = [fit(V, rank) for rank in range(1, max_rank + 1)]
    for W, H in fits:
        left = np.square(V - W @ H).sum(axis=1) / np.square(V).sum(axis=1)
        if vaf(V, W, H) >= 0.9 and left.max() <= 1 - channel_floor:
            break
    return W, H


def run(file, rank=None, max_rank=None, loss="frobenius", **_):
    V = np.load(file)
    W, H = fit(V, rank, loss) if rank else sweep(V, max_rank, 0.75)
    return {"W": W, "H": H}
