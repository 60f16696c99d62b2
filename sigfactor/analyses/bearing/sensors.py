"""Picks a recording's vibration channels, checks them and measures their levels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from sigfactor.analyses.bearing.report import Levels, Zone
from sigfactor.analyses.bearing.spec import BearingSpec, MachineClass
from sigfactor.analyses.bearing.units import unit_of
from sigfactor.dsp.standardise import standardise
from sigfactor.dsp.vibration.levels import band_rms
from sigfactor.errors import InputError, Notice, listing
from sigfactor.recording import Channel, Recording, Stream
from sigfactor.runs import runs_of
from sigfactor.threads import parallel_map

_MOST_CHANNELS = 32
_FEWEST_SAMPLES = 16
_NOT_VIBRATION = re.compile(
    r"(?<![a-z])(tach|keyphas|rpm|speed|temp|trigger|torque|current)", re.IGNORECASE
)
_CLIPPED_SHARE = 0.005
_PADDING_SAMPLES, _PADDING_SHARE = 256, 0.05

_VELOCITY_TOP_HZ = 1000.0
_ZONE_LIMITS: dict[MachineClass, tuple[float, float, float]] = {
    "medium_rigid": (1.4, 2.8, 4.5),
    "medium_flexible": (2.3, 4.5, 7.1),
    "large_rigid": (2.3, 4.5, 7.1),
    "large_flexible": (3.5, 7.1, 11.0),
}
_ZONES: tuple[Zone, ...] = ("A", "B", "C", "D")


@dataclass(frozen=True, slots=True)
class Sensor:
    name: str
    unit: str | None
    x: np.ndarray  # zero mean and unit variance
    rms: float
    clipped: float  # the share of samples at the two extremes


@dataclass(frozen=True, slots=True)
class Snapshot:
    sensors: list[Sensor]
    rate_hz: float
    start_s: float
    tachometer: Stream | None  # with that one channel


def take_snapshot(
    recording: Recording, spec: BearingSpec, chosen: bool, notices: list[Notice]
) -> Snapshot:
    tachometer = _tachometer(recording, spec.tachometer.channel) if spec.tachometer else None
    stream = _vibration(recording, tachometer, chosen, notices)
    rate_hz = stream.require_rate()
    if len(stream.channels) > _MOST_CHANNELS:
        raise InputError(
            "too_many_channels",
            f"The recording has {len(stream.channels)} channels, and a job takes at most "
            f"{_MOST_CHANNELS}. Pick the sensors with the reading option channels.",
        )
    stretch = max(stream.stretches(), key=lambda part: part.stop - part.start)
    live = _without_padding(stream.data[:, stretch])
    stretch = slice(stretch.start + live.start, stretch.start + live.stop)
    data = stream.data[:, stretch]
    if data.shape[1] < _FEWEST_SAMPLES:
        raise InputError(
            "too_few_samples",
            f"The recording has only {data.shape[1]} samples in a row. Send the waveform, a "
            "second or more of it, and not levels that were computed from it.",
        )
    start_s = stream.start_s
    if data.shape[1] < stream.samples:
        start_s = float(stream.times_s()[stretch.start])
        notices.append(
            Notice(
                "longest_stretch_used",
                "The recording has gaps in time or samples that stand still, so only its longest "
                f"stretch was used: {data.shape[1] / rate_hz:.4g} s from {start_s:g} s.",
            )
        )
    return Snapshot(_sensors(stream.channels, data, notices), rate_hz, start_s, tachometer)


def measure(sensor: Sensor, rate_hz: float, shaft_hz: float | None, spec: BearingSpec) -> Levels:
    squares = np.square(sensor.x)
    crest = float(np.sqrt(squares.max()))
    unit = unit_of(sensor.unit)
    low_hz = 2.0 if shaft_hz and shaft_hz < 10 else 10.0
    high_hz = min(_VELOCITY_TOP_HZ, rate_hz / 2)
    velocity, band, zone = None, None, None
    if (
        unit.base in ("mm/s2", "mm/s")
        and high_hz > low_hz
        and low_hz * len(sensor.x) >= 2 * rate_hz
    ):
        share = band_rms(sensor.x, rate_hz, low_hz, high_hz, integrate=unit.base == "mm/s2")
        velocity, band = rounded(share * sensor.rms * unit.size), (low_hz, high_hz)
        if spec.machine_class and high_hz == _VELOCITY_TOP_HZ:
            zone = _ZONES[int(np.searchsorted(_ZONE_LIMITS[spec.machine_class], velocity))]
    return Levels(
        unit=sensor.unit,
        rms=rounded(sensor.rms),
        peak=rounded(crest * sensor.rms),
        crest_factor=rounded(crest),
        kurtosis=rounded(np.square(squares, out=squares).mean(dtype=float)),
        velocity_rms_mm_s=velocity,
        velocity_band_hz=band,
        zone=zone,
    )


def rounded(value: float) -> float:
    return float(f"{value:.5g}")


def _without_padding(data: np.ndarray) -> slice:
    """The longest part that is free of the zeros or held values with which loggers fill a block."""
    samples = data.shape[1]
    still = runs_of(reduce(np.logical_and, (x[1:] == x[:-1] for x in data)))
    long = still[still[:, 1] - still[:, 0] >= max(_PADDING_SAMPLES, _PADDING_SHARE * samples)]
    starts, stops = np.append(0, long[:, 1] + 1), np.append(long[:, 0], samples)
    longest = (stops - starts).argmax()
    start, stop = int(starts[longest]), int(stops[longest])
    return slice(start, stop) if stop - start >= _PADDING_SAMPLES else slice(0, samples)


def _tachometer(recording: Recording, name: str) -> Stream:
    for stream in recording.streams:
        for row, known in enumerate(stream.names):
            if known.casefold() == name.casefold():
                _finite_range(known, stream.data[row])
                return stream.take([row])
    names = [known for stream in recording.streams for known in stream.names]
    raise InputError(
        "tachometer_not_found",
        f"No channel is named {name}. The channels are {listing(names)}. If you pick channels "
        "with the reading option, pick the tachometer too.",
    )


def _vibration(
    recording: Recording, tachometer: Stream | None, chosen: bool, notices: list[Notice]
) -> Stream:
    pulses = tachometer.names if tachometer else []
    channels = [c for s in recording.streams for c in s.channels if c.name not in pulses]
    if not channels:
        raise InputError(
            "no_vibration_channel", "The tachometer is the only channel. Send a sensor's with it."
        )
    others = [c.name for c in channels if not chosen and (c.kind or _NOT_VIBRATION.search(c.name))]
    if len(others) == len(channels):
        others = []
    if others:
        notices.append(
            Notice(
                "not_vibration",
                f"Left out, since by their names they are no vibration: {listing(others)}. To "
                "analyse one, pick it with the reading option channels; for a tachometer, name "
                "it in the spec.",
            )
        )
    left_out = {*pulses, *others}
    kept = (
        stream.take([row for row, name in enumerate(stream.names) if name not in left_out])
        for stream in recording.streams
    )
    return Recording(recording.format, tuple(s for s in kept if s.channels)).stream()


def _sensors(channels: Sequence[Channel], data: np.ndarray, notices: list[Notice]) -> list[Sensor]:
    found = parallel_map(lambda row: _sensor(channels[row], data[row]), range(len(data)))
    sensors = [sensor for sensor in found if sensor]
    constant = [channel.name for channel, sensor in zip(channels, found, strict=True) if not sensor]
    clipped = [sensor.name for sensor in sensors if sensor.clipped > _CLIPPED_SHARE]
    if not sensors:
        raise InputError(
            "constant_signal",
            f"Every sample of {listing(constant)} is the same. Even a stopped machine gives "
            "noise, so check the sensor, its cable and the channel that was picked.",
        )
    if constant:
        notices.append(
            Notice("dead_sensor", f"Left out, since it never changes: {listing(constant)}.")
        )
    if clipped:
        notices.append(
            Notice(
                "sensor_overloaded",
                f"Many samples of {listing(clipped)} lie at its two extremes, as when a sensor "
                "overloads. The levels may read too low. Use a wider input range.",
            )
        )
    return sensors


def _sensor(channel: Channel, x: np.ndarray) -> Sensor | None:
    """None for a constant channel."""
    low, high = _finite_range(channel.name, x)
    if high - low < 1e-100:
        return None
    at_the_ends = sum(parallel_map(lambda end: int(np.count_nonzero(x == end)), (low, high)))
    scaled = standardise(x)
    return Sensor(channel.name, channel.unit, scaled.x, scaled.rms, (at_the_ends - 2) / len(x))


def _finite_range(name: str, x: np.ndarray) -> tuple[float, float]:
    low, high, limit = float(x.min()), float(x.max()), min(1e100, float(np.finfo(x.dtype).max))
    if not -limit < low <= high < limit:
        usable = np.abs(x) < limit
        raise InputError(
            "missing_samples",
            f"{name} has {np.count_nonzero(~usable)} samples that are NaN, infinite or beyond "
            f"any sensor, the first at sample {usable.argmin()}. Send a whole snapshot, or read "
            "a whole part with start_s and end_s.",
        )
    return low, high
