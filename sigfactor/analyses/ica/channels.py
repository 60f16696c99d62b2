"""Which channels take part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sigfactor.analyses.ica.spec import MOST_CHANNELS, IcaSpec
from sigfactor.errors import InputError, Notice, listing
from sigfactor.readers.names import NameIndex
from sigfactor.recording import Recording, Stream

_MOST_REFERENCES = 8
_MICRO = str.maketrans("\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}", "uu")


@dataclass(frozen=True, slots=True)
class Selection:
    stream: Stream
    rows: list[int]  # the channels that are separated
    references: list[int]  # and those that the sources are correlated with
    warnings: tuple[Notice, ...] = ()

    @property
    def names(self) -> list[str]:
        return [self.stream.channels[row].name for row in self.rows]

    @property
    def units(self) -> list[str]:
        """With micro spelt `u`, since files have three signs for it."""
        units = (self.stream.channels[row].unit or "" for row in self.rows)
        return [unit.translate(_MICRO) for unit in units]


def select(recording: Recording, spec: IcaSpec) -> Selection:
    """Every channel that is neither a trigger nor excluded, at the rate that most of them have."""
    excluded = set(_find(recording, spec.exclude, "exclude"))
    groups = [
        [c.name for c in stream.channels if c.kind != "trigger" and c.name not in excluded]
        for stream in recording.streams
    ]
    names, others = _main_group(groups, [stream.samples for stream in recording.streams])
    if not 2 <= len(names) <= MOST_CHANNELS:
        raise InputError(
            "channel_count",
            f"ICA separates 2 to {MOST_CHANNELS} channels, and there are {len(names)} besides "
            "triggers and those in exclude. Check the reading options channels and layout.",
        )
    selection = _selection(recording, names, spec)
    if not others:
        return selection
    detail = (
        f"These channels have another rate or length than the {len(names)} that were separated, "
        f"and pass through unchanged: {listing(others, most=10)}."
    )
    return replace(selection, warnings=(Notice("other_rates", detail),))


def select_as_fitted(recording: Recording, spec: IcaSpec, fitted: Sequence[str]) -> Selection:
    """The channels of an earlier fit, found by name and put in its order."""
    present = [name for stream in recording.streams for name in stream.names]
    spelling = {name.casefold(): name for name in present} | {name: name for name in present}
    found = [spelling.get(name) or spelling.get(name.casefold()) for name in fitted]
    if lacking := [name for name, match in zip(fitted, found, strict=True) if match is None]:
        raise InputError(
            "channels_differ",
            f"The reference job was fitted to channels that this recording lacks: "
            f"{listing(lacking, most=10)}. It has {listing(present, most=20)}. Match them with the "
            "reading option rename, or fit anew.",
        )
    return _selection(recording, [name for name in found if name], spec)


def check_units(selection: Selection, fitted: np.ndarray) -> None:
    """An unmixing holds for any common scale, but not if some channels alone are rescaled."""
    pairs = zip(fitted.tolist(), selection.units, strict=True)
    changes = {(old, new) if old != new else None for old, new in pairs if old and new}
    if len(changes) > 1:
        told = listing(sorted(f"{old} to {new}" for old, new in filter(None, changes)), most=5)
        raise InputError(
            "channels_differ",
            f"Some channels are not in the unit that they had in the reference job ({told}). Save "
            "both recordings in the same units, or fit anew.",
        )


def _main_group(groups: list[list[str]], samples: list[int]) -> tuple[list[str], list[str]]:
    """The group with both the most channels and the most values, and the names in the others.

    Where none leads on both counts, as in a sleep study, the choice is the user's.
    """
    for main, length in zip(groups, samples, strict=True):
        others = [(g, n) for g, n in zip(groups, samples, strict=True) if g is not main]
        if all(len(g) < len(main) and len(g) * n < len(main) * length for g, n in others):
            return main, [name for group, _ in others for name in group]
    return [name for group in groups for name in group], []


def _find(recording: Recording, wanted: Sequence[str | int], option: str) -> list[str]:
    names = [name for stream in recording.streams for name in stream.names]
    index = NameIndex(names) if wanted else None
    found = (names[i] for item in wanted if index for i in index.find(item, option))
    return list(dict.fromkeys(found))


def _selection(recording: Recording, names: list[str], spec: IcaSpec) -> Selection:
    references = _find(recording, spec.correlate_with, "correlate_with")
    if len(references) > _MOST_REFERENCES:
        raise InputError(
            "channel_count",
            f"correlate_with matches {len(references)} channels, and the limit is "
            f"{_MOST_REFERENCES}. Name fewer.",
        )
    needed = {*names, *references}
    streams = [stream for stream in recording.streams if needed.intersection(stream.names)]
    if len(streams) > 1:
        groups = (
            f"{s.samples} samples of {listing((n for n in s.names if n in needed), most=6)}"
            for s in streams[:8]
        )
        raise InputError(
            "mixed_rates",
            f"The channels differ in rate or length: {'; '.join(groups)}. Name those of the other "
            "kinds in exclude, which keeps them in the cleaned recording, and not in "
            "correlate_with.",
        )
    row_of = {name: row for row, name in enumerate(streams[0].names)}
    return Selection(streams[0], [row_of[n] for n in names], [row_of[n] for n in references])
