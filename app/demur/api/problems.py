"""Errors as RFC 9457 problem documents or, under /v1, as the vendors word them."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import Scope

from demur.api.proxy import errors as vendor_errors
from demur.core.errors import ConflictError, DemurError, InputError, NotFoundError, UnavailableError
from demur.core.responses import FieldError, Problem

MEDIA_TYPE = "application/problem+json"

_NO_ROUTE = "There is no such route for this method. /docs lists them."
_NOT_SERVED = (
    "Demur does not serve this route. Under /v1 it serves POST /chat/completions, /responses, /messages and "
    "/embeddings, and GET /models. Call the vendor for the rest."
)


def problem_for(error: Exception) -> Problem:
    match error:
        case InputError():
            faults = [FieldError(field=field, message=message) for field, message in error.faults]
            return _problem(422, str(error), errors=faults)
        case RequestValidationError():
            first, *more = ((str(fault["loc"][1]), fault["msg"]) for fault in error.errors())
            return problem_for(InputError(*first, more))
        case NotFoundError():
            return _problem(404, str(error))
        case ConflictError():
            return _problem(409, str(error))
        case UnavailableError():
            return _problem(503, str(error), degraded=error.failures)
        case HTTPException() if error.detail == HTTPStatus(error.status_code).phrase:  # the router's own
            return _problem(error.status_code, _NO_ROUTE)
        case HTTPException():
            return _problem(error.status_code, error.detail)
        case _:
            return _problem(500, "Demur met an error of its own. Its log has the details.")


def respond(error: Exception, scope: Scope) -> Response:
    problem, headers = problem_for(error), dict(getattr(error, "headers", None) or {})
    if wait_s := getattr(error, "retry_after_s", 1 if problem.status == 503 else None):
        headers["Retry-After"] = str(wait_s)
    if vendor_errors.apply_to(scope):
        if problem.detail == _NO_ROUTE:
            problem = _problem(problem.status, _NOT_SERVED)
        return vendor_errors.respond(problem, headers)
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        return respond(error, request.scope)

    for kind in (DemurError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, handle)


def _problem(status: int, detail: str, **more: Any) -> Problem:
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, **more)
