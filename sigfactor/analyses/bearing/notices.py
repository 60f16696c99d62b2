"""What the reader of a diagnosis should know about its spec and its speed."""

from collections.abc import Iterator, Sequence

from sigfactor.analyses.bearing.doubts import is_near_whole
from sigfactor.analyses.bearing.kinematics import spin_is_doubled
from sigfactor.analyses.bearing.report import ChannelReport, Evidence
from sigfactor.analyses.bearing.scoring import SLIP
from sigfactor.analyses.bearing.spec import BearingSpec
from sigfactor.analyses.bearing.speed import Shaft
from sigfactor.errors import Notice, listing


def cautions(
    spec: BearingSpec,
    shaft: Shaft | None,
    channels: Sequence[ChannelReport],
    evidence: Sequence[Evidence],
) -> Iterator[Notice]:
    targets, stated = spec.targets(), spec.stated_hz
    if shaft and stated and shaft.source == "shaft_lines" and abs(shaft.hz / stated - 1) > 0.03:
        yield Notice(
            "speed_corrected",
            f"The shaft's lines put its speed at {shaft.hz:.4g} Hz, and that was used in place of "
            f"the stated {stated:.4g} Hz.",
        )
    for name, _, orders in spec.described():
        if spin_is_doubled(orders):
            yield Notice(
                "bsf_halved",
                f"The bsf{f' of {name}' if name else ''} is too high for its bpfo and bpfi, so it "
                "was taken as twice the spin, as some catalogues print it.",
            )
    if near := [_named(t.type, t.bearing) for t in targets if is_near_whole(t)]:
        yield Notice(
            "order_near_whole",
            f"These fault rates lie within 2% of a harmonic of their shaft, which can hide a "
            f"faint fault: {listing(near)}. Some 150 revolutions at a steady speed part them.",
        )
    for found in evidence:
        others = [
            _named(t.type, t.bearing)
            for t in targets
            if shaft
            and (t.bearing, t.type) != (found.bearing, found.type)
            and abs(found.hz / (t.order * t.ratio * shaft.hz) - 1) < SLIP
        ]
        if others and found.grade == "fault":
            yield Notice(
                "part_ambiguous",
                f"{found.hz:.4g} Hz fits {_named(found.type, found.bearing)} best, but also "
                f"{listing(others)}. Compare the sensors nearest to each.",
            )
    if spec.machine_class and not any(channel.levels.zone for channel in channels):
        yield Notice(
            "no_zone",
            "A zone needs a unit of acceleration or velocity, such as g, m/s2 or mm/s, a rate of "
            "2 kHz and a second of signal. Give the unit as the reading option unit.",
        )


def _named(part: str, bearing: str | None) -> str:
    return f"{part} of {bearing}" if bearing else part
