"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from demur.contract import FieldError, Problem
from demur.errors import InputError, UnavailableError

MEDIA_TYPE = "application/problem+json"


def problem_for(error: Exception) -> Problem:
    match error:
        case InputError():
            faults = [FieldError(field=field, message=message) for field, message in error.faults]
            return _problem(422, str(error), errors=faults)
        case UnavailableError():
            return _problem(503, str(error), degraded=error.failures)
        case HTTPException():
            return _problem(error.status_code, error.detail)
        case _:
            return _problem(500, "Demur met an error of its own. Its log has the details.")


def respond(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    if problem.status == 503:
        headers = {"Retry-After": "1", **(headers or {})}
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        problem = problem_for(error)
        if problem.detail == problem.title:  # the router's own 404 or 405
            problem.detail = f"There is no {request.method} {request.url.path}. /docs lists the routes."
        return respond(problem, getattr(error, "headers", None))

    for kind in (InputError, UnavailableError, HTTPException, Exception):
        app.add_exception_handler(kind, handle)


def _problem(status: int, detail: str, **more: Any) -> Problem:
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, **more)
