"""Reads the form of `POST /v1/analyze` as the job request that it stands for."""

from typing import Any, get_args

from pydantic_core import from_json

from api_schemas.requests import JobRequest
from service.bodies import callers_fault
from service.uploads import Form
from sigfactor.analyses.base import Role
from sigfactor.readers.options import ReadOptions
from store.errors import Invalid

FILE_PARTS = (*get_args(Role), "file")  # `file` is `data`, as in POST /v1/signals
_JOB_PARTS = ("spec", "labels", "measured_at", "webhook", "pinned")
TEXT_PARTS = (*_JOB_PARTS, "inputs", *ReadOptions.model_fields)
_JSON_PARTS = ("spec", "labels", "inputs", "rename")


def job_request(form: Form) -> JobRequest:
    values = _values(form)
    job = {name: values.pop(name) for name in _JOB_PARTS if name in values}
    entries = values.pop("inputs", [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise Invalid("invalid_request", "inputs: must be a JSON list of objects, one per file.")
    with callers_fault():
        ReadOptions.model_validate(values)  # here, so that an error names the plain field
        return JobRequest.model_validate({**job, "inputs": _inputs(form, entries, values)})


def _inputs(
    form: Form, entries: list[dict[str, Any]], shared_options: dict[str, Any]
) -> list[dict[str, Any]]:
    """An entry that names nothing stored goes with the next file. Files left over come last."""
    files = [
        {"signal": upload.id, "role": "data" if part == "file" else part}
        for part, upload in form.files
    ]
    files = [(shared_options if file["role"] == "data" else {}) | file for file in files]
    inputs = []
    for index, entry in enumerate(entries):
        if entry.get("signal") or entry.get("job") or entry.get("jobs"):
            inputs.append(entry)
        elif files:
            file = files.pop(0)
            inputs.append(file | entry | {"signal": file["signal"]})
        else:
            raise Invalid("invalid_request", f"inputs.{index}: the form has no file left for it.")
    if not inputs and not files:
        raise Invalid("invalid_request", "data: the form has no file. With curl: -F data=@FILE.")
    return inputs + files


def _values(form: Form) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, content in form.fields:
        if not content.strip():
            continue  # browsers send the fields that were left blank
        try:
            text = content.decode("utf-8-sig").strip()
            if name == "channels":
                values.setdefault(name, []).extend(_channels(text))
            elif name in values:
                raise ValueError("it is given twice")
            else:
                values[name] = from_json(text) if name in _JSON_PARTS else text
        except ValueError as error:
            raise Invalid("invalid_request", f"{name}: cannot be read: {error}.") from error
    return values


def _channels(text: str) -> list[Any]:
    """A JSON list, or names between commas."""
    if text.startswith("["):
        return list(from_json(text))
    return [name.strip() for name in text.split(",")]
