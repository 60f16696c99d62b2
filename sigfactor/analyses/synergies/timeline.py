"""Puts channels on an even clock, on which every lost sample is NaN."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sigfactor.errors import InputError
from sigfactor.recording import Channel, Stream

# A longer gap is shortened to this. The filters have forgotten one side before the other begins.
_LONGEST_GAP_S = 2.0


@dataclass(frozen=True, slots=True)
class Track:
    """One channel of a stream."""

    stream: Stream
    row: int
    places: np.ndarray | None  # of the samples on the even clock; None if there is no gap

    @property
    def channel(self) -> Channel:
        return self.stream.channels[self.row]

    @property
    def length(self) -> int:
        return self.stream.samples if self.places is None else int(self.places[-1]) + 1

    def samples(self) -> np.ndarray:
        """A float64 copy, with NaN or infinity for a missing sample."""
        if self.places is None:
            return np.array(self.stream.data[self.row], dtype=np.float64)
        spread = np.full(self.length, np.nan)
        spread[self.places] = self.stream.data[self.row]
        return spread


@dataclass(frozen=True, slots=True)
class Columns:
    """Equal slices of a recording's time, at which all its envelopes are sampled."""

    count: int
    rate_hz: float
    times_s: np.ndarray  # of their centres, on the file's clock


def tracks_of(stream: Stream) -> list[Track]:
    places = None
    if stream.gaps and stream.rate_hz:
        longest = max(1, round(_LONGEST_GAP_S * stream.rate_hz))
        steps = np.ones(stream.samples, dtype=np.int64)
        for gap in stream.gaps:
            steps[gap.before_sample] += min(gap.lost_samples, longest)
        places = np.cumsum(steps) - 1
        if places[-1] > 10 * stream.samples + longest:
            raise InputError(
                "too_many_gaps",
                f"The time column has {len(stream.gaps)} gaps, which hold over nine tenths of the "
                "time. If the stamps are wrong and no samples are lost, remove that column and "
                "give the reading option rate_hz.",
            )
    return [Track(stream, row, places) for row in range(len(stream.channels))]


def columns_for(tracks: Sequence[Track], *, least_hz: float, least_count: int) -> Columns:
    """Columns as fine as both limits ask, but no finer than the samples."""
    rates = [track.stream.require_rate() for track in tracks]
    spans = [track.length / rate for track, rate in zip(tracks, rates, strict=True)]
    _require_one_clock(tracks)
    span_s, longest = max(spans), tracks[int(np.argmax(spans))]
    count = max(1, min(int(span_s * min(rates) + 1e-6), max(least_count, int(span_s * least_hz))))
    centres = (np.arange(count) + 0.5) * longest.length / count - 0.5
    stream = longest.stream
    if longest.places is None:
        times_s = stream.start_s + centres / stream.require_rate()
    else:
        times_s = np.interp(centres, longest.places, stream.times_s())
    return Columns(count, count / span_s, times_s)


def _require_one_clock(tracks: Sequence[Track]) -> None:
    """Sensors of several rates can share columns if they start together and skip no time."""
    streams = list({id(track.stream): track.stream for track in tracks}.values())
    starts = [stream.start_s for stream in streams]
    if len(streams) > 1 and (max(starts) - min(starts) > 0.01 or any(s.gaps for s in streams)):
        raise InputError(
            "mixed_rates",
            "The muscles are on several clocks that start apart or have gaps. Choose muscles of "
            "one clock with the reading option channels.",
        )
