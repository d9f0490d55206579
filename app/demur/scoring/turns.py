"""Keeps a conversation for a caller who goes on with it by the id of its last reply alone."""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from cachetools import TTLCache

from demur.config import LedgerConfig
from demur.core.callers import SERVICE, Caller
from demur.core.errors import UnavailableError
from demur.ledger import questions
from demur.ledger.asynchronous import Ledger
from demur.scoring.questions import MAX_BYTES_PER_CALLER, key_of, size_of


class Turns:
    """They are in the ledger for a day, for all gateways. Where no text may be stored, only this process has them."""

    def __init__(self, ledger: Ledger, config: LedgerConfig) -> None:
        self._ledger = ledger if config.store_text else None
        self._kept_s = timedelta(
            min(filter(None, [1, config.retention_days, config.text_retention_days]))
        ).total_seconds()
        self._here: defaultdict[str, TTLCache[str, str]] = defaultdict(
            lambda: TTLCache(MAX_BYTES_PER_CALLER, self._kept_s, getsizeof=size_of)
        )

    async def put(self, caller: Caller, reply_id: str, messages: Sequence[Any], decisions: Sequence[str]) -> None:
        """Erasing one of the `decisions` erases them too."""
        await self._keep(caller, f"turns {reply_id}", json.dumps(messages), decisions)

    async def get(self, caller: Caller, reply_id: str) -> list[Any] | None:
        written = await self._find(caller, f"turns {reply_id}")
        return None if written is None else list(json.loads(written))

    async def note_owner(self, caller: Caller, reply_id: str) -> None:
        await self._keep(SERVICE, f"owner {reply_id}", caller.name, ())

    async def is_anothers(self, caller: Caller, reply_id: str) -> bool:
        return await self._find(SERVICE, f"owner {reply_id}") not in (None, caller.name)

    async def _keep(self, caller: Caller, name: str, text: str, decisions: Sequence[str]) -> None:
        """A failure costs the next turn its check, and no more."""
        if self._ledger is None:
            self._here[caller.name][name] = text
            return
        with suppress(UnavailableError):
            await self._ledger.write(
                questions.put_for, decisions, key_of(caller, name), text, time.time() + self._kept_s
            )

    async def _find(self, caller: Caller, name: str) -> str | None:
        if self._ledger is None:
            return self._here[caller.name].get(name)
        return await self._ledger.read(questions.find, key_of(caller, name))
