"""What the report of `robust_nmf` says."""

from sigfactor.analyses.robust_nmf.spec import Band, RobustNmfResult, RobustNmfSpec
from sigfactor.reports.document import Facts
from sigfactor.reports.words import MISSING, counted, number, percent, sentences, series

TITLE = "Bands by robust NMF"
CLINICAL = False

_ROBUST = "the worst of the Itakura-Saito, Kullback-Leibler and Euclidean divergences"
_VARIANTS = {
    "nmf": "the squared error",
    "oednmf": "the squared error, with the columns of W orthogonal",
    "smodrnmf": f"{_ROBUST}, with the columns of W orthogonal",
    "smodrnmflq": f"{_ROBUST}, with the columns of W orthogonal",
}


def frequency_unit(spec: RobustNmfSpec, result: RobustNmfResult) -> str:
    """A signal with no rate is analysed at a rate of 1."""
    rates = [b.peak_hz * spec.window / b.peak_row for b in result.bands if b.peak_hz and b.peak_row]
    return "cycles per sample" if rates and abs(rates[0] - 1) < 1e-6 else "Hz"


def deepest_band(result: RobustNmfResult) -> int | None:
    depths = {k: band.lines[0].depth for k, band in enumerate(result.bands) if band.lines}
    return max(depths, key=depths.__getitem__, default=None)


def finding(spec: RobustNmfSpec, result: RobustNmfResult) -> str:
    split = (
        f"The {result.source} was split into {counted(result.rank, 'band')} "
        f"(VAF {percent(result.vaf)})."
    )
    if result.source == "matrix":
        return split
    if (k := deepest_band(result)) is None:
        return f"No band swells at a steady rate. {split}"
    band, unit = result.bands[k], frequency_unit(spec, result)
    assert band.lines
    return (
        f"The deepest modulation is at {number(band.lines[0].hz)} {unit}, in band {k}, which "
        f"peaks at {number(band.peak_hz)} {unit}. {split}"
    )


def methods(spec: RobustNmfSpec, result: RobustNmfResult) -> str:
    signal, weights = result.source == "spectrogram", result.penalties
    return sentences(
        f"V was the signal's magnitude spectrogram (Hann window of {spec.window} samples, step "
        f"{spec.frame_step})."
        if signal
        else "V was the matrix of channels by samples.",
        f"It was factorised as V = W H at rank {result.rank}, with W and H non-negative, by "
        f"{counted(spec.iterations, 'multiplicative iteration')} on {_VARIANTS[spec.variant]} "
        f"(variant {spec.variant}, after Liang et al. 2025, doi:10.7652/xjtuxb202504016).",
        f"The penalties were {weights.smooth_w:g} on the roughness of W, {weights.smooth_h:g} on "
        f"that of H, and {weights.sparse_h:g} on the L1/2 norm of H.",
        signal
        and "The signal was filtered by each band's share of the spectrum, and the spectrum of "
        "its squared envelope was divided by that envelope's mean.",
    )


def tables(spec: RobustNmfSpec, result: RobustNmfResult) -> list[Facts]:
    bands = list(enumerate(result.bands))
    if result.source == "matrix":
        rows = [[str(k), percent(band.share), _runs(band)] for k, band in bands]
        return [Facts("Bands", ["Band", "Share of the fit", "Rows, from 0"], rows)]
    unit = frequency_unit(spec, result)
    rows = [
        [
            str(k),
            percent(band.share),
            _runs(band),
            number(band.peak_hz),
            ", ".join(f"{number(line.hz)} ({number(line.depth, 2)})" for line in band.lines or ())
            or MISSING,
        ]
        for k, band in bands
    ]
    header = ["Band", "Share", f"Range ({unit})", f"Peak ({unit})", f"Lines in {unit} (depth)"]
    return [Facts("Bands", header, rows)]


def _runs(band: Band) -> str:
    runs = band.runs_hz or band.runs
    return series(f"{number(a)}–{number(b)}" if a < b else number(a) for a, b in runs) or MISSING
