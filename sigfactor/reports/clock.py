"""A stream's clock in a few numbers, which an analysis keeps for the time axis of its figures."""

import numpy as np

from sigfactor.recording import Stream


def clock_of(stream: Stream) -> np.ndarray:
    """The first and the last sample of each stretch, over their times in seconds."""
    samples = np.array([(part.start, part.stop - 1) for part in stream.stretches()])
    lost = np.cumsum([0, *(gap.lost_samples for gap in stream.gaps)])
    times_s = stream.start_s + (samples + lost[:, None]) / stream.require_rate()
    return np.array([samples.ravel(), times_s.ravel()])


def times_of(samples: np.ndarray, clock: np.ndarray) -> np.ndarray:
    return np.asarray(np.interp(samples, clock[0], clock[1]))
