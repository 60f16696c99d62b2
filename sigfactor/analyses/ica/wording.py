"""What the report of `ica` says, and the sentences on the fit that `fmri` shares."""

from sigfactor.analyses.ica.spec import IcaResult, IcaSpec, SeparationResult, SeparationSpec
from sigfactor.reports.document import Facts
from sigfactor.reports.words import counted, fixed, number, percent, sentences, series, short

TITLE = "Independent components"
CLINICAL = False

_ALGORITHMS = {
    "lbfgs": "the FastICA objective under a quasi-Newton method (L-BFGS)",
    "fastica": "symmetric FastICA",
    "newton3": "symmetric FastICA with third-order steps",
    "infomax": "extended infomax",
}
_MOST_ROWS = 128


def finding(spec: IcaSpec, result: IcaResult) -> str:
    sources = counted(result.components, "independent source")
    clear = sum(not source.near_gaussian for source in result.sources)
    removed = [result.sources[k] for k in result.removed or ()]
    return sentences(
        f"The recording was separated into {sources}"
        + " by the reference's fit" * result.applied
        + (f", of which {clear} can be told from noise." if clear < result.components else "."),
        not result.converged and "The fit had not converged.",
        *(_follower(result, place) for place in range(min(len(result.correlated_with), 2))),
        removed
        and f"Removed: component{'s' * (len(removed) > 1)} {series(result.removed or ())}, with "
        f"{percent(sum(source.variance for source in removed))} of the variance.",
    )


def _follower(result: IcaResult, place: int) -> str:
    best = max(result.sources, key=lambda source: abs(source.r[place]))
    name = short(result.correlated_with[place], 60)
    return f"Component {best.component} follows {name} most closely (r = {fixed(best.r[place])})."


def how_separated(spec: SeparationSpec, result: SeparationResult, contrast: str) -> str:
    return sentences(
        f"The data (rank {result.rank}) were whitened to {counted(result.components, 'component')} "
        f"and separated by {_ALGORITHMS[spec.algorithm]}, with the contrast {contrast} and seed "
        f"{result.seed}.",
        f"The fit {'converged' if result.converged else 'was stopped'} after "
        f"{counted(result.iterations, 'iteration')}, with a gradient of "
        f"{number(result.gradient_norm, 2)} against a tolerance of {spec.tol:g}.",
        spec.restarts
        and f"Stability is the ICASSO index over {counted(spec.restarts, 'restart')}.",
    )


def methods(spec: IcaSpec, result: IcaResult) -> str:
    copy = f"a copy high-passed at {number(result.highpass_hz)} Hz"
    return sentences(
        "The unmixing of the reference job was applied, with no new fit."
        if result.applied
        else f"Independent component analysis was fitted to {result.samples_used:,} samples of "
        f"{copy if result.highpass_hz else 'the unfiltered recording'}. "
        + how_separated(spec, result, spec.contrast),
        "The sources are the unmixing applied to the unfiltered recording, less its mean.",
        result.removed
        and f"The cleaned recording is the unfiltered one less the contribution of component "
        f"{series(result.removed, 512)}.",
    )


def tables(spec: IcaSpec, result: IcaResult) -> list[Facts]:
    stable = any(source.stability is not None for source in result.sources)
    header = [
        *("Component", "Variance", "Excess kurtosis", "Largest in"),
        *(f"r with {short(name, 12)}" for name in result.correlated_with),
        *["Stability"] * stable,
        "Note",
    ]
    rows = [
        [
            *(str(s.component), percent(s.variance), fixed(s.kurtosis, 1), short(s.peak_channel)),
            *map(fixed, s.r),
            *[fixed(s.stability)] * stable,
            "removed" if s.component in (result.removed or ()) else "like noise" * s.near_gaussian,
        ]
        for s in result.sources[:_MOST_ROWS]
    ]
    title = "Components" if len(rows) == result.components else f"The first {len(rows)} components"
    return [Facts(title, header, rows)]
