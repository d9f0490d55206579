"""What an upstream's error reply means for Demur. Every vendor words it differently."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from demur.core.errors import DemurError, PromptTooLongError, UpstreamError
from demur.core.failures import Cause

Reply = TypeVar("Reply", bound=BaseModel)

_MAX_MESSAGE_CHARS = 240
_BILLING = re.compile(
    r"insufficient_quota|billing_not_active|billing_error|credit[_ ]balance|spend_limit_(?:exceeded|reached)"
)
_TOO_LONG = re.compile(
    r"context_length_exceeded|maximum context length|prompt is too long|exceed_context_size|"
    r"exceeds? (?:the )?(?:available )?context|string_above_max_length|input token count .{0,30}exceeds",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content_filter|content_policy_violation")


def error_for(model: str, status: int, headers: Mapping[str, str], body: str) -> DemurError:
    said = f"HTTP {status}: {_message(body)}"
    if status in (401, 403):
        # The vendor's message may quote part of the key.
        return UpstreamError(Cause.UNAUTHORIZED, f"HTTP {status}: the API key was not accepted")
    if status == 402 or (status < 500 and _BILLING.search(body)):
        return UpstreamError(Cause.QUOTA_EXHAUSTED, said)
    if status == 429:
        return UpstreamError(Cause.THROTTLED, said, transient=True, retry_after_s=_retry_after_s(headers))
    if status == 413 or _TOO_LONG.search(body):
        return PromptTooLongError(model, _message(body))
    if status >= 500 or status in (408, 409):
        transient = status != 501 and headers.get("x-should-retry") != "false"
        return UpstreamError(Cause.SERVER_ERROR, said, transient=transient, retry_after_s=_retry_after_s(headers))
    return UpstreamError(Cause.REFUSED if _FILTERED.search(body) else Cause.REJECTED, said)


def unreachable(error: Exception) -> UpstreamError:
    """For a failed connection, or one that carried something other than HTTP. The SDKs let aiohttp's errors by."""
    reason = error.__cause__ or error
    return UpstreamError(Cause.UNREACHABLE, f"no connection ({type(reason).__name__})", transient=True)


def parse(shape: type[Reply], body: bytes) -> Reply:
    """Check a 200 reply, which may be anything from a proxy's login page to half an object."""
    try:
        return shape.model_validate_json(body)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "body"
        raise UpstreamError(Cause.BAD_RESPONSE, f"unexpected reply ({place}: {fault['msg']})") from None


def _message(body: str) -> str:
    try:
        document = from_json(body)
    except ValueError:
        document = body
    match document:
        case {"error": {"message": str(message)}} | [{"error": {"message": str(message)}}, *_]:
            pass
        case {"error": str(message)} | {"message": str(message)}:
            pass
        case _:
            message = body
    return " ".join(message[:_MAX_MESSAGE_CHARS].split()) or "no message"


def _retry_after_s(headers: Mapping[str, str]) -> float | None:
    try:
        if "retry-after-ms" in headers:
            return max(0.0, float(headers["retry-after-ms"]) / 1000)
        hint = headers.get("retry-after", "")
        return max(0.0, parsedate_to_datetime(hint).timestamp() - time.time() if ":" in hint else float(hint))
    except ValueError:
        return None
