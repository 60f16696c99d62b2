"""From trials to shifted synergies and their findings, for `shift_nmf` and for `synergies`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.nmf.spec import FitSpec
from sigfactor.analyses.nmf.sweep import settings_of
from sigfactor.analyses.outcome import Progress
from sigfactor.analyses.shift_nmf.clock import Clock, shift_bound
from sigfactor.analyses.shift_nmf.findings import findings_of, notices_of
from sigfactor.analyses.shift_nmf.layout import Synergies, lay_out, synergies_of
from sigfactor.analyses.shift_nmf.spec import (
    HIGHEST_SHIFTED_RANK,
    LEVEL,
    ShiftFindings,
    ShiftOptions,
)
from sigfactor.analyses.shift_nmf.verdict import Evidence, summarise
from sigfactor.errors import InputError, Notice, listing
from sigfactor.solvers.shift_nmf.factors import plain_fitter, residual_of, without_shifts
from sigfactor.solvers.shift_nmf.fit import fit_shifted
from sigfactor.solvers.shift_nmf.nulls import against_nulls
from sigfactor.solvers.shift_nmf.problem import SHORTEST_PIECE, Problem

_MOST_ENTRIES = 64_000_000
_SPREADS = 3  # standard deviations of the shifts, in an `auto` window


@dataclass(frozen=True, slots=True)
class ShiftFit:
    findings: ShiftFindings
    synergies: Synergies
    channel_vaf: np.ndarray  # NaN for a channel with nothing to explain
    warnings: list[Notice]


def fit_shifts(
    trials: Sequence[np.ndarray],
    clock: Clock,
    rank: int,
    options: ShiftOptions,
    spec: FitSpec,
    progress: Progress = lambda done: None,
) -> ShiftFit:
    """Fit a shifted model, and judge whether its shifts were needed.

    Each trial is (channels, samples) with the same channels, non-negative and finite but for NaN at
    a missing sample. No shift crosses from one trial to the next. `spec` gives the starts, seed,
    tolerance and iterations.
    """
    check_trials(trials, options)
    settings = settings_of(spec)
    bound, warnings = shift_bound(options, clock, max(trial.shape[1] for trial in trials))
    # A cycle has a burst at its very start, which the loss must not leave out.
    whole = clock.pct_per_sample is not None
    if options.max_shift_ms == "auto":
        pilot = lay_out(trials, options, bound, whole)
        _check_rank(rank, pilot.problem)
        plain = plain_fitter(pilot.problem, settings, rank).fit(rank)
        factors = fit_shifted(pilot.problem, plain, settings).shifted.factors
        bound = min(_adapted(synergies_of(pilot, factors), options.search_step), bound)
        del pilot, plain, factors
        progress(0.3)

    layout = lay_out(trials, options, bound, whole)
    problem = layout.problem
    highest = min(rank + 1, _check_rank(rank, problem))
    fitter = plain_fitter(problem, settings, highest)
    plain = fitter.fit(rank)
    fit = fit_shifted(problem, plain, settings)
    progress(0.6)
    next_rank_vaf = test = None
    if highest > rank:
        rival = without_shifts(problem, fitter.fit(highest), spec.max_iter, spec.tol)
        next_rank_vaf = rival.vaf
    if options.permutations:
        test = summarise(against_nulls(problem, rank, settings, options.permutations, LEVEL))
    progress(1)

    synergies = synergies_of(layout, fit.shifted.factors)
    evidence = Evidence(rank, fit.shifted.vaf, fit.unshifted.vaf, next_rank_vaf, test)
    findings = findings_of(problem, clock, fit, synergies, evidence, plain.vaf)
    if options.model == "channel" and (short := len(trials) - len(problem.pieces)):
        warnings.append(
            Notice(
                "short_trials_left_out",
                f"{short} of the {len(trials)} trials or unbroken runs are shorter than "
                f"{clock.describe(SHORTEST_PIECE * bound)}, which the shift window needs. They are "
                "left out of the fit, and H is NaN there.",
            )
        )
    errors, energies = (
        np.einsum("imt,imt->m", x, x)
        for x in (residual_of(problem, fit.shifted.factors), problem.rows.reshape(problem.V.shape))
    )
    channel_vaf = 1 - errors / np.where(energies > 0, energies, np.nan)
    return ShiftFit(
        findings, synergies, channel_vaf, [*warnings, *notices_of(findings, synergies, clock)]
    )


def check_trials(trials: Sequence[np.ndarray], options: ShiftOptions) -> None:
    if (entries := sum(trial.size for trial in trials)) > _MOST_ENTRIES:
        raise InputError(
            "too_large_to_shift",
            f"There are {entries} values, and a shifted fit takes at most {_MOST_ENTRIES}. Choose "
            "a part with the reading options start_s and end_s, or lower the envelopes' rate.",
        )
    if options.model == "channel":
        return
    if len(trials) < 2:
        raise InputError(
            "too_few_trials",
            "The trial model needs two or more trials or cycles, and there is one. Give each as an "
            "input of its own, cut one input with trial_samples, or use the channel model.",
        )
    if len(lengths := dict.fromkeys(trial.shape[1] for trial in trials)) > 1:
        raise InputError(
            "unequal_trials",
            "The trial model needs trials of one length, but these have "
            f"{listing(lengths, most=10)} samples. Cut them alike around a common event with the "
            "reading options start_s and end_s, or time-normalise them, as synergies does.",
        )


def _check_rank(rank: int, problem: Problem) -> int:
    """The highest rank that plain NMF of the problem allows."""
    trials, channels, _ = problem.V.shape
    samples = trials * int(problem.inside.sum())
    if rank > (limit := min(channels, samples, HIGHEST_SHIFTED_RANK)):
        raise InputError(
            "rank_too_high",
            f"The rank is {rank}, but a shifted fit to {channels} channels by {samples} samples "
            f"allows at most {limit}. Lower it.",
        )
    return int(min(channels, samples))


def _adapted(pilot: Synergies, step: int) -> int:
    """A window that holds the most scattered synergy's shifts with room to spare."""
    weights = np.nan_to_num(pilot.W if pilot.gains is None else pilot.gains) ** 2
    shifts = np.nan_to_num(pilot.centred)
    variances = (weights * shifts**2).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-300)
    widest = max(_SPREADS * math.sqrt(variances.max()), float(np.abs(shifts).max()) + 2 * step)
    return math.ceil(widest)
