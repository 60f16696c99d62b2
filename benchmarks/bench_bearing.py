"""The accuracy of `bearing` on public recordings, and its time and memory."""

import sys
import tracemalloc
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module

from benchmarks.bearing_data import Case, buried, decoys, recordings
from benchmarks.harness import DATA, Row, best_of, duration, skipped, speedup
from sigfactor.analyses.bearing.scoring import FAULT
from sigfactor.simulate.vibration import ORDERS_6205, Machine, masked_fault

PROTOTYPE = DATA.parent / "spikes" / "spike_bearing.py"
MARGIN = 1.1  # a refitted threshold is this times the highest wrong score on the other rigs


@dataclass(frozen=True)
class Trial:
    rig: str
    label: str
    grade: str
    part: str | None  # the best-scoring one, unless something else explains it
    score: float

    def outcome(self, threshold: float = FAULT) -> str:
        if self.part is None or self.score < threshold:
            return "quiet"
        return (
            "right" if self.part == self.label else "false" if self.label == "healthy" else "wrong"
        )


def attempt(cases: Iterable[Case], **spec) -> list[Trial]:
    trials = []
    for case in cases:
        result = case.diagnose(**spec)
        verdict, part, score = result.verdict, None, 0.0
        if verdict.grade == "fault":
            part, score = verdict.type, verdict.score
        elif verdict.grade == "none" or verdict.reason == "weak_evidence":
            faint = [found for found in result.channels[0].scores if found.score < FAULT]
            part, score = max(((f.type, f.score) for f in faint), key=lambda pair: pair[1])
        trials.append(Trial(case.rig, case.label, verdict.grade, part, score))
    return trials


def tally(trials: list[Trial], thresholds: dict[str, float] | None = None) -> tuple[int, int, int]:
    counts = Counter(trial.outcome((thresholds or {}).get(trial.rig, FAULT)) for trial in trials)
    return counts["right"], counts["wrong"], counts["false"]


def cell(counts: tuple[int, ...]) -> str:
    return " / ".join(map(str, counts))


def scored(what: str, trials: list[Trial], least: int | None = None, note: str = "") -> Row:
    right, wrong, false = counts = tally(trials)
    if least is None:
        return Row(what, ours=cell(counts), figure=note)
    met = right >= least and wrong == false == 0
    return Row(what, ours=cell(counts), figure=note, target=f"{least} / 0 / 0", met=met)


def accuracy() -> Iterator[Row]:
    cases = list(recordings(DATA / "bearing"))
    hidden = list(buried(cases, seed=0))
    sets = {"as recorded": attempt(cases), "under interference": attempt(hidden)}
    yield scored("Right / wrong part / false alarms, 58 recordings", sets["as recorded"], 40)
    yield scored("Under interference at 3x RMS", sets["under interference"], 24)
    for seed in (1, 2):
        yield scored(f"The same, seed {seed}", attempt(buried(cases, seed)))

    short = attempt(case.first(max(1, 25 / case.shaft_hz)) for case in cases)
    yield scored("The first second, or 25 revolutions", sets.setdefault("first second", short))
    drifting = attempt(case.first(4).drifting(0.04) for case in cases)
    yield scored("The first 4 s, the speed drifting by 4%", sets.setdefault("drift", drifting))

    for name, factor in (("high", 1.07), ("low", 0.93)):
        trials = sets[f"speed 7% {name}"] = attempt(case.misstated(factor) for case in cases)
        pairs = zip(sets["as recorded"], trials, strict=True)
        lost = sum(before.grade == "fault" and after.grade == "none" for before, after in pairs)
        yield scored(f"Speed stated 7% {name}", trials, 30)
        yield Row("Faults that turn `none` there", ours=str(lost), target="0", met=lost == 0)

    for seed in (0, 1):
        trials = sets[f"made-up geometries, seed {seed}"] = attempt(decoys(cases, seed))
        alarms = tally(trials)[2]
        what = f"Alarms on healthy recordings with made-up geometries, seed {seed}"
        yield Row(what, ours=f"{alarms} in {len(trials)}", target="2", met=alarms <= 2)
    yield from rigs_left_out(sets)

    for method in ("nmf", "raw", "kurtogram", "autogram"):
        plain, under = (tally(attempt(group, method=method)) for group in (cases, hidden))
        yield Row(f"Method `{method}`", peer=cell(plain), figure=f"interference: {cell(under)}")


def rigs_left_out(sets: dict[str, list[Trial]]) -> Iterator[Row]:
    """Grades each rig with a threshold that was set on the other three."""
    every = [trial for trials in sets.values() for trial in trials]
    errors = [trial for trial in every if trial.part and trial.part != trial.label]
    thresholds = {
        rig: MARGIN * max(error.score for error in errors if error.rig != rig)
        for rig in sorted({trial.rig for trial in every})
    }
    figure = ", ".join(f"{rig} {threshold:.2f}" for rig, threshold in thresholds.items())
    yield Row("Threshold with each rig left out", figure=figure)
    for name, trials in sets.items():
        yield Row(f"Each rig left out: {name}", ours=cell(tally(trials, thresholds)))


def cost() -> Iterator[Row]:
    machine = Machine(seconds=10, rate_hz=51_200, shaft_hz=25)
    case = Case("", "", "outer", masked_fault(machine), machine.rate_hz, 25, ORDERS_6205)
    result, ours_s = best_of(5, case.diagnose)
    assert result.verdict.type == "outer"
    what = "Diagnosis of 10 s at 51.2 kHz, against the prototype"
    if PROTOTYPE.exists():
        sys.dont_write_bytecode = True
        sys.path.append(str(PROTOTYPE.parent))
        peer = import_module(PROTOTYPE.stem).diagnose
        _, peer_s = best_of(5, lambda: peer(case.x, case.rate_hz, case.shaft_hz, case.orders))
        yield speedup(what, ours_s, peer_s, 2)
    else:
        yield Row(what, ours=duration(ours_s), figure="the prototype is not here")

    tracemalloc.start()
    case.diagnose()
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    yield Row("Its peak memory", ours=f"{peak_mb:.0f} MB", target="300 MB", met=peak_mb < 300)


def rows() -> Iterator[Row]:
    yield from cost()
    if (DATA / "bearing").is_dir():
        yield from accuracy()
    else:
        yield skipped("Accuracy on the public recordings")
