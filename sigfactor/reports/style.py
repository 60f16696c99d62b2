"""How every figure looks, and how it becomes a file."""

import io
import re
import threading
import warnings
from typing import Any, Literal

import matplotlib.style
from matplotlib import font_manager

from sigfactor.reports import fonts
from sigfactor.reports.document import Picture

# Okabe and Ito's colours, which colour-blind readers can tell apart. For print in grey, lines that
# share a panel also differ in their dash or marker.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
INK, GREY, PALE = "#1c2430", "#7a828c", "#d5d9de"
SMALL = 7  # points

_DPI = {"svg": 120, "png": 200}  # in SVG, of the images inside it
_STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "path",  # needs no font where it is shown
    "svg.hashsalt": "sigfactor",
    "font.family": fonts.FAMILIES,
    "font.size": 8,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a stated place spares matplotlib from measuring every label
    "axes.titlepad": 5,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.fontsize": SMALL + 0.5,
    "image.interpolation": "nearest",
    **{f"{axis}tick.labelsize": SMALL for axis in "xy"},
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.pad": 2 for axis in "xy"},
}
_NO_METADATA = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "png": {"Software": None},
}
# The digits past the first decimal of a point of a path, which ends its line with a space.
_SPARE_DIGITS = re.compile(rb"(?<=\.\d)\d+(?= (?:-?[\d.]+ )?\n)")

_style_lock = threading.Lock()  # matplotlib's settings are global
font_manager.fontManager.addfont(fonts.CJK)


def render(picture: Picture, kind: Literal["svg", "png"]) -> bytes:
    file = io.BytesIO()
    with _style_lock, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        picture.draw().savefig(file, format=kind, dpi=_DPI[kind], metadata=_NO_METADATA[kind])
    content = file.getvalue()
    if kind == "png":
        return content
    # The prologue names a DTD on the web, and a tenth of a point is as fine as a printer.
    return _SPARE_DIGITS.sub(b"", content[content.index(b"<svg") :]).replace(b" \nL ", b"L")
