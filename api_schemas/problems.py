"""Errors, as RFC 9457 problem documents."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from sigfactor.catalog import ANALYSES

_MOST_ERRORS = 10


class FieldError(BaseModel):
    field: str = Field(description="A dotted path, such as `spec.max_rank`.")
    detail: str


class Problem(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "type": "about:blank",
                    "title": "Unprocessable Entity",
                    "status": 422,
                    "code": "invalid_request",
                    "detail": "spec.rnak: unknown field; did you mean rank?",
                    "errors": [
                        {"field": "spec.rnak", "detail": "unknown field; did you mean rank?"}
                    ],
                }
            ]
        }
    )

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="The cause and what to do, for people.")
    errors: list[FieldError] | None = Field(None, description="Each wrong field.")


def field_errors(errors: Sequence[Mapping[str, Any]]) -> list[FieldError]:
    """Pydantic's errors, with each field named as the caller wrote it."""
    return [
        FieldError(field=_path(error), detail=_message(error)) for error in errors[:_MOST_ERRORS]
    ]


def describe(errors: Sequence[FieldError]) -> str:
    return "; ".join(f"{error.field}: {error.detail}" for error in errors)


def _path(error: Mapping[str, Any]) -> str:
    steps = [str(step)[:80] for step in error["loc"]]
    if steps[:1] in (["query"], ["header"], ["path"]):
        del steps[0]
    if "spec" in steps[:-1] and steps[tag := steps.index("spec") + 1] in ANALYSES:
        del steps[tag]
    if error["type"].startswith("union_tag"):
        steps.append("analysis")
    # Pydantic also names the branch of a union that it tried.
    steps = [step for step in steps if "constrained-" not in step and "[" not in step]
    return ".".join(steps).encode(errors="replace").decode() or "body"


def _message(error: Mapping[str, Any]) -> str:
    if error["type"].startswith("union_tag"):
        return f"must be one of {', '.join(ANALYSES)}"
    return str(error["msg"]).removeprefix("Value error, ")
