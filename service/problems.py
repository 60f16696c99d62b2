"""Turns every error into a problem document."""

import errno
from http import HTTPStatus
from typing import Any

import redis
import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from api_schemas.problems import FieldError, Problem, describe, field_errors
from sigfactor.errors import InputError
from store.blobs.base import CorruptBlob
from store.capacity import redis_full
from store.connection import OUTAGE
from store.errors import (
    Conflict,
    Invalid,
    Malformed,
    NotFound,
    Refusal,
    Stalled,
    TooLarge,
    Unavailable,
)

MEDIA_TYPE = "application/problem+json"

log = structlog.get_logger()


class Fault(Refusal):
    """A fault in the service."""

    status = 500


class WrongMethod(Refusal):
    """The path does not take this method."""

    status = 405


def problems(*kinds: type[Refusal]) -> dict[int | str, dict[str, Any]]:
    """A route's refusals, for OpenAPI."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {kind.status: {"description": kind.__doc__, "content": content} for kind in kinds}


SUBMIT_PROBLEMS = problems(Malformed, NotFound, Stalled, Conflict, TooLarge)


def handle_errors(app: FastAPI) -> None:
    """Take over the errors that FastAPI would answer itself. `RequestScope` catches the rest."""

    async def handle(_request: Request, error: Exception) -> Response:
        return problem_response(error)

    app.add_exception_handler(HTTPException, handle)
    app.add_exception_handler(RequestValidationError, handle)


def problem_response(error: Exception) -> Response:
    errors: list[FieldError] | None = None
    headers: dict[str, str] = {}
    if isinstance(error, RequestValidationError):
        errors = field_errors(error.errors())
        error = Invalid("invalid_request", describe(errors))
    elif isinstance(error, HTTPException):
        headers |= error.headers or {}
    refusal = _as_refusal(error)
    if refusal.retry_after_s:
        headers["Retry-After"] = str(refusal.retry_after_s)
    if refusal.status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    problem = Problem(
        title=HTTPStatus(refusal.status).phrase,
        status=refusal.status,
        code=refusal.code,
        detail=refusal.detail,
        errors=errors,
    )
    return Response(
        problem.model_dump_json(exclude_none=True),
        refusal.status,
        headers,
        MEDIA_TYPE,
    )


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case InputError():
            return Invalid(error.code, error.detail)
        case HTTPException(status_code=404):
            return NotFound("not_found", "There is no such route. /docs lists them.")
        case HTTPException(status_code=405):
            return WrongMethod("method_not_allowed", "The route does not take this method.")
        case HTTPException():
            return Malformed("malformed_request", error.detail)
        case ClientDisconnect():
            return Malformed("malformed_request", "The request ended early. Nothing was stored.")
        case redis.OutOfMemoryError():
            return redis_full()
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return Unavailable("storage_low", "The service's disk is full. Tell the operator.")
    if isinstance(error, OUTAGE):
        return Unavailable(
            "redis_unreachable",
            "The service cannot reach Redis. Try again shortly, with the same Idempotency-Key.",
        )
    log.error("request failed", exc_info=error)
    if isinstance(error, CorruptBlob | FileNotFoundError):
        return Fault(
            "stored_file_damaged",
            "The file is missing from the service's storage, or has changed. Tell the operator.",
        )
    if isinstance(error, OSError):
        return Unavailable("storage_error", "The service cannot reach its storage. Try again.")
    return Fault(
        "internal_error", "A fault in sigfactor. Its log has the place, under X-Request-Id."
    )
