"""`sigfactor run`: an analysis in this process."""

import sys
from pathlib import Path
from typing import Any

from pydantic import Json, ValidationError

from api_schemas.problems import describe, field_errors
from sigfactor.catalog import AnySpec
from sigfactor.errors import InputError
from sigfactor.models import Model
from sigfactor.readers.options import ReadOptions
from sigfactor.runner import Input, analyze


class _Typed(Model):
    spec: Json[dict[str, Any]]
    options: Json[ReadOptions]


class _Named(Model):
    spec: AnySpec


def run_here(analysis: str, files: list[Path], spec: str, options: str, *, as_json: bool) -> None:
    try:
        typed = _Typed.model_validate({"spec": spec, "options": options})
        named = _Named.model_validate({"spec": typed.spec | {"analysis": analysis}})
    except ValidationError as error:
        print(describe(field_errors(error.errors())), file=sys.stderr)
        raise SystemExit(2) from None
    try:
        run = analyze(named.spec, *(Input(file, typed.options) for file in files))
    except InputError as error:
        raise SystemExit(f"{error.code}: {error.detail}") from None
    for warning in run.warnings:
        print(f"warning {warning.code}: {warning.detail}", file=sys.stderr)
    result = run.outcome.result
    print(result.model_dump_json() if as_json else _summary(result.model_dump(mode="json")))


def _summary(result: dict[str, Any], indent: str = "") -> str:
    """The result's single values and short lists, one to a line."""
    lines = []
    for name, value in result.items():
        if name == "groups":
            lines += [f"group:\n{_summary(group, '  ')}" for group in value]
        elif len(text := f"{value:.4g}" if isinstance(value, float) else str(value)) <= 300:
            lines.append(f"{indent}{name}: {text}")
        else:
            lines.append(f"{indent}{name}: (see --json)")
    return "\n".join(lines)
