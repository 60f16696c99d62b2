"""SciPy's filters, cycles, the sweep, a permutation test and a bootstrap, with one start a fit.

It screens no channel, and leaves out the split-half and leave-one-out checks.
"""

import numpy as np
import pandas as pd
from scipy import signal

from benchmarks.whole.peers.nmf import fit, sweep, vaf

POINTS = 200  # in a cycle; every fourth is enough for a refit


def run(file, events, **_):
    if file.endswith(".csv"):
        table = pd.read_csv(file, dtype=np.float32).to_numpy().T
        raw, rate_hz = table[1:], round(1 / (table[0, 1] - table[0, 0]))
    else:
        from scipy.io import wavfile

        rate_hz, samples = wavfile.read(file)
        raw = samples.T
    band = signal.butter(4, (20, 450), "bandpass", fs=rate_hz, output="sos").astype(np.float32)
    smooth = signal.butter(4, 6, fs=rate_hz, output="sos")
    envelopes = signal.sosfiltfilt(smooth, abs(signal.sosfiltfilt(band, raw))).clip(0)

    marks = pd.read_csv(events)
    strikes = marks.time_s[marks.label == marks.label[0]].to_numpy() * rate_hz
    at = np.linspace(strikes[:-1], strikes[1:], POINTS, endpoint=False, axis=1).astype(int)
    cycles = (envelopes[:, at] / envelopes.max(axis=1)[:, None, None]).astype(np.float32)
    W, _ = sweep(cycles.reshape(len(raw), -1), min(len(raw) * 3 // 4, 16))

    rng, thin = np.random.default_rng(0), cycles[:, :, ::4]
    V, chance, resampled = thin.reshape(len(raw), -1), [], []
    for _ in range(199):
        rolled = np.array([np.roll(row, rng.integers(len(row))) for row in V])
        chance.append(vaf(rolled, *fit(rolled, W.shape[1])))
    for _ in range(200):
        drawn = thin[:, rng.integers(len(at), size=len(at))].reshape(len(raw), -1)
        start = {"W": np.maximum(drawn.T @ np.linalg.pinv(W).T, 0), "H": W.T.copy()}
        resampled.append(fit(drawn, W.shape[1], start=start)[0])
    return {"all_W": W, "chance": chance, "interval": np.percentile(resampled, (2.5, 97.5), 0)}
