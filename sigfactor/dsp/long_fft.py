"""The FFT of one long signal, on all threads. SciPy's takes one, and overflows the cache."""

import numpy as np
from scipy import fft

from sigfactor.threads import parallel_map

_LONG = 2**19
_PHASES = (16, 25, 27)  # one of them divides every long size with no prime factor above 5
_ROWS, _COLUMNS = 4, 8192  # that one thread takes at a time


def long_rfft(x: np.ndarray) -> np.ndarray:
    """`fft.rfft` of float32, from the short FFTs of its interleaved phases (Cooley and Tukey)."""
    phases = next((count for count in _PHASES if len(x) % count == 0), None)
    if len(x) < _LONG or not phases:
        return np.asarray(fft.rfft(x))
    rows, step = x.reshape(-1, phases).T, len(x) // phases
    parts = np.empty((phases, step // 2 + 1), np.complex64)
    turn = np.arange(parts.shape[1], dtype=np.float32) * np.float32(-2 * np.pi / len(x))

    def along(first: int) -> None:
        part = parts[first : first + _ROWS]
        delay = np.arange(first, first + len(part), dtype=np.float32)[:, None] * turn
        part.real, part.imag = np.cos(delay), np.sin(delay)  # np.exp is not vectorised for these
        part *= fft.rfft(rows[first : first + _ROWS])

    def across(first: int) -> None:
        parts[:, first : first + _COLUMNS] = fft.fft(parts[:, first : first + _COLUMNS], axis=0)

    parallel_map(along, range(0, phases, _ROWS))
    parallel_map(across, range(0, parts.shape[1], _COLUMNS))
    # Row q now begins at line q * step, and the half that it lacks mirrors that of another row.
    kept = phases // 2 + 1
    mirrored = parts[::-1][:kept, (step - 1) // 2 : 0 : -1].conj()
    return np.hstack((parts[:kept], mirrored)).ravel()[: len(x) // 2 + 1]
