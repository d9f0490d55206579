"""Errors in the form that OpenAI's clients read."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from starlette.responses import Response
from starlette.types import Scope

from demur.core.errors import UpstreamError
from demur.core.failures import Cause
from demur.core.responses import Problem

_CODES = {401: "invalid_api_key", 403: "permission_denied", 413: "request_too_large", 429: "rate_limit_exceeded"}


def apply_to(scope: Scope) -> bool:
    return bool(scope["path"].removeprefix(scope.get("root_path", "")).startswith("/v1/"))


def document(status: int, message: str, code: str | None, param: str | None = None) -> dict[str, Any]:
    kind = "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}


def respond(problem: Problem, headers: Mapping[str, str]) -> Response:
    status = HTTPStatus.BAD_REQUEST if problem.status == HTTPStatus.UNPROCESSABLE_ENTITY else problem.status
    param = problem.errors[0].field if problem.errors else None
    return json_response(document(status, problem.detail, _CODES.get(status), param), status, headers)


def of_upstream(error: UpstreamError) -> dict[str, Any]:
    return document(HTTPStatus.BAD_GATEWAY, f"The model gave no whole reply: {error}", error.cause)


def respond_for_upstream(error: UpstreamError) -> Response:
    status = HTTPStatus.GATEWAY_TIMEOUT if error.cause == Cause.TIMEOUT else HTTPStatus.BAD_GATEWAY
    is_lasting = error.cause in (Cause.UNAUTHORIZED, Cause.REJECTED)
    return json_response(of_upstream(error), status, {"x-should-retry": "false"} if is_lasting else None)


def json_response(body: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Escaped to ASCII, since a model's reply may hold half of a surrogate pair."""
    return Response(json.dumps(body, separators=(",", ":")), status, headers, "application/json")
