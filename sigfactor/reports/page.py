"""A report as one HTML page that needs nothing else: no script, no font and no other file."""

import re
from base64 import b64encode
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup, escape
from matplotlib.font_manager import get_font
from matplotlib.ft2font import LoadFlags
from matplotlib.path import Path as Outline

from sigfactor.reports import fonts
from sigfactor.reports.document import Document
from sigfactor.reports.style import render
from sigfactor.reports.words import printable

_HERE = Path(__file__).parent
# Characters that are one em wide, in runs short enough for a line to break between them.
_CJK_RUN = re.compile("[\u3001-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60]{1,12}")
_EM = 1000
_COMMANDS = {Outline.MOVETO: "M", Outline.LINETO: "L", Outline.CURVE3: "Q", Outline.CURVE4: "C"}


def html(document: Document) -> bytes:
    lettering = _Lettering()
    page = _template().render(
        document=document,
        css=Markup((_HERE / "report.css").read_text("utf-8")),
        images=[b64encode(render(picture, "svg")).decode() for picture in document.pictures],
        printable=printable,
        text=lettering.text,
        outlines=lettering.outlines,
    )
    return page.encode()


@cache
def _template() -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.from_string((_HERE / "report.html").read_text("utf-8"))


class _Lettering:
    """Lays the outlines of Chinese characters over their text, which stays selectable.

    The reader's machine may have no font for them, and the page cannot embed one, because its
    style sheet must not change: a content security policy allows it by its hash.
    """

    def __init__(self) -> None:
        self._drawn: set[int] = set()

    def text(self, text: str) -> Markup:
        return Markup(_CJK_RUN.sub(self._run, str(escape(printable(text)))))

    def _run(self, found: re.Match[str]) -> str:
        codes = [ord(char) for char in found[0]]
        self._drawn.update(codes)
        uses = "".join(f'<use href="#c{code}" x="{i * _EM}"/>' for i, code in enumerate(codes))
        return (
            f'<span class="cjk"><svg aria-hidden="true" viewBox="0 -880 {len(codes) * _EM} {_EM}">'
            f"{uses}</svg><span>{found[0]}</span></span>"
        )

    def outlines(self) -> Iterator[tuple[int, str]]:
        """Each character that `text` has met, as SVG path data."""
        for code in sorted(self._drawn):
            font = get_font(fonts.CJK)
            font.set_size(_EM, 72)
            font.load_char(code, flags=LoadFlags.NO_HINTING)
            segments = Outline(*font.get_path()).iter_segments(simplify=False)
            yield (
                code,
                "".join(
                    _COMMANDS[kind] + " ".join(f"{x:.0f} {-y:.0f}" for x, y in at.reshape(-1, 2))
                    for at, kind in segments
                    if kind in _COMMANDS
                ),
            )
