"""A bare array as a recording."""

import numpy as np

from sigfactor.readers.options import ReadOptions
from sigfactor.recording import Channel, Recording, Stream


def recording_from_array(array: np.ndarray, options: ReadOptions, form: str) -> Recording:
    data = np.atleast_2d(array if array.dtype == np.float32 else np.asarray(array, float))
    longer_first = data.shape[0] > data.shape[1]
    if options.layout == "samples_first" or (options.layout is None and longer_first):
        data = data.T
    return Recording(form, (Stream(data, (Channel(""),) * len(data)),))
