"""Runs `shift_nmf` on one or more trials."""

from collections.abc import Sequence

import numpy as np

from sigfactor.analyses.nmf.sweep import Sweep, sweep_ranks
from sigfactor.analyses.outcome import Inputs, Outcome, Progress, part
from sigfactor.analyses.shift_nmf.clock import shift_bound
from sigfactor.analyses.shift_nmf.findings import INLINE_ENTRIES, main_unit, with_nulls
from sigfactor.analyses.shift_nmf.fitting import ShiftFit, ShiftFitter, Untested, check_trials
from sigfactor.analyses.shift_nmf.spec import ShiftNmfResult, ShiftNmfSpec
from sigfactor.analyses.shift_nmf.trials import Trials, gather_trials
from sigfactor.analyses.shift_nmf.verdict import CLEAR_GAIN
from sigfactor.errors import Notice
from sigfactor.reports.exports import Table
from sigfactor.threads import one_blas_thread

_PLAIN_SHARE, _FITTED_SHARE = 0.25, 0.7  # of the work
_INLINE_NAME_BYTES = 8000


@one_blas_thread()
def run(inputs: Inputs, spec: ShiftNmfSpec, progress: Progress) -> Outcome:
    trials = gather_trials([recording.stream() for recording in inputs.recordings], spec)
    arrays, names, clock = trials.arrays, trials.names, trials.clock
    # Refuse what cannot be shifted before plain NMF spends any time on it.
    check_trials(arrays, spec)
    shift_bound(spec, clock, max(trial.shape[1] for trial in arrays))

    plain = sweep_ranks(
        np.hstack(arrays),
        spec,
        part(progress, 0, _PLAIN_SHARE),
        names=names,
        baseline=spec.baseline,
    )
    if plain.baseline is not None:
        arrays = [trial - plain.baseline[:, None] for trial in arrays]
    fitter = ShiftFitter(arrays, clock, spec, spec)
    untested = _with_fewest_synergies(fitter, plain, spec)
    progress(_FITTED_SHARE)
    fit = fitter.tested(untested)

    found = fit.synergies
    inline = found.W.size <= INLINE_ENTRIES and len("".join(names).encode()) <= _INLINE_NAME_BYTES
    result = ShiftNmfResult(
        **dict(fit.findings),
        rank=untested.evidence.rank,
        plain_rank=None if spec.rank else plain.rank,
        trials=len(arrays),
        baseline_subtracted=plain.baseline is not None,
        channels=names if inline else None,
        weights=found.W.round(4).tolist() if inline else None,
    )
    unit, size = main_unit(clock)
    factors = {
        "W": found.W,
        "H": found.H,
        "shifts": found.shifts,
        f"shifts_{unit}": found.centred * size,
        **({} if found.gains is None else {"gains": found.gains}),
        "baseline": np.zeros(len(names)) if plain.baseline is None else plain.baseline,
        "channel_vaf": fit.channel_vaf,
        "channels": np.array(names, np.str_),
    }
    warnings = [*plain.warnings, *fit.warnings]
    if unit == "samples" and spec.max_shift_samples is None:
        warnings.append(
            Notice(
                "shifts_in_samples",
                f"The data have no sampling rate, so shifts are in samples, up to "
                f"{result.max_shift_samples}. For milliseconds give the reading option rate_hz; "
                "for percent of a cycle set time_normalised.",
            )
        )
    return Outcome(result, factors, {"shifts": _shift_table(fit, trials)}, warnings)


def _with_fewest_synergies(fitter: ShiftFitter, plain: Sweep, spec: ShiftNmfSpec) -> Untested:
    """Plain NMF spends extra synergies on delays. Drop those that the delays outdo."""
    lowest = plain.rank if spec.rank or spec.model == "trial" else spec.min_rank
    floor = min(spec.channel_vaf_floor or 0, np.nanmin(plain.channel_vaf))
    fewest = None
    for rank in range(plain.rank - 1, lowest - 1, -1):
        fewer = fitter.fit(rank)
        to_beat = max(plain.vaf, fewer.evidence.next_rank_vaf or 0) + CLEAR_GAIN
        if fewer.evidence.vaf < to_beat or np.nanmin(fewer.channel_vaf) < floor:
            break
        fewest = fewer
    return fewest or fitter.fit(plain.rank)


def _shift_table(fit: ShiftFit, trials: Trials) -> Table:
    found, (unit, size) = fit.synergies, main_unit(trials.clock)
    weights = found.W if found.gains is None else found.gains
    labels: Sequence[str | int] = trials.names if found.gains is None else range(len(weights))
    rows = zip(labels, with_nulls(weights), with_nulls(found.centred * size), strict=True)
    return Table(
        [
            fit.findings.model,
            "synergy",
            "weight" if found.gains is None else "gain",
            f"shift_{unit}",
        ],
        [
            [label, k, *pair]
            for label, own_weights, shifts in rows
            for k, pair in enumerate(zip(own_weights, shifts, strict=True))
        ],
    )
