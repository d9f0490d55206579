"""The embedded model's letter probabilities for many prompts, kept in a file so that a study can be resumed."""

import json
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np
from tqdm import tqdm

from demur.config import DEFAULT_MODEL
from demur.core.arrays import Floats
from demur.core.stamps import fingerprint
from demur.core.task import Message
from demur.models.base import Prompt, Settings
from demur.models.embedded.network import Network
from demur.models.embedded.vocabulary import Encoded, Vocabulary
from demur.models.letters import LETTER_CUE

AT_ONCE = 4


class Readings:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._kept = dict(map(json.loads, path.read_bytes().splitlines())) if path.exists() else {}
        self._vocabulary = Vocabulary(DEFAULT_MODEL)

    @cached_property
    def _network(self) -> Network:
        return Network(DEFAULT_MODEL)

    def _as_chat(self, prompt: Prompt) -> Encoded:
        settings = Settings(reply_start=LETTER_CUE, shared_prefix=prompt.fixed)
        return self._vocabulary.as_chat([Message("user", prompt.text)], settings)

    def of(self, prompts: Sequence[Prompt], letters: Sequence[str], *, chat: bool = False) -> Floats:
        """A row for each prompt, normalised over the letters."""
        encoded = [self._as_chat(each) if chat else self._vocabulary.as_text(each) for each in prompts]
        keys = [fingerprint([each.fixed, each.variable, letters]) for each in encoded]
        missing = {key: each for key, each in zip(keys, encoded, strict=True) if key not in self._kept}
        ids = [self._vocabulary.letter_ids[letter] for letter in letters]
        for prefix, sharing in groupby(missing, lambda key: missing[key].fixed):
            group = list(sharing)
            for start in tqdm(range(0, len(group), AT_ONCE), leave=False, disable=None):
                step = group[start : start + AT_ONCE]
                results = self._network.finish(prefix, [missing[key].variable for key in step])
                with self._path.open("a") as file:
                    for key, result in zip(step, results, strict=True):
                        self._kept[key] = result[ids].exp().tolist()
                        print(json.dumps([key, self._kept[key]]), file=file)
        probabilities: Floats = np.array([self._kept[key] for key in keys])
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities
