"""Keep an encoder's readings on disk, since a pass over all the answers takes hours on two cores."""

import json
import sqlite3
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import torch
from safetensors.torch import load, save

from demur.models.checker import Encoder, Pair
from demur.models.embedded.classifier import Classifier, Reading

_PAIRS_AT_ONCE = 3


class Readings:
    def __init__(self, encoder: Encoder, file: Path) -> None:
        self.encoder = encoder
        self._database = sqlite3.connect(file, timeout=60, isolation_level=None)
        self._database.executescript(
            """PRAGMA journal_mode = WAL;
               PRAGMA synchronous = OFF;
               CREATE TABLE IF NOT EXISTS readings
               (revision, premise, hypothesis, numbers, states, PRIMARY KEY (revision, premise, hypothesis))"""
        )

    def of(self, pairs: Sequence[Pair]) -> list[Reading]:
        found = {pair: reading for pair in pairs if (reading := self._recall(pair))}
        missing = [pair for pair in dict.fromkeys(pairs) if pair not in found]
        for start in range(0, len(missing), _PAIRS_AT_ONCE):
            batch = missing[start : start + _PAIRS_AT_ONCE]
            for pair, reading in zip(batch, self._classifier.read(self._classifier.encode(batch)), strict=True):
                found[pair] = self._keep(pair, reading)
        return [found[pair] for pair in pairs]

    @cached_property
    def _classifier(self) -> Classifier:
        return Classifier(self.encoder)

    def _recall(self, pair: Pair) -> Reading | None:
        row = self._database.execute(
            "SELECT numbers, states FROM readings WHERE revision = ? AND premise = ? AND hypothesis = ?",
            (self.encoder.revision, pair.premise, pair.hypothesis),
        ).fetchone()
        return _reading(*row) if row else None

    def _keep(self, pair: Pair, reading: Reading) -> Reading:
        numbers = json.dumps([reading.supports, reading.contradicts, reading.tokens])
        states = save({"states": reading.states.to(torch.float16)})
        key = self.encoder.revision, pair.premise, pair.hypothesis
        self._database.execute("INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?, ?)", (*key, numbers, states))
        return _reading(numbers, states)


def _reading(numbers: str, states: bytes) -> Reading:
    supports, contradicts, tokens = json.loads(numbers)
    return Reading(supports, contradicts, tokens, load(states)["states"])
