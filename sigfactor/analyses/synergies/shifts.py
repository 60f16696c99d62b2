"""Fits a shifted model beside a group's plain one."""

from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.outcome import Progress
from sigfactor.analyses.shift_nmf.clock import Clock
from sigfactor.analyses.shift_nmf.fitting import ShiftFitter
from sigfactor.analyses.shift_nmf.spec import ShiftFindings, ShiftOptions
from sigfactor.analyses.synergies.assembly import Assembled
from sigfactor.analyses.synergies.findings import POINTS, Shifted
from sigfactor.analyses.synergies.groups import activations_of
from sigfactor.analyses.synergies.matching import pairs_of
from sigfactor.analyses.synergies.spec import SynergiesSpec
from sigfactor.errors import InputError, Notice

_BY_SYNERGY = ("shifts_ms", "shifts_pct", "shifts_samples", "gains")


@dataclass(frozen=True, slots=True)
class GroupShift:
    shifted: Shifted
    arrays: dict[str, np.ndarray]
    warnings: list[Notice]


def shift_group(
    data: Assembled, W: np.ndarray, options: ShiftOptions, spec: SynergiesSpec, progress: Progress
) -> GroupShift:
    """The shifted synergies come in the order of their partners in W, the plain fit."""
    clock = Clock(
        ms_per_sample=1000 / data.rate_hz if data.rate_hz else None,
        pct_per_sample=100 / POINTS if data.cycles else None,
    )
    fitter = ShiftFitter(_runs(data, options), clock, options, spec)
    untested = fitter.fit(W.shape[1])
    progress(0.6)
    fit = fitter.tested(untested)
    found = fit.synergies
    order = pairs_of(W, found.W)[1]
    H = np.nan_to_num(found.H[order])
    shifted = Shifted(
        **dict(_reordered(fit.findings, order.tolist())),
        weights=found.W[:, order].round(4).tolist(),
        activations=activations_of(H, cyclic=bool(data.cycles)),
    )
    arrays = {"W": found.W[:, order], "H": found.H[order], "samples": found.shifts[:, order]}
    if found.gains is not None:
        arrays["gains"] = found.gains[:, order]
    return GroupShift(shifted, {f"shift_{name}": x for name, x in arrays.items()}, fit.warnings)


def _runs(data: Assembled, options: ShiftOptions) -> list[np.ndarray]:
    """What the model takes for trials: each cycle, or each stretch of unbroken time."""
    pieces, by_trial = data.pieces, options.model == "trial"
    if by_trial and data.cycles:
        return np.split(pieces.joined, pieces.count, axis=1)
    if by_trial and data.times_s is not None:
        raise InputError(
            "cycles_required",
            "The trial model shifts cycles against each other, and none was cut. Give events or "
            "segments, or use the channel model.",
        )
    if pieces.averaged:
        return [pieces.matrix()]
    breaks = np.diff(pieces.trial[pieces.piece]) != 0
    if data.cycles:
        starts, ends = np.transpose([(c.bounds_s[0], c.bounds_s[-1]) for c in data.cycles])
        breaks[POINTS - 1 :: POINTS] |= starts[1:] != ends[:-1]
    elif data.times_s is not None and data.rate_hz:
        breaks |= np.diff(data.times_s) * data.rate_hz > 1.99
    return np.split(pieces.joined, np.flatnonzero(breaks) + 1, axis=1)


def _reordered(findings: ShiftFindings, order: list[int]) -> ShiftFindings:
    counts = [findings.histogram.counts[k] for k in order]
    update: dict[str, object] = {
        "histogram": findings.histogram.model_copy(update={"counts": counts})
    }
    for name in _BY_SYNERGY:
        if grid := getattr(findings, name):
            update[name] = [[row[k] for k in order] for row in grid]
    return findings.model_copy(update=update)
