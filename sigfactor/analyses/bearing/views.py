"""The bands in which a method looks for impacts, and their envelope spectra."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np

from sigfactor.analyses.bearing.report import Band, BandSource
from sigfactor.analyses.robust_nmf.spec import RobustNmfSpec
from sigfactor.analyses.robust_nmf.variants import fit_bands
from sigfactor.dsp.spectrogram import spectrogram
from sigfactor.dsp.vibration.envelopes import Carrier, demodulate, grid
from sigfactor.dsp.vibration.lines import Lines, by_rows, line_spectra, waves
from sigfactor.dsp.vibration.pickers import autogram_gain, kurtogram_band
from sigfactor.runs import runs_of

Picker = Literal["raw", "kurtogram", "autogram"]

_WINDOW = 128
_MOST_FRAMES = 512  # only the bands are wanted, and they settle on a sample of the frames
_MOST_NMF_BANDS = 12
_DEEPEST_TREE = 5
_WIDEST_BANDS = 11  # the whole, the halves and the quarters
_NMF = RobustNmfSpec(iterations=30)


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
    envelopes: np.ndarray | None = None  # whitened, of the widest bands, as Fourier coefficients


@dataclass(frozen=True, slots=True)
class Scope:
    """How one shaft looks at a signal."""

    carrier: Carrier
    top_hz: float  # of the envelope spectra
    floor_hz: float  # the width over which their noise is judged

    def factorise(self, x: np.ndarray) -> Factors:
        rate_hz, hop = len(x) / self.carrier.seconds, max(_WINDOW // 4, len(x) // _MOST_FRAMES)
        V = spectrogram(x, _WINDOW, hop)
        # A band narrower than half of `top_hz` cannot hold the harmonics that are looked for.
        rank = int(np.clip(rate_hz / self.top_hz, 2, _MOST_NMF_BANDS))
        fit = fit_bands(V + np.float32(1e-6), rank, _NMF)
        owned = fit.masks > np.minimum(0.5, 0.99 * fit.masks.max())
        owners = np.flatnonzero(owned.any(axis=0))
        runs = [max(runs_of(owned[:, k]), key=lambda r: fit.W[slice(*r), k].sum()) for k in owners]
        edges = np.clip((np.array(runs) - 0.5) / (len(V) - 1), 0, 1)
        times_s = (np.arange(V.shape[1]) * hop + _WINDOW / 2) / rate_hz
        return Factors(V, times_s, fit.W[:, owners], fit.H[owners], edges)

    def grid_views(self) -> Views:
        return self._views(list(chain(*grid(len(self.carrier.plain), self._lines / 2))), "grid")

    def nmf_views(self, factors: Factors) -> Views:
        edges = (factors.edges * len(self.carrier.plain)).astype(int).tolist()
        return self._views([slice(*pair) for pair in edges], "nmf")

    def picked_view(self, x: np.ndarray, method: Picker) -> Views:
        """The squared envelope of one band, which stands as both witnesses."""
        plain = self.carrier.plain
        depth = int(np.clip(np.log2(2 * len(plain) / self._lines), 0, _DEEPEST_TREE))
        part, spectrum = _pick(x, plain, method, depth)
        one = self._spectra(demodulate([spectrum], self._lines, compress=False))
        return Views([self._band(part, method)], Lines(one.values[[0, 0]], one.step_hz))

    @property
    def _lines(self) -> int:
        return min(int(self.top_hz * self.carrier.seconds) + 2, len(self.carrier.plain))

    def _views(self, parts: Sequence[slice], source: BandSource) -> Views:
        cuts = [x[part] for x in (self.carrier.plain, self.carrier.whitened) for part in parts]
        rows = demodulate(cuts, self._lines)
        bands = [self._band(part, source) for part in parts]
        return Views(bands, by_rows(self._spectra, rows), rows[len(parts) :][:_WIDEST_BANDS].copy())

    def _spectra(self, rows: np.ndarray) -> Lines:
        seconds = self.carrier.seconds
        return line_spectra(waves(rows), seconds, self._lines / seconds, self.floor_hz)

    def _band(self, part: slice, source: BandSource) -> Band:
        low, high = (round(edge / self.carrier.seconds, 1) for edge in (part.start, part.stop - 1))
        return Band(low_hz=low, high_hz=high, source=source)


def _pick(x: np.ndarray, plain: np.ndarray, method: Picker, depth: int) -> tuple[slice, np.ndarray]:
    if method == "autogram":
        gain = autogram_gain(plain, depth)
        passed = np.flatnonzero(gain >= 0.7 * gain.max())
        return slice(int(passed[0]), int(passed[-1]) + 1), plain * gain
    low, high = kurtogram_band(x, depth) if method == "kurtogram" else (0.0, 1.0)
    part = slice(int(low * len(plain)), int(high * len(plain)))
    return part, plain[part]
