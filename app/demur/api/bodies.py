"""Reading and writing JSON bodies.

FastAPI's own parsing would read a body of any size, and would fail a whole batch for one bad item.
"""

import asyncio
import json
from collections import Counter
from typing import Any

from fastapi import HTTPException, Request, Response
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from demur.core.errors import InputError
from demur.core.requests import MAX_BODY_BYTES
from demur.core.validation import printable

BODY_TIMEOUT_S = 5  # for each MiB that a route takes


async def read_json(request: Request, *, optional: bool = False) -> object:
    body = await read_body(request)
    return {} if optional and not body else parse_json(body)


def parse_json(body: bytes | bytearray) -> object:
    try:
        return json.loads(body, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise InputError("body", "it is nested too deeply: flatten it") from None
    except ValueError as error:
        raise InputError("body", f"it is not valid JSON ({error}): send one JSON object, in UTF-8") from None


def json_response(document: BaseModel, status: int = 200) -> Response:
    return Response(document.model_dump_json(), status, media_type="application/json")


async def read_body(request: Request, limit: int = MAX_BODY_BYTES) -> bytearray:
    _refuse_over_limit(int(request.headers.get("content-length", 0)), limit)
    body, timeout_s = bytearray(), BODY_TIMEOUT_S * max(1, limit / MAX_BODY_BYTES)
    try:
        async with asyncio.timeout(timeout_s):
            async for chunk in request.stream():
                body += chunk
                _refuse_over_limit(len(body), limit)
    except TimeoutError:
        detail = f"body: it took over {timeout_s:g} s to arrive: send it at once"
        raise HTTPException(408, detail, {"Connection": "close"}) from None
    except ClientDisconnect:
        raise HTTPException(400, "body: the connection closed before it was all sent") from None
    return body


def _refuse_over_limit(size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(
            413, f"body: it is over {limit / 2**20:g} MiB ({limit} bytes): send less, or smaller batches"
        )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        ((repeated, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise InputError(printable(repeated), "it appears twice in one object: keep one")
    return fields
