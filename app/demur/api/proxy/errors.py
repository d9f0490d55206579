"""Errors in the form that the vendors' clients read."""

import json
import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from starlette.responses import Response
from starlette.types import Scope

from demur.core.errors import UpstreamError
from demur.core.failures import Cause
from demur.core.responses import Problem
from demur.models import faults
from demur.models.relay import Relayed

_REQUEST_IDS = ("x-request-id", "request-id")
_PASSED_BACK = ("retry-after", "x-should-retry", "x-ratelimit-", "anthropic-ratelimit-", *_REQUEST_IDS)
_ERROR_STATUS = re.compile(r"[45][0-9]{2}")
_CODES = {401: "invalid_api_key", 403: "permission_denied", 413: "request_too_large", 429: "rate_limit_exceeded"}


def apply_to(scope: Scope) -> bool:
    return bool(scope["path"].removeprefix(scope.get("root_path", "")).startswith("/v1/"))


def document(status: int, message: str, code: str | None, param: str | None = None) -> dict[str, Any]:
    kind = "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
    # Anthropic's errors have the outer `type`, and OpenAI's clients pass over it.
    return {"type": "error", "error": {"message": message, "type": kind, "param": param, "code": code}}


def respond(problem: Problem, headers: Mapping[str, str]) -> Response:
    status = HTTPStatus.BAD_REQUEST if problem.status == HTTPStatus.UNPROCESSABLE_ENTITY else problem.status
    param = problem.errors[0].field if problem.errors else None
    return json_response(document(status, problem.detail, _CODES.get(status), param), status, headers)


def of_upstream(error: UpstreamError) -> dict[str, Any]:
    return document(HTTPStatus.BAD_GATEWAY, f"The model gave no whole reply: {error}", error.cause)


def respond_for_upstream(error: UpstreamError, relayed: Relayed | None) -> Response:
    """`relayed` is None where the server sent not even its headers."""
    status = HTTPStatus.GATEWAY_TIMEOUT if error.cause == Cause.TIMEOUT else HTTPStatus.BAD_GATEWAY
    is_lasting = error.cause in (Cause.UNAUTHORIZED, Cause.REJECTED)
    headers = passed_back(relayed, _REQUEST_IDS) if relayed else {}
    return json_response(of_upstream(error), status, headers | ({"x-should-retry": "false"} if is_lasting else {}))


def json_response(body: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Escaped to ASCII, since a model's reply may hold half of a surrogate pair."""
    return Response(json.dumps(body, separators=(",", ":")), status, headers, "application/json")


def passed_back(relayed: Relayed, names: tuple[str, ...] = _PASSED_BACK) -> dict[str, str]:
    """The headers of the model's server that are the caller's business."""
    return {
        name.lower(): value
        for name, value in relayed.headers.items()
        if name.lower().startswith(names) and value.isascii()
    }


def pass_on_refusal(relayed: Relayed, body: bytes) -> Response:
    if relayed.status < 400:
        raise UpstreamError(Cause.REJECTED, f"its server has moved (HTTP {relayed.status})")
    if faults.is_about_the_key(relayed.status, body.decode(errors="replace")):
        return _about_the_key(relayed, relayed.status)
    return Response(body, relayed.status, passed_back(relayed), relayed.headers.get("content-type"))


def pass_on_fault(relayed: Relayed, error: dict[str, Any]) -> Response:
    """An error that came with status 200, in a reply of which nothing has gone out."""
    code = str(error.get("code"))
    status = int(code) if _ERROR_STATUS.fullmatch(code) else HTTPStatus.BAD_GATEWAY
    if code == "invalid_api_key" or faults.is_about_the_key(status, json.dumps(error)):
        return _about_the_key(relayed, status)
    return json_response({"type": "error", "error": error}, status, passed_back(relayed))


def _about_the_key(relayed: Relayed, status: int) -> Response:
    """The vendor's message may quote part of the key, and the caller would take it to be about their own."""
    message = "The model's server did not accept Demur's key for this. The operator must check it."
    return json_response(document(status, message, "invalid_api_key"), status, passed_back(relayed, _REQUEST_IDS))
