"""Keeps a conversation for a caller who goes on with it by the ids of a reply, or of its items, alone."""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple

from cachetools import TTLCache

from demur.config import LedgerConfig
from demur.core.callers import SERVICE, Caller
from demur.core.errors import UnavailableError
from demur.core.requests import MAX_BODY_BYTES
from demur.ledger import questions
from demur.ledger.asynchronous import Ledger
from demur.scoring.questions import KEPT_S, MAX_BYTES_PER_CALLER, key_of, size_of

_TEXT_DAYS = 1
# As long as OpenAI keeps a response.
_ORIGIN_DAYS = 30
# Stored text is escaped to ASCII. More than this could not be scored, so it is not read.
_MAX_CHARS_READ = 12 * MAX_BODY_BYTES


class Origin(NamedTuple):
    """The `caller` who was given an id. It `is_own_words` if it stands for the model's message, thought or call."""

    caller: str
    is_own_words: bool


class Turns:
    """Messages are in the ledger for a day, for all gateways. Where no text may be stored, only this process has them.

    A failure to keep something costs a later turn its check, and no more.
    """

    def __init__(self, ledger: Ledger, config: LedgerConfig) -> None:
        self._ledger = ledger
        self._stores_text = config.store_text
        self._text_s = _shortest_s(_TEXT_DAYS, config.retention_days, config.text_retention_days)
        self._origin_s = _shortest_s(_ORIGIN_DAYS, config.retention_days)
        self._here: defaultdict[str, TTLCache[str, str]] = defaultdict(
            lambda: TTLCache(MAX_BYTES_PER_CALLER, self._text_s, getsizeof=size_of)
        )

    async def put(self, caller: Caller, messages_by_id: Mapping[str, Sequence[Any]], decisions: Sequence[str]) -> None:
        """Erasing one of the `decisions` erases them too. With none to erase them by, they soon leave the ledger."""
        texts = {_messages_key(caller, name): json.dumps(messages) for name, messages in messages_by_id.items()}
        if not (self._stores_text and decisions):
            self._here[caller.name].update(texts)
        if self._stores_text:
            await self._write(texts, self._text_s if decisions else min(self._text_s, KEPT_S), decisions)

    async def get(self, caller: Caller, ids: Collection[str]) -> dict[str, list[Any]]:
        """The messages of those that are kept."""
        keys, here = {_messages_key(caller, each): each for each in ids}, self._here[caller.name]
        texts = {key: text for key in keys if (text := here.get(key)) is not None}
        if self._stores_text:
            texts |= await self._read(keys.keys() - texts.keys())
        return {keys[key]: json.loads(text) for key, text in texts.items()}

    async def note_origins(self, origins: Mapping[str, Origin]) -> None:
        """They hold no text, so they are in the ledger whatever becomes of the messages."""
        await self._write({_origin_key(name): json.dumps(each) for name, each in origins.items()}, self._origin_s, ())

    async def origins(self, ids: Collection[str]) -> dict[str, Origin]:
        keys = {_origin_key(each): each for each in ids}
        return {keys[key]: Origin(*json.loads(text)) for key, text in (await self._read(keys)).items()}

    async def _write(self, texts: Mapping[str, str], kept_s: float, decisions: Sequence[str]) -> None:
        with suppress(UnavailableError):
            await self._ledger.write(questions.put_for, decisions, texts, time.time() + kept_s)

    async def _read(self, keys: Collection[str]) -> dict[str, str]:
        return await self._ledger.read(questions.find_each, list(keys), _MAX_CHARS_READ) if keys else {}


def _messages_key(caller: Caller, name: str) -> str:
    return key_of(caller, f"turns {name}")


def _origin_key(name: str) -> str:
    return key_of(SERVICE, f"origin {name}")


def _shortest_s(*days: float | None) -> float:
    return timedelta(min(filter(None, days))).total_seconds()
