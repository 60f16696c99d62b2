"""From trials to shifted synergies and their findings, for `shift_nmf` and for `synergies`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from sigfactor.analyses.nmf.spec import FitSpec
from sigfactor.analyses.nmf.sweep import settings_of
from sigfactor.analyses.shift_nmf.clock import Clock, shift_bound
from sigfactor.analyses.shift_nmf.findings import findings_of, notices_of
from sigfactor.analyses.shift_nmf.layout import Layout, Synergies, lay_out, synergies_of
from sigfactor.analyses.shift_nmf.spec import (
    HIGHEST_SHIFTED_RANK,
    LEVEL,
    ShiftFindings,
    ShiftOptions,
)
from sigfactor.analyses.shift_nmf.verdict import Evidence, summarise
from sigfactor.errors import InputError, Notice, listing
from sigfactor.solvers.shift_nmf.factors import plain_fitter, residual_of, without_shifts
from sigfactor.solvers.shift_nmf.fit import ShiftedFit, fit_shifted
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


@dataclass(frozen=True, slots=True)
class Untested:
    """A shifted fit that has yet to be tried against chance."""

    layout: Layout
    fit: ShiftedFit
    evidence: Evidence
    plain_vaf: float
    channel_vaf: np.ndarray


class ShiftFitter:
    """Fits a shifted model at any rank, and judges whether its shifts were needed.

    Each trial is (channels, samples) with the same channels, non-negative and finite but for NaN at
    a missing sample. No shift crosses from one trial to the next. `spec` gives the starts, seed,
    tolerance and iterations.
    """

    def __init__(
        self, trials: Sequence[np.ndarray], clock: Clock, options: ShiftOptions, spec: FitSpec
    ) -> None:
        check_trials(trials, options)
        self._trials, self._clock, self._options = len(trials), clock, options
        self._settings = settings_of(spec)
        self._bound, self._warnings = shift_bound(options, clock, max(x.shape[1] for x in trials))
        # A cycle has a burst at its very start, which the loss must not leave out.
        whole = clock.pct_per_sample is not None
        self._layout = lru_cache(maxsize=1)(lambda bound: lay_out(trials, options, bound, whole))

    def fit(self, rank: int) -> Untested:
        settings = self._settings
        adapts = self._options.max_shift_ms == "auto"
        layout = self._layout(self._adapted_bound(rank) if adapts else self._bound)
        problem = layout.problem
        highest = min(rank + 1, _check_rank(rank, problem))
        fitter = plain_fitter(problem, settings, highest)
        plain = fitter.fit(rank)
        fit = fit_shifted(problem, plain, settings)
        next_rank_vaf = None
        if highest > rank:
            rival = without_shifts(problem, fitter.fit(highest), settings.max_iter, settings.tol)
            next_rank_vaf = rival.vaf
        errors, energies = (
            np.einsum("imt,imt->m", x, x)
            for x in (
                residual_of(problem, fit.shifted.factors),
                problem.rows.reshape(problem.V.shape),
            )
        )
        evidence = Evidence(rank, fit.shifted.vaf, fit.unshifted.vaf, next_rank_vaf, None)
        channel_vaf = 1 - errors / np.where(energies > 0, energies, np.nan)
        return Untested(layout, fit, evidence, plain.vaf, channel_vaf)

    def tested(self, untested: Untested) -> ShiftFit:
        problem, fit, evidence = untested.layout.problem, untested.fit, untested.evidence
        if count := self._options.permutations:
            nulls = against_nulls(problem, evidence.rank, self._settings, count, LEVEL)
            evidence = replace(evidence, test=summarise(nulls))
        synergies = synergies_of(untested.layout, fit.shifted.factors)
        findings = findings_of(problem, self._clock, fit, synergies, evidence, untested.plain_vaf)
        warnings = [
            *self._warnings,
            *self._about_short_trials(problem),
            *notices_of(findings, synergies, self._clock),
        ]
        return ShiftFit(findings, synergies, untested.channel_vaf, warnings)

    def _adapted_bound(self, rank: int) -> int:
        """A window that holds a pilot fit's most scattered synergy with room to spare."""
        layout, settings = self._layout(self._bound), self._settings
        _check_rank(rank, layout.problem)
        plain = plain_fitter(layout.problem, settings, rank).fit(rank)
        pilot = synergies_of(layout, fit_shifted(layout.problem, plain, settings).shifted.factors)
        weights = np.nan_to_num(pilot.W if pilot.gains is None else pilot.gains) ** 2
        shifts = np.nan_to_num(pilot.centred)
        variances = (weights * shifts**2).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-300)
        farthest = float(np.abs(shifts).max()) + 2 * self._options.search_step
        return min(math.ceil(max(_SPREADS * math.sqrt(variances.max()), farthest)), self._bound)

    def _about_short_trials(self, problem: Problem) -> list[Notice]:
        short = self._trials - len(problem.pieces)
        detail = (
            f"{short} of the {self._trials} trials or unbroken runs are shorter than "
            f"{self._clock.describe(SHORTEST_PIECE * problem.bound)}, which the shift window "
            "needs. They are left out of the fit, and H is NaN there."
        )
        left_out = short and problem.model == "channel"
        return [Notice("short_trials_left_out", detail)] if left_out else []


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
