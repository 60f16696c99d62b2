"""Numbers and users' text, as a report prints them."""

import re
import unicodedata
from collections.abc import Iterable

MISSING = "–"
LETTERS = 24  # of a name in a figure

# Control codes, the marks that reverse text, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]"
)


def printable(text: str) -> str:
    """The text on one line, with a character that has no shape spelt as its escape."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def text_width(text: str) -> int:
    """In Latin letters, of which a Chinese character takes two."""
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def short(name: object, most: int = LETTERS) -> str:
    """A name that fits a margin. It keeps both ends, since names often differ only in one."""
    text = printable(str(name))
    if text_width(text) <= most:
        return text
    kept = most // 2
    while text_width(cut := f"{text[:kept]}…{text[-kept:]}") > most and kept > 1:
        kept -= 1
    return cut


def number(value: float | None, digits: int = 3) -> str:
    """To so many significant digits, but a whole number in full."""
    if value is None or value != value:
        return MISSING
    text = f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e7 else f"{value + 0:.{digits}g}"
    return re.sub("^-", "−", text)


def fixed(value: float | None, decimals: int = 2) -> str:
    if value is None or value != value:
        return MISSING
    return f"{value:z.{decimals}f}".replace("-", "−")


def percent(share: float | None, decimals: int = 1) -> str:
    return MISSING if share is None or share != share else f"{fixed(100 * share, decimals)}%"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def series(items: Iterable[object], most: int = 8) -> str:
    """As in a sentence: `a, b and c`."""
    texts = [short(item, 80) for item in items]
    if len(texts) > most:
        texts = [*texts[: most - 1], f"{len(texts) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def sentences(*parts: object) -> str:
    """Join the parts that are text, so that `condition and "A sentence."` may be one."""
    return " ".join(part for part in parts if part and isinstance(part, str))


def with_unit(quantity: str, unit: str | None) -> str:
    return f"{quantity} ({short(unit) if unit else 'unit of the file'})"
