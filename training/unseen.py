"""The default checker as it would be had it never seen some sources, for benchmarks that take answers from those."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path

from demur.core.stamps import fingerprint
from demur.models.checker import DEFAULT_ENCODERS, ENGLISH_ENCODER, LARGE_ENCODER, MANY_LANGUAGES, Entailment, Pair
from demur.models.embedded.classifier import marked
from demur.models.embedded.head import Head
from demur.signals.grounding.weights import WEIGHTS, WEIGHTS_VERSION, Weights
from training.claims import read
from training.fitting import train, with_second_looks
from training.readings import Readings
from training.sets import in_english

_WEIGHTS = "weights.json"


class CachedChecker:
    """Making one with `unseen` sources changes the English weights for the whole process."""

    languages = MANY_LANGUAGES

    def __init__(self, cache: Path, data: Path, unseen: Collection[str] = ()) -> None:
        self._readings = {each: Readings(each, cache) for each in DEFAULT_ENCODERS}
        files = {each: each.head_file for each in DEFAULT_ENCODERS}
        if unseen:
            kept = cache.with_name(fingerprint([WEIGHTS_VERSION, sorted(unseen)]))
            files |= {each: kept / each.head_file.name for each in (ENGLISH_ENCODER, LARGE_ENCODER)}
            if not (kept / _WEIGHTS).exists():
                self._train_without(unseen, data, kept)
            WEIGHTS[ENGLISH_ENCODER.head] = Weights(**json.loads((kept / _WEIGHTS).read_text(encoding="utf-8")))
        self._heads = {encoder: Head.load(file) for encoder, file in files.items()}

    async def judge(self, pairs: Sequence[Pair]) -> list[Entailment]:
        return list(map(self._verdict, pairs))

    def _verdict(self, pair: Pair) -> Entailment:
        return marked(self._readings[pair.encoder].of([pair])[0], self._heads[pair.encoder], pair.encoder.head)

    def _train_without(self, unseen: Collection[str], data: Path, folder: Path) -> None:
        english, large = self._readings[ENGLISH_ENCODER], self._readings[LARGE_ENCODER]
        answers = with_second_looks([read(each, english) for each in in_english(data)], large)
        trained = train([each for each in answers if each.example.source not in unseen], ENGLISH_ENCODER.head)
        folder.mkdir(exist_ok=True)
        trained.save_heads(folder)
        (folder / _WEIGHTS).write_text(json.dumps(asdict(trained.weights)), encoding="utf-8")
