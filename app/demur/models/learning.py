"""Learning which parameters a server takes. New models appear faster than any table is updated.

A refusal is only a hint, since vendors word it in every way, and it may quote a caller's text. So the call is made
again without the parameter that it names, and the change is kept only if that call succeeds.
"""

import logging
import re
from collections.abc import Callable
from typing import Any

from demur.config import Profile
from demur.core.errors import DemurError, UpstreamError
from demur.core.failures import Cause
from demur.core.task import JsonSchema
from demur.models import faults
from demur.models.http import JsonServer

logger = logging.getLogger(__name__)

WriteBody = Callable[[Profile, JsonSchema | None], dict[str, Any]]

_SCHEMA_WORDS = re.compile(r"response_format|output_config|schema|structured|grammar|guided", re.IGNORECASE)


class LearningClient:
    """Posts to one path for one model, with the parameters that its server is known to take."""

    def __init__(self, server: JsonServer, path: str, model: str, profile: Profile) -> None:
        self.profile = profile
        self._server = server
        self._path = path
        self._model = model
        self._takes_schemas: bool | None = None  # until the first is sent

    async def post(self, write_body: WriteBody, schema: JsonSchema | None) -> bytes:
        profile, changes = self.profile, dict[str, Any]()
        schema_to_send = None if self._takes_schemas is False else schema
        schema_refusal = ""
        while True:
            body = write_body(profile, schema_to_send)
            reply = await self._server.fetch(self._path, body)
            if reply.status < 300:
                break
            error = faults.error_for(self._model, reply.status, reply.headers, reply.text)
            complaint = faults.complaint(reply.text)
            change = _change_for(complaint, body, profile) if reply.status in (400, 422) else {}
            if schema_to_send and _may_be_the_schema(error, complaint, other_suspect=bool(change)):
                schema_to_send, schema_refusal = None, reply.text
            elif _cause_of(error) == Cause.REJECTED and not change.keys() <= changes.keys():
                changes |= change
                profile = profile.model_copy(update=change)
            else:
                raise error
        if changes:
            self.remember(changes)
        if schema_to_send:
            self._takes_schemas = True
        elif schema_refusal:
            self._note_refused_schema(schema_refusal)
        return reply.body

    def remember(self, changes: dict[str, Any]) -> None:
        logger.warning("%s needs other parameters; continuing with %s", self._model, changes)
        self.profile = self.profile.model_copy(update=changes)

    def _note_refused_schema(self, refusal: str) -> None:
        """A schema holds one caller's options. If only that one was at fault, the other callers keep theirs."""
        if self._takes_schemas is None and "invalid schema" not in refusal.lower():
            logger.warning("%s refused a JSON schema; continuing without", self._model)
            self._takes_schemas = False


def _change_for(complaint: str, body: dict[str, Any], profile: Profile) -> dict[str, Any]:
    named = set(re.findall(r"\w+", complaint.lower()))
    if "store" in named and "store" in body:
        return {"supports_store": False}
    if "max_completion_tokens" in named:  # it is either the one refused, or the one advised
        other = "max_completion_tokens" if profile.max_tokens_field == "max_tokens" else "max_tokens"
        return {"max_tokens_field": other}
    if "temperature" in named and "temperature" in body:
        return {"supports_temperature": False}
    return {}


def _may_be_the_schema(error: DemurError, complaint: str, *, other_suspect: bool) -> bool:
    if _SCHEMA_WORDS.search(complaint):
        return _cause_of(error) in (Cause.REJECTED, Cause.SERVER_ERROR)
    return _cause_of(error) == Cause.REJECTED and not other_suspect


def _cause_of(error: DemurError) -> Cause | None:
    return error.cause if isinstance(error, UpstreamError) else None
