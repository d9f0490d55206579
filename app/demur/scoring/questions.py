"""Keeps a question until its answer comes, for a front door that gets the two in separate requests."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Sequence

from cachetools import TTLCache

from demur.core.callers import Caller
from demur.ledger import questions
from demur.ledger.asynchronous import Ledger

KEPT_S = 900
MAX_BYTES_PER_CALLER = 32 * 2**20
_BYTES_PER_ENTRY = 400


class OpenQuestions:
    """They are in the ledger, for all gateways. Where no text may be stored, only this process has them."""

    def __init__(self, ledger: Ledger, *, store_text: bool) -> None:
        self._ledger = ledger if store_text else None
        self._here: defaultdict[str, TTLCache[str, str]] = defaultdict(
            lambda: TTLCache(MAX_BYTES_PER_CALLER, KEPT_S, getsizeof=size_of)
        )

    async def put(self, caller: Caller, call_id: str, question: str) -> None:
        if self._ledger:
            await self._ledger.write(questions.put, key_of(caller, call_id), question, time.time() + KEPT_S)
        else:
            self._here[caller.name][key_of(caller, call_id)] = question

    async def get(self, caller: Caller, call_id: str) -> str | None:
        """It can be asked for again, as a stream's answer may come in several calls."""
        key = key_of(caller, call_id)
        return await self._ledger.read(questions.find, key) if self._ledger else self._here[caller.name].get(key)

    async def note_decisions(self, caller: Caller, call_id: str, decisions: Sequence[str]) -> None:
        """Erasing one of them erases the question too."""
        if self._ledger and decisions:
            await self._ledger.write(questions.link, decisions, [key_of(caller, call_id)], time.time() + KEPT_S)


def size_of(text: str) -> int:
    return _BYTES_PER_ENTRY + len(text)


def key_of(caller: Caller, call_id: str) -> str:
    return hashlib.sha256(json.dumps([caller.name, call_id]).encode()).hexdigest()
