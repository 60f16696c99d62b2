"""What the report of `inspect` says."""

from sigfactor.analyses.inspect.spec import ImageFacts, InspectResult, InspectSpec
from sigfactor.reports.document import Facts
from sigfactor.reports.words import MISSING, counted, number, sentences, series, short

TITLE = "How the file was read"
CLINICAL = False

_MOST_ROWS = 128


def finding(spec: InspectSpec, result: InspectResult) -> str:
    if image := result.image:
        shape = " × ".join(map(str, image.shape))
        return f"The file holds {counted(result.samples, 'volume')} of {shape} voxels."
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
        for channel in result.channels[:_MOST_ROWS]
    ]
    events = [
        [number(e.time_s, 6), short(e.label, 60), e.side or MISSING, number(e.duration_s or None)]
        for e in result.events[:_MOST_ROWS]
    ]
    return [
        Facts("Image", ["Figure", "Value"], _image(result.image) if result.image else []),
        Facts(
            _title("Channels", len(channels), result.channel_count),
            ["Name", "Unit", "Rate (Hz)", "Samples", "Missing", "Lowest", "Highest"],
            channels,
        ),
        Facts(
            _title("Events", len(events), result.event_count),
            ["Time (s)", "Label", "Side", "Duration (s)"],
            events,
        ),
        Facts("Not read as samples", ["Part of the file"], [[part] for part in result.skipped]),
    ]


def _image(image: ImageFacts) -> list[list[str]]:
    def stated(figure: str, unit: str, known: bool) -> str:
        return f"{figure} {unit}" if known else f"{figure}, in no stated unit"

    size = " × ".join(map(number, image.voxel_mm))
    return [
        ["Voxel size", stated(size, "mm", image.voxel_unit_stated)],
        ["TR", stated(number(image.tr_s), "s", image.tr_unit_stated) if image.tr_s else MISSING],
        ["Position in space", "set" if image.affine else "not set"],
        ["Values", f"{number(image.minimum, 4)} to {number(image.maximum, 4)}"],
    ]


def _title(title: str, shown: int, count: int) -> str:
    return title if shown == count else f"{title}: the first {shown} of {count:,}"
