"""Runs `ica`: fits or applies an unmixing, describes the sources, and removes those asked for."""

from dataclasses import replace
from typing import cast

import numpy as np

from sigfactor.analyses.ica import cleaning
from sigfactor.analyses.ica.channels import Selection, check_units, select, select_as_fitted
from sigfactor.analyses.ica.model import Unmixing, channel_weights, earlier_unmixing, fit_unmixing
from sigfactor.analyses.ica.separate import convergence_notices
from sigfactor.analyses.ica.spec import IcaResult, IcaSpec, Source
from sigfactor.analyses.ica.traces import cleaning_traces, source_spectra, source_traces
from sigfactor.analyses.ica.training import Training, prepare, usual_highpass_hz
from sigfactor.analyses.outcome import Earlier, Inputs, Outcome, Progress, part
from sigfactor.errors import InputError, Notice, listing
from sigfactor.recording import Recording
from sigfactor.reports.exports import Table
from sigfactor.reports.signal_files import recording_file
from sigfactor.solvers.ica.quality import near_gaussian, shape_of
from sigfactor.threads import one_blas_thread, parallel_map


@one_blas_thread()
def run(inputs: Inputs, spec: IcaSpec, progress: Progress) -> Outcome:
    recording = inputs.recordings[0]
    if recording.grid:
        raise InputError("not_a_signal", "The file is an image. Use the analysis fmri.")
    if own := [event for files in inputs.companions for event in files.replaced_events]:
        events = sorted({*own, *recording.events}, key=lambda event: (event.time_s, event.label))
        recording = replace(recording, events=tuple(events))
    if inputs.references:
        selection, training, model = _apply(recording, spec, inputs.references[0])
    else:
        selection, training, model = _fit(recording, spec, progress)
    result = _result(selection, training, model, spec, applied=bool(inputs.references))
    warnings = [*selection.warnings, *training.warnings, *model.warnings, *_notices(result)]
    mixing, unmixing, wild = model.mixing, model.unmixing, training.wild
    stream, rows = selection.stream, selection.rows
    spectra = source_spectra(stream, model.training_sources)
    del training, model  # they hold a copy of the recording

    mean = cleaning.channel_means(selection, wild)
    sources = cleaning.sources_of(selection, unmixing, mean)
    arrays = {
        "unmixing": unmixing,
        "mixing": mixing,
        "mean": mean,
        "sources": sources,
        "channels": np.array(selection.names, np.str_),
        "units": np.array(selection.units, np.str_),
        **source_traces(stream, sources),
        **spectra,
    }
    files = {}
    if result.removed is not None:
        cleaned = cleaning.without(selection, mixing, sources, result.removed, wild)
        streams = tuple(cleaned if other is stream else other for other in recording.streams)
        extension, file = recording_file(replace(recording, streams=streams))
        files[f"cleaned.{extension}"] = file
        arrays |= {
            "cleaned": cleaned.data,
            "cleaned_channels": np.array(cleaned.names, np.str_),
            **cleaning_traces(stream, cleaned, rows),
        }
    return Outcome(result, arrays, _tables(result, selection, mixing), warnings, files)


def _fit(
    recording: Recording, spec: IcaSpec, progress: Progress
) -> tuple[Selection, Training, Unmixing]:
    selection = select(recording, spec)
    highpass_hz = spec.highpass_hz
    if highpass_hz is None:
        highpass_hz = usual_highpass_hz(recording, selection)
    training = prepare(recording, selection, spec, highpass_hz)
    model = fit_unmixing(training, selection.units, spec, part(progress, 0.05, 0.95))
    return selection, training, model


def _apply(
    recording: Recording, spec: IcaSpec, earlier: Earlier
) -> tuple[Selection, Training, Unmixing]:
    result, arrays = cast(IcaResult, earlier.result), earlier.arrays
    selection = select_as_fitted(recording, spec, arrays["channels"].tolist())
    check_units(selection, arrays["units"])
    highpass_hz = result.highpass_hz if selection.stream.rate_hz else 0.0
    training = prepare(recording, selection, spec, highpass_hz)
    model = earlier_unmixing(training, result, arrays["unmixing"], arrays["mixing"])
    if (dead := model.unmixing.any(axis=0) & (training.spread == 0)).any():
        raise InputError(
            "channels_differ",
            "The reference job's unmixing needs channels that are constant or mostly missing here: "
            f"{listing(np.array(selection.names)[dead], most=10)}. Fit anew.",
        )
    return selection, training, model


def _result(
    selection: Selection, training: Training, model: Unmixing, spec: IcaSpec, applied: bool
) -> IcaResult:
    S, references = model.training_sources, training.references
    count, names = S.rows, selection.names
    cleaning.check_removal(spec.remove or [], count)
    weights = channel_weights(training.spread, selection.units)
    weights = weights / np.linalg.norm(training.spread * weights)
    shapes = parallel_map(lambda k: shape_of(S.row(k), count), range(count))
    deviations = np.array([shape.deviation for shape in shapes])
    loadings = model.mixing * weights[:, None] * deviations
    variances = (loadings**2).sum(axis=0)
    products = S.tiles[:, :count] @ references.tiles[:, : references.rows].swapaxes(1, 2)
    r = products.sum(axis=0, dtype=np.float64) / (deviations[:, None] * S.samples)
    sources = [
        Source(
            component=k,
            variance=round(variances[k], 6),
            kurtosis=round(shape.kurtosis, 3),
            near_gaussian=gaussian,
            peak_channel=names[abs(loadings[:, k]).argmax()],
            r=r[k].round(3).tolist(),
            stability=model.stability[k],
        )
        for k, (shape, gaussian) in enumerate(zip(shapes, near_gaussian(shapes), strict=True))
    ]
    return IcaResult(
        **model.facts,
        applied=applied,
        highpass_hz=training.highpass_hz,
        samples_used=S.samples,
        correlated_with=[selection.stream.channels[row].name for row in selection.references],
        sources=sources,
        removed=None if spec.remove is None else sorted(set(spec.remove)),
    )


def _notices(result: IcaResult) -> list[Notice]:
    notices = convergence_notices(result.converged, result.gradient_norm)
    gaussian = [source.component for source in result.sources if source.near_gaussian]
    if len(gaussian) > 1 and result.converged and not result.applied:
        detail = (
            f"Components {listing(gaussian, most=20)} cannot be told from Gaussian noise, so ICA "
            "cannot tell them from each other. Do not interpret them one by one."
        )
        notices.append(Notice("near_gaussian", detail))
    return notices


def _tables(result: IcaResult, selection: Selection, mixing: np.ndarray) -> dict[str, Table]:
    fields = [field for field in Source.model_fields if field != "r"]
    return {
        "components": Table(
            [*fields, *(f"r_{name}" for name in result.correlated_with)],
            [[*(getattr(s, field) for field in fields), *s.r] for s in result.sources],
        ),
        "mixing": Table(
            ["channel", *(f"component_{k}" for k in range(result.components))],
            [[name, *row] for name, row in zip(selection.names, mixing.tolist(), strict=True)],
        ),
    }
