"""Raw surface EMG of one leg in walking, built from four known synergies."""

from dataclasses import dataclass

import numpy as np

from sigfactor.recording import Channel, Event, Recording, Side, Stream

# Each muscle's part in weight acceptance, push-off, early swing and late swing.
_WEIGHTS = {
    "gluteus_medius": (1.0, 0.15, 0.0, 0.0),
    "vastus_lateralis": (1.0, 0.0, 0.0, 0.1),
    "vastus_medialis": (1.0, 0.0, 0.0, 0.0),
    "soleus": (0.1, 1.0, 0.0, 0.0),
    "gastrocnemius_medialis": (0.0, 1.0, 0.0, 0.0),
    "peroneus_longus": (0.0, 1.0, 0.15, 0.0),
    "tibialis_anterior": (0.2, 0.0, 1.0, 0.1),
    "rectus_femoris": (0.3, 0.0, 1.0, 0.0),
    "adductor_longus": (0.0, 0.1, 1.0, 0.0),
    "semitendinosus": (0.0, 0.0, 0.0, 1.0),
    "semimembranosus": (0.0, 0.0, 0.1, 1.0),
    "biceps_femoris": (0.15, 0.0, 0.0, 1.0),
}
# In shares of a stride.
_CENTRES = np.array([0.10, 0.42, 0.66, 0.89])
_WIDTHS = np.array([0.055, 0.07, 0.055, 0.05])
_STANCE = 0.62


@dataclass(frozen=True, slots=True)
class Walk:
    recording: Recording  # in microvolts, with foot strikes and foot offs as events
    weights: np.ndarray  # (muscles, 4), unit columns, for muscles scaled to their own peak
    activations: np.ndarray  # (4, samples)
    foot_strikes_s: np.ndarray


def walking_emg(
    *,
    seconds: float = 10.0,
    rate_hz: float = 1000.0,
    seed: int = 0,
    stride_s: float = 1.1,
    noise: float = 0.03,
    person: int | None = None,
    merged: tuple[int, ...] = (),
    side: Side | None = None,
) -> Walk:
    """Modulate EMG-like noise by `weights @ activations`, and add amplifier noise.

    Strides vary a little in length and effort. `noise` is a share of each muscle's peak level.
    Each `person` has weights and timing of their own. The `merged` synergies act as one, as after
    a stroke. A `side` goes into the names and the events; the right is half a stride behind.
    """
    rng = np.random.default_rng(seed)
    times = np.arange(round(seconds * rate_hz)) / rate_hz
    strides = stride_s * rng.uniform(0.96, 1.04, int(seconds / stride_s / 0.96) + 3 + bool(side))
    strikes = np.cumsum(strides) - strides[0] - 0.7 * stride_s
    strikes -= 0.5 * stride_s * (side == "right")
    phase = np.interp(times, strikes, np.arange(len(strikes)))

    weights, centres, widths = _build(person)
    since_centre = phase - centres[:, None]
    nearest = np.round(since_centre).astype(int)
    effort = rng.uniform(0.85, 1.15, (len(_CENTRES), len(strikes)))
    activations = np.take_along_axis(effort, nearest, axis=1) * np.exp(
        -0.5 * ((since_centre - nearest) / widths[:, None]) ** 2
    )
    activations[list(merged)] = activations[list(merged)].sum(axis=0)

    data = np.empty((len(weights), len(times)))
    for row, share in zip(data, weights, strict=True):
        emg = (share @ activations) * _interference(rng, len(times), rate_hz)
        row[:] = rng.uniform(60, 300) * (emg + noise * rng.standard_normal(len(times)))

    offs = strikes[:-1] + _STANCE * np.diff(strikes)
    events = [Event(float(time), "Foot Strike", side) for time in strikes]
    events += [Event(float(time), "Foot Off", side) for time in offs]
    inside = sorted((e for e in events if 0 <= e.time_s < seconds), key=lambda e: e.time_s)
    prefix = f"{side[0].upper()}_" if side else ""
    stream = Stream(data, tuple(Channel(prefix + name, "uV") for name in _WEIGHTS), rate_hz)
    lengths = np.linalg.norm(weights, axis=0)
    return Walk(
        recording=Recording("simulated", (stream,), tuple(inside)),
        weights=weights / lengths,
        activations=activations * lengths[:, None],
        foot_strikes_s=strikes[(strikes >= 0) & (strikes < seconds)],
    )


def both_legs(left: Walk, right: Walk) -> Recording:
    """One recording of two walks that have the same length and rate, and a side each."""
    streams = left.recording.stream(), right.recording.stream()
    data = np.vstack([stream.data for stream in streams])
    joined = Stream(data, (*streams[0].channels, *streams[1].channels), streams[0].rate_hz)
    events = sorted(left.recording.events + right.recording.events, key=lambda e: e.time_s)
    return Recording("simulated", (joined,), tuple(events))


def _build(person: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weights, and the centres and widths of the bursts."""
    weights = np.array(list(_WEIGHTS.values()))
    if person is None:
        return weights, _CENTRES, _WIDTHS
    rng = np.random.default_rng([person, 1])
    weights = weights * rng.uniform(0.6, 1.4, weights.shape) + rng.uniform(0, 0.08, weights.shape)
    centres = _CENTRES + rng.normal(0, 0.015, len(_CENTRES))
    return weights / weights.max(axis=1, keepdims=True), centres, _WIDTHS * rng.uniform(0.8, 1.25)


def _interference(rng: np.random.Generator, samples: int, rate_hz: float) -> np.ndarray:
    """Unit-variance noise with the spectrum of surface EMG, which peaks between 60 and 100 Hz."""
    hertz = np.fft.rfftfreq(samples, 1 / rate_hz)
    low, high = rng.uniform(40, 70), rng.uniform(110, 160)
    power = hertz**2 / ((hertz**2 + low**2) * (hertz**2 + high**2) ** 2)
    carrier = np.fft.irfft(np.fft.rfft(rng.standard_normal(samples)) * np.sqrt(power), samples)
    return np.asarray(carrier / carrier.std())
