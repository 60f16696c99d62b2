"""What FastAPI cannot infer for the OpenAPI document: the bodies that routes read themselves."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from api_schemas.batches import BatchRequest
from api_schemas.problems import Problem
from service.analyze_form import FILE_PARTS
from service.downloads import BINARY
from sigfactor.catalog import ANALYSES
from sigfactor.readers.options import ReadOptions

_REF = "#/components/schemas/{model}"
_FILE = {"type": "string", "format": "binary"}
_FORM = "multipart/form-data"


def _body(content: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": content}}


def _form(required: str, **properties: Any) -> dict[str, Any]:
    return {"schema": {"type": "object", "required": [required], "properties": properties}}


def _json_text(description: str, example: str) -> dict[str, Any]:
    return {
        "type": "string",
        "contentMediaType": "application/json",
        "description": description,
        "examples": [example],
    }


SIGNAL_BODY = _body({BINARY: {"schema": _FILE}, _FORM: _form("file", file=_FILE)})
JOB_BODY = _body(
    {
        "application/json": {
            "schema": {"$ref": _REF.format(model="JobRequest")},
            "examples": {
                name: {"value": {"inputs": [{"signal": "sig_..."}], "spec": {"analysis": name}}}
                for name in ANALYSES
            },
        }
    }
)
BATCH_BODY = _body({"application/json": {"schema": {"$ref": _REF.format(model="BatchRequest")}}})
ANALYZE_BODY = _body(
    {
        _FORM: _form(
            "spec",
            spec=_json_text("As in POST /v1/jobs.", '{"analysis": "synergies"}'),
            **{role: {"type": "array", "items": _FILE} for role in FILE_PARTS if role != "file"},
            inputs=_json_text("Reading options, one object per file in order.", "[]"),
            labels=_json_text("As in POST /v1/jobs.", "{}"),
            measured_at={"type": "string", "format": "date-time"},
            webhook={"type": "string", "format": "uri"},
            pinned={"type": "boolean"},
            **ReadOptions.model_json_schema()["properties"],
        )
    }
)
DOWNLOAD: dict[int | str, dict[str, Any]] = {
    200: {"description": "The file.", "content": {"*/*": {"schema": _FILE}}}
}
NOT_YET: dict[int | str, dict[str, Any]] = {
    202: {"description": "A worker is still making the file. Ask again after `Retry-After`."}
}


def add_body_schemas(app: FastAPI) -> None:
    infer = app.openapi

    def document() -> dict[str, Any]:
        if app.openapi_schema is None:
            _, found = models_json_schema(
                [(BatchRequest, "validation"), (Problem, "validation")], ref_template=_REF
            )
            infer()["components"]["schemas"].update(found["$defs"])
        return infer()

    app.openapi = document  # type: ignore[method-assign]
