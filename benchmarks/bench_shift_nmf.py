"""Shifted NMF: its accuracy, its test's false alarms, and its speed beside a NumPy prototype."""

import importlib
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from types import ModuleType

import numpy as np

from benchmarks.harness import DATA, Row, best_of, skipped, speedup
from benchmarks.roofline import of_bandwidth
from sigfactor.analyses.nmf.sweep import settings_of
from sigfactor.analyses.shift_nmf.clock import Clock
from sigfactor.analyses.shift_nmf.fitting import ShiftFit, ShiftFitter
from sigfactor.analyses.shift_nmf.spec import LEVEL, ShiftNmfSpec
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.read import read_recording
from sigfactor.simulate.shifts import (
    RATE_HZ,
    delayed_muscles,
    independent_muscles,
    jittered_trials,
)
from sigfactor.solvers.shift_nmf.descent import SHIFTS
from sigfactor.solvers.shift_nmf.factors import Descent, improve, plain_fitter, without_shifts
from sigfactor.solvers.shift_nmf.fit import fit_shifted, starts_for
from sigfactor.solvers.shift_nmf.problem import Problem

PROTOTYPES = DATA.parent / "spikes"
SPEC = ShiftNmfSpec()
SETTINGS = settings_of(SPEC)
SEEDS = range(100, 120)
NULL_SETS = 200
ROUNDING = 1e-12


def rows() -> Iterator[Row]:
    yield from _planted_rows("channel", 50)
    yield from _planted_rows("trial", 100)
    yield _false_alarm_row("channel", {"samples": 2000})
    yield _false_alarm_row("trial", {"trials": 6, "muscles": 8, "samples": 800})
    yield from _prototype_rows()
    yield _sweep_row()


def _analysis(trials: np.ndarray, model: str, **more: int) -> ShiftFit:
    spec = ShiftNmfSpec.model_validate({"model": model, **more})
    fitter = ShiftFitter(list(trials), Clock(1000 / RATE_HZ), spec, spec)
    return fitter.tested(fitter.fit(3))


def _problem(trials: np.ndarray, model: str, bound: int) -> Problem:
    pieces = np.array([[0, trials.shape[2]]])
    return Problem(model, trials / trials.max(), pieces, bound, SPEC.search_step, SPEC.penalty)


def _fit(trials: np.ndarray, model: str, rank: int, bound: int) -> Descent:
    """From the array on, with the plain NMF start, as the prototype's time is."""
    problem = _problem(trials, model, bound)
    return fit_shifted(problem, plain_fitter(problem, SETTINGS, rank).fit(rank), SETTINGS).shifted


def _sweep_row() -> Row:
    """For each synergy, two passes rewrite the residual and four more read it."""
    trials, rank, sweeps = delayed_muscles(muscles=16, samples=120_000).trials, 3, 10
    problem, fitted = _problem(trials, "channel", 50), _fit(trials, "channel", rank, 50).factors
    # The first two sweeps search the whole window, so they are taken off.
    few_s, many_s = (
        best_of(3, partial(improve, problem, fitted, SHIFTS, count, -1.0, 50))[1]
        for count in (2, 2 + sweeps)
    )
    what = "One `channel` sweep of 16 x 120,000 at rank 3"
    return of_bandwidth(
        what, 64 * rank * trials.size, "64 x rank x entries", (many_s - few_s) / sweeps
    )


def _planted_rows(model: str, bound: int) -> Iterator[Row]:
    errors, rises = [], []
    for seed in SEEDS:
        planted = (delayed_muscles if model == "channel" else jittered_trials)(seed=seed)
        found = _analysis(planted.trials, model, permutations=0).synergies
        errors.append(planted.shift_error(found.W, found.shifts) * 1000 / RATE_HZ)
        # The final fit begins near its end, so whole descents from cold starts are checked too.
        problem = _problem(planted.trials, model, bound)
        plain = without_shifts(problem, plain_fitter(problem, SETTINGS, 3).fit(3), 100, SPEC.tol)
        starts = starts_for(problem, plain.factors, SETTINGS)[:3]
        descents = [improve(problem, start, SHIFTS, 100, SPEC.tol) for start in starts]
        descents.append(_fit(planted.trials, model, 3, bound))
        rises += [np.diff(descent.history) for descent in descents]
    yield Row(
        f"`{model}`: RMS error of planted shifts, {len(SEEDS)} sets",
        figure=f"median {np.median(errors):.2f} ms, worst {max(errors):.2f} ms",
        target="2 ms",
        met=max(errors) <= 2,
    )
    steps = np.concatenate(rises)
    yield Row(
        f"`{model}`: sweeps that raise the objective",
        figure=f"{(steps > ROUNDING).sum()} of {len(steps)}",
        target="0",
        met=bool(steps.max() <= ROUNDING),
    )


def _false_alarm_row(model: str, shape: dict[str, int]) -> Row:
    tests = [
        _analysis(independent_muscles(**shape, seed=seed), model, seed=seed).findings.test
        for seed in range(NULL_SETS)
    ]
    alarms = sum(test.significant for test in tests)
    alone = sum(test.coordination.p_value <= LEVEL for test in tests)
    return Row(
        f"`{model}`: independent muscles called significant at {LEVEL}",
        figure=f"{alarms} of {NULL_SETS}; {alone} by the coordination null alone",
        target="8%",
        met=alarms <= 0.08 * NULL_SETS,
    )


def _prototype() -> ModuleType | None:
    if not (PROTOTYPES / "spike_shift.py").exists():
        return None
    sys.path.insert(0, str(PROTOTYPES))
    cached, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return importlib.import_module("spike_shift")
    finally:
        sys.path.remove(str(PROTOTYPES))
        sys.dont_write_bytecode = cached


def _prototype_rows() -> Iterator[Row]:
    walk_path = DATA / "emg" / "msr_walk_normalised_by_R.csv"
    if (prototype := _prototype()) is None or not walk_path.exists():
        yield skipped("`channel` fit against the NumPy prototype")
        return
    walk = read_recording(walk_path, ReadOptions()).stream().data
    short = (delayed_muscles(muscles=8, samples=1500, rank=2, seed=s).trials[0] for s in SEEDS[:10])
    long = delayed_muscles(muscles=16, samples=30_000, rank=4, seed=SEEDS[0]).trials[0]
    cases = {
        "8 x 1,500, 10 sets": [(V, 2, 50) for V in short],
        "12 x 4,000, its own 10 sets": [
            (prototype.planted("channel", s)[0], 3, 50) for s in range(10)
        ],
        "16 x 30,000": [(long, 4, 50)],
        "the real walk, ranks 1 to 5": [(walk, rank, 10) for rank in range(1, 6)],
    }
    prototype.fit_channel(walk, 2, 10)  # compiles its NMF start
    for what, fits in cases.items():
        ours_s, peer_s, gaps = 0.0, 0.0, []
        for V, rank, bound in fits:
            ours, seconds = best_of(2, partial(_fit, V[None], "channel", rank, bound))
            peer, more = best_of(2, partial(prototype.fit_channel, V, rank, bound))
            ours_s, peer_s = ours_s + seconds, peer_s + more
            gaps.append(ours.objective - peer["history"][-1])
        note = f"our objective less its own: mean {np.mean(gaps):+.0e}, at worst {max(gaps):+.0e}"
        row = speedup(f"`channel` fit against the NumPy prototype, {what}", ours_s, peer_s, 3, note)
        yield replace(row, met=bool(row.met and max(gaps) <= SPEC.tol))
