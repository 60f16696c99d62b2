"""Runs `nmf` on a recording's channels."""

import math
from typing import Any

import numpy as np

from sigfactor.analyses.nmf.spec import ChannelFit, NmfCurvePoint, NmfResult, NmfSpec
from sigfactor.analyses.nmf.sweep import Sweep, sweep_ranks
from sigfactor.analyses.outcome import Inputs, Outcome, Progress
from sigfactor.reports.clock import clock_of
from sigfactor.reports.exports import Table

_INLINE_BYTES = 32_000  # of JSON, for the channels in the result


def run(inputs: Inputs, spec: NmfSpec, progress: Progress) -> Outcome:
    stream = inputs.recordings[0].stream()
    if inputs.references:
        from sigfactor.analyses.nmf.reference import apply_reference  # it loads another kernel

        sweep, names = apply_reference(stream, spec, inputs.references[0])
    else:
        names = stream.names
        sweep = sweep_ranks(stream.data, spec, progress, names=names, baseline=spec.baseline)
    baseline = np.zeros(len(names)) if sweep.baseline is None else sweep.baseline
    rows = _channel_rows(sweep, names, baseline)
    # About what JSON takes for a channel's keys, and for each weight.
    inline_bytes = sum(len(name.encode()) + 70 + 9 * sweep.rank for name in names)

    curve = [
        NmfCurvePoint(**dict(at), divergence=sweep.divergences.get(at.rank)) for at in sweep.curve
    ]
    result = NmfResult(
        rank=sweep.rank,
        vaf=sweep.vaf,
        r2=sweep.r2,
        divergence=sweep.divergences.get(sweep.rank),
        converged=sweep.converged,
        iterations=sweep.iterations,
        baseline_subtracted=sweep.baseline is not None,
        weights_fixed=bool(inputs.references),
        curve=curve,
        picks=sweep.picks,
        channels=[
            ChannelFit(name=name, vaf=vaf, baseline=level, weights=weights)
            for name, vaf, level, *weights in rows
        ]
        if inline_bytes <= _INLINE_BYTES
        else None,
    )
    components = [f"component_{k}" for k in range(sweep.rank)]
    arrays = {
        "W": sweep.W,
        "H": sweep.H,
        "baseline": baseline,
        "channel_vaf": sweep.channel_vaf,
        "channels": np.array(names, np.str_),
        **({"convergence": sweep.history} if len(sweep.history) else {}),
        **({"clock": clock_of(stream)} if stream.rate_hz else {}),
    }
    tables = {
        "weights": Table(["channel", "vaf", "baseline", *components], rows),
        "curve": Table(
            list(NmfCurvePoint.model_fields),
            [list(point.model_dump().values()) for point in curve],
        ),
    }
    return Outcome(result, arrays, tables, sweep.warnings)


def _channel_rows(sweep: Sweep, names: list[str], baseline: np.ndarray) -> list[list[Any]]:
    """Each channel's name, VAF, baseline and weights."""
    columns = sweep.channel_vaf.round(6).tolist(), baseline.tolist(), sweep.W.round(6).tolist()
    return [
        [name, None if math.isnan(vaf) else vaf, level, *weights]
        for name, vaf, level, weights in zip(names, *columns, strict=True)
    ]
