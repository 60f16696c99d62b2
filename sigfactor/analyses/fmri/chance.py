"""How well the components match a design by chance.

The time courses stay as they are, with all their slow and periodic power, and the design is drawn
anew. Surrogate time courses would have to model that power, and on short runs AR models fail to.
"""

import numpy as np

from sigfactor.analyses.fmri.runs import Run
from sigfactor.dsp.imaging.response import LEAD_S, Timeline

DRAWS = 399
_LEAST_JITTER, _MOST_JITTER = 0.15, 0.5
_SPARE = 1.5
_VALUES_AT_A_TIME = 2**19


def chance_r(
    run: Run, courses: np.ndarray, spans: np.ndarray, lags_s: np.ndarray, seed: int
) -> np.ndarray:
    """The r of each course with each shuffled design, shaped (DRAWS, lags, components).

    Runs with the same events get the same designs, as they share the real one.
    """
    times_s, tr_s = run.plan.timeline.times_s, run.plan.tr_s
    timeline = Timeline(times_s, max(0.5, tr_s / 4))
    targets = np.hstack((courses.T, run.nuisance)).astype(np.float32)
    rng, parts = np.random.default_rng(seed), []
    batch = max(1, _VALUES_AT_A_TIME // (len(lags_s) * len(times_s) + 8 * len(spans)))
    for done in range(0, DRAWS, batch):
        draws = min(batch, DRAWS - done)
        designs = _shuffled(spans, times_s[0] - tr_s / 2, times_s[-1] + tr_s / 2, draws, rng)
        responses = timeline.responses(designs, lags_s).reshape(-1, len(times_s))
        products, removed = np.hsplit(responses @ targets, [len(courses)])
        whole = np.einsum("ij,ij->i", responses, responses)
        left = np.maximum(whole - np.einsum("ij,ij->i", removed, removed), 1e-4 * whole + 1e-30)
        parts.append((products / np.sqrt(left)[:, None]).reshape(draws, len(lags_s), -1))
    return np.concatenate(parts)


def _shuffled(
    spans: np.ndarray, start_s: float, end_s: float, draws: int, rng: np.random.Generator
) -> np.ndarray:
    """Designs like this one: chains of its own events and rests, each stretched at random."""
    length_s = end_s - start_s
    onsets, offsets = spans[spans[:, 1] > start_s - LEAD_S].T
    events, rests = np.minimum(offsets - onsets, length_s), onsets[1:] - offsets[:-1]
    outer_rest = max(onsets[0] - start_s, 0) + max(end_s - offsets[-1], 0)
    if outer_rest >= rests.max(initial=0):
        rests = np.append(rests, outer_rest)
    count = 2 + int(_SPARE * (2 * length_s + LEAD_S) / (events.mean() + rests.mean()))
    pieces = np.stack([rng.choice(x, (draws, count)) for x in (rests, events)], axis=-1)
    # A regular design must be stretched far to be another; an irregular one would only become
    # more ragged than real ones, which makes the p too small.
    irregularity = max(x.std() / max(x.mean(), 1e-9) for x in (rests, events))
    jitter = max(_MOST_JITTER - 2 * irregularity, _LEAST_JITTER)
    pieces *= rng.uniform(1 - jitter, 1 + jitter, pieces.shape)
    first_s = start_s - LEAD_S - rng.uniform(0, length_s, (draws, 1))
    return np.asarray(first_s + pieces.reshape(draws, -1).cumsum(axis=1)).reshape(draws, -1, 2)
