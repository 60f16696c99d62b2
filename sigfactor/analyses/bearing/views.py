"""The bands in which a method looks for impacts, and their envelope spectra."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.bearing.report import Band, BandSource
from sigfactor.analyses.bearing.spec import Method
from sigfactor.analyses.robust_nmf.spec import RobustNmfSpec
from sigfactor.analyses.robust_nmf.variants import fit_bands
from sigfactor.dsp.runs import runs_of
from sigfactor.dsp.spectrogram import spectrogram
from sigfactor.dsp.vibration.envelopes import Carrier, demodulate, grid
from sigfactor.dsp.vibration.lines import Lines, line_spectra, waves
from sigfactor.dsp.vibration.pickers import autogram_gain, kurtogram_band
from sigfactor.threads import parallel_map

_WINDOW = 128
_MOST_FRAMES = 1024  # only the bands are wanted, and they settle on a sample of the frames
_MOST_NMF_BANDS = 12
_DEEPEST_TREE = 5
_WIDEST_BANDS = 11  # the whole, the halves and the quarters
_CHUNK_ROWS = 16
_NMF = RobustNmfSpec()


@dataclass(frozen=True, slots=True)
class Factors:
    """The NMF of a signal's spectrogram, without the components that own no frequency."""

    spectrogram: np.ndarray
    times_s: np.ndarray
    W: np.ndarray
    H: np.ndarray
    edges: np.ndarray  # (rank, 2): each one's main run, as shares of the Nyquist frequency


@dataclass(frozen=True, slots=True)
class Views:
    """Two witnesses to each band. A comb that only the plain one shows is a beat of tones."""

    bands: list[Band]
    lines: Lines  # the plain spectrum of each band, then the whitened one of each
    envelopes: np.ndarray | None = None  # whitened, of the first and widest bands


def factorise(x: np.ndarray, rate_hz: float, top_hz: float) -> Factors:
    hop = max(_WINDOW // 4, len(x) // _MOST_FRAMES)
    V = spectrogram(x, _WINDOW, hop)
    # A band narrower than half of `top_hz` cannot hold the harmonics that are looked for.
    rank = int(np.clip(rate_hz / top_hz, 2, _MOST_NMF_BANDS))
    fit = fit_bands(V + np.float32(1e-6), rank, _NMF)
    owners = np.flatnonzero(fit.masks.max(axis=0) > 0.5)
    edges = [
        max(runs_of(fit.masks[:, k] > 0.5), key=lambda run: fit.W[slice(*run), k].sum())
        for k in owners
    ]
    shares = np.clip((np.reshape(edges, (-1, 2)) - 0.5) / (len(V) - 1), 0, 1)
    times_s = (np.arange(V.shape[1]) * hop + _WINDOW / 2) / rate_hz
    return Factors(V, times_s, fit.W[:, owners], fit.H[owners], shares)


def look(
    x: np.ndarray,
    carrier: Carrier,
    factors: Factors | None,
    method: Method,
    *,
    top_hz: float,
    floor_hz: float,
    angle: np.ndarray | None,
) -> Views:
    """Envelope spectra up to `top_hz`, over a noise floor that is `floor_hz` wide."""
    bins = len(carrier.plain)
    lines = min(int(top_hz * carrier.seconds) + 2, bins)

    def spectra(rows: np.ndarray) -> np.ndarray:
        return line_spectra(rows, carrier.seconds, lines / carrier.seconds, floor_hz).values

    def band(part: slice, source: BandSource) -> Band:
        low_hz, high_hz = (round(edge / carrier.seconds, 1) for edge in (part.start, part.stop - 1))
        return Band(low_hz=low_hz, high_hz=high_hz, source=source)

    step_hz = 0.5 / carrier.seconds
    if method != "default" and method != "nmf":
        depth = int(np.clip(np.log2(2 * bins / lines), 0, _DEEPEST_TREE))
        part, spectrum = _pick(x, carrier.plain, method, depth)
        one = spectra(waves(demodulate(spectrum[None], lines, compress=False), angle))
        return Views([band(part, method)], Lines(np.vstack((one, one)), step_hz))

    def envelopes(parts: Sequence[slice]) -> np.ndarray:
        rows = [source[part] for source in (carrier.plain, carrier.whitened) for part in parts]
        return demodulate(np.array(rows), lines).reshape(2, len(parts), -1)

    levels = grid(bins, lines / 2) if method == "default" else []
    found = [slice(int(a * bins), int(b * bins)) for a, b in factors.edges] if factors else []
    batches = parallel_map(envelopes, [*levels, *([part] for part in found)])
    rows = np.concatenate(batches, axis=1).reshape(-1, lines)
    count = len(rows) // 2
    chunks = np.array_split(rows, -(-len(rows) // _CHUNK_ROWS))
    values = np.vstack(parallel_map(lambda chunk: spectra(waves(chunk, angle)), chunks))
    bands = [band(part, "grid") for level in levels for part in level]
    bands += [band(part, "nmf") for part in found]
    return Views(bands, Lines(values, step_hz), waves(rows[count : count + _WIDEST_BANDS], angle))


def _pick(x: np.ndarray, plain: np.ndarray, method: Method, depth: int) -> tuple[slice, np.ndarray]:
    if method == "autogram":
        gain = autogram_gain(plain, depth)
        passed = np.flatnonzero(gain >= 0.7 * gain.max())
        return slice(int(passed[0]), int(passed[-1]) + 1), plain * gain
    low, high = kurtogram_band(x, depth) if method == "kurtogram" else (0.0, 1.0)
    part = slice(int(low * len(plain)), int(high * len(plain)))
    return part, plain[part]
