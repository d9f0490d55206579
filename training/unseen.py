"""The default checker as it would be had it never seen some sources, for benchmarks that take answers from those."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path

from demur.core.stamps import fingerprint
from demur.models.checker import ENGLISH_ENCODER, MANY_LANGUAGES, MULTILINGUAL_ENCODER, Entailment, Pair
from demur.models.embedded.classifier import marked
from demur.models.embedded.head import Head
from demur.signals.grounding.weights import WEIGHTS, WEIGHTS_VERSION, Weights
from training.claims import read
from training.fitting import train
from training.readings import Readings
from training.sets import in_english


class CachedChecker:
    """Making one with `unseen` sources changes the English weights for the whole process."""

    languages = MANY_LANGUAGES

    def __init__(self, cache: Path, data: Path, unseen: Collection[str] = ()) -> None:
        self._readings = {True: Readings(ENGLISH_ENCODER, cache), False: Readings(MULTILINGUAL_ENCODER, cache)}
        self._heads = {is_english: Head.load(each.encoder.head_file) for is_english, each in self._readings.items()}
        if unseen:
            kept = cache.with_name(fingerprint([WEIGHTS_VERSION, sorted(unseen)]))
            self._heads[True], WEIGHTS[ENGLISH_ENCODER.head] = self._trained_without(unseen, data, kept)

    async def judge(self, pairs: Sequence[Pair]) -> list[Entailment]:
        return list(map(self._verdict, pairs))

    def _verdict(self, pair: Pair) -> Entailment:
        readings = self._readings[pair.is_english]
        return marked(readings.of([pair])[0], self._heads[pair.is_english], readings.encoder.head)

    def _trained_without(self, unseen: Collection[str], data: Path, kept: Path) -> tuple[Head, Weights]:
        head_file, weights_file = kept.with_suffix(".safetensors"), kept.with_suffix(".json")
        if not weights_file.exists():
            answers = [read(each, self._readings[True]) for each in in_english(data) if each.source not in unseen]
            trained = train(answers, ENGLISH_ENCODER.head)
            trained.head.save(head_file)
            weights_file.write_text(json.dumps(asdict(trained.weights)), encoding="utf-8")
        return Head.load(head_file), Weights(**json.loads(weights_file.read_text(encoding="utf-8")))
