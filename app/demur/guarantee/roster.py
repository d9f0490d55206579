"""A gateway's view of the ledger's policies: which is in charge of a request, and where its promise stands."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import sqlalchemy as sa
from pydantic import JsonValue

from demur.config import Config
from demur.core.evidence import SignalName
from demur.core.segments import ALL_TRAFFIC, segment_of
from demur.core.stamps import Stamp
from demur.guarantee.granting import Standing
from demur.guarantee.history import why_outdated
from demur.ledger import policies, setups
from demur.ledger.asynchronous import Ledger
from demur.ledger.policies import StoredPolicy
from demur.policies.document import PolicyFile
from demur.policies.files import unconfigured
from demur.policies.policy import Policy
from demur.runtime.batching import Batcher

# No decision goes by what the ledger said longer ago than this.
FRESH_S = 2.0

Scope = tuple[str, str | None]  # a model and a segment
Metadata = Mapping[str, JsonValue] | None


@dataclass(frozen=True, slots=True)
class _Snapshot:
    """`chosen` has the policies that the worker or an operator has put in charge."""

    chosen: dict[Scope, StoredPolicy] = field(default_factory=dict)
    files: dict[tuple[str, str], StoredPolicy] = field(default_factory=dict)
    shadows: dict[Scope, StoredPolicy] = field(default_factory=dict)
    distrusted: dict[str, frozenset[SignalName]] = field(default_factory=dict)


class Roster:
    """`files` and `stamps` are by model. With no ledger, as in `demur score`, a file keeps the promise that it has."""

    def __init__(
        self, config: Config, files: Mapping[str, PolicyFile], stamps: Mapping[str, Stamp], ledger: Ledger | None = None
    ) -> None:
        self._config = config
        self._files = files
        self._file_ids = {model: file.name for model, file in files.items()}
        self._stamps = stamps
        self._ledger = ledger
        self._snapshot = _Snapshot()
        self._read_at = -FRESH_S
        self._is_registered = False
        self._refreshes = Batcher[None, None](self._refresh_for, max_size=10_000, in_turn=True)

    async def refresh(self) -> None:
        await self._refreshes.submit(None)

    async def standing(self, model: str | None, metadata: Metadata = None) -> Standing:
        if model is None or not self._config.is_watched(model):
            return Standing()
        if self._ledger is None:
            file = self._files.get(model)
            return Standing(file.build() if file and not file.changes_since(self._stamps[model]) else None)
        if time.monotonic() - self._read_at >= FRESH_S:
            await self.refresh()
        settings, segment = self._config.guarantee_of(model), self.segment(model, metadata)
        held, shadow = self._in_charge(model, segment), self._snapshot.shadows.get((model, segment))
        is_withdrawn = held is not None and held.state == "withdrawn"
        return Standing(
            _built(held.document, self._config.models[model].fallback_threshold) if held else None,
            is_withdrawn=is_withdrawn,
            is_alarmed=held is not None and held.alarmed,
            defers_on_alarm=settings is not None and settings.on_alarm == "defer",
            is_earning=settings is not None and not (is_withdrawn or (shadow and self._can_serve(shadow))),
            lacks_segment=segment is None,
            distrusted=self._snapshot.distrusted.get(model, frozenset()),
        )

    def segment(self, model: str | None, metadata: Metadata) -> str | None:
        """None for a request that lacks the key by which its model's traffic is divided."""
        settings = self._config.guarantee_of(model)
        return segment_of(settings.segment_by, metadata) if settings and settings.segment_by else ALL_TRAFFIC

    def _in_charge(self, model: str, segment: str | None) -> StoredPolicy | None:
        candidates = [self._snapshot.chosen.get((model, segment))]
        if segment == ALL_TRAFFIC:  # a file's promise is about all traffic together, so it is none for a segment
            candidates.append(self._snapshot.files.get((model, self._file_ids.get(model, ""))))
        return next((each for each in candidates if each and self._can_serve(each)), None)

    def _can_serve(self, policy: StoredPolicy) -> bool:
        is_outdated = why_outdated(policy, self._stamps[policy.model], self._config.guarantee_of(policy.model))
        return not (is_outdated or unconfigured(_built(policy.document, None).signals, self._config))

    async def _refresh_for(self, callers: list[None]) -> list[None]:
        assert self._ledger is not None
        if not self._is_registered:
            files = {name: self._files.get(name) for name in self._config.models}
            await self._ledger.write(policies.register_files, files)
            await self._ledger.write(setups.note_stamps, self._stamps)
            self._is_registered = True
        asked_at = time.monotonic()
        self._snapshot = await self._ledger.read(self._read)
        self._read_at = asked_at
        return callers

    def _read(self, connection: sa.Connection) -> _Snapshot:
        stored = policies.in_use(connection)
        # During a rolling update gateways name different files, and each keeps to its own.
        chosen = [
            each
            for each in stored
            if each.decides and (each.source == "earned" or each.id != policies.configured_file(connection, each.model))
        ]
        watched = {model: stamp for model, stamp in self._stamps.items() if self._config.is_watched(model)}
        return _Snapshot(
            {(each.model, each.segment): each for each in chosen},
            {(each.model, each.id): each for each in stored if each.source == "file"},
            {(each.model, each.segment): each for each in stored if each.state == "shadow"},
            {model: setups.distrusted(connection, model, stamp) for model, stamp in watched.items()},
        )


@lru_cache(4096)
def _built(document: str, fallback_threshold: float | None) -> Policy:
    return policies.parsed(document).build(fallback_threshold)
