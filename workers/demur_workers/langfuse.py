"""Puts a decision's confidence, and later its verdict, on the caller's trace in Langfuse, as scores."""

import base64
from http import HTTPStatus
from typing import Any

import aiohttp

from demur.core.responses import Event, StoredDecision
from demur.runtime.waits import retry_after_s
from demur_workers.sending import RefusedError


class LangfuseDestination:
    def __init__(self, url: str, public_key: str, secret_key: str) -> None:
        self._url = f"{url.rstrip('/')}/api/public/scores"
        credentials = base64.b64encode(f"{public_key}:{secret_key}".encode()).decode()
        self._http = aiohttp.ClientSession(
            headers={"authorization": f"Basic {credentials}"}, timeout=aiohttp.ClientTimeout(), trust_env=True
        )

    async def send(self, event: Event) -> None:
        if (score := score_of(event)) is None:
            return
        try:
            await self._post([score])
        except RefusedError as refusal:
            if refusal.status != HTTPStatus.BAD_REQUEST:
                raise
            await self._post(score)  # an older Langfuse takes one score, and not a list

    async def aclose(self) -> None:
        await self._http.close()

    async def _post(self, body: object) -> None:
        async with self._http.post(self._url, json=body, allow_redirects=False) as response:
            status, wait_s = response.status, retry_after_s(response.headers)
            if not 200 <= status < 300:
                raise RefusedError(status, wait_s)
            if status == HTTPStatus.MULTI_STATUS:
                _raise_for_the_item(await response.json(content_type=None), wait_s)


def _raise_for_the_item(results: object, wait_s: float | None) -> None:
    """A 207 reports on each score. Langfuse asks that one which it has rejected is not sent again unchanged."""
    match results:
        case {"errors": [{"status": int(status)}, *_]} if status >= 500 or status == HTTPStatus.TOO_MANY_REQUESTS:
            raise RefusedError(status, wait_s)
        case {"errors": [], **counts} if not counts.get("rejected"):
            return
        case _:
            raise RefusedError(HTTPStatus.MULTI_STATUS, None, is_final=True)


def score_of(event: Event) -> dict[str, Any] | None:
    """None for a request that came with no trace. A repeat has the same id and time, and so replaces the first."""
    decision = event.data
    if not isinstance(decision, StoredDecision) or decision.trace_id is None:
        return None
    if decision.label is None:
        name, value, data_type = "demur.confidence", decision.confidence, "NUMERIC"
    else:
        name, value, data_type = "demur.correct", int(decision.label.correct), "BOOLEAN"
    return {
        "id": f"{decision.id}-{name}",
        "traceId": decision.trace_id,
        "name": name,
        "value": value,
        "dataType": data_type,
        "timestamp": decision.created_at.isoformat(),
        "metadata": {"decision": decision.id, "abstain": decision.abstain, "reason": decision.reason},
    }
