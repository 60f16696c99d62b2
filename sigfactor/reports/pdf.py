"""A report as a PDF. Typst gets every text as data, never as markup."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import typst

from sigfactor.reports import fonts
from sigfactor.reports.document import Document
from sigfactor.reports.style import render
from sigfactor.reports.words import printable

_TEMPLATE = Path(__file__).with_name("report.typ")


def pdf(document: Document) -> bytes:
    texts = {
        "title": document.title,
        "finding": document.finding,
        "disclaimer": document.disclaimer,
        "about": document.about,
        "pictures": [(picture.title, picture.caption) for picture in document.pictures],
        "tables": [(table.title, table.header, table.rows) for table in document.tables],
        "warnings": [(warning.code, warning.detail) for warning in document.warnings],
        "methods": document.methods,
        "details": [document.parameters, *document.inputs],
        "footer": document.footer,
        "fonts": fonts.FAMILIES,
    }
    images = {
        f"image{index}": render(picture, "svg").decode()
        for index, picture in enumerate(document.pictures)
    }
    report = json.dumps({name: _printable(part) for name, part in texts.items()})
    return typst.compile(
        _TEMPLATE.read_bytes(), font_paths=_fonts(), sys_inputs={"report": report, **images}
    )


def _printable(part: Any) -> Any:
    if isinstance(part, str):
        return printable(part)
    return None if part is None else [_printable(item) for item in part]


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts(
        include_system_fonts=False,
        include_embedded_fonts=False,
        font_paths=[fonts.LATIN_FOLDER, fonts.CJK.parent],
    )
