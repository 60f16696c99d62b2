"""Runs `robust_nmf` on a matrix, or on one channel's spectrogram."""

from dataclasses import asdict

import numpy as np

from sigfactor.analyses.outcome import Inputs, Outcome, Progress, part
from sigfactor.analyses.robust_nmf.lines import deepest_lines
from sigfactor.analyses.robust_nmf.prepare import Signal, prepare
from sigfactor.analyses.robust_nmf.spec import Band, Line, Penalties, RobustNmfResult, RobustNmfSpec
from sigfactor.analyses.robust_nmf.variants import fit_bands, variant_of
from sigfactor.dsp.spectrogram import Bands
from sigfactor.errors import InputError, Notice, listing
from sigfactor.reports.exports import Table
from sigfactor.runs import runs_of
from sigfactor.solvers.robust_nmf.fit import RobustFit
from sigfactor.threads import one_blas_thread, parallel_map

_MOST_RUNS = 512  # in the result, over all bands
_PREVIEW_SIZE = 512
_MUCH_FLOORED = 0.01
_ORTHOGONAL = 0.05


@one_blas_thread()
def run(inputs: Inputs, spec: RobustNmfSpec, progress: Progress) -> Outcome:
    stream = inputs.recordings[0].stream()
    prepared = prepare(stream, spec)
    signal = prepared.signal
    fit = fit_bands(
        prepared.V,
        prepared.rank,
        spec,
        part(progress, 0, 0.8),
        rows_in_order=bool(signal),
    )
    if not (fit.vaf > 0 and np.isfinite(fit.history).all()):
        raise InputError(
            "fit_failed",
            "The fit ended further from the data than zero is. That happens where a few entries "
            "dwarf the rest. Set sparse_h to 0, raise floor, or use the variant oednmf.",
        )
    arrays = {
        "W": fit.W,
        "H": fit.H,
        "masks": fit.masks,
        "history": fit.history,
        "preview": _preview(prepared.V),
        "channels": np.array(stream.names, np.str_),
    }
    bands = _bands(fit)
    if signal:
        traces, lines = _demodulate(signal, fit.masks, spec)
        row_hz, frames = signal.rate_hz / spec.window, np.arange(fit.H.shape[1])
        arrays |= traces
        arrays["row_hz"] = np.arange(len(fit.W)) * row_hz
        arrays["frame_s"] = (frames * spec.frame_step + spec.window / 2) / signal.rate_hz
        arrays["frame_s"] += stream.start_s
        bands = [
            _in_hertz(band, own, row_hz, signal.rate_hz / 2)
            for band, own in zip(bands, lines, strict=True)
        ]

    variant = asdict(variant_of(spec))
    result = RobustNmfResult(
        source="spectrogram" if signal else "matrix",
        rank=prepared.rank,
        divergences=fit.divergences.tolist(),
        weights=fit.weights.tolist(),
        overlap=fit.overlap,
        vaf=fit.vaf,
        penalties=Penalties(**{name: variant[name] for name in Penalties.model_fields}),
        bands=bands,
    )
    labels = arrays["row_hz"].tolist() if signal else stream.names
    weights = Table(
        ["hz" if signal else "channel", *(f"band_{k}" for k in range(prepared.rank))],
        [[label, *row] for label, row in zip(labels, fit.W.round(6).tolist(), strict=True)],
    )
    warnings = [*prepared.warnings, *_doubts(fit, bands, spec)]
    return Outcome(result, arrays, {"weights": weights}, warnings)


def _preview(V: np.ndarray) -> np.ndarray:
    """V, small enough to draw. Each entry is the largest of those that it stands for."""
    for _ in range(2):
        step = -(-V.shape[1] // _PREVIEW_SIZE)
        blocks, rest = np.split(V, [(V.shape[1] - 1) // step * step], axis=1)
        tops = np.fmax.reduce(blocks.reshape(len(V), -1, step), axis=2)
        V = np.column_stack((tops, np.fmax.reduce(rest, axis=1))).T
    return V


def _bands(fit: RobustFit) -> list[Band]:
    sums = fit.W.sum(axis=0) * fit.H.sum(axis=1, dtype=np.float64, where=~np.isnan(fit.H[0]))
    bands = []
    for column, mask, share in zip(fit.W.T, fit.masks.T, sums / sums.sum(), strict=True):
        runs = runs_of(mask > 0.5)
        lengths = runs[:, 1] - runs[:, 0]
        longest = np.sort(np.argsort(-lengths, kind="stable")[: _MOST_RUNS // len(sums)])
        bands.append(
            Band(
                share=round(share, 6),
                rows=lengths.sum(),
                runs=[(first, stop - 1) for first, stop in runs[longest].tolist()],
                peak_row=int(column.argmax()),
                runs_hz=None,
                peak_hz=None,
                lines=None,
            )
        )
    return bands


def _in_hertz(band: Band, lines: list[Line], row_hz: float, top_hz: float) -> Band:
    edges = np.clip((np.reshape(band.runs, (-1, 2)) + np.array([-0.5, 0.5])) * row_hz, 0, top_hz)
    runs_hz = [(low, high) for low, high in edges.tolist()]
    return band.model_copy(
        update={"runs_hz": runs_hz, "peak_hz": band.peak_row * row_hz, "lines": lines}
    )


def _demodulate(
    signal: Signal, masks: np.ndarray, spec: RobustNmfSpec
) -> tuple[dict[str, np.ndarray], list[list[Line]]]:
    """Each band's waveform and envelope spectrum, and the lines in that."""
    bands = Bands(signal.x, spec.window, masks.T)
    max_hz = min(spec.envelope_max_hz or signal.rate_hz / 8, signal.rate_hz / 2)
    hertz = bands.envelope_hertz(signal.rate_hz, max_hz)
    envelopes = np.zeros((masks.shape[1], len(hertz)), np.float32)

    def demodulate(k: int) -> list[Line]:
        spectrum = bands.envelope_spectrum(k, signal.rate_hz)
        envelopes[k, : len(spectrum.depth)] = spectrum.depth[: len(hertz)]
        return deepest_lines(spectrum, max_hz)

    lines = parallel_map(demodulate, range(len(envelopes)))
    waveforms = bands.waveforms[:, signal.recorded]
    waveforms[:, np.flatnonzero(np.isnan(signal.x[signal.recorded]))] = np.nan
    return {"waveforms": waveforms, "envelope_spectra": envelopes, "envelope_hz": hertz}, lines


def _doubts(fit: RobustFit, bands: list[Band], spec: RobustNmfSpec) -> list[Notice]:
    notices, orthogonal = [], variant_of(spec).orthogonal
    if fit.floored > _MUCH_FLOORED:
        notices.append(
            Notice(
                "values_floored",
                f"{fit.floored:.1%} of the entries were below {spec.floor:g} of the mean, and were "
                "raised to that. If they are more than silence, lower floor.",
            )
        )
    if orthogonal and fit.overlap > _ORTHOGONAL:
        notices.append(
            Notice(
                "bands_overlap",
                f"The bands still overlap by {fit.overlap:.2f}. Raise iterations, or lower rank "
                "or smooth_w.",
            )
        )
    if orthogonal and (empty := [k for k, band in enumerate(bands) if not band.rows]):
        notices.append(
            Notice(
                "empty_bands",
                f"These bands own no row, and can be ignored: {listing(empty)}. Lower rank.",
            )
        )
    return notices
