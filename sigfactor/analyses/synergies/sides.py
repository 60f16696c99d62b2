"""Reads the side out of muscles' names.

One name is often ambiguous: `Gastroc_L` may be lateral, and `RF` is no right `F`. A lab writes all
its names one way, so a form counts only where the whole set bears it out.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sigfactor.analyses.synergies.channels import FEWEST_MUSCLES
from sigfactor.recording import Side

_LEFT = "left|links|gauche|izquierd[oa]|izq|sinistr[oa]|esquerd[oa]"
_RIGHT = "right|rechts|droite?|derech[oa]|der|destr[oa]|direit[oa]"
# A word starts and ends at a separator, or where the case changes. A digit is part of `L4`.
_START = r"(?:(?<![^\W_])|(?<=[a-z\d])(?=[A-Z]))"
_END = r"(?:(?![^\W_])|(?<=[a-z])(?=[A-Z]))"
_DEVICE = re.compile(
    r"^(?:voltage|analog|electric potential|emg[ ._]?\d*)[.:_ ]+(?=\D)"
    r"|(?<=\S)[.:_ ]+(?:im )?emg(?:\.[a-d])?[ .]?\d*$",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Label:
    side: Side | None
    bare: str  # the name without the side


def _form(before: str, left: str, right: str, after: str) -> re.Pattern[str]:
    return re.compile(f"{before}(?i:(?P<left>{left})|(?P<right>{right})){after}")


_WORDS = (_form(_START, _LEFT, _RIGHT, _END), _form("", "左侧?", "右侧?", ""))
_APART = (
    _form("^", "lt|li|l", "rt|re|r", r"(?![^\W_])"),
    _form(r"[\W_]", "lt|li|l", "rt|re|r", r"[\W_]*$"),
    _form(r"(?<![^\W_])", "left|lt|l", "right|rt|r", r"(?![^\W_])"),
)
# These also fit names that have no side. They count if every name fits, or else only for pairs.
_GLUED = (
    _form("^", "left", "right", r"(?=\w)"),
    _form("^", "lt", "rt", r"(?=\w\w)"),
    _form("^", "l", "r", r"(?=[A-Z]\w)"),
)
_ONLY_IN_PAIRS = (_form("^", "l", "r", r"(?=\w)"), _form(r"(?<=\w)", "l", "r", "$"))


def read_sides(names: Sequence[str], lost: Sequence[str] = ()) -> list[Label]:
    """Each name's side, or None where the names do not settle it.

    `lost` are the names of channels that are not analysed, but may be another's pair.
    """
    plain, others = plain_names(names), plain_names(lost)
    sound = []
    for form in (*_WORDS, *_APART, *_GLUED, *_ONLY_IN_PAIRS):
        labels = [_read(form, name) for name in plain]
        everyone = _marked(labels) == len(labels)
        if form in _ONLY_IN_PAIRS or (form in _GLUED and not everyone):
            paired = _paired([*labels, *(_read(form, name) for name in others)])
            labels = [
                label if key_of(label.bare) in paired else Label(None, name)
                for label, name in zip(labels, plain, strict=True)
            ]
            borne_out = len(paired) >= 2 and 2 * _marked(labels) > len(labels)
        else:
            counts = Counter(label.side for label in labels)
            both = min(counts["left"], counts["right"]) >= FEWEST_MUSCLES
            borne_out = everyone or len(_paired(labels)) >= 2 or (form in _WORDS and both)
        if borne_out:
            sound.append(labels)
    unsided = [Label(None, name) for name in plain]
    return max(sound, key=lambda labels: (_marked(labels), len(_paired(labels))), default=unsided)


def side_in_words(text: str) -> Label:
    """The side of one label on its own, such as an event's, where only a clear mark counts."""
    labels = (_read(form, text) for form in (*_WORDS, *_APART))
    return next((label for label in labels if label.side), Label(None, text))


def hints_at_sides(names: Sequence[str]) -> bool:
    """Whether both sides seem to be there, however unclearly."""
    return {"left", "right"} <= {side_in_words(name).side for name in names}


def plain_names(names: Sequence[str]) -> list[str]:
    """The names without the device's prefix or the sensor's number, as in `Voltage.TA.EMG3`."""
    folded = [unicodedata.normalize("NFKC", name) for name in names]
    plain = [_DEVICE.sub("", name) for name in folded]
    has_letters = all(re.search(r"[^\W\d_]", name) for name in plain)
    return plain if has_letters and len(set(plain)) == len(plain) else folded


def key_of(name: str) -> str:
    """What two spellings of one name share."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def _read(form: re.Pattern[str], name: str) -> Label:
    found = list(form.finditer(name))
    if len(found) != 1:
        return Label(None, name)
    start, end = found[0].span()
    before, after = name[:start].rstrip(" _.-:(["), name[end:].lstrip(" _.-:)]")
    return Label("left" if found[0]["left"] else "right", f"{before} {after}".strip() or name)


def _marked(labels: Sequence[Label]) -> int:
    return sum(label.side is not None for label in labels)


def _paired(labels: Sequence[Label]) -> set[str]:
    left, right = ({key_of(x.bare) for x in labels if x.side == side} for side in ("left", "right"))
    return left & right
