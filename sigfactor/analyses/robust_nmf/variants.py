"""The paper's model and its three baselines, fitted as a spec asks."""

from dataclasses import replace

import numpy as np

from sigfactor.analyses.outcome import Progress
from sigfactor.analyses.robust_nmf.spec import (
    USUAL_SMOOTHING,
    USUAL_SPARSITY,
    Penalties,
    RobustNmfSpec,
)
from sigfactor.solvers.robust_nmf.fit import RobustFit, Variant, fit_robust

_NMF = Variant(betas=(2,), orthogonal=False, smooth_w=0, smooth_h=0, sparse_h=0)
_SMOOTH = Variant((0, 1, 2), True, USUAL_SMOOTHING, USUAL_SMOOTHING, sparse_h=0)
VARIANTS = {
    "nmf": _NMF,
    "oednmf": replace(_NMF, orthogonal=True),
    "smodrnmf": _SMOOTH,
    "smodrnmflq": replace(_SMOOTH, sparse_h=USUAL_SPARSITY),
}


def variant_of(spec: RobustNmfSpec) -> Variant:
    given = spec.model_dump(include=set(Penalties.model_fields), exclude_none=True)
    return replace(VARIANTS[spec.variant], **given)


def fit_bands(
    V: np.ndarray,
    rank: int,
    spec: RobustNmfSpec,
    progress: Progress = lambda done: None,
    *,
    rows_in_order: bool = True,
) -> RobustFit:
    return fit_robust(
        V,
        rank,
        variant_of(spec),
        iterations=spec.iterations,
        floor=spec.floor,
        rows_in_order=rows_in_order,
        progress=progress,
    )
