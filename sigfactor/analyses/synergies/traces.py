"""Small copies of the signals, from which a report can show what was analysed."""

import numpy as np

from sigfactor.analyses.synergies.envelopes import Envelopes
from sigfactor.analyses.synergies.timeline import Track
from sigfactor.analyses.synergies.trials import Trials
from sigfactor.threads import parallel_map

_MOST_TRIALS = 3
_MOST_CHANNELS = 32
_BINS = 600


def traces_of(trials: Trials) -> dict[str, np.ndarray]:
    """Each channel's lowest and highest sample and its envelope's peak, in equal bins of time."""
    return {
        f"trial{index}_{name}": array
        for index, trial in enumerate(trials.envelopes[:_MOST_TRIALS])
        for name, array in _of_trial(trial).items()
    }


def _of_trial(trial: Envelopes) -> dict[str, np.ndarray]:
    tracks, columns = trial.tracks[:_MOST_CHANNELS], trial.values.shape[1]
    bins = min(_BINS, columns)
    edges = np.arange(bins + 1) * columns // bins
    rows = {name.casefold(): row for row, name in enumerate(trial.muscles)}
    span_s = columns / (trial.processing.envelope_rate_hz or 1)

    def binned(track: Track) -> np.ndarray:
        signal, x = np.full((3, bins), np.nan), track.samples()
        x[np.isinf(x)] = np.nan
        per_column = span_s * (track.stream.rate_hz or 1) / columns
        starts = (edges[:-1] * per_column).astype(int)
        starts = starts[starts < len(x)]  # a channel may end early
        signal[0, : len(starts)] = np.fmin.reduceat(x, starts)
        signal[1, : len(starts)] = np.fmax.reduceat(x, starts)
        if (row := rows.get(track.channel.name.casefold())) is not None:
            signal[2] = np.fmax.reduceat(trial.peaks[row], edges[:-1])
        return signal

    clock = np.arange(columns) if trial.times_s is None else trial.times_s
    middles = (edges[:-1] + edges[1:] - 1) // 2
    limit = np.finfo(np.float32).max
    return {
        "channels": np.array([track.channel.name for track in tracks]),
        "units": np.array([track.channel.unit or "" for track in tracks]),
        "times_s": clock[middles],
        "signals": np.clip(parallel_map(binned, tracks), -limit, limit).astype(np.float32),
        "usable": trial.usable[middles],
    }
