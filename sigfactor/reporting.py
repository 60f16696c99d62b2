"""Reports: an analysis's finding, figures and methods as HTML, PDF or JSON.

Each analysis words its own in `wording.py` and draws them in `figures.py`. Matplotlib and Typst
are imported only when something is drawn.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any

from sigfactor.analyses.base import Result, Spec
from sigfactor.analyses.outcome import Earlier
from sigfactor.errors import InputError, Notice, listing
from sigfactor.reports.document import NOT_A_DEVICE, Document, Picture
from sigfactor.reports.exports import File
from sigfactor.reports.provenance import describe_input, settings, software
from sigfactor.reports.words import printable, series

_FIGURE = re.compile(r"figure-(.*)\.(svg|png)")


@dataclass(frozen=True, slots=True)
class Subject:
    """What a report is about."""

    run: Earlier
    warnings: Sequence[Notice] = ()
    inputs: Sequence[Mapping[str, Any]] = ()  # as a job's `inputs` in the API
    labels: Mapping[str, str] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)


def finding(spec: Spec, result: Result) -> str:
    """The plain sentence or two that opens the report."""
    return printable(_part(spec, "wording").finding(spec, result))


def report_file(subject: Subject, name: str) -> File:
    """`report.html`, `report.pdf`, `report.json`, `figure-NAME.svg` or `figure-NAME.png`."""
    document = _document(subject)
    if name == "report.json":
        return _file("application/json", lambda: _outline(document))
    if name == "report.html":
        from sigfactor.reports.page import html

        return _file("text/html; charset=utf-8", lambda: html(document))
    if name == "report.pdf":
        from sigfactor.reports.pdf import pdf

        return _file("application/pdf", lambda: pdf(document))

    from sigfactor.reports.style import render

    pictures = {picture.name: picture for picture in document.pictures}
    asked = _FIGURE.fullmatch(name)
    if not asked or asked[1] not in pictures:
        raise InputError(
            "not_found",
            f"This report has no {printable(name[:80])}. Its figures are "
            f"{listing(pictures, most=200)}.",
        )
    if asked[2] == "svg":
        return _file("image/svg+xml", lambda: render(pictures[asked[1]], "svg"))
    return _file("image/png", lambda: render(pictures[asked[1]], "png"))


def _file(media_type: str, content: Callable[[], bytes]) -> File:
    return File(media_type, lambda file: file.write(content()))


def _part(spec: Spec, module: str) -> ModuleType:
    return import_module(f"sigfactor.analyses.{spec.analysis}.{module}")


def _document(subject: Subject) -> Document:
    run = subject.run
    spec, result, wording = run.spec, run.result, _part(run.spec, "wording")
    pictures: list[Picture] = _part(spec, "figures").pictures(spec, result, run.arrays)
    made_with = software(subject.versions)
    files = [item["name"] for item in subject.inputs if item.get("name")]
    about = [
        ("Files" if len(files) > 1 else "File", series(files)),
        ("Measured", f"{run.measured_at:%Y-%m-%d %H:%M %Z}" if run.measured_at else ""),
        *subject.labels.items(),
    ]
    return Document(
        title=wording.TITLE,
        finding=finding(spec, result),
        disclaimer=NOT_A_DEVICE if wording.CLINICAL else None,
        about=[(name, value) for name, value in about if value],
        pictures=pictures,
        tables=[table.trimmed() for table in wording.tables(spec, result) if table.rows],
        warnings=subject.warnings,
        methods=f"{wording.methods(spec, result)} The software was {made_with}.",
        parameters=f"Parameters: {settings(spec.model_dump(mode='json'))}.",
        inputs=[describe_input(index, item) for index, item in enumerate(subject.inputs)],
        footer=" · ".join(filter(None, [made_with.split(" (")[0], run.id])),
    )


def _outline(document: Document) -> bytes:
    outline = {
        "title": document.title,
        "finding": document.finding,
        "disclaimer": document.disclaimer,
        "methods": " ".join([document.methods, document.parameters, *document.inputs]),
        "figures": [
            {"name": picture.name, "title": picture.title, "caption": picture.caption}
            for picture in document.pictures
        ],
    }
    return json.dumps(outline).encode()
