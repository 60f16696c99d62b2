"""Two published ways to pick the one band in which impacts ring."""

from collections.abc import Iterator

import numpy as np
from scipy import fft, special

_DAUBECHIES_MOMENTS = 12


def kurtogram_band(x: np.ndarray, depth: int) -> tuple[float, float]:
    """The most impulsive band, as shares of the Nyquist frequency.

    The fast kurtogram of Antoni (2007): a tree of halves, with thirds between its levels.
    """
    halves, thirds = _filter_bank(17, 2), _filter_bank(25, 3)
    best = (_kurtosis(x) - 3, 0.0, 1.0)
    nodes = [x]
    for level in range(1, depth + 1):
        splits = [list(_split(nodes, thirds))] if level < depth else []
        nodes = list(_split(nodes, halves))
        for upper in nodes[1::2]:
            upper[1::2] *= -1  # brings the band back to positive frequencies
        for parts in (*splits, nodes):
            for i, part in enumerate(parts):
                best = max(best, (_kurtosis(part) - 2, i / len(parts), (i + 1) / len(parts)))
    return best[1:]


def autogram_gain(spectrum: np.ndarray, depth: int) -> np.ndarray:
    """The gain, on each line of a one-sided spectrum, of the band whose envelope repeats most.

    The Autogram of Moshrefzadeh and Fasana (2018): the undecimated db12 wavelet packet whose
    squared envelope has the autocorrelation of the highest kurtosis. The filters have zero phase.
    """
    frequency = np.linspace(0, np.pi, len(spectrum))
    lowpasses = [_daubechies_power(frequency * 2**level) for level in range(depth)]

    def search(gain: np.ndarray, level: int, index: int) -> tuple[float, np.ndarray]:
        found = [(_repetition(spectrum * gain, _DAUBECHIES_MOMENTS * 2**level), gain)]
        for child in (2 * index, 2 * index + 1) if level < depth else ():
            power = lowpasses[level] if child % 4 in (0, 3) else 1 - lowpasses[level]
            found.append(search(gain * np.sqrt(power), level + 1, child))
        return max(found, key=lambda pair: pair[0])

    return search(np.ones(len(spectrum), np.float32), 0, 0)[1]


def _filter_bank(taps: int, parts: int) -> np.ndarray:
    n = np.arange(taps)
    lowpass = np.sinc(0.8 / parts * (n - taps // 2)) * np.hamming(taps)
    centres = (np.arange(parts)[:, None] + 0.5) / (2 * parts)
    return np.asarray(lowpass / lowpass.sum() * np.exp(2j * np.pi * centres * n), np.complex64)


def _split(nodes: list[np.ndarray], bank: np.ndarray) -> Iterator[np.ndarray]:
    for node in nodes:
        windows = np.lib.stride_tricks.sliding_window_view(node, bank.shape[1])[:: len(bank)]
        yield from (np.einsum("ij,j->i", windows, taps[::-1]) for taps in bank)


def _kurtosis(x: np.ndarray) -> float:
    power = np.square(np.abs(x - x.mean()), dtype=float)
    return float(np.mean(power**2) / (power.mean() ** 2 + 1e-300))


def _daubechies_power(frequency: np.ndarray) -> np.ndarray:
    k = np.arange(_DAUBECHIES_MOMENTS)
    s = np.sin(frequency / 2) ** 2
    series = np.polynomial.polynomial.polyval(s, special.comb(_DAUBECHIES_MOMENTS - 1 + k, k))
    return np.asarray(np.clip((1 - s) ** _DAUBECHIES_MOMENTS * series, 0, 1), np.float32)


def _repetition(band: np.ndarray, first_lag: int) -> float:
    size = fft.next_fast_len(len(band), real=True)
    power = np.abs(fft.ifft(band, size)) ** 2
    power = power / (power.mean() + np.float32(1e-30)) - 1
    lags = np.arange(min(first_lag, size // 4), size // 2)
    return _kurtosis(fft.irfft(np.abs(fft.rfft(power, 2 * size)) ** 2)[lags] / (size - lags))
