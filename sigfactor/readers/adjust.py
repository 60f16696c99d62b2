"""Applies the reading options that follow the choice of channels, alike for every format."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sigfactor.errors import InputError, Notice, listing
from sigfactor.readers.arrays import blocks_of
from sigfactor.readers.options import ReadOptions
from sigfactor.recording import Event, Gap, Recording, Stream, Voxels
from sigfactor.threads import parallel_map

_SAME_RATE = 1e-3  # people round: 1259 for 1259.259


def apply_options(recording: Recording, options: ReadOptions) -> Recording:
    if options.rate_hz is not None:
        recording = _with_rate(recording, options.rate_hz)
    if options.delay_ms:
        delay_s = options.delay_ms / 1000
        streams = tuple(replace(s, start_s=s.start_s - delay_s) for s in recording.streams)
        recording = replace(recording, streams=streams)
    if options.start_s is not None or options.end_s is not None:
        streams = tuple(_cropped(stream, *_window(options)) for stream in recording.streams)
        events = events_in_window(recording.events, options)
        end_s = max(stream.end_s() for stream in recording.streams)
        recording = replace(recording, streams=streams, events=events, uncropped_end_s=end_s)
    streams = tuple(_scaled(stream, options) for stream in recording.streams)
    for stream in streams if recording.grid is None else ():  # an image's mask leaves them out
        _refuse_infinity(stream)
    return replace(recording, streams=streams, warnings=recording.warnings + _gap_notices(streams))


def _with_rate(recording: Recording, rate_hz: float) -> Recording:
    own_rates = {stream.rate_hz for stream in recording.streams}
    if len(own_rates) > 1:
        recording.stream()  # one rate cannot be true of them all
    own_hz = own_rates.pop()
    warnings = recording.warnings
    if own_hz and not math.isclose(own_hz, rate_hz, rel_tol=_SAME_RATE):
        detail = f"The file implies {own_hz:g} Hz; the given rate_hz, {rate_hz:g} Hz, was used."
        warnings += (Notice("rate_mismatch", detail),)
    streams = tuple(replace(stream, rate_hz=rate_hz) for stream in recording.streams)
    return replace(recording, streams=streams, warnings=warnings)


def events_in_window(events: Sequence[Event], options: ReadOptions) -> tuple[Event, ...]:
    start_s, end_s = _window(options)
    slack_s = 1e-4  # C3D keeps event times in single precision
    return tuple(
        event
        for event in events
        if start_s - slack_s <= event.time_s + event.duration_s and event.time_s <= end_s + slack_s
    )


def _window(options: ReadOptions) -> tuple[float, float]:
    return (
        -math.inf if options.start_s is None else options.start_s,
        math.inf if options.end_s is None else options.end_s,
    )


def _cropped(stream: Stream, start_s: float, end_s: float) -> Stream:
    slack_s = 1e-3 / stream.require_rate()  # a bound that names a sample's time means that sample
    times = stream.times_s()
    first, stop = (bisect_left(times, bound - slack_s) for bound in (start_s, end_s))
    if first == stop:
        raise InputError(
            "empty_window",
            f"No sample lies between start_s and end_s. On the file's clock the recording runs "
            f"from {times[0]:.12g} s to {times[-1]:.12g} s.",
        )
    gaps = tuple(
        Gap(gap.before_sample - first, gap.lost_samples)
        for gap in stream.gaps
        if first < gap.before_sample < stop
    )
    return replace(stream, data=stream.data[:, first:stop], start_s=float(times[first]), gaps=gaps)


def _scaled(stream: Stream, options: ReadOptions) -> Stream:
    scaled = options.scale not in (None, 1)
    if scaled:
        with np.errstate(over="ignore", invalid="ignore"):
            stream = replace(stream, data=stream.data * options.scale)
    if isinstance(stream.channels, Voxels):
        return stream
    if options.unit or scaled:  # once scaled, the file's own unit is no longer true
        channels = tuple(replace(channel, unit=options.unit) for channel in stream.channels)
        stream = replace(stream, channels=channels)
    return stream


def _refuse_infinity(stream: Stream) -> None:
    def first_in(at: tuple[slice, slice]) -> tuple[int, int] | None:
        block = stream.data[at]
        with np.errstate(all="ignore"):  # one quick pass settles most blocks
            if np.isfinite(np.einsum("ij->", block)) or not (infinite := np.isinf(block)).any():
                return None
        sample, row = np.unravel_index(infinite.T.argmax(), infinite.T.shape)
        return at[1].start + sample, at[0].start + row

    if found := list(filter(None, parallel_map(first_in, blocks_of(stream.data)))):
        sample, row = min(found)
        raise InputError(
            "infinite_value",
            f"Channel {stream.names[row][:80]} is infinite at sample {sample}. Mark such samples "
            "as missing (NaN or an empty cell), or leave the channel out with the reading option "
            "channels.",
        )


def _gap_notices(streams: Sequence[Stream]) -> tuple[Notice, ...]:
    notices = []
    for stream in [stream for stream in streams if stream.gaps][:8]:
        times = stream.times_s() if stream.rate_hz else None
        places = (
            f"{gap.lost_samples or 'some'} after the first {gap.before_sample}"
            + ("" if times is None else f" (at {times[gap.before_sample - 1]:.12g} s)")
            for gap in stream.gaps
        )
        whose = f" of {listing(stream.names, most=3)}" if len(streams) > 1 else ""
        detail = f"The clock{whose} skips, so samples are lost: {listing(places, most=5)}."
        notices.append(Notice("time_gap", detail))
    return tuple(notices)
