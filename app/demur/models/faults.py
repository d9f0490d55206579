"""What an upstream's error reply means for Demur. Every vendor words it differently."""

import re
from collections.abc import Mapping
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from demur.core.errors import DemurError, PromptTooLongError, UpstreamError
from demur.core.failures import Cause
from demur.runtime.waits import retry_after_s

Reply = TypeVar("Reply", bound=BaseModel)

_MAX_MESSAGE_CHARS = 240
_BILLING = re.compile(
    r"insufficient_quota|billing_not_active|billing_error|credit[_ ]balance|spend_limit_(?:exceeded|reached)|"
    r"(?:specified|workspace) API usage limits|spending limit|(?:any|available|insufficient) credits",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"context_length_exceeded|maximum context length|prompt is too long|exceed_context_size|"
    r"exceeds? (?:the )?(?:available )?context|string_above_max_length|input token count .{0,30}exceeds|"
    r"max_tokens must be at least 1, got (?:0|-)",  # vLLM, when the prompt leaves no room for a reply
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content_filter|content_policy_violation|invalid_prompt|requires moderation")
_BAD_KEY = re.compile(
    r"API_KEY_INVALID|invalid_api_key|authentication_error|API key (?:not valid|expired)|"
    r"(?:pass a valid|incorrect|invalid) API key",
    re.IGNORECASE,
)
_ABOUT_THE_KEY = re.compile(r"\bkey\b|_key|\btoken\b|credential|authenticat", re.IGNORECASE)
_THROTTLED = re.compile(r"rate.?limit|too many requests|RESOURCE_EXHAUSTED", re.IGNORECASE)
_SERVERS_FAULT = re.compile(r"server_?error|overloaded|api_error|unavailable|internal", re.IGNORECASE)


def error_for(model: str, status: int, headers: Mapping[str, str], body: str) -> DemurError:
    said = f"HTTP {status}: {_message(body)}"
    if status < 400:
        return UpstreamError(Cause.REJECTED, f"HTTP {status}: the server has moved, so correct its address")
    if status == 402 or (status < 500 and status != 401 and _BILLING.search(body)):
        return UpstreamError(Cause.QUOTA_EXHAUSTED, said)
    if is_about_the_key(status, body):
        # The vendor's message may quote part of the key.
        verdict = "was not accepted, or may not do this" if status == 403 else "was not accepted"
        return UpstreamError(Cause.UNAUTHORIZED, f"HTTP {status}: the API key {verdict}")
    if status == 429:
        return UpstreamError(Cause.THROTTLED, said, transient=True, retry_after_s=retry_after_s(headers))
    if status == 413 or _TOO_LONG.search(body):
        return PromptTooLongError(model, _message(body))
    if status >= 500 or status in (408, 409):
        transient = status != 501 and headers.get("x-should-retry") != "false"
        return UpstreamError(Cause.SERVER_ERROR, said, transient=transient, retry_after_s=retry_after_s(headers))
    return UpstreamError(Cause.REFUSED if _FILTERED.search(body) else Cause.REJECTED, said)


def is_about_the_key(status: int, body: str) -> bool:
    """A 403 may as well be about a region, a firewall or a model. Gemini refuses a key with a 400."""
    if status == 403:
        return bool(_ABOUT_THE_KEY.search(body))
    return status == 401 or (status == 400 and bool(_BAD_KEY.search(body)))


def error_inside(model: str, error: object, *, otherwise: Cause) -> DemurError:
    """For an error that came with status 200, as it does from a router that has already sent its headers."""
    body = to_json({"error": error}).decode()
    fields = error if isinstance(error, dict) else {}
    for code in (str(fields.get(name)) for name in ("code", "status", "status_code")):
        if re.fullmatch(r"[45]\d\d", code):
            return error_for(model, int(code), {}, body)
    if _THROTTLED.search(body):
        return error_for(model, 429, {}, body)
    if "invalid_request" in body or any(each.search(body) for each in (_BILLING, _TOO_LONG, _FILTERED, _BAD_KEY)):
        return error_for(model, 400, {}, body)
    if _SERVERS_FAULT.search(body):
        return error_for(model, 500, {}, body)
    return UpstreamError(otherwise, f"an error in place of a reply: {_message(body)}")


def unreachable(error: Exception) -> UpstreamError:
    """For a failed connection, or one that carried something other than HTTP."""
    reason = error.__cause__ or error
    return UpstreamError(Cause.UNREACHABLE, f"no connection ({type(reason).__name__})", transient=True)


def parse(shape: type[Reply], body: bytes, model: str = "the model") -> Reply:
    """Check a 200 reply, which may be anything from a proxy's login page to half an object."""
    try:
        return shape.model_validate_json(body)
    except ValidationError as invalid:
        match _document(body):
            case {"error": error} | [{"error": error}, *_] if error:
                raise error_inside(model, error, otherwise=Cause.BAD_RESPONSE) from None
        fault = invalid.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "body"
        raise UpstreamError(Cause.BAD_RESPONSE, f"unexpected reply ({place}: {fault['msg']})") from None


def complaint(body: str) -> str:
    """The part of a refusal that names what was wrong. Some servers repeat the whole request beside it."""
    match _document(body):
        case {"error": {"param": str(parameter), "message": str(message)}}:
            return f"{parameter} {message}"
        case {"detail": [*faults]} | {"message": {"detail": [*faults]}}:
            return " ".join(str(each.get("loc")) for each in faults if isinstance(each, dict))
        case _:
            return body


def _document(body: str | bytes) -> object:
    try:
        return from_json(body)
    except ValueError:
        return None


def _message(body: str) -> str:
    match _document(body):
        case {"error": {"message": str(message)}} | [{"error": {"message": str(message)}}, *_]:
            pass
        case {"error": str(message)} | {"message": str(message)}:
            pass
        case _:
            message = body
    return " ".join(message[:_MAX_MESSAGE_CHARS].split()) or "no message"
