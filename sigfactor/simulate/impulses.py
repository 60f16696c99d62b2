"""The simulated bearing fault of Liang et al. (2025), section 3."""

import numpy as np

RATE_HZ = 20_000.0
FAULT_HZ = 50.0

_DAMPING = 0.01
_FAULT_RINGS = ((3000, 4.0), (6500, 2.0), (7000, 1.5))  # Hz and amplitude
_STRAY_RINGS = ((0.3, 2500, 10.0), (0.8, 6750, 10.0 / 2**0.5))  # s, Hz and amplitude


def impulse_train(seed: int = 0, *, duration_s: float = 1.0, noise: float = 0.5) -> np.ndarray:
    """Impacts at FAULT_HZ that ring three resonances, two stray impacts, and white noise.

    The paper leaves out the rate, the length, the noise level and every amplitude but the first.
    """
    t = np.arange(round(duration_s * RATE_HZ)) / RATE_HZ
    x = np.random.default_rng(seed).normal(0, noise, len(t))
    period = round(RATE_HZ / FAULT_HZ)
    since_impact = (np.arange(len(t)) - period // 2) % period / RATE_HZ
    for hertz, amplitude in _FAULT_RINGS:
        x[period // 2 :] += amplitude * _ring(since_impact[period // 2 :], hertz)
    for time_s, hertz, amplitude in _STRAY_RINGS:
        x += amplitude * _ring(np.maximum(t - time_s, 0), hertz)
    return x


def _ring(t: np.ndarray, hertz: float) -> np.ndarray:
    phase = 2 * np.pi * hertz * t
    return np.asarray(np.exp(-_DAMPING * phase) * np.sin(phase))
