"""Keep a checker's verdicts on disk, since a pass over all the answers takes an hour on one core."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from demur.models.checker import Entailment, Pair
from demur.models.embedded.checker import EmbeddedChecker


class CachedChecker:
    languages = ("en",)

    def __init__(self, name: str, file: Path) -> None:
        self._name = name
        self._checker = EmbeddedChecker(name)
        self._database = sqlite3.connect(file, timeout=60, isolation_level=None)
        self._database.executescript(
            """PRAGMA journal_mode = WAL;
               PRAGMA synchronous = NORMAL;
               CREATE TABLE IF NOT EXISTS verdicts
               (model, premise, hypothesis, supports, contradicts, PRIMARY KEY (model, premise, hypothesis))"""
        )

    async def judge(self, pairs: Sequence[Pair]) -> list[Entailment]:
        verdicts = {pair: verdict for pair in pairs if (verdict := self.recall(pair))}
        missing = [pair for pair in pairs if pair not in verdicts]
        for pair, verdict in zip(missing, await self._checker.judge(missing), strict=True):
            verdicts[pair] = verdict
            self._database.execute(
                "INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)",
                (self._name, pair.premise, pair.hypothesis, verdict.supports, verdict.contradicts),
            )
        return [verdicts[pair] for pair in pairs]

    def recall(self, pair: Pair) -> Entailment | None:
        row = self._database.execute(
            "SELECT supports, contradicts FROM verdicts WHERE model = ? AND premise = ? AND hypothesis = ?",
            (self._name, pair.premise, pair.hypothesis),
        ).fetchone()
        return Entailment(*row) if row else None
