"""What a report holds, whichever format it takes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sigfactor.errors import Notice
from sigfactor.reports.words import MISSING

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.figure import Figure

Arrays = Mapping[str, "np.ndarray"]  # a stored job's are read from disk at each lookup

NOT_A_DEVICE = (
    "sigfactor is not a certified medical device. This report supports a clinician's judgement "
    "and is no diagnosis."
)


@dataclass(frozen=True, slots=True)
class Picture:
    """A figure that is drawn only if somebody looks at it."""

    name: str  # part of a file name: [a-z0-9_]
    title: str
    caption: str  # how to read it
    draw: Callable[[], "Figure"]


@dataclass(frozen=True, slots=True)
class Facts:
    """A small table for people."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def trimmed(self) -> "Facts":
        """Without the columns that hold nothing."""
        columns = zip(self.header, *self.rows, strict=True)
        header, *rows = zip(*(c for c in columns if set(c[1:]) - {"", MISSING}), strict=True)
        return Facts(self.title, header, rows)


@dataclass(frozen=True, slots=True)
class Document:
    title: str
    finding: str
    disclaimer: str | None
    about: Sequence[tuple[str, str]]  # whose recording it is, and from when
    pictures: Sequence[Picture]
    tables: Sequence[Facts]
    warnings: Sequence[Notice]
    methods: str
    parameters: str
    inputs: Sequence[str]
    footer: str
