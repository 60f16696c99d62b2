"""What a channel's signal looks like, before any processing."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sigfactor.analyses.synergies.timeline import Track
from sigfactor.dsp.dropouts import with_dropouts
from sigfactor.dsp.quantiles import quantiles
from sigfactor.dsp.spectra import Spectra, liveliest_segments, periodograms
from sigfactor.runs import blocks_of, bridged

FEWEST_SAMPLES = 10
EMG_OVER_NOISE_DB = 4.0

# fast: like raw or rectified EMG, or like noise. slow: like an envelope or a force.
Shape = Literal["dead", "trigger", "fast", "slow"]


@dataclass(frozen=True, slots=True)
class Look:
    shape: Shape
    one_sided: bool = False  # it hardly goes below zero
    rectified: float = 0.0  # from -1 to 1: how surely its mean rises when its spread does
    smooth_share: float = 1.0  # of its variance, the part that lies between blocks of 50 ms
    bursts: bool = False  # its jaggedness changes threefold
    hump_db: float = np.nan  # of its typical second; see `_hump_db`


def look_at(track: Track) -> Look:
    x, rate_hz = track.samples(), track.stream.rate_hz
    missing = ~np.isfinite(x)
    seen = x[~missing] if missing.any() else x
    if len(seen) < FEWEST_SAMPLES:
        return Look("dead")
    low, high = seen.min(), seen.max()
    if high - low <= 1e-12 * max(high, -low):
        return Look("dead")
    x /= max(high, -low)
    seen = x[~missing] if missing.any() else x
    if rate_hz is None:
        return _look_without_rate(seen)
    if _has_two_levels(seen):
        return Look("trigger")

    missing = with_dropouts(missing, x, rate_hz)
    segments = liveliest_segments(bridged(x, missing), round(rate_hz), most=24)
    spectra = periodograms(segments, rate_hz)
    slow, fast = spectra.band(2, 20).sum(axis=1), spectra.band(20, 450).sum(axis=1)
    one_sided = _is_one_sided(segments.ravel())
    rectified, smooth_share = _block_means(segments.ravel(), max(4, round(0.05 * rate_hz)))
    bursts = _bursts(segments.ravel(), max(25, round(0.05 * rate_hz)))

    body, knee = _level(spectra, 40, 150), _level(spectra, 15, 30)
    humps_db = _hump_db(spectra, body, rate_hz)
    # Movement artefact can outweigh a muscle, but in most seconds the hump of EMG still stands.
    humped = ((body > 0.25 * knee) | (fast > slow)) & (humps_db >= EMG_OVER_NOISE_DB)
    hump_db = float(quantiles(humps_db, 0.5)[0])
    # A faint muscle on a swaying lead still bursts, with a fair share of power above the sway.
    is_faint = (
        bursts and hump_db >= EMG_OVER_NOISE_DB and 2 * fast.sum() > spectra.band(5, 20).sum()
    )
    # Rectified noise is at most two thirds smooth. Raw EMG on a drift can be more, but it bursts
    # whatever its mean does.
    is_noisy_envelope = (
        one_sided and smooth_share > 0.75 and _is_grounded(x) and (rectified > 0.2 or not bursts)
    )
    is_fast = (
        ((fast.sum() > slow.sum() or is_faint) and not is_noisy_envelope)
        or humped.mean() > 0.5
        or (one_sided and rectified > 0.3 and smooth_share <= 0.75)
    )
    shape: Shape = "fast" if is_fast else "slow"
    return Look(shape, one_sided, rectified, smooth_share, bursts, hump_db)


def _hump_db(spectra: Spectra, body: np.ndarray, rate_hz: float) -> np.ndarray:
    """How far each spectrum stands above its own top end, in the band where EMG is strongest.

    The top end stays inside the amplifier's band. NaN where the rate is too low to tell.
    """
    if rate_hz < 500:
        return np.full(len(spectra.power), np.nan)
    top = _level(spectra, min(400, 0.4 * rate_hz), 450)
    return np.asarray(10 * np.log10((body + 1e-60) / (top + 1e-60)))


def _level(spectra: Spectra, low_hz: float, high_hz: float) -> np.ndarray:
    """The median over the band, which lines of hum do not move."""
    band = spectra.band(low_hz, high_hz)
    return np.asarray(quantiles(band, 0.5)[0]) if band.size else np.zeros(len(band))


def _look_without_rate(x: np.ndarray) -> Look:
    """Unsmoothed EMG is jagged and comes in bursts, even where an offset keeps it positive."""
    x = x[: 1 << 20]
    one_sided, bursts = _is_one_sided(x), _bursts(x, 100)
    is_fast = np.diff(x).var() > 0.2 * x.var() and (bursts or not one_sided)
    return Look("fast" if is_fast else "slow", one_sided=one_sided, bursts=bursts)


def _is_one_sided(x: np.ndarray) -> bool:
    low, high = quantiles(x, 0.01, 0.99)
    return bool(-low <= 0.3 * high)


def _is_grounded(x: np.ndarray) -> bool:
    """It comes near zero, unlike a signal on a converter's offset."""
    return bool(x.min() < 0.5 * x.max())


def _bursts(x: np.ndarray, size: int) -> bool:
    """Whether the size of the steps between samples changes threefold from block to block."""
    blocks = blocks_of(np.abs(np.diff(x)), size)
    if len(blocks) < 4:
        return False
    low, high = quantiles(blocks.sum(axis=1), 0.05, 0.95)
    return bool(high > 3 * low)


def _block_means(x: np.ndarray, size: int) -> tuple[float, float]:
    """A `Look`'s `rectified` and `smooth_share`."""
    blocks = blocks_of(x, size)
    if len(blocks) < 4:
        return 0.0, 1.0
    means, variances = blocks.mean(axis=1), blocks.var(axis=1)
    together = np.sign(np.diff(means) * np.diff(variances))
    between = means.var()
    rectified = together.sum() / max(1, np.count_nonzero(together))
    return float(rectified), float(between / (between + variances.mean() + 1e-60))


def _has_two_levels(x: np.ndarray) -> bool:
    """Nearly all samples sit at the bottom or the top, and more at each than in between."""
    low, high = x.min(), x.max()
    margin = 0.1 * (high - low)
    bottom, top = np.count_nonzero(x < low + margin), np.count_nonzero(x > high - margin)
    between = len(x) - bottom - top
    if between > 0.2 * min(bottom, top):
        return False
    # A dropout or a huge spike also makes two levels, but the signal lives on at one of them.
    level = x[x < low + margin] if bottom > top else x[x > high - margin]
    return not _bursts(level[: 1 << 20], 50) or bool(np.ptp(level) == 0 and between == 0)
