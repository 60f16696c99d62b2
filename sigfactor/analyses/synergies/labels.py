"""What a file's own words say about a channel. Only clear signs of another sensor count."""

import math
import re
import unicodedata

from sigfactor.recording import Channel

# Words for other sensors and for bookkeeping. None is a usual short name of a muscle: "mag" alone
# is the adductor magnus, and "ext", "flex" and "rot" are muscles too.
_OTHER = re.compile(
    r"\b(?:acc|accel\w*|gyr|gyro\w*|magnetometer|imu|quat|quaternion|orientation"
    r"|(?:acc|gyr|gyro|mag|cop|grf) ?[xyz]|[fm][xyz]|force|forceplate|moment|torque|cop|grf"
    r"|pressure|angle|gonio\w*|velocity|position|switch|footswitch|fsr"
    r"|trig|trigger|sync|synch|ttl|stim|stimulus|marker|event|label|status"
    r"|time|timestamp|frame|counter|battery|temperature|ecg|ekg|eeg|eog)\b"
    r"|加速度|角速度|陀螺|磁力|角度|压力|力矩|测力|触发|同步|标签|心电|脑电|时间"
)
_EMG = re.compile(r"emg|肌电")
_OTHER_UNIT = re.compile(
    r"k?n|n[ .*·-]?[cm]?m|k?g|mg|lbf?|[cm]?m(?:/s(?:ec)?(?:\^?2|/s)?)?|k?pa|psi|bar|[uμm]?t|gauss"
    r"|(?:°|deg|degrees?|rad)(?:/s(?:ec)?(?:\^?2)?)?|dps|rpm|°[cf]|hz|bpm|m?s|w"
)
_PREFIXES = {"": 1.0, "m": 1e-3, "milli": 1e-3, "u": 1e-6, "μ": 1e-6, "micro": 1e-6, "n": 1e-9}
_VOLTS = re.compile(f"({'|'.join(_PREFIXES)})v(?:olts?)?")


def stated_other_use(channel: Channel) -> str | None:
    """Why the file's description rules the channel out, if it does."""
    if channel.kind is not None:
        return f"the file marks it as a {channel.kind.replace('_', ' ')}"
    if channel.unit and _OTHER_UNIT.fullmatch(_folded(channel.unit).strip("[]() ")):
        return f"its unit is {channel.unit}"
    # A device's name comes before the channel's, so only what follows the last "EMG" counts.
    if found := _OTHER.search(_EMG.split(_words(channel.name))[-1]):
        return f"its name says {found.group()}"
    return None


def says_emg(channel: Channel) -> bool:
    return bool(_EMG.search(_folded(channel.name)))


def volts_per_unit(unit: str | None) -> float:
    """NaN for a unit that is no voltage."""
    found = _VOLTS.fullmatch(_folded(unit or "").strip("[]() "))
    return _PREFIXES[found[1]] if found else math.nan


def _words(name: str) -> str:
    return re.sub(r"[\W\d_]+", " ", _folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()
