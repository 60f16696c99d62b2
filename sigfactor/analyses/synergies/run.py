"""Runs `synergies` on a whole recording."""

import numpy as np

from sigfactor.analyses.outcome import Inputs, Outcome, Progress
from sigfactor.analyses.synergies.artifacts import arrays_of, tables_of
from sigfactor.analyses.synergies.channels import summarise
from sigfactor.analyses.synergies.envelopes import envelopes_of
from sigfactor.analyses.synergies.groups import fit_group, scales_of
from sigfactor.analyses.synergies.spec import SynergiesResult, SynergiesSpec
from sigfactor.errors import Notice

_CONDITIONING_SHARE = 0.4  # of the work


def run(inputs: Inputs, spec: SynergiesSpec, progress: Progress) -> Outcome:
    (recording,) = inputs.recordings
    envelopes = envelopes_of(recording, spec, chosen=inputs.chosen_channels)
    progress(_CONDITIONING_SHARE)

    usable = envelopes.usable
    V = envelopes.values.compress(usable, axis=1)
    scales = scales_of(V, envelopes.peaks[:, usable], envelopes.processing.normalization)
    V /= scales[:, None]
    fit = fit_group(
        "all",
        envelopes.muscles,
        V,
        spec,
        lambda done: progress(_CONDITIONING_SHARE + (1 - _CONDITIONING_SHARE) * done),
    )

    warnings = [*envelopes.warnings, *_scale_warnings(V, envelopes.muscles), *fit.sweep.warnings]
    if envelopes.excluded:
        detail = f"Channels left out: {summarise(envelopes.excluded)}."
        warnings.insert(0, Notice("channels_excluded", detail))
    times_s = None if envelopes.times_s is None else envelopes.times_s[usable]
    return Outcome(
        SynergiesResult(
            groups=[fit.group], excluded=envelopes.excluded, processing=envelopes.processing
        ),
        arrays=arrays_of(fit, V, scales, times_s),
        tables=tables_of(fit, times_s),
        warnings=warnings,
    )


def _scale_warnings(V: np.ndarray, muscles: list[str]) -> list[Notice]:
    peaks = np.fmax.reduce(V, axis=1)
    if peaks.max() <= 5 * np.median(peaks):
        return []
    detail = (
        f"{muscles[int(peaks.argmax())]} peaks at over five times the typical muscle, so it "
        "dominates the fit. To scale each muscle to its peak, set normalization to max and, for "
        "a finished matrix, input_kind to envelope."
    )
    return [Notice("uneven_scales", detail)]
