"""What the report of `inspect` says."""

from sigfactor.analyses.inspect.spec import InspectResult, InspectSpec
from sigfactor.reports.document import Facts
from sigfactor.reports.words import MISSING, counted, number, sentences, series, short

TITLE = "How the file was read"
CLINICAL = False


def finding(spec: InspectSpec, result: InspectResult) -> str:
    channels, samples = counted(result.channel_count, "channel"), counted(result.samples, "sample")
    if result.rate_hz:
        clock = f"of {samples} at {number(result.rate_hz, 6)} Hz"
    elif result.duration_s is not None:
        clock = "at different rates"
    else:
        clock = f"of {samples} with no stated rate"
    lasting = "" if result.duration_s is None else f", lasting {number(result.duration_s, 4)} s"
    counts = {
        "event": result.event_count,
        "gap": result.gap_count,
        "missing sample": sum(channel.missing for channel in result.channels),
    }
    marks = series(counted(count, noun) for noun, count in counts.items() if count)
    return sentences(f"The file holds {channels} {clock}{lasting}.", marks and f"It has {marks}.")


def methods(spec: InspectSpec, result: InspectResult) -> str:
    return f"The file was read as {result.format}. Nothing was filtered, resampled or filled in."


def tables(spec: InspectSpec, result: InspectResult) -> list[Facts]:
    channels = [
        [
            short(channel.name, 48),
            short(channel.unit or MISSING),
            number(channel.rate_hz, 6),
            f"{channel.samples:,}",
            f"{channel.missing:,}",
            number(channel.minimum, 4),
            number(channel.maximum, 4),
        ]
        for channel in result.channels
    ]
    events = [[number(e.time_s, 6), short(e.label, 60), e.side or MISSING] for e in result.events]
    return [
        Facts(
            _title("Channels", len(channels), result.channel_count),
            ["Name", "Unit", "Rate (Hz)", "Samples", "Missing", "Lowest", "Highest"],
            channels,
        ),
        Facts(
            _title("Events", len(events), result.event_count), ["Time (s)", "Label", "Side"], events
        ),
        Facts("Not read as samples", ["Part of the file"], [[part] for part in result.skipped]),
    ]


def _title(title: str, shown: int, count: int) -> str:
    return title if shown == count else f"{title}: the first {shown} of {count:,}"
