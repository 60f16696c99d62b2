"""A high-pass for the fit, FastICA in float32, and the sources of the unfiltered recording."""

import edfio
import numpy as np
from scipy import signal
from sklearn.decomposition import FastICA


def run(file, highpass_hz, **_):
    channels = edfio.read_edf(file).signals
    X = np.array([channel.data.astype(np.float32) for channel in channels])
    sections = signal.butter(
        4, highpass_hz, "high", fs=channels[0].sampling_frequency, output="sos"
    )
    training = np.array([signal.sosfiltfilt(sections, row).astype(np.float32) for row in X])
    model = FastICA(whiten_solver="eigh", random_state=0).fit(training.T)
    model.transform(X.T)
    return {"unmixing": model.components_}
