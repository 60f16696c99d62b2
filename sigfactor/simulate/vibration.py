"""Simulated machine vibration, with known bearing faults and known distractions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import signal

ORDERS_6205 = {"bpfo": 3.5848, "bpfi": 5.4152, "bsf": 2.3567, "ftf": 0.3983}

_RING_S = 0.05
_JITTER = 0.005  # of the time between two impacts


def ringing(
    times_s: np.ndarray,
    sizes: np.ndarray | float,
    *,
    samples: int,
    rate_hz: float,
    ring_hz: float,
    damping: float,
) -> np.ndarray:
    """One resonance, struck at these times."""
    places = np.rint(times_s * rate_hz).astype(int)
    inside = (places >= 0) & (places < samples)
    strikes = np.bincount(places[inside], np.broadcast_to(sizes, places.shape)[inside], samples)
    phase = 2 * np.pi * ring_hz / rate_hz * np.arange(int(_RING_S * rate_hz))
    return np.asarray(
        signal.oaconvolve(strikes, np.exp(-damping * phase) * np.sin(phase))[:samples]
    )


@dataclass(frozen=True)
class Machine:
    """A turning shaft. Its methods give signals to add up."""

    seconds: float = 2.0
    rate_hz: float = 25_600.0
    shaft_hz: float = 24.6
    orders: Mapping[str, float] = field(default_factory=lambda: ORDERS_6205)
    # The speed over `shaft_hz`, against the share of the record that has passed.
    profile: Callable[[np.ndarray], np.ndarray] = np.ones_like
    seed: int = 0

    @cached_property
    def times_s(self) -> np.ndarray:
        return np.arange(round(self.seconds * self.rate_hz)) / self.rate_hz

    @cached_property
    def turns(self) -> np.ndarray:
        speeds = self.shaft_hz * self.profile(self.times_s / self.seconds)
        return np.cumsum(speeds / self.rate_hz)

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def noise(self, size: float = 0.3) -> np.ndarray:
        return self._rng.normal(0, size, len(self.times_s))

    def tone(self, order: float, size: float = 1.0) -> np.ndarray:
        return np.asarray(size * np.sin(2 * np.pi * (order * self.turns + self._rng.random())))

    def healthy(self) -> np.ndarray:
        """Noise, unbalance and a little misalignment."""
        return np.asarray(self.noise() + self.tone(1) + self.tone(2, 0.3) + self.tone(3, 0.1))

    def knocks(self, order: float, size: float = 3.0, ring_hz: float = 4000.0) -> np.ndarray:
        """Impacts locked to the shaft, as from a loose part or a broken tooth."""
        return self._strike(np.arange(0.3, self.turns[-1] * order) / order, size, ring_hz)

    def fault(self, part: str, size: float = 2.0, ring_hz: float = 8000.0) -> np.ndarray:
        """Damage to the `outer` or `inner` race, a `ball` or the `cage`."""
        orders = self.orders
        order, load_order = {
            "outer": (orders["bpfo"], 0.0),
            "inner": (orders["bpfi"], 1.0),
            "ball": (2 * orders["bsf"], orders["ftf"]),
            "cage": (orders["ftf"], 0.0),
        }[part]
        at = np.cumsum(self._rng.normal(1, _JITTER, int(self.turns[-1] * order))) / order
        return self._strike(at, size * (0.6 + 0.4 * np.cos(2 * np.pi * load_order * at)), ring_hz)

    def ball_bursts(self, size: float = 3.0, ring_hz: float = 8000.0) -> np.ndarray:
        """A damaged ball that strikes four times, rolls clear, and returns at any phase."""
        starts = self._rng.uniform(0, self.turns[-1], int(self.turns[-1] / 2))
        at = starts[:, None] + np.arange(4) / (2 * self.orders["bsf"])
        return self._strike(at.ravel(), size, ring_hz)

    def tachometer(self, pulses_per_turn: int = 1) -> np.ndarray:
        return np.asarray(5.0 * (self.turns * pulses_per_turn % 1 < 0.1) + self.noise(0.05))

    def strays(self, count: int, size: float, ring_hz: float) -> np.ndarray:
        return self._strike(self._rng.uniform(0, self.turns[-1], count), size, ring_hz, 0.01)

    def _strike(
        self, turns: np.ndarray, sizes: np.ndarray | float, ring_hz: float, damping: float = 0.02
    ) -> np.ndarray:
        return ringing(
            np.interp(turns, self.turns, self.times_s, right=-1),
            sizes,
            samples=len(self.times_s),
            rate_hz=self.rate_hz,
            ring_hz=ring_hz,
            damping=damping,
        )


def masked_fault(machine: Machine, size: float = 0.5) -> np.ndarray:
    """A faint outer-race fault at 9 kHz, under loud rumble, gear tones, knocks and stray blows."""
    lowpass = signal.butter(6, 3000, fs=machine.rate_hz, output="sos")
    x = machine.noise(0.15) + signal.sosfilt(lowpass, machine.noise(4))
    x += sum(machine.tone(order, 2) for order in (1, 23, 46))
    x += machine.knocks(1, 8, 4500) + machine.strays(3, 10, 12_000)
    return np.asarray(x + machine.fault("outer", size, 9000))


def interference(
    samples: int, rate_hz: float, shaft_hz: float, rng: np.random.Generator
) -> np.ndarray:
    """Hiss, rumble and knocks in the ratio 1 : 2 : 2, which makes an RMS of 3."""
    seconds = samples / rate_hz
    rumble = signal.sosfilt(signal.butter(4, 0.3, output="sos"), rng.normal(size=samples))

    def struck(times_s: np.ndarray, size: float, damping: float) -> np.ndarray:
        ring_hz = rate_hz * rng.uniform(0.1, 0.4)
        return ringing(
            times_s, size, samples=samples, rate_hz=rate_hz, ring_hz=ring_hz, damping=damping
        )

    knocks = struck(rng.uniform(0, seconds, 6), 1, 0.02)
    knocks += struck(np.arange(0, seconds, 1 / shaft_hz), 0.4, 0.03)
    return np.asarray(
        rng.normal(size=samples) + 2 * (rumble / rumble.std() + knocks / knocks.std())
    )
