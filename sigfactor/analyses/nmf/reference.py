"""Applies an earlier fit: its weights stay as they are, and only the activations are fitted."""

from collections.abc import Sequence

import numpy as np

from sigfactor.analyses.nmf.prepare import prepare
from sigfactor.analyses.nmf.spec import CurvePoint, NmfResult, NmfSpec, RankPicks
from sigfactor.analyses.nmf.sweep import Sweep
from sigfactor.analyses.outcome import Earlier
from sigfactor.errors import InputError, Notice, listing
from sigfactor.recording import Stream
from sigfactor.solvers.nmf.matrix import variation_of
from sigfactor.solvers.nnls.fit import fit_activations
from sigfactor.threads import one_blas_thread

_TOLERATED_DROP = 0.1  # of the reference's VAF


@one_blas_thread()
def apply_reference(stream: Stream, spec: NmfSpec, reference: Earlier) -> tuple[Sweep, list[str]]:
    """The fit, and the names of its rows: the channels that both have, in the stream's order."""
    earlier, known = reference.result, reference.arrays["channels"].tolist()
    assert isinstance(earlier, NmfResult)
    _check_spec(spec, earlier)
    rows, earlier_rows, warnings = _match(stream.names, known, earlier.rank)
    shared = stream.take(rows)
    V, names, W = shared.data, shared.names, reference.arrays["W"][earlier_rows]

    inherited = spec.baseline == "auto" and earlier.baseline_subtracted
    prepared = prepare(
        V, names, "subtract" if inherited or spec.baseline == "subtract" else "keep", sweeping=False
    )
    baseline = reference.arrays["baseline"][earlier_rows] if inherited else prepared.baseline
    warnings += [notice for notice in prepared.warnings if notice.code != "empty_channels"]
    del prepared
    if baseline is not None:
        V = V - baseline[:, None]

    fit = fit_activations(V, W)
    if not fit.channel_energy.any():
        raise InputError("nothing_to_fit", "Every channel lies at the reference's baseline.")
    if fit.vaf < (1 - _TOLERATED_DROP) * earlier.vaf:
        warnings.append(
            Notice(
                "reference_fits_poorly",
                f"The reference's weights explain {fit.vaf:.3f} of these data, against "
                f"{earlier.vaf:.3f} of their own. Either the components differ, or the channels' "
                "gains, offsets or labels do. Compare with a fit that has no reference.",
            )
        )
    variation = variation_of(float(fit.channel_energy.sum()), fit.total, fit.observed)
    point = CurvePoint(
        rank=earlier.rank,
        vaf=fit.vaf,
        r2=1 - float(fit.channel_error.sum()) / variation,
        lowest_channel_vaf=float(np.nanmin(fit.channel_vaf)),
        converged=True,
    )
    sweep = Sweep(
        rank=point.rank,
        W=W,
        H=fit.H,
        vaf=point.vaf,
        r2=point.r2,
        channel_vaf=fit.channel_vaf,
        converged=True,
        iterations=0,
        history=np.empty(0),
        curve=[point],
        divergences={},
        picks=RankPicks(vaf=None, elbow=None, linear_fit=None),
        warnings=warnings,
        baseline=baseline,
    )
    return sweep, names


def _check_spec(spec: NmfSpec, earlier: NmfResult) -> None:
    if spec.rank not in (None, earlier.rank):
        raise InputError(
            "reference_mismatch",
            f"rank is {spec.rank}, but the reference has {earlier.rank} components. Leave it out.",
        )
    if spec.loss != "frobenius":
        raise InputError(
            "reference_mismatch",
            f"Activations for a reference are fitted by least squares, not under the loss "
            f"{spec.loss}. Leave loss out; the reference itself may have any loss.",
        )


def _match(
    names: Sequence[str], known: Sequence[str], rank: int
) -> tuple[list[int], list[int], list[Notice]]:
    """The rows of the shared channels in the data and in the reference."""
    if len(names) != len(known) and _unnamed(names) and _unnamed(known):
        raise InputError(
            "reference_mismatch",
            f"The data have {len(names)} channels and the reference {len(known)}, with no names to "
            "match them by. Check the reading option layout, or name them with rename.",
        )
    # Case is ignored, unless it is all that tells two channels apart.
    blind = all(len(set(map(str.casefold, each))) == len(each) for each in (names, known))
    key = str.casefold if blind else str
    places, given = {key(name): row for row, name in enumerate(known)}, set(map(key, names))
    rows = [row for row, name in enumerate(names) if key(name) in places]
    if len(rows) < rank:
        raise InputError(
            "reference_mismatch",
            f"Only {len(rows)} channels are also in the reference, too few for its {rank} "
            f"components. It has {listing(known, most=10)}; the data have "
            f"{listing(names, most=10)}. Match them with the reading option rename.",
        )
    extra = [name for name in names if key(name) not in places]
    absent = [name for name in known if key(name) not in given]
    notices = []
    if extra or absent:
        odd = (("the data", extra), ("the reference", absent))
        only = " ".join(
            f"Only in {where}: {listing(each, most=10)}." for where, each in odd if each
        )
        detail = f"{only} The fit and its VAF cover the {len(rows)} channels that both have."
        notices.append(Notice("reference_channels_differ", detail))
    return rows, [places[key(names[row])] for row in rows], notices


def _unnamed(names: Sequence[str]) -> bool:
    return all(name == f"ch{row}" for row, name in enumerate(names))
