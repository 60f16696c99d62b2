"""Seeded linear mixtures whose sources are known."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from sigfactor.recording import Channel, Recording, Stream


@dataclass(frozen=True, slots=True)
class Mixture:
    X: np.ndarray  # (channels, samples): mixing @ sources
    mixing: np.ndarray
    sources: np.ndarray


def ideal_mixture(channels: int, samples: int, *, seed: int = 0) -> Mixture:
    """Independent samples of unit variance: half the sources peaky (Laplace), half flat."""
    rng = np.random.default_rng(seed)
    peaky = rng.laplace(scale=0.5**0.5, size=(channels // 2, samples))
    flat = rng.uniform(-(3**0.5), 3**0.5, (channels - len(peaky), samples))
    sources, mixing = np.vstack((peaky, flat)), rng.standard_normal((channels, channels))
    return Mixture(mixing @ sources, mixing, sources)


def blinking_eeg(
    channels: int = 16, seconds: float = 60, rate_hz: float = 250, *, seed: int = 0
) -> tuple[Recording, Mixture]:
    """Bursts of rhythms in microvolts. Source 0 is blinks, which weigh most on channel 0.

    The recording adds a slow drift of each electrode to the mixture.
    """
    rng = np.random.default_rng(seed)
    t = np.arange(round(seconds * rate_hz), dtype=np.float32) / np.float32(rate_hz)
    sources = np.empty((channels, len(t)), np.float32)
    knots = np.arange(0, seconds + 1, 0.5)
    for source in sources[1:]:
        pole = 0.9 * np.exp(2j * np.pi * rng.uniform(4, 30) / rate_hz)
        rhythm = lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], rng.standard_normal(len(t)))
        source[:] = rhythm * np.interp(t, knots, rng.lognormal(0, 0.7, len(knots)))
    blinks = np.cumsum(rng.uniform(2, 6, len(knots)))
    nearest = blinks[np.searchsorted((blinks[1:] + blinks[:-1]) / 2, t)]
    sources[0] = np.exp(-(((t - nearest) / 0.08) ** 2))
    for source in sources:
        source /= source.std()

    mixing = rng.normal(0, 15 / channels**0.5, (channels, channels))
    mixing[:, 0] = 40 * 0.6 ** np.arange(channels)
    X = mixing.astype(np.float32) @ sources
    data = X.copy()
    for row in data:
        row += 100 * np.sin(rng.uniform(0.05, 0.5) * t + rng.uniform(0, 6))
    names = tuple(Channel(f"E{i + 1}", "uV") for i in range(channels))
    return Recording("array", (Stream(data, names, rate_hz),)), Mixture(X, mixing, sources)
