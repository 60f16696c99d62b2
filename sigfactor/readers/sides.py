"""The side of the body that a label names."""

import re

from sigfactor.recording import Side

_WORDS: dict[Side, str] = {"left": "left|links|gauche|左", "right": "right|rechts|droit|右"}
_SIDES = {
    side: re.compile(
        rf"(?i:(?<![a-z])(?:{words})|(?<![a-z0-9]){side[0]}(?:hs|to|fs|fo|ic|on|off)?(?![a-z]))"
        rf"|(?<=[a-z]){side.title()}"
    )
    for side, words in _WORDS.items()
}


def side_of(text: str) -> Side | None:
    """As in `Left`, `LHS`, `heel_strike_r` or `Right Foot Off`."""
    found = [side for side, pattern in _SIDES.items() if pattern.search(text[:200])]
    return found[0] if len(found) == 1 else None
