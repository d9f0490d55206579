"""Keeps a question until its answer comes, for a front door that gets the two in separate requests."""

import hashlib
import json
import time
from collections import defaultdict
from contextlib import suppress

from cachetools import TTLCache

from demur.core.callers import Caller
from demur.core.errors import UnavailableError
from demur.ledger import questions
from demur.ledger.asynchronous import Ledger

KEPT_S = 900
MAX_BYTES_PER_CALLER = 32 * 2**20
_BYTES_PER_ENTRY = 400


class OpenQuestions:
    """They are in this process and, where text may be stored, in the ledger, for the other gateways."""

    def __init__(self, ledger: Ledger, *, store_text: bool) -> None:
        self._ledger = ledger if store_text else None
        self._here: defaultdict[str, TTLCache[str, str]] = defaultdict(
            lambda: TTLCache(MAX_BYTES_PER_CALLER, KEPT_S, getsizeof=size_of)
        )

    async def put(self, caller: Caller, call_id: str, question: str) -> None:
        key = key_of(caller, call_id)
        self._here[caller.name][key] = question
        if self._ledger:
            await self._ledger.write(questions.put, key, question, time.time() + KEPT_S)

    async def get(self, caller: Caller, call_id: str) -> str | None:
        """It can be asked for again, but only in this process."""
        key, here = key_of(caller, call_id), self._here[caller.name]
        with suppress(UnavailableError):
            if self._ledger and (question := await self._ledger.write(questions.take, key)):
                here[key] = question
        return here.get(key)


def size_of(text: str) -> int:
    return _BYTES_PER_ENTRY + len(text)


def key_of(caller: Caller, call_id: str) -> str:
    return hashlib.sha256(json.dumps([caller.name, call_id]).encode()).hexdigest()
