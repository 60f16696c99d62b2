"""What a column's name and unit say about it."""

import re
import unicodedata
from functools import lru_cache

_SECONDS = {
    unit: seconds
    for units, seconds in (
        ("s sec secs second seconds sek sekunden 秒", 1.0),
        ("ms msec msecs milli millis millisec millisecs millisecond milliseconds 毫秒", 1e-3),
        ("us μs usec μsec usecs micros microsec microsecs microsecond microseconds 微秒", 1e-6),
        ("ns nsec nanos nanosecond nanoseconds", 1e-9),
        ("min mins minute minutes minuten 分钟", 60.0),
        ("h hr hrs hour hours stunden 小时", 3600.0),
        ("day days", 86_400.0),
    )
    for unit in units.split()
}
_UNIT = re.compile(
    r"[nuμmck]?(?:v|volts?|a|n|pa|m|g|hz|w|n[.·* ]?m?m)|(?:m|mm|in|deg|rad|°)/s(?:ec|\^?2|²)?"
    r"|(?:micro|milli)volts?|deg(?:rees)?|rad|°[cf]?|% ?\w*|a\.?u\.?|adc|counts?|rpm|db|bar|psi"
    rf"|units?|-|[\d.,]+ ?(?:hz|s)|{'|'.join(_SECONDS)}"
)
_LEADING_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)? ?")
_BRACKETED = re.compile(r"[(\[]([^()\[\]]{0,20})[)\]]")
_SUFFIX = re.compile(r"(?:[(\[]([^()\[\]]{1,20})[)\]]|, ?([^,]{1,20}))$")
_TIME = re.compile(
    r"(?:(?:elapsed|rel|relative|abs|absolute|sample|unix|epoch|date|system|device) ?)?"
    r"(?:times?(?: ?stamps?| series| vector| elapsed)?|zeit(?:stempel)?|temps|tiempo|tempo|tijd|tid"
    r"|czas|aika|время|时间|時間|時刻|时刻|시간|elapsed|x value)"
    r"|(?:milli|micro)seconds?|seconds|secs?|millis|tout|.* time series"
)
_TIME_WORD = re.compile(r"time|zeit|时间|時間|\b(?:temps|tiempo|clock|ts|elapsed|epoch|utc)\b")
# What programs write over a column that they were given no name for.
_STOCK_NAME = re.compile(r"[tx]|x ?(?:data|axis)|(?:v|x|var|col|column|spalte) ?[01]|.*=")
_CAMEL_JOINT = re.compile(r"(?<=[a-z]{3})(?=[A-Z])|(?<=[A-Za-z][a-z])(?=[A-Z][a-z])")
_CLOCK_FORM = re.compile(r"(?:hh:)?(?:mm:)?ss\.m\w*")  # `ss.msec` is seconds
_COUNTER = re.compile(
    r"(?:(?:sub ?)?frames?|samples?|index|idx|rows?|lines?|points?|counter|count|packet|ticks?"
    r"|trial|cycle|stride|record|scan)(?: ?(?:#|no|nr|num|number|index|idx|id|count|counter))?"
    r"|#|n|no|nr|id|item|序号|帧|(?:%|percent|pct|percentage)? ?(?:of )?(?:gait)? ?(?:cycle)? ?"
    r"(?:%|percent|pct)?"
)
_NUMBERING = r"(?: ?(?:#|no|nr|num|number|index|idx|id|code))?"
_PERSON = re.compile(rf"(?:sub|subj|subject|participant|patient|person|proband|animal){_NUMBERING}")
_GROUPING = re.compile(
    r"(?:trial|session|run|block|epoch|segment|rep|repetition|cycle|stride|condition|group|class"
    rf"|task|id){_NUMBERING}"
)
_NAMELESS = re.compile(r"|unnamed: \d+|\.\.\.1|level_0")
_REMARKS = re.compile(r"comments?|markers?|events?|notes?|labels?|annotations?|activity")


def is_unit(cell: str) -> bool:
    return bool(_BRACKETED.fullmatch(cell) or _UNIT.fullmatch(cell.casefold()))


def is_quantity(cell: str) -> bool:
    """A number, bare or with its unit: a sample gone wrong, rather than a remark."""
    number = _LEADING_NUMBER.match(cell)
    return number is not None and (number.end() == len(cell) or is_unit(cell[number.end() :]))


def plain_unit(cell: str) -> str | None:
    """The unit that a cell of the units row gives."""
    unit = bracketed[1].strip() if (bracketed := _BRACKETED.fullmatch(cell)) else cell
    return None if unit in ("", "-") or unit[0].isdigit() else unit


def split_unit(name: str) -> tuple[str, str | None]:
    """`TA [uV]` and `TA,uV` as `TA` and `uV`. `TA (left)` has no unit."""
    suffix = _SUFFIX.search(name[-24:])
    unit = (suffix[1] or suffix[2]).strip() if suffix else ""
    if suffix and _UNIT.fullmatch(unit.casefold()):
        return name.removesuffix(suffix[0]).strip(), unit
    return name, None


def seconds_per_unit(name: str, unit: str | None) -> float | None:
    """The unit of time that a column states, as in `time_ms`, `t (s)` or its units row."""
    parts = words(name).split()
    bracketed = (words(inner) for inner in _BRACKETED.findall(name[:200]))
    stated = (words(unit or ""), *bracketed, *parts[-1:], *(p for p in parts if len(p) > 4))
    return next((_SECONDS[key] for key in stated if key in _SECONDS), None)


def names_time(name: str) -> bool:
    stem = without_time_unit(_BRACKETED.sub("", name))
    timed = seconds_per_unit(name, None) is not None
    return bool(_TIME.fullmatch(stem)) or (stem in ("t", "x") and timed)


def mentions_time(name: str) -> bool:
    """Whether the name suits a clock, though it may as well be a channel's."""
    return bool(_TIME_WORD.search(words(name)))


def is_stock_name(name: str) -> bool:
    return is_nameless(name) or bool(_STOCK_NAME.fullmatch(name.casefold().replace("_", " ")))


def names_counter(name: str) -> bool:
    return bool(name and _COUNTER.fullmatch(words(name)))


def names_person(name: str) -> bool:
    return bool(_PERSON.fullmatch(words(name)))


def names_grouping(name: str) -> bool:
    return bool(_GROUPING.fullmatch(words(name)))


def names_remarks(name: str) -> bool:
    return bool(_REMARKS.fullmatch(name.casefold()))


def is_nameless(name: str) -> bool:
    """No name, or the one that pandas or R gives to a saved index."""
    return bool(_NAMELESS.fullmatch(name.casefold()))


def words(name: str) -> str:
    return _words(name[:200])


@lru_cache(256)  # each name is asked about a dozen times
def _words(name: str) -> str:
    text = _CAMEL_JOINT.sub(" ", unicodedata.normalize("NFKC", name)).casefold()
    text = re.sub(r"(milli|micro|nano)[ _-](?=sec)", r"\1", _CLOCK_FORM.sub("s", text))
    return " ".join(re.sub(r"[_\-.,/()\[\]{}<>]", " ", text).split())


def without_time_unit(name: str) -> str:
    """The words of `onset_ms` or `Time in s` that come before the unit."""
    parts = words(name).split()
    if len(parts) > 1 and parts[-1] in _SECONDS:
        parts = parts[: -2 if parts[-2] == "in" else -1]
    return " ".join(parts)
