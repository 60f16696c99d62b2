import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from sigfactor.analyses.inspect.spec import (
    MOST_CHANNELS,
    MOST_EVENTS,
    MOST_GAPS,
    ChannelFacts,
    EventFacts,
    GapFacts,
    ImageFacts,
    InspectResult,
    InspectSpec,
)
from sigfactor.analyses.inspect.traces import traces_of
from sigfactor.analyses.outcome import Inputs, Outcome, Progress
from sigfactor.readers.arrays import blocks_of
from sigfactor.recording import Grid, Stream
from sigfactor.reports.exports import Table
from sigfactor.threads import parallel_map

_PREVIEW_SAMPLES = 5
_MOST_CHARS = 256
_CHANNEL_FIELDS = [name for name in ChannelFacts.model_fields if name != "preview"]


def run(inputs: Inputs, spec: InspectSpec, progress: Progress) -> Outcome:
    (recording,) = inputs.recordings
    streams, events = recording.streams, recording.events
    count = sum(len(stream.channels) for stream in streams)
    grid = recording.grid
    channels = [] if grid else [facts for stream in streams for facts in _channels(stream)]
    rates = {stream.rate_hz for stream in streams}
    start_s = min(stream.start_s for stream in streams)
    result = InspectResult(
        format=recording.format,
        rate_hz=streams[0].rate_hz if len(rates) == 1 else None,
        samples=max(stream.samples for stream in streams),
        start_s=start_s,
        duration_s=None if None in rates else round(max(map(Stream.end_s, streams)) - start_s, 9),
        channel_count=count,
        channels=channels[:MOST_CHANNELS],
        image=grid and _image(grid, streams[0].data),
        event_count=len(events),
        events=[
            EventFacts(
                time_s=event.time_s,
                label=event.label[:_MOST_CHARS],
                side=event.side,
                duration_s=event.duration_s,
            )
            for event in events[:MOST_EVENTS]
        ],
        gap_count=sum(len(stream.gaps) for stream in streams),
        gaps=list(islice((gap for stream in streams for gap in _gaps(stream)), MOST_GAPS)),
        skipped=list(recording.skipped[:40]),
    )
    rows = [[getattr(facts, name) for name in _CHANNEL_FIELDS] for facts in channels]
    tables = {"channels": Table(_CHANNEL_FIELDS, rows)} if rows else {}
    if events:
        tables["events"] = Table(
            ["time_s", "label", "side", "duration_s"],
            [[e.time_s, e.label, e.side, e.duration_s] for e in events],
        )
    return Outcome(result, {} if grid else {"traces": traces_of(streams)}, tables)


def _image(grid: Grid, data: np.ndarray) -> ImageFacts:
    return ImageFacts(
        shape=grid.shape,
        voxel_mm=grid.voxel_mm,
        voxel_unit_stated=grid.voxel_unit_stated,
        tr_s=grid.tr_s,
        tr_unit_stated=grid.tr_unit_stated,
        affine=None if grid.affine is None else grid.affine.round(6).tolist(),
        minimum=_rounded(np.fmin.reduce(data, axis=None)),
        maximum=_rounded(np.fmax.reduce(data, axis=None)),
    )


def _channels(stream: Stream) -> Iterator[ChannelFacts]:
    data = stream.data
    missing, lowest, highest = _summary(data)
    for row, channel in enumerate(stream.channels):
        yield ChannelFacts(
            name=channel.name[:_MOST_CHARS],
            unit=channel.unit and channel.unit[:_MOST_CHARS],
            kind=channel.kind,
            rate_hz=stream.rate_hz,
            samples=stream.samples,
            start_s=stream.start_s,
            missing=int(missing[row]),
            minimum=_rounded(lowest[row]),
            maximum=_rounded(highest[row]),
            preview=[_rounded(value) for value in data[row, :_PREVIEW_SAMPLES]],
        )


def _summary(data: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's count of NaN, lowest value and highest value."""

    def of_block(at: tuple[slice, slice]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        block = np.ascontiguousarray(data[at])  # NumPy is slow to reduce interleaved channels
        return np.isnan(block).sum(1), np.fmin.reduce(block, 1), np.fmax.reduce(block, 1)

    missing, (lowest, highest) = np.zeros(len(data), int), np.full((2, len(data)), np.nan)
    blocks = blocks_of(data)
    for (rows, _), (count, low, high) in zip(blocks, parallel_map(of_block, blocks), strict=True):
        missing[rows] += count
        lowest[rows], highest[rows] = np.fmin(lowest[rows], low), np.fmax(highest[rows], high)
    return missing, lowest, highest


def _gaps(stream: Stream) -> Iterator[GapFacts]:
    lost = 0
    for gap in stream.gaps:
        tick = gap.before_sample - 1 + lost
        lost += gap.lost_samples
        yield GapFacts(
            before_sample=gap.before_sample,
            lost_samples=gap.lost_samples,
            time_s=round(stream.start_s + tick / stream.rate_hz, 9) if stream.rate_hz else None,
            rate_hz=stream.rate_hz,
        )


def _rounded(value: float) -> float | None:
    rounded = float(f"{value:.7g}")
    return rounded if math.isfinite(rounded) else None
