"""What a cohort keeps of its limbs, so that it can be refitted on fewer muscles without them."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from sigfactor.analyses.cohort.spec import CohortResult
from sigfactor.analyses.nmf.spec import FitSpec
from sigfactor.analyses.synergies.findings import POINTS
from sigfactor.analyses.synergies.limbs import Limb
from sigfactor.analyses.synergies.pieces import Pieces

_MOST_CYCLES = 60  # or as many columns of a whole record


def keep(limbs: Sequence[Limb]) -> dict[str, np.ndarray]:
    specs = [limb.spec.model_dump_json(include=set(FitSpec.model_fields)) for limb in limbs]
    arrays = {f"limb{index}_envelopes": _shortened(limb) for index, limb in enumerate(limbs)}
    return arrays | {
        "limb_specs": np.array(specs),
        "limb_cyclic": np.array([x.cyclic for x in limbs]),
    }


def kept_limbs(result: CohortResult, arrays: Mapping[str, np.ndarray]) -> list[Limb]:
    """Their weights are not kept, so `Limb.on` fits them."""
    specs, cyclic = arrays["limb_specs"], arrays["limb_cyclic"]
    return [
        Limb(
            name=limb.group,
            muscles=result.muscles,
            W=None,
            tvaf1=limb.tvaf1,
            cycle=None,
            cyclic=bool(cyclic[index]),
            spec=FitSpec.model_validate_json(str(specs[index])),
            pieces=partial(_read, arrays, index),
        )
        for index, limb in enumerate(result.limbs)
    ]


def _shortened(limb: Limb) -> np.ndarray:
    pieces = limb.pieces()
    if pieces.averaged or not limb.cyclic:
        return pieces.thinned(1, _MOST_CYCLES * POINTS).matrix()
    counts = np.zeros(pieces.count, dtype=int)
    counts[np.linspace(0, pieces.count - 1, _MOST_CYCLES).round().astype(int)] = 1
    return pieces.matrix(counts)


def _read(arrays: Mapping[str, np.ndarray], index: int) -> Pieces:
    V = arrays[f"limb{index}_envelopes"]
    return Pieces(V, np.zeros(V.shape[1], dtype=int), np.zeros(1, dtype=int), averaged=False)
